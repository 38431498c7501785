"""How one field is taken from its files, in a recipe's words."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from dataprep.draft.hubs.croissant.document import Node, UnsupportedError
from dataprep.draft.hubs.croissant.resources import Place
from dataprep.draft.hubs.data_files import FORMATS, kind_of
from dataprep.draft.hubs.metadata import as_list, as_map, as_text
from dataprep.formats.detection import suffix_of

Media = Literal["image", "audio"]

_KINDS = {
    "parquet": "parquet",
    "tab-separated": "tsv",
    "tsv": "tsv",
    "csv": "csv",
    "json": "jsonl",
    "arff": "arff",
    "arrow": "arrow",
}
"""By a part of the media type."""
_TABLES = {**FORMATS, "arff": {"name": "arff"}}
_KEYS = r"(?:\.[^.\[\]*]+)"
_ROWS_THEN_COLUMN = re.compile(rf"\$({_KEYS}*)\[\*\]({_KEYS}+)")


@dataclass(frozen=True)
class Extraction:
    select: Any
    format: dict[str, Any] | None
    """None for a part of a file's name, which goes with any format."""
    steps: list[Any] = field(default_factory=list)

    @property
    def is_column(self) -> bool:
        return isinstance(self.select, str) and (self.format or {}).get("name") in _TABLES


def media_of(types: set[str]) -> Media | None:
    return "image" if "ImageObject" in types else "audio" if "AudioObject" in types else None


def extraction(source: Node, types: set[str], place: Place) -> Extraction:
    extract = as_map(next(iter(as_list(source.get("extract"))), None))
    transforms = [
        (key, as_text(value))
        for each in as_list(source.get("transform"))
        for key, value in as_map(each).items()
        if not key.startswith("@") and key != "format"
    ]
    if "column" in extract:
        return _column(as_text(extract["column"]), _table_format(place), transforms, types)
    if "jsonPath" in extract:
        return _column(*_json_path(as_text(extract["jsonPath"])), transforms, types)
    part = as_text(extract.get("fileProperty")).rpartition(":")[2]
    if part in ("filename", "fullpath"):
        regex = transforms.pop(0)[1] if transforms and transforms[0][0] == "regex" else "(.+)"
        extracted = Extraction({"pattern": _pattern(regex, part, place)}, None)
    elif part in ("lines", "lineNumbers"):
        extracted = Extraction("text" if part == "lines" else {"origin": "row"}, FORMATS["text"])
    elif part == "content":
        extracted = Extraction(
            None, {"name": media_of(types) or ("text_file" if "Text" in types else "bytes")}
        )
    else:
        raise UnsupportedError("it extracts no column, JSON path or part of a file")
    if transforms:
        raise UnsupportedError(f"it has the transform `{transforms[0][0]}`")
    return extracted


def _column(
    name: str, format: dict[str, Any], transforms: list[tuple[str, str]], types: set[str]
) -> Extraction:
    steps: list[Any] = [{"decode": media}] if (media := media_of(types)) else []
    for key, value in transforms:
        if key == "jsonPath" and re.fullmatch(f"{_KEYS}+", inner := "." + value.removeprefix("$.")):
            name += inner
        elif key in ("separator", "delimiter") and value:
            steps.append({"multi_hot": {"separator": value}})
        else:
            raise UnsupportedError(f"it has the transform `{key}`")
    return Extraction(name, format, steps)


def _json_path(path: str) -> tuple[str, dict[str, Any]]:
    """The column and the format for `$.rows[*].column`."""
    if not (match := _ROWS_THEN_COLUMN.fullmatch(path)):
        raise UnsupportedError(f"its JSON path {path} is not of the form $.rows[*].column")
    rows = {"rows": match[1][1:]} if match[1] else {"orient": "records"}
    return match[2][1:], {"name": "jsonl", **rows}


def _table_format(place: Place) -> dict[str, Any]:
    declared = (kind for part, kind in _KINDS.items() if any(part in t for t in place.media_types))
    kind = next(declared, None) or kind_of(place.paths[0]) or suffix_of(place.paths[0])
    if kind not in _TABLES or kind == "text":
        raise UnsupportedError(f"it takes a column from {place.paths[0]}, which is no table")
    return _TABLES[kind]


def _pattern(regex: str, part: str, place: Place) -> str:
    """Croissant matches from the start of a file's name, or of its path within its archive.

    A recipe's pattern is searched for in the name or, if it has a `/`, in the whole path.
    """
    try:
        body = f"(?:{regex.removeprefix('^')})"
        body = body if re.compile(body).groups else f"(?={body})(.+)"
    except (re.error, OverflowError, RecursionError):
        raise UnsupportedError("its regular expression is not valid") from None
    if part == "filename":
        return f"(?:^|/)(?=[^/]*$){body}" if "/" in regex else f"^{body}"
    return f"^(?:{'|'.join(re.escape(root) or '/?' for root in place.roots)}){body}"
