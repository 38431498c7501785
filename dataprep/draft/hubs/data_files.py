"""Which files of a Hugging Face repository make each split, by the datasets library's rules."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fsspec.utils import glob_translate

from dataprep.draft.hubs.card import Card
from dataprep.draft.hubs.metadata import as_list, as_text
from dataprep.errors import DataprepError, listing
from dataprep.formats.detection import suffix_of

FOLDER_TABLES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
"""These describe the images or recordings beside them."""

_KEYWORDS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "dev", "val"),
    "test": ("test", "testing", "eval", "evaluation"),
}
_EDGE = "[-._ 0-9]"
_IN_FOLDER = ("**/{0}/**", "**/{0}{1}*/**", "**/*{1}{0}/**", "**/*{1}{0}{1}*/**")
_IN_NAME = ("**/{0}{1}*", "**/*{1}{0}{1}*")
_SHARD = re.compile(r"data/([^/]*)-\d{5}-of-\d{5}[^/]*\.[^/]*")
_CONVERTED = re.compile(r"([^/]+)/((?:partial-)?([^/]+?)(?:-part\d+)?)/\d{4}\.parquet")
_NOT_DATA = re.compile(r"README\.md|(config|dataset_infos?|dataset_dict)\.json|dummy_data\.zip")
# Where two kinds are equally common, the earlier one is the data.
_KINDS = {
    "parquet": "parquet",
    "arrow": "arrow",
    "jsonl": "jsonl ndjson json",
    "csv": "csv",
    "tsv": "tsv",
    "archive": "zip tar",
    "audio": "wav flac ogg opus mp3",
    "text": "txt",
    "image": "jpg jpeg jpe jfif png apng pbm pnm bmp gif tif tiff webp ppm pgm",
}
_KIND_OF = {suffix: kind for kind, suffixes in _KINDS.items() for suffix in suffixes.split()}
_CSV_AS_IN_PANDAS = {"name": "csv", "header": True, "skip_footer": 0, "trim": False}
FORMATS: dict[str, dict[str, Any]] = {
    "parquet": {"name": "parquet"},
    "arrow": {"name": "arrow"},
    "jsonl": {"name": "jsonl"},
    "csv": _CSV_AS_IN_PANDAS | {"delimiter": ","},
    "tsv": _CSV_AS_IN_PANDAS | {"delimiter": "tab"},
    "text": {"name": "text", "keep_empty": True},
}
_OPTIONS = {
    "csv": {"sep": "delimiter", "delimiter": "delimiter", "encoding": "encoding"},
    "jsonl": {"field": "rows", "encoding": "encoding"},
    "text": {"encoding": "encoding"},
}
"""For each format, our name for each option that a config may set."""
_CONFIG_KEYS = ("config_name", "data_files", "data_dir", "default", "description", "features")


@dataclass(frozen=True)
class DataFiles:
    splits: dict[str, list[str]]
    format: dict[str, Any] | None
    """None for images, recordings and archives."""
    left_out: list[str]


def data_files(card: Card, config: str, paths: Sequence[str]) -> DataFiles:
    options = card.configs.get(config, {})
    folder = posixpath.normpath(as_text(options.get("data_dir"))).strip("/")
    prefix = "" if folder in ("", ".") else f"{folder}/"
    inside = sorted(path.removeprefix(prefix) for path in paths if path.startswith(prefix))
    patterns = card.data_files(config) or _default_patterns(inside)
    matched = {split: _matching(globs, inside) for split, globs in patterns.items()}
    kind = _commonest_kind([path for group in matched.values() for path in group], paths)
    splits, left_out = {}, []
    for split, group in matched.items():
        splits[split] = [prefix + path for path in group if _is_of_kind(path, kind)]
        left_out += [prefix + p for p in group if kind_of(p) and not _is_of_kind(p, kind)]
        if not splits[split]:
            raise DataprepError(f"the split '{split}' has no data in {listing(patterns[split])}")
    if any("/partial-" in path for group in splits.values() for path in group):
        left_out.append("the rows after the first 5 GB, which the Hub did not convert")
    format, unknown = _format(kind, options)
    return DataFiles(splits, format, [*(f"the config's {key}" for key in unknown), *left_out])


def with_converted_configs(card: Card, paths: Sequence[str]) -> Card:
    """The Hub's conversion to Parquet has no card, and holds CONFIG/SPLIT/0000.parquet onwards."""
    tables = [_CONVERTED.fullmatch(path) for path in sorted(paths) if kind_of(path)]
    if card.configs or not tables or not all(tables):
        return card
    configs: dict[str, list[dict[str, str]]] = {}
    for config, folder, split in dict.fromkeys(table.groups() for table in tables if table):
        configs.setdefault(config, []).append({"split": split, "path": f"{config}/{folder}/*"})
    entries = [{"config_name": name, "data_files": group} for name, group in configs.items()]
    return replace(card, metadata={**card.metadata, "configs": entries})


