"""Datasets in an object store, which are read and written through a copy in the cache."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dataprep.download import Settings

SCHEMES = ("s3", "s3a")

Place = str | os.PathLike[str]
"""A dataset's path, or its URL."""


def local_dataset(place: Place, settings: "Settings | None" = None) -> Place:
    """The file to open: the path itself, or for a URL its copy, brought up to date."""
    if not (isinstance(place, str) and "://" in place):
        return place  # Before importing the downloader, which a local file does not need.
    from dataprep.download import Settings, is_url
    from dataprep.remote.cached import fetch_dataset

    return fetch_dataset(place, settings or Settings.resolve()) if is_url(place) else place
