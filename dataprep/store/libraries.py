"""The versions of the libraries that made a dataset's values. Another Pillow gives other pixels."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

ATTACHMENT = "libraries"


def versions_for(libraries: Iterable[str]) -> bytes:
    """The attachment, for the libraries that a recipe's formats and steps declare.

    Going by the recipe, and not by what is installed or imported, keeps the bytes of a dataset the
    same beside other extras, and in a rebuild that decodes nothing.
    """
    from importlib.metadata import PackageNotFoundError, version  # Slow to import.

    versions = {}
    for library in {"numpy", *libraries}:
        with suppress(PackageNotFoundError):  # Some files of a format do without it.
            versions[library] = version(library)
    return json.dumps(versions, sort_keys=True).encode()


def versions_in(attachments: Mapping[str, bytes]) -> dict[str, str]:
    return dict(json.loads(attachments.get(ATTACHMENT, b"{}")))


def combined(*attachments: Mapping[str, bytes]) -> bytes:
    """For a dataset whose parts may have been made by different versions."""
    versions: dict[str, list[str]] = {}
    for each in attachments:
        for library, listed in versions_in(each).items():
            versions.setdefault(library, []).extend(listed.split(", "))
    joined = {library: ", ".join(dict.fromkeys(each)) for library, each in versions.items()}
    return json.dumps(joined, sort_keys=True).encode()