def _default_patterns(paths: Sequence[str]) -> dict[str, list[str]]:
    if sharded := {shard[1] for path in paths if (shard := _SHARD.fullmatch(path))}:
        order = [*filter(sharded.__contains__, _KEYWORDS), *sorted(sharded - _KEYWORDS.keys())]
        digits = "[0-9]" * 5
        return {split: [f"data/{split}-{digits}-of-{digits}*.*"] for split in order}
    for forms in (_IN_FOLDER, _IN_NAME):
        patterns = {
            split: [form.format(word, _EDGE) for word in words for form in forms]
            for split, words in _KEYWORDS.items()
        }
        if in_use := {split: globs for split, globs in patterns.items() if _matching(globs, paths)}:
            return in_use
    return {"train": ["**"]}


def _matching(patterns: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Hidden files, `__folders` and paperwork match only a pattern that spells them out."""
    matched = []
    for pattern in map(posixpath.normpath, patterns):
        try:
            matches = re.compile(glob_translate(pattern)).match
        except (ValueError, re.error) as error:
            raise DataprepError(f"the card's pattern '{pattern}' is not valid: {error}") from None
        for path in filter(matches, paths):
            name = posixpath.basename(path)
            is_paperwork = _NOT_DATA.fullmatch(name) and name != posixpath.basename(pattern)
            if _hidden_parts(path) == _hidden_parts(pattern) and not is_paperwork:
                matched.append(path)
    return list(dict.fromkeys(matched))


def _hidden_parts(path: str) -> int:
    *folders, name = path.split("/")
    return sum(folder.startswith((".", "__")) for folder in folders) + name.startswith(".")


def kind_of(path: str) -> str | None:
    return _KIND_OF.get(suffix_of(path))


def _is_of_kind(path: str, kind: str) -> bool:
    is_folder_table = posixpath.basename(path) in FOLDER_TABLES
    return kind_of(path) == kind or (is_folder_table and kind not in FORMATS)


def _commonest_kind(matched: Sequence[str], everything: Sequence[str]) -> str:
    data = [path for path in matched if posixpath.basename(path) not in FOLDER_TABLES]
    if not (
        counts := Counter(filter(None, map(kind_of, data)))
        or Counter(filter(None, map(kind_of, matched)))
    ):
        raise DataprepError(
            "found no Parquet, Arrow, JSON, CSV, text, images or sound for its splits. Its files "
            f"are: {listing(everything, most=6)}. To draft from one, add its path to the address."
        )
    return max(_KINDS, key=counts.__getitem__)


def _format(kind: str, config: Mapping[str, Any]) -> tuple[dict[str, Any] | None, list[str]]:
    """The recipe's `format`, and the config's options that have no place in it."""
    format = dict(FORMATS.get(kind, {}))
    known = _OPTIONS.get(format.get("name", ""), {})
    unknown = []
    for key, value in config.items():
        if key in known:
            format[known[key]] = as_text(value)
        elif key in ("names", "column_names") and format.get("name") == "csv":
            format |= {
                "header": config.get("header") == 0,
                "names": [*map(as_text, as_list(value))],
            }
        elif key not in _CONFIG_KEYS:
            unknown.append(as_text(key))
    return format or None, unknown
