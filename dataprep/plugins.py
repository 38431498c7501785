"""What other installed packages add to dataprep."""

import sys
from collections.abc import Mapping
from functools import cache


def plugins(group: str) -> Mapping[str, str]:
    """The entry points of a group, as `{name: "module:object"}`. Nothing is imported."""
    return _entry_points(group, tuple(sys.path))


@cache
def _entry_points(group: str, search_path: tuple[str, ...]) -> Mapping[str, str]:
    """Listing them reads every package's metadata, so it is done once for each search path."""
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=group)}
