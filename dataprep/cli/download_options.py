"""The flags of every command that may download."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)b?", text.lower())
    if not match or (size := int(float(match[1]) * _UNITS[match[2]])) < 1:
        raise ValueError(f"expected a size such as 500GB, found '{text}'.")
    return size


# The library reads the environment itself, so that it applies to Python callers too.
_OPTIONS: dict[str, dict[str, Any]] = {
    "cache": {
        "type": click.Path(file_okay=False),
        "metavar": "DIR",
        "help": "The download cache.  [env: DATAPREP_CACHE]",
    },
    "offline": {"is_flag": True, "help": "Touch no network.  [env: DATAPREP_OFFLINE]"},
    "mirror": {"metavar": "URL|DIR", "help": "Look here first.  [env: DATAPREP_MIRROR]"},
    "patience": {
        "type": click.FloatRange(0, 10**6, min_open=True),
        "metavar": "SECONDS",
        "help": "How long to wait for a server that sends no new data.  [default: 20]",
    },
    "max_unpacked": {
        "type": _size,
        "metavar": "SIZE",
        "help": "The most that an archive may unpack to.  [default: 4GB, or 200 times its size]",
    },
    "max_members": {
        "type": click.IntRange(1),
        "metavar": "N",
        "help": "The most members that an archive may have.  [default: 10000000]",
    },
}

cache_option = click.option("--cache", **_OPTIONS["cache"])


def download_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags, and pass them as one argument, for `Settings.resolve(**downloads)`."""

    @functools.wraps(command)
    def gathering(*arguments: Any, **options: Any) -> None:
        downloads = {name: options.pop(name) or None for name in _OPTIONS}
        command(*arguments, downloads=downloads, **options)

    decorated: Callable[..., None] = gathering
    for name, settings in reversed(_OPTIONS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", **settings)(decorated)
    return decorated
