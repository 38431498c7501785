"""Writes a dataset as shards, and commits them with one rename of the small file above them."""

import dataclasses
import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xxhash

from dataprep.errors import DataprepError
from dataprep.files import remove
from dataprep.progress import note
from dataprep.store.annotate import annotate
from dataprep.store.description import (
    GROUP,
    ROWS_DIGITS,
    SHARD_LINKS,
    Description,
    Record,
    ShardManifest,
    Splits,
)
from dataprep.store.handle import Handle
from dataprep.store.metadata import describe, read_record
from dataprep.store.reader import Stored
from dataprep.store.shard_limits import advise_on_open_files
from dataprep.store.source_writer import layout
from dataprep.store.writer import check_storable, new_file, write
from dataprep.table import Array, Field, Table
from dataprep.table.combine import Described
from dataprep.version import __version__

Order = Mapping[str, Sequence[str]]
"""For each source, the names of its shards from first to last."""
Cut = dict[str, range]
"""The rows of each source that one shard holds."""


def cut(rows: Mapping[str, int], splits: Splits, size: int) -> list[Cut]:
    """The rows of each source that each shard holds: at most `size`, and all of one split."""
    shards: dict[object, Cut] = {}
    for source, count in rows.items():
        spans = {s: r for s, each in splits.items() if isinstance(r := each.get(source), range)}
        edges = {0, count, *(edge for span in spans.values() for edge in (span.start, span.stop))}
        seen: Counter[object] = Counter()
        for start, stop in pairwise(sorted(edges)):
            owners = tuple(split for split, span in spans.items() if start in span)
            for first in range(start, stop, size):
                piece = range(first, min(first + size, stop))
                seen[owners] += 1
                shards.setdefault((owners, seen[owners], len(piece)), {})[source] = piece
    return list(shards.values())


def write_shard(path: Path, table: Table, gzip: bool, threads: int) -> None:
    """Safe to run twice, even at once: each run publishes the same bytes under the same name."""
    splits = {"all": {name: range(column.rows) for name, column in table.items()}}
    record = Record(__version__, fingerprint=path.name)
    # Only the top file has the classes and fitted parameters, which may be larger than a shard.
    table = {n: Described(c, c.field.replace(classes=None, learned=())) for n, c in table.items()}
    write(path, table, splits, lambda: record, gzip, threads)


