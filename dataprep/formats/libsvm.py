"""The sparse rows of LIBSVM and SVMlight, `LABEL qid:N INDEX:VALUE ...`, read by scikit-learn."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from dataprep.errors import DataprepError, needs_extra
from dataprep.files import require_space
from dataprep.formats.arrow import Batch, TableFile, TypedFormat
from dataprep.formats.contract import Format, Wants
from dataprep.formats.input import Input
from dataprep.formats.lines import Encoding, pieces
from dataprep.formats.select import fold, items
from dataprep.table import BLOCK_BYTES, Table, Workspace
from dataprep.table.blocks import rows_within

MAX_FEATURES = 2_000_000
_ONE_FEATURE = re.compile("feature_(0|[1-9][0-9]{0,8})")


@dataclass(frozen=True)
class _SparseRows:
    lines: list[int]
    features: Any
    """A sparse matrix whose columns have the indices that the file gives."""
    labels: pa.Array
    queries: pa.Array
    faults: dict[int, str]


class Libsvm(TypedFormat):
    """Sparse rows, as the columns `label`, `features` and `qid`."""

    suffixes = (".libsvm", ".svm", ".svmlight")
    value_options = ("zero_based",)
    first_bytes = rb"[-+]?[\d.]+( +qid:\d+)?( +\d+:[-+.\deE]+){2}"

    features: Annotated[int, Field(ge=1, le=MAX_FEATURES)] | None = None
    """How many features a row has. Default: up to the highest index in the files."""
    zero_based: bool | None = None
    """Whether indices start at 0. Default: only if the files have an index 0."""
    multilabel: bool = False
    """Whether `label` is a list, written as `1,4,7`."""
    encoding: Encoding = "utf-8"

    def inferred_options(self, files: Sequence[Input], earlier: Format | None) -> dict[str, Any]:
        known = self
        if isinstance(earlier, Libsvm):
            given = self.model_dump(exclude_none=True)
            known = earlier.model_copy(update=given)
        indices = known._indices(files)
        return {"zero_based": indices.start == 0, "features": len(indices)}

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        """A small file can fill a disk once it has its zeros, so the space is checked first."""
        dense = sum(
            want.select is None or "features" in map(fold, items(want.select))
            for want in wants.values()
        )
        if not dense:
            return super().read_all(files, wants, work)
        indices = self._indices(files)
        counts = (sum(map(len, self._texts(file))) for file in files)
        rows = sum(min(count, work.rows_needed or count) for count in counts)
        purpose = f"{rows:,} rows of {len(indices):,} features, with all their zeros"
        require_space(work.folder, dense * rows * len(indices) * 8, purpose)
        known = self.model_copy(update={"zero_based": not indices.start, "features": len(indices)})
        return super(Libsvm, known).read_all(files, wants, work)

    def open_all(self, files: Sequence[Input], wants: Wants) -> list[TableFile]:
        selected = {fold(item) for want in wants.values() for item in items(want.select)}
        indices = self._indices(files) if wants else range(0)
        singles = [
            name
            for name in sorted(selected)
            if (match := _ONE_FEATURE.fullmatch(name)) and int(match[1]) in indices
        ]
        names, extras = ["label", "features"], ["qid", *singles]
        return [TableFile(f, names, partial(self._batches, f, indices), extras) for f in files]

    def _indices(self, files: Sequence[Input]) -> range:
        """The features' indices. Unless the options give them, that takes a pass over the files."""
        has_zero, highest = False, 1
        if self.features is None or self.zero_based is None:
            for file in files:
                for rows in self._pieces(file):
                    has_zero |= bool((rows.features.indices == 0).any())
                    highest = max(highest, rows.features.shape[1] - 1)
                    if highest + has_zero > MAX_FEATURES and self.features is None:
                        raise DataprepError(
                            f"{file.name} has the index {highest:,}. Rows are stored with all "
                            f"their zeros, so the limit is {MAX_FEATURES:,} features."
                        )
        first = 0 if (has_zero if self.zero_based is None else self.zero_based) else 1
        return range(first, first + self.features if self.features else highest + 1)

    def _batches(self, file: Input, indices: range, needed: Collection[str]) -> Iterator[Batch]:
        size = rows_within(BLOCK_BYTES, 8 * (len(indices) if "features" in needed else 1))
        for rows in self._pieces(file):
            faults = _outside(rows, indices) | rows.faults
            rows.features.resize(len(rows.lines), indices.stop)
            for start in range(0, len(rows.lines), size):
                lines = rows.lines[start : start + size]
                batch_faults = {
                    at: f"{file.name}, line {line}: {faults[start + at]}"
                    for at, line in enumerate(lines)
                    if start + at in faults
                }
                column = partial(_column, rows, slice(start, start + size), indices)
                yield Batch(len(lines), column, partial(_place, file.name, lines), batch_faults)

    def _pieces(self, file: Input) -> Iterator[_SparseRows]:
        return (self._parse(list(texts), list(texts.values())) for texts in self._texts(file))

    def _texts(self, file: Input) -> Iterator[dict[int, bytes]]:
        """For each piece of the file, its rows by their line numbers."""
        for piece in pieces(file, self.encoding):
            uncommented = (line.partition(b"#")[0] for line in piece.data.split(b"\n"))
            texts = {n: line for n, line in enumerate(uncommented, piece.line) if line.strip()}
            if texts:
                yield texts

    def _parse(self, lines: list[int], texts: list[bytes]) -> _SparseRows:
        faults = {}
        try:
            features, labels, qids = self._load(texts)
        except (ValueError, OverflowError):
            faults = {at: fault for at, text in enumerate(texts) if (fault := self._fault(text))}
            texts = [b"0" if at in faults else text for at, text in enumerate(texts)]
            features, labels, qids = self._load(texts)
        # scikit-learn lists the qids that there are, without saying which rows have one.
        has_query = np.array([b"qid" in text for text in texts])
        queries = pa.array(qids).take(pa.array(has_query.cumsum() - 1, mask=~has_query))
        return _SparseRows(lines, features, _labels(labels, self.multilabel), queries, faults)

    def _load(self, texts: list[bytes]) -> Any:
        with needs_extra("libsvm", "reading libsvm files"):
            from sklearn.datasets import load_svmlight_file
        data = io.BytesIO(b"\n".join(texts))
        return load_svmlight_file(data, zero_based=True, query_id=True, multilabel=self.multilabel)

    def _fault(self, text: bytes) -> str | None:
        try:
            self._load([text])
        except (ValueError, OverflowError) as error:
            several = b"," in text.split()[0] and not self.multilabel
            advice = ". For several labels a row, set `multilabel: true`." if several else ""
            return f"expected `LABEL INDEX:VALUE ...` ({error}){advice}"
        return None


