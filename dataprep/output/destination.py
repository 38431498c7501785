"""The place where a dataset is written: claimed by one run at a time, and never left half done."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import xxhash

from dataprep.commit import committing
from dataprep.errors import DataprepError, listing
from dataprep.files import clear_drafts, draft_of, human_size, locked, remove, require_space
from dataprep.inputs.stamps import Stamps, digest_of
from dataprep.output.freshness import is_fresh, mark_fresh
from dataprep.output.naming import check_output_name
from dataprep.output.staging import staging
from dataprep.output.verified import damage_to
from dataprep.parallel import cores
from dataprep.parallel.workers import Workers
from dataprep.progress import note, progress
from dataprep.recipe.model import Output
from dataprep.store import shard_writer, writer
from dataprep.store.description import Record, Splits, feed
from dataprep.store.reader import Stored
from dataprep.store.shard_limits import check_count
from dataprep.store.shard_writer import Cut, ShardFolder, earlier_record
from dataprep.table import Column, Field, Table
from dataprep.version import __version__

_LARGE_BYTES = 20 * 10**9


@dataclass
class Destination:
    name: Path | str
    """As it was given: a path or a URL."""
    path: Path
    """Absolute, with links followed, so that a link to a larger disk stays a link."""
    scratch: Path
    earlier: Record | None
    force: bool

    @property
    def shards(self) -> ShardFolder:
        return ShardFolder(self.path)

    @property
    def replaced(self) -> Record | None:
        """The record of the dataset that writing would replace."""
        return self.earlier

    def needs_writing(self, fingerprint: Callable[[], str | None], stamps: Stamps) -> bool:
        return self.force or not is_fresh(Path(self.name), fingerprint, stamps)

    def mark_fresh(self, fingerprint: str, stamps: Stamps) -> None:
        mark_fresh(self.path, fingerprint, stamps)

    def protect_appended(self, kept: Sequence[object] = ()) -> None:
        appended = self.replaced.appended if self.replaced else []
        if appended != list(kept[: len(appended)]) and not self.force:
            raise DataprepError(
                f"{self.name} holds {sum(each['rows'] for each in appended):,} appended rows, "
                "which building it again would lose. Write somewhere else, or pass --force."
            )

    def protect_from_trial(self) -> None:
        if self.replaced is None or self.force:
            return
        if not (self.replaced.recipe or {}).get("output", {}).get("limit"):
            raise DataprepError(
                f"{self.name} is a full dataset, and a trial would replace it. Write the trial "
                "somewhere else, as with -o trial.hdf5, or pass --force."
            )

    def begin_commit(self) -> None:
        committing.set()

    def same_rows(self, fingerprint: str | None) -> Stored | None:
        """The dataset that is here, if it is undamaged and only its description is to change."""
        if self.force or not (self.earlier and self.earlier.has_rows_of(fingerprint)):
            return None
        if self.earlier.fingerprint == fingerprint or damage_to(self.path):
            return None
        return Stored(self.path)

    def write(
        self,
        columns: Mapping[str, Column],
        splits: Splits,
        record: Callable[[], Record],
        options: Output,
        workers: Workers,
    ) -> None:
        """`record` raises if the inputs have changed, so it is called again after they are read."""
        ragged = [name for name, c in columns.items() if c.field.ragged and not c.field.encoding]
        if options.gzip and ragged:
            note(
                f"gzip leaves {listing(ragged)} as large as before, since HDF5 cannot compress "
                "examples that differ in shape. The `encode` step makes images and sound smaller."
            )
        if options.shard_rows:
            return self._write_sharded(columns, splits, record, options, workers)
        self._require_space(size := _size(columns), options)
        if size > _LARGE_BYTES:
            note(
                f"writing {human_size(size)} as one file, which starts again if it is cut off. "
                "With --shard-rows N it would resume."
            )
        writer.write(self.path, columns, splits, record, options.gzip, workers.threads, bars=True)
        return self.shards.prune()

    def _write_sharded(
        self,
        columns: Mapping[str, Column],
        splits: Splits,
        record: Callable[[], Record],
        options: Output,
        workers: Workers,
    ) -> None:
        fields = {name: column.field for name, column in columns.items()}
        writer.check_storable(fields, splits)
        counts = {name: column.rows for name, column in columns.items()}
        # First the least that there can be, since listing millions of shards would fill the memory.
        check_count(max(counts.values()) // options.shard_rows, options.many_shards)
        cuts = shard_writer.cut(counts, splits, options.shard_rows)
        check_count(len(cuts), options.many_shards)
        fingerprint = record().fingerprint or ""
        named = self._named(cuts, fingerprint)
        # Under --force, even the same inputs may give other rows, as after a library's upgrade.
        # Those get other names, so that the earlier dataset stays whole until the commit.
        while self.force and self._has_other_rows(named, columns, workers):
            named = self._named(cuts, digest_of(list(named)))
        # If the same dataset is here already, it is damaged or distrusted.
        suspect = self.force or bool(self.earlier and self.earlier.has_rows_of(fingerprint))
        missing = [name for name in named if not self._has_shard(name, suspect)]
        if len(missing) < len(named):
            note(f"keeping {len(named) - len(missing)} of {len(named)} shards from an earlier run")
        self._require_space(_size(columns) * len(missing) // len(named), options)
        with staging(self.shards, record) as staged:
            tasks = (
                partial(
                    shard_writer.write_shard,
                    staged.path / name,
                    _rows_of(named[name], columns),
                    options.gzip,
                )
                for name in missing
            )
            with progress("writing", len(missing), "shards") as advance:
                for _ in workers.run(tasks):
                    staged.publish_if_due()
                    advance(1)
        order = {source: [name for name in named if source in named[name]] for source in columns}
        for source, names in order.items():
            names.sort(key={name: named[name][source].start for name in names}.__getitem__)
        self.shards.commit(fields, order, splits, record())

    def _named(self, cuts: Sequence[Cut], fingerprint: str) -> dict[str, Cut]:
        return {self.shards.name(fingerprint, number): cut for number, cut in enumerate(cuts)}

    def _has_other_rows(
        self, named: Mapping[str, Cut], columns: Mapping[str, Column], workers: Workers
    ) -> bool:
        """Whether any undamaged shard of these names holds other rows than it would now get."""
        tasks = (
            partial(_differs, self.shards.path / name, _rows_of(cut, columns))
            for name, cut in named.items()
            if self._has_shard(name, suspect=False)
        )
        return any(list(workers.run(tasks)))

    def write_by_content(
        self, tables: Iterable[Table], options: Output, first: int = 0
    ) -> tuple[dict[str, Field], dict[str, int]]:
        """Write a shard for each table, and return their fields, names and rows.

        Python values have no stamps, so these shards are named by a hash of their rows.
        """
        self.shards.path.mkdir(exist_ok=True)
        fields: dict[str, Field] = {}
        written = {}
        for number, table in enumerate(tables, first):
            check_count(number + 1, options.many_shards)
            fields = {source: column.field for source, column in table.items()}
            content = _content_hash(table, fields, cores(), options.gzip)
            name = self.shards.name(content, number)
            if not self._has_shard_of(content, name, fields, options):
                self._require_space(_size(table), options)
                shard_writer.write_shard(self.shards.path / name, table, options.gzip, cores())
            written[name] = next(iter(table.values())).rows
        if not written:
            raise DataprepError("there are no rows to write")
        return fields, written

    def _has_shard(self, name: str, suspect: bool) -> bool:
        record = earlier_record(path := self.shards.path / name)
        return (
            record is not None and record.fingerprint == name and not (suspect and damage_to(path))
        )

    def _has_shard_of(
        self, content: str, name: str, fields: Mapping[str, Field], options: Output
    ) -> bool:
        """The name is no proof: an input may have changed between being hashed and written."""
        if not self._has_shard(name, suspect=False):
            return False
        with suppress(DataprepError), Stored(self.shards.path / name) as shard:
            table = {source: shard.column(source) for source in fields}
            return _content_hash(table, fields, cores(), options.gzip) == content
        return False

    def _require_space(self, size: int, options: Output) -> None:
        if not options.gzip:  # Compressed data may be any size.
            require_space(self.path.parent, size, self.path.name)


def _rows_of(cut: Cut, columns: Mapping[str, Column]) -> Table:
    return {source: columns[source].pick(rows) for source, rows in cut.items()}


def _differs(path: Path, table: Table, threads: int) -> bool:
    if damage_to(path):
        return False
    fields = {source: column.field for source, column in table.items()}
    with Stored(path) as shard:
        for source, field in fields.items():
            old = shard.description.fields.get(source)
            if old is None or (old.dtype, old.shape) != (field.dtype, field.shape):
                return True
        stored = {source: shard.column(source) for source in fields}
        return _content_hash(stored, fields, threads) != _content_hash(table, fields, threads)


def _content_hash(
    table: Table, fields: Mapping[str, Field], threads: int, gzip: bool = False
) -> str:
    digest = xxhash.xxh3_128(repr([__version__, gzip]).encode())
    for name, column in table.items():
        digest.update(repr((name, fields[name], column.rows)).encode())
        for block in column.blocks(threads):
            feed(digest, block, column.field)
    return digest.hexdigest()


def _size(columns: Mapping[str, Column]) -> int:
    """A lower bound: the sizes of ragged rows are not known before they are read."""
    return sum(column.rows * column.field.nbytes for column in columns.values())


def not_ours(output: Path | str) -> DataprepError:
    return DataprepError(
        f"{output} exists, and is damaged or was not written by dataprep. "
        "Pass --force (force=True in Python) to replace it."
    )


@contextmanager
def claim_path(output: Path, force: bool) -> Iterator[Destination]:
    check_output_name(output)
    path = Path(os.path.realpath(output))
    if path.exists() and not path.is_file():
        raise DataprepError(f"{output} is not a file. Name the output, as in {output}/data.hdf5")
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path):
        earlier = earlier_record(path)
        if earlier is None and path.exists() and not force:
            raise not_ours(output)
        destination = Destination(output, path, draft_of(path), earlier, force)
        clear_drafts(path)
        destination.scratch.mkdir()
        try:
            yield destination
        finally:
            remove(destination.scratch)
            with suppress(OSError):
                destination.shards.path.rmdir()
