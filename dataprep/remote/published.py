"""A dataset as the store has it: one object, and any shards in a folder beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from dataprep.download import redact
from dataprep.download.objects import ObjectInfo, object_info, objects_in, read_parts
from dataprep.download.urls import safe_name, scheme_of
from dataprep.errors import DataprepError, listing
from dataprep.remote.opening import SCHEMES
from dataprep.store.header import DatasetHeader, read_header


def check_url(url: str) -> None:
    if scheme_of(url) not in SCHEMES:
        raise DataprepError(
            f"{redact(url)}: a dataset is named by its path or by an s3:// URL. For other URLs, "
            "download it first, with `dataprep fetch URL`."
        )
    _, *parts = url.partition("://")[2].split("/")
    if not parts or safe_name(parts[-1]) != parts[-1] or "" in parts:
        raise DataprepError(f"{redact(url)} names no file, as s3://BUCKET/data.hdf5 does")
    if "?" in url or "::" in url:  # The client would take what follows for its own options.
        raise DataprepError(f"{redact(url)}: a dataset's URL cannot hold `?` or `::`")


def beside(url: str, name: str) -> str:
    return f"{url.rpartition('/')[0]}/{name}"


@dataclass(frozen=True)
class Published:
    info: ObjectInfo
    header: DatasetHeader
    shards: Mapping[str, ObjectInfo] = field(default_factory=dict)
    """Every object in the folder of shards, whether the dataset uses it or not."""

    @classmethod
    def at(cls, url: str, patience: float) -> Self | None:
        """None if nothing is there."""
        if (info := object_info(url, patience)) is None:
            return None
        return cls.of(url, info, read_parts(url, read_header), patience)

    @classmethod
    def of(cls, url: str, info: ObjectInfo, header: DatasetHeader, patience: float) -> Self:
        if (manifest := header.manifest) is None:
            return cls(info, header)
        # These names become paths in the cache.
        for name in (manifest.folder, *manifest.sizes):
            if not name or safe_name(name) != name:
                raise DataprepError(f"{url} is damaged: {name!r} cannot name one of its shards")
        return cls(info, header, objects_in(beside(url, manifest.folder), patience))

    def require_shards(self, url: str) -> None:
        if lost := self.lost_shards:
            raise DataprepError(
                f"{url} is damaged: the store lacks the shard {listing(lost, most=3)}, or has "
                "another of that name. Restore it, or build the dataset again."
            )

    @property
    def lost_shards(self) -> list[str]:
        """The shards that are missing, or of another size than the manifest says."""
        sizes = self.header.manifest.sizes if self.header.manifest else {}
        stored_sizes = {name: info.size for name, info in self.shards.items()}
        return [name for name, size in sizes.items() if stored_sizes.get(name) != size]
