"""From a path or URL to what the store opens. A path needs no downloader, so none is imported."""

import os
from typing import TYPE_CHECKING, TypeGuard

SCHEMES = ("s3", "s3a")

Place = str | os.PathLike[str]
"""A dataset's path, or its URL."""


if TYPE_CHECKING:
    from dataprep.download import Settings
    from dataprep.store.on_demand import OnDemand


def local_dataset(place: Place, settings: "Settings | None" = None) -> Place:
    """For a reader of every row: the path itself, or for a URL its copy, brought up to date."""
    if not is_remote(place):
        return place
    from dataprep.download import Settings
    from dataprep.remote.cached import fetch_dataset

    return fetch_dataset(place, settings or Settings.resolve())


def dataset_on_demand(place: Place, cache_bytes: int | None = None) -> "Place | OnDemand":
    """As `local_dataset`, but what the cache lacks is fetched only when it is read."""
    if not is_remote(place):
        return place
    from dataprep.download import Settings
    from dataprep.remote.sparse import open_in_parts

    return open_in_parts(place, Settings.resolve(), cache_bytes)


def is_remote(place: Place) -> TypeGuard[str]:
    if not (isinstance(place, str) and "://" in place):
        return False
    from dataprep.download import is_url

    return is_url(place)
