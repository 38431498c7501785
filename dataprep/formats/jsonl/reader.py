"""The format `jsonl`: which keys a file has, and its rows in batches."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import pyarrow as pa

from dataprep.errors import DataprepError, about, listing
from dataprep.formats.arrow import Batch, TableFile, TypedFormat
from dataprep.formats.contract import Wants
from dataprep.formats.detection import suffix_of
from dataprep.formats.input import Input
from dataprep.formats.jsonl.columnar import ColumnarParser, column_of
from dataprep.formats.jsonl.layout import JsonHints, JsonLayout, layout_of
from dataprep.formats.jsonl.orientations import Orient, rows_of, under_key
from dataprep.formats.jsonl.parsing import Parsed, parse, parse_lines
from dataprep.formats.jsonl.records import (
    MAX_NAME_LENGTH,
    JsonRecord,
    as_array,
    holds_numbers,
    keys_within_lists,
    lone_surrogate,
    record_of,
    value_within_lists,
)
from dataprep.formats.lines import Encoding, TextPiece
from dataprep.formats.partitions import partitions_of
from dataprep.formats.select import fold, items, named, takes_all
from dataprep.formats.spans import ByteSpan, SplittableText
from dataprep.parallel import cores, thread_map

MAX_SPARSE_KEYS = 5000
"""The most keys to read of rows that have a value for fewer than one in a hundred of them."""
_BATCH_CELLS = 1 << 22
_MAX_THREADS = 4
"""One thread reads and spills for all, so more than this only take memory."""


class JsonLines(TypedFormat):
    """A JSON value on each line, for each example; or a JSON document that holds a table."""

    suffixes = (".jsonl", ".ndjson", ".json")
    libraries = ("pyarrow",)

    encoding: Encoding = "utf-8"
    orient: Orient | None = None
    """How a document holds its table, as in pandas; `lines` makes each value one example."""
    rows: str | None = None
    """The key under which the rows lie, such as `data`."""
    convert_dates: bool = True
    """Whether numbers that pandas would read as dates, in a table that it wrote, become dates."""

    def open_all(self, files: Sequence[Input], wants: Wants) -> list[TableFile]:
        selects = [want.select for want in wants.values()]
        hints = JsonHints(
            frozenset(fold(name) for select in selects for name in named(select)),
            by_position=any(len(named(select)) < len(items(select)) for select in selects),
            files=len(files),
        )
        numeric: set[str] = set()
        opened = [_File(self, file, hints, any(map(takes_all, selects)), numeric) for file in files]
        tables = [each.table(check_all=not wants) for each in opened]
        known = {fold(name) for table in tables for name in [*table.names, *table.extras]}
        known |= {
            fold(p.name) for in_file in partitions_of(files, [()] * len(files)) for p in in_file
        }
        unseen = set(hints.names - known)
        for at, each in enumerate(opened):
            if unseen and (late := each.search(unseen)):
                tables[at] = replace(tables[at], extras=[*tables[at].extras, *late])
                unseen -= set(map(fold, late))
        # A key that one file shows early may come late in another, so each file is asked for it.
        selected = {
            n: None for t in tables for n in [*t.names, *t.extras] if fold(n) in hints.names
        }
        return [_with_extras(table, selected) for table in tables]


def _with_extras(table: TableFile, names: Collection[str]) -> TableFile:
    present = set(map(fold, [*table.names, *table.extras]))
    lacking = {fold(name): name for name in names if fold(name) not in present}
    return replace(table, extras=[*table.extras, *lacking.values()])


@dataclass
class _File:
    options: JsonLines
    file: Input
    hints: JsonHints
    takes_every_key: bool
    numeric: set[str]
    """The keys that have held numbers so far, in any of the files."""
    keys: dict[str, None] = field(default_factory=dict)
    """The keys in the first megabyte, in order."""
    index_names: list[str] = field(default_factory=list)
    layout: JsonLayout | None = None
    by_line: bool = True
    """Whether each line so far has been one row."""

    @property
    def text(self) -> SplittableText:
        return SplittableText(self.file, self.options.encoding)

    def table(self, check_all: bool) -> TableFile:
        records = next(self._records(), [])
        self.keys = dict.fromkeys(key for record in records for key in record.values)
        if records and not self.keys and (faults := [r.fault for r in records if r.fault]):
            raise DataprepError(faults[0])
        if check_all:
            self._refuse_sparse(records, self.keys)
        nested = (key for record in records for key in keys_within_lists(record.values))
        extras = [*self.index_names, *(k for k in dict.fromkeys(nested) if k not in self.keys)]
        names = [key for key in self.keys if key not in self.index_names]
        if records and not names:  # Rows of `{}`: Spark writes them when every value is missing.
            names = ["value"]
        portable = self.layout in (None, JsonLayout("lines"))  # Reading a document may give notes.
        text = self.text if self.by_line and portable else None
        return TableFile(self.file, names, self._batches, extras, portable, text)

    def search(self, folded: Collection[str]) -> list[str]:
        """Which of these keys occur anywhere in the file. Other keys are not kept in memory."""
        matches: dict[str, str] = {}
        for records in self._records():
            keys = {k for r in records for k in (*r.values, *keys_within_lists(r.values))}
            matches |= {fold(key): key for key in sorted(keys) if fold(key) in folded}
            if len(matches) == len(folded):
                break
        return list(matches.values())

    def _records(self, span: ByteSpan | None = None) -> Iterator[list[JsonRecord]]:
        declared = self.options.rows or self.options.orient
        try:
            for values in parse(self.text, span):
                records = []
                for parsed in values:
                    self.by_line &= parsed.has_own_line and not parsed.whole_file
                    if (parsed.whole_file or declared) and not parsed.fault:
                        records += self._rows(parsed)
                    else:
                        records.append(_one_row(parsed))
                if records:
                    yield records
        except MemoryError as error:
            raise DataprepError(
                f"{self.file.name} holds a JSON value that is too large for this machine's memory. "
                "Save it as JSON Lines, with an example on each line."
            ) from error

    def _rows(self, parsed: Parsed) -> list[JsonRecord]:
        place = self.file.name if parsed.whole_file else parsed.place
        try:
            with about(place):
                layout = self.layout = self.layout or self._layout(parsed)
                if layout == JsonLayout("lines"):
                    return [_one_row(parsed)]
                value = under_key(parsed.value, layout.rows) if layout.rows else parsed.value
                rows = rows_of(value, layout.orient, self.options.convert_dates)
            records = [
                record_of(f"{place}, item {at}", item, layout.prefix)
                for at, item in enumerate(rows.items)
            ]
        except RecursionError as error:
            raise DataprepError(f"{place} is nested too deeply") from error
        for name, labels in rows.labels.items():
            if not any(name in record.values for record in records):
                self.index_names = list(dict.fromkeys([*self.index_names, name]))
                for record, label in zip(records, labels, strict=True):
                    record.values[name] = label
        return records

    def _layout(self, parsed: Parsed) -> JsonLayout:
        orient, rows = self.options.orient, self.options.rows
        if orient:
            return JsonLayout(orient, rows)
        if rows:
            table = layout_of(under_key(parsed.value, rows), replace(self.hints, files=1))
            return JsonLayout("records" if table.rows else table.orient, rows)
        is_list = isinstance(parsed.value, list) and isinstance([*parsed.value[:1], {}][0], dict)
        on_one_line = parsed.place != self.file.name
        if on_one_line and _is_named_as_lines(self.file) and not is_list:
            return JsonLayout("lines")
        return layout_of(parsed.value, self.hints)

    def _batches(self, needed: Collection[str], span: ByteSpan | None = None) -> Iterator[Batch]:
        if (parser := self._columnar_parser(needed, span)) is None:
            for records in self._records(span):
                yield from self._batches_of(records, needed)
            return
        threads = min(cores(), _MAX_THREADS)
        for piece, table in thread_map(
            lambda piece: (piece, parser.parse(piece.data)), self.text.pieces(span), threads
        ):
            if table is None:
                yield from self._batches_of(self._line_records(piece), needed)
            else:
                yield self._columnar_batch(piece, table)

    def _columnar_parser(
        self, needed: Collection[str], span: ByteSpan | None
    ) -> ColumnarParser | None:
        """For a file of several pieces, with a row on each line."""
        declared = self.options.rows or self.options.orient
        if declared or not self.by_line or len(needed) > MAX_SPARSE_KEYS:
            return None
        if not self.keys.keys() >= {*needed}:
            return None
        if (first := next(self.text.pieces(span), None)) is None or first.last:
            return None
        if (parser := ColumnarParser.for_lines(first.data, needed)) is None:
            return None
        # `_refuse_other_keys` sees no rows that Arrow has parsed, so they must have no others.
        has_no_others = parser.is_flat and self.keys.keys() >= {*parser.schema.names}
        return parser if has_no_others or not self.takes_every_key else None

    def _columnar_batch(self, piece: TextPiece, table: pa.Table) -> Batch:
        records = cache(partial(self._line_records, piece))

        def column(name: str, as_text: bool) -> pa.Array:
            if (cells := column_of(table, name, as_text, name in self.numeric)) is None:
                return self._column(records(), {}, name, as_text)
            if holds_numbers(cells):
                self.numeric.add(name)
            return cells

        def place(name: str, row: int) -> str:
            return _key_place(f"{self.file.name}, line {piece.line + row}", name)

        return Batch(len(table), column, place)

    def _line_records(self, piece: TextPiece) -> list[JsonRecord]:
        return [*map(_one_row, parse_lines(self.file.name, piece))]

    def _batches_of(self, records: list[JsonRecord], needed: Collection[str]) -> Iterator[Batch]:
        size = max(_BATCH_CELLS // max(len(needed), 1), 1)
        self._refuse_sparse(records, needed)
        if self.takes_every_key:
            _refuse_other_keys(records, {*self.keys, *needed})
        for start in range(0, len(records), size):
            run = records[start : start + size]
            faults = {row: record.fault for row, record in enumerate(run) if record.fault}
            yield Batch(len(run), partial(self._column, run, faults), partial(_place, run), faults)

    def _column(
        self, records: list[JsonRecord], faults: dict[int, str], name: str, as_text: bool
    ) -> pa.Array:
        """Adds to `faults` the rows whose text is not valid."""
        if name in self.keys:
            cells = [record.values.get(name) for record in records]
        else:
            cells = [value_within_lists(record.values, name) for record in records]
        place = partial(_place, records, name)
        try:
            column = as_array(cells, place, as_text, name in self.numeric)
        except DataprepError:
            broken = {row: half for row, cell in enumerate(cells) if (half := lone_surrogate(cell))}
            if not broken:
                raise
            for row, half in broken.items():
                cells[row] = None
                faults[row] = f"{place(row)}: {half!a} is half of a character, such as a cut emoji."
            column = as_array(cells, place, as_text, name in self.numeric)
        if holds_numbers(column):
            self.numeric.add(name)
        return column

    def _refuse_sparse(self, records: list[JsonRecord], keys: Collection[str]) -> None:
        if len(keys) <= MAX_SPARSE_KEYS:
            return
        if 100 * sum(len(record.values) for record in records) < len(records) * len(keys):
            raise DataprepError(
                f"{self.file.name} has {len(keys):,} different keys, few of them in any one row, "
                f"which is past the limit of {MAX_SPARSE_KEYS:,}. Say which to take with `select`."
            )


def _is_named_as_lines(file: Input) -> bool:
    """Spark writes JSON Lines under names such as `part-00000.json`."""
    from_spark = re.search(r"(^|/)part-[0-9]{5}[^/]*$", file.name) is not None
    return from_spark or suffix_of(file.name) in ("jsonl", "ndjson")


def _one_row(parsed: Parsed) -> JsonRecord:
    if parsed.fault:
        return JsonRecord(parsed.place, {}, parsed.fault)
    try:
        return record_of(parsed.place, parsed.value)
    except RecursionError:
        return JsonRecord(parsed.place, {}, f"{parsed.place}: it is nested too deeply")


def _place(records: list[JsonRecord], name: str, row: int) -> str:
    return _key_place(records[row].place, name)


def _key_place(row_place: str, name: str) -> str:
    return f"{row_place}, key '{name[:MAX_NAME_LENGTH]}'"


def _refuse_other_keys(records: list[JsonRecord], keys: set[str]) -> None:
    for record in records:
        if others := record.values.keys() - keys:
            raise DataprepError(
                f"{record.place} has keys that the first rows lack ({listing(sorted(others))}). "
                "Say which keys to take with `select`."
            )
