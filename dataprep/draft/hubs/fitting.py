"""Fits a hub's own layout to the data, for what only the values show.

Croissant does not say how large its images are, which splits have rows, or whether each key of a
join has a partner.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from dataprep.draft.columns import gaps_in, values_in
from dataprep.draft.hubs.contract import Listing
from dataprep.draft.hubs.files import ListedFiles
from dataprep.draft.media import headers_in, images_of
from dataprep.draft.names import SPLIT_OF
from dataprep.draft.survey import ColumnHint, make_format
from dataprep.draft.text import Guess, skipping_unreadable
from dataprep.draft.trial import quietly
from dataprep.errors import about, listing
from dataprep.formats import Input, Want, read_table
from dataprep.formats.image import headers
from dataprep.steps.values import as_number
from dataprep.table import Column, Workspace

_MOST_SPLITS = 100
_SPLIT_ORDER = ("train", "valid", "test", None)


def fitted_layout(
    listed: Listing, files: ListedFiles, work: Workspace
) -> tuple[dict[str, Any], list[str]]:
    """The layout, and the sources that had to be left out of it."""
    fitter = _Fitter(deepcopy(dict(listed.layout or {})), files, work)
    for column in listed.columns:
        with about(f"field '{column.name}'"):
            fitter.fit(column)
    return fitter.layout, fitter.left_out


class _Fitter:
    def __init__(self, layout: dict[str, Any], files: ListedFiles, work: Workspace) -> None:
        self.layout, self._files, self._work = layout, files, work
        self.left_out: list[str] = []
        self._as_listed = deepcopy(layout["sources"])
        self._inputs: dict[tuple[str, ...], list[Input]] = {}

    def fit(self, column: ColumnHint) -> None:
        source = self.layout["sources"][column.name]
        if "join" in source:
            self._check_join(column.name, source)
        elif maps := [step["map"] for step in source.get("steps", ()) if "map" in step]:
            # A `map` would keep a key that it lacks, as if that were the value.
            if _without_partner(self._read(source), set(maps[0])):
                self._leave_out(column.name, "some rows have no partner to join")
        elif column.role == "split":
            self._split_by(column.name)
        elif column.type == "integer":
            self._drop_fractions(source)
        if column.decode == "image" and column.name in self.layout["sources"]:
            self._size_images(source)

    def _leave_out(self, name: str, reason: str) -> None:
        del self.layout["sources"][name]
        self.left_out.append(f"field {name} ({reason})")

    def _check_join(self, name: str, source: Mapping[str, Any]) -> None:
        join = source["join"]
        column = self._read({**source, "select": join["column"], "dtype": "str"})
        keys, gaps = values_in([column]), gaps_in(column)
        if len(keys - {""}) < gaps.rows - gaps.bad - gaps.missing:
            self._leave_out(name, "its table has several rows for one key")
        elif strays := _without_partner(self._read(self._as_listed[join["source"]]), keys):
            self.layout["on_error"] = Guess("skip", "drop the rows that have no partner to join")
            self.left_out.append(f"the rows whose {join['source']} is {listing(strays, most=5)}")

    def _split_by(self, name: str) -> None:
        column = self._read(self._as_listed[name])
        values, gaps = values_in([column]), gaps_in(column)
        if gaps.bad or gaps.missing or not column.field.text or not 0 < len(values) <= _MOST_SPLITS:
            self.left_out.append(f"the splits (field {name} does not name one for each row)")
            return
        ordered = sorted(values, key=lambda text: (_SPLIT_ORDER.index(SPLIT_OF.get(text)), text))
        self.layout["splits"] = {"where": {text: f"col({name!r}) == {text!r}" for text in ordered}}

    def _size_images(self, source: dict[str, Any]) -> None:
        if "steps" in source:
            cells = self._read(source)
            images = images_of(headers_in([cells]), cells.rows)
            source["steps"] = [{"decode": {"format": "image", **images.options}}]
        else:
            files = self._files_of(source)
            images = images_of(headers(files), len(files))
            source |= {"format": {"name": "image", **images.options}} if images.options else {}
        source |= images.keys
        self.layout |= skipping_unreadable(images.unreadable)

    def _drop_fractions(self, source: dict[str, Any]) -> None:
        column = self._read(source)
        if (
            column.field.dtype.kind == "f"
            and not column.field.shape
            and not gaps_in(column).missing
        ):
            reason = "the document calls this an integer, so its fractions are dropped"
            source["select"] = Guess({"expr": f"int(col({source['select']!r}))"}, reason)

    def _files_of(self, source: Mapping[str, Any]) -> list[Input]:
        paths = source.get("from", self.layout["from"])
        paths = (paths,) if isinstance(paths, str) else tuple(paths)
        if paths not in self._inputs:
            self._inputs[paths] = self._files.inputs(paths, self._work)
        return self._inputs[paths]

    def _read(self, source: Mapping[str, Any]) -> Column:
        """A source's values before any join or step."""
        format, select = source.get("format", self.layout["format"]), source.get("select")
        dtype = "str" if source.get("dtype") == "str" and "steps" not in source else None
        want = Want(**select) if isinstance(select, Mapping) else Want(select, dtype)
        reader = make_format(format if isinstance(format, Mapping) else {"name": format})
        wants = {"": want}
        if isinstance(select, Mapping):  # A part of a file's name needs a column to count the rows.
            selects = (
                other.get("select") for other in self._as_listed.values() if "from" not in other
            )
            if column := next((other for other in selects if isinstance(other, str)), None):
                wants["rows"] = Want(column)
        files = self._files_of(source)
        with quietly():
            return read_table(reader, files, wants, self._work)[""]


def _without_partner(wanted: Column, keys: set[Any]) -> list[str]:
    """The values of `wanted` that are not among some keys, which are text."""
    known = keys if wanted.field.text else set(map(as_number, keys))
    return sorted(map(str, values_in([wanted]) - known)) + ["missing"] * (
        gaps_in(wanted).missing > 0
    )