def _labels(labels: Any, multilabel: bool) -> pa.Array:
    """As integers, if they are whole."""
    floats = pa.array(labels, pa.list_(pa.float64()) if multilabel else pa.float64())
    try:
        return floats.cast(pa.list_(pa.int64()) if multilabel else pa.int64())
    except pa.ArrowInvalid:
        return floats


def _outside(rows: _SparseRows, indices: range) -> dict[int, str]:
    """The rows that have an index for which the options leave no room."""
    used = rows.features.indices
    places = np.flatnonzero((used < indices.start) | (used >= indices.stop))
    owners = rows.features.indptr.searchsorted(places, "right") - 1
    return {
        row: f"it has the index {index}, but the format's `features` and `zero_based` allow "
        f"{indices.start} to {indices.stop - 1}"
        for row, index in zip(owners.tolist(), used[places].tolist(), strict=True)
    }


def _column(rows: _SparseRows, part: slice, indices: range, name: str, as_text: bool) -> pa.Array:
    if name in ("label", "qid"):
        return (rows.labels if name == "label" else rows.queries)[part]
    if one := _ONE_FEATURE.fullmatch(name):
        return pa.array(rows.features[part, [int(one[1])]].toarray().ravel())
    values = rows.features[part, indices.start :].toarray().ravel()
    return pa.FixedSizeListArray.from_arrays(values, len(indices))


def _place(file: str, lines: list[int], column: str, row: int) -> str:
    return f"{file}, line {lines[row]}, column '{column}'"