class ShardFolder:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.path = output.with_suffix(".shards")
        # `a.h5` and `a.hdf5` share a folder, and must leave each other's shards alone.
        self._mark = xxhash.xxh3_64_hexdigest(output.suffix.encode())[:4]

    def name(self, fingerprint: str, number: int) -> str:
        return f"{self._mark}{fingerprint[:ROWS_DIGITS]}-{number:05d}.hdf5"

    def owns(self, name: str) -> bool:
        """Whether a file in the folder is a shard of this output, now or in the past."""
        return fnmatchcase(name, f"{self._mark}{'?' * ROWS_DIGITS}-*")

    def spills(self, fingerprint: str, *input_stamps: str) -> Path:
        """Where a build keeps, until it commits, other work that a rerun can use.

        An input that was edited during a build and then restored has its old fingerprint, but not
        its old stamp. So the stamps are part of the name, and other builds' spills are removed.
        """
        key = xxhash.xxh3_64_hexdigest(repr([fingerprint, *input_stamps]).encode())
        path = self.path / f".{self._mark}{key}-spills"
        self.remove_spills(keep=path)
        return path

    def remove_spills(self, keep: Path | None = None) -> None:
        for path in self._hidden("spills"):
            if path != keep:
                remove(path)

    def new_staging_folder(self) -> Path:
        """Its name is new, since a cluster may still be writing to that of a killed build."""
        for path in self._hidden("staging"):
            remove(path)
        path = self.path / f".{self._mark}{os.urandom(8).hex()}-staging"
        path.mkdir(parents=True)
        return path

    def _hidden(self, ending: str) -> list[Path]:
        return list(self.path.glob(f".{self._mark}{'?' * 16}-{ending}"))

    def commit(
        self,
        fields: Mapping[str, Field],
        order: Order,
        splits: Splits,
        record: Record,
        earlier: Description | None = None,
    ) -> None:
        """`earlier` describes shards that stay, so that they need not be opened."""
        check_storable(fields, splits)
        description = dataclasses.replace(
            self._survey(fields, order, earlier), splits=splits, record=record
        )
        manifest = description.manifest
        assert manifest is not None
        with new_file(self.output, virtual=True) as file:
            # A group that HDF5 makes by itself, on the way to another, gets a time stamp.
            _, links = (file.create_group(path) for path in (GROUP, SHARD_LINKS))
            for name in manifest.sizes:
                links[name] = h5py.ExternalLink(f"{self.path.name}/{name}", "/")
            for source, field in fields.items():
                self._link(file, source, field, manifest.sources[source])
            annotate(file, description)
        self.prune(keep=manifest.sizes)
        advise_on_open_files(len(manifest.sizes))

    def prune(self, keep: Collection[str] = ()) -> None:
        """Remove what killed builds left, and our shards that no dataset needs any more."""
        unused = {path.name for path in self.path.glob("*") if self.owns(path.name)} - set(keep)
        if unused:
            for dataset, shards in self._other_datasets():
                if needed := unused.intersection(shards):
                    note(f"{self.path} keeps {len(needed):,} shards that {dataset.name} needs")
                    unused -= needed
        for path in [*self._hidden("*"), *(self.path / name for name in unused)]:
            remove(path)
        with suppress(OSError):
            self.path.rmdir()

    def _other_datasets(self) -> Iterator[tuple[Path, Collection[str]]]:
        """Renamed or copied datasets that read from this folder, and the shards that they list.

        They find the folder by a relative path, so they lie beside it, under any name.
        """
        for path in self.output.parent.iterdir():
            manifest = None if path == self.output else _manifest_of(path)
            if manifest and manifest.folder == self.path.name:
                yield path, manifest.sizes

    def _survey(
        self, fields: Mapping[str, Field], order: Order, earlier: Description | None
    ) -> Description:
        """Join what the shards say of themselves."""
        sizes, tables = {}, _checksums_by_shard(earlier) if earlier else {}
        for name in dict.fromkeys(name for names in order.values() for name in names):
            if name not in tables:
                with Stored(self.path / name) as shard:
                    tables[name] = dict(shard.description.checksums)
            sizes[name] = (self.path / name).stat().st_size
        rows, checksums, sources = {}, {}, {}
        for source, names in order.items():
            parts: list[Array] = [tables[name][source] for name in names]
            counts = [int(part[-1, 0]) for part in parts]
            starts = np.cumsum([0, *counts[:-1]], dtype=np.uint64)
            checksums[source] = np.concatenate(parts)
            checksums[source][:, 0] += starts.repeat([len(part) for part in parts])
            rows[source] = sum(counts)
            sources[source] = list(zip(names, counts, strict=True))
        manifest = ShardManifest(self.path.name, sizes, sources)
        return Description(fields, rows, {}, None, checksums, manifest)

    def _link(
        self, file: h5py.File, source: str, field: Field, shards: list[tuple[str, int]]
    ) -> None:
        """HDF5 reads the fill value where a virtual dataset names a file that is missing. If it
        reaches the file through an external link, HDF5 2 raises an error instead."""
        for path, (shape, dtype) in layout(source, field, sum(n for _, n in shards)).items():
            virtual = h5py.VirtualLayout(shape, dtype)
            virtual.dcpl.set_obj_track_times(False)
            start = 0
            for name, rows in shards if all(shape) else ():
                place = f"{SHARD_LINKS}/{name}/{path}".replace("%", "%%")  # Else it is a format.
                virtual[start : start + rows] = h5py.VirtualSource(".", place, (rows, *shape[1:]))
                start += rows
            file.create_virtual_dataset(path, virtual, _conspicuous(np.dtype(dtype)))


def _conspicuous(dtype: np.dtype[Any]) -> float | None:
    """A fill value that fails as a label or a shape, and shows in a loss, as zero would not."""
    if dtype.kind in "iu":
        return int(np.iinfo(dtype).max)
    return np.nan if dtype.kind == "f" else None


def _checksums_by_shard(description: Description) -> dict[str, dict[str, Array]]:
    assert description.manifest is not None
    tables: dict[str, dict[str, Array]] = {name: {} for name in description.manifest.sizes}
    for source, shards in description.manifest.sources.items():
        edges = np.cumsum([0, *(rows for _, rows in shards)], dtype=np.uint64)
        whole = description.checksums[source]
        parts = np.split(whole.copy(), whole[:, 0].searchsorted(edges[1:-1], "right"))
        for (name, _), part, start in zip(shards, parts, edges, strict=False):
            part[:, 0] -= start
            tables[name][source] = part
    return tables


def _manifest_of(path: Path) -> ShardManifest | None:
    with suppress(DataprepError, OSError):
        if path.is_file() and h5py.is_hdf5(path):
            with Handle(path).metadata() as file:
                return describe(file).manifest if f"{GROUP}/manifest" in file else None
    return None


def earlier_record(path: Path) -> Record | None:
    """The record of a file that we wrote, even if its shards are gone; None for any other file."""
    try:
        with Handle(path).metadata() as file:
            return read_record(file)
    except DataprepError:
        return None
