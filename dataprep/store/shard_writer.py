"""Writes a dataset as shards, and commits them with one rename of the small file above them."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import xxhash

from dataprep.errors import DataprepError
from dataprep.files import remove
from dataprep.store.annotate import annotate
from dataprep.store.description import Description, Manifest, Record, Splits
from dataprep.store.handle import Handle
from dataprep.store.metadata import read_record
from dataprep.store.reader import Stored
from dataprep.store.source_writer import layout
from dataprep.store.writer import check_storable, new_file, write
from dataprep.table import Array, Field, Table
from dataprep.version import __version__

MOST_SHARDS = 500

Order = Mapping[str, Sequence[str]]
"""For each source, the names of its shards from first to last."""


def cut(rows: Mapping[str, int], splits: Splits, size: int) -> list[dict[str, range]]:
    """The rows of each source that each shard holds: at most `size`, and all of one split."""
    shards: dict[object, dict[str, range]] = {}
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
    write(path, table, splits, lambda: record, gzip, threads)


class ShardFolder:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.path = output.with_suffix(".shards")
        # `a.h5` and `a.hdf5` share a folder, and must leave each other's shards alone.
        self._mark = xxhash.xxh3_64_hexdigest(output.suffix.encode())[:4]

    def name(self, fingerprint: str, number: int) -> str:
        return f"{self._mark}{fingerprint[:16]}-{number:05d}.hdf5"

    def spills(self, fingerprint: str) -> Path:
        """Where a build keeps, until it commits, other work that a rerun can use."""
        return self.path / f".{self._mark}{fingerprint[:16]}-spills"

    def commit(
        self, fields: Mapping[str, Field], order: Order, splits: Splits, record: Record
    ) -> None:
        check_storable(fields, splits)
        description = dataclasses.replace(self._survey(fields, order), splits=splits, record=record)
        manifest = description.manifest
        assert manifest is not None
        with new_file(self.output, virtual=True) as file:
            for source, field in fields.items():
                self._link(file, source, field, manifest.sources[source])
            annotate(file, description)
        self.prune(keep=manifest.sizes)

    def prune(self, keep: Collection[str] = ()) -> None:
        """Remove our shards that are not in `keep`, and whatever killed builds left."""
        for pattern in (f"{self._mark}{'?' * 16}-*", f".{self._mark}{'?' * 16}-*"):
            for path in self.path.glob(pattern):
                if path.name not in keep:
                    remove(path)
        with suppress(OSError):
            self.path.rmdir()

    def _survey(self, fields: Mapping[str, Field], order: Order) -> Description:
        """Join what the shards say of themselves."""
        sizes, tables = {}, {}
        for name in dict.fromkeys(name for names in order.values() for name in names):
            with Stored(self.path / name) as shard:
                tables[name] = shard.description.checksums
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
        manifest = Manifest(self.path.name, sizes, sources)
        return Description(fields, rows, {}, None, checksums, manifest)

    def _link(
        self, file: h5py.File, source: str, field: Field, shards: list[tuple[str, int]]
    ) -> None:
        for path, (shape, dtype) in layout(source, field, sum(n for _, n in shards)).items():
            virtual = h5py.VirtualLayout(shape, dtype)
            virtual.dcpl.set_obj_track_times(False)
            start = 0
            for name, rows in shards if all(shape) else ():
                # HDF5 reads % in these names as a format.
                place = (text.replace("%", "%%") for text in (f"{self.path.name}/{name}", path))
                virtual[start : start + rows] = h5py.VirtualSource(*place, (rows, *shape[1:]))
                start += rows
            file.create_virtual_dataset(path, virtual)


def earlier_record(path: Path) -> Record | None:
    """The record of a file that we wrote, even if its shards are gone; None for any other file."""
    try:
        with Handle(path).by_name() as file:
            return read_record(file)
    except DataprepError:
        return None


def check_count(shards: int, many_shards: bool) -> None:
    if shards > MOST_SHARDS and not many_shards:
        raise DataprepError(
            f"this makes more than {MOST_SHARDS} shards. Fuel and h5py keep every shard open, and "
            "silently read zeros once shards outnumber their limit on open files, often 1,024. "
            "Raise shard_rows; or, if only dataprep.load will read this, pass --many-shards "
            "(many_shards in a recipe's output or in Python)."
        )
