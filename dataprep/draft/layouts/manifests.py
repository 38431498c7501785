"""Tables whose rows name images or recordings, and give each a caption, a transcript or times."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.columns import ColumnProfile, profile
from dataprep.draft.label import named_label
from dataprep.draft.label_tables import known_options
from dataprep.draft.media import image_headers, image_recipe, kind_of_sound, sound_recipe
from dataprep.draft.names import SPLIT_OF, SPLITS, bare_name, folder_of, split_named, stem, words
from dataprep.draft.paths import bare_from, from_of
from dataprep.draft.split_rules import in_columns
from dataprep.draft.survey import Sketch, Survey, make_format
from dataprep.draft.text import Guess, skipping
from dataprep.errors import DataprepError
from dataprep.formats import Input, Want, read_table
from dataprep.formats.each_file import each_valid
from dataprep.inputs.named_files import files_named_by
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_TEXT_WORDS = {"text", "sentence", "caption", "captions", "transcript", "transcription", "prompt"}
_SPEAKERS = {"speaker", "speakerid", "clientid", "spkid"}
_STARTS = {"start", "starttime", "begin", "begintime", "onset"}
_ENDS = {"end", "endtime", "stop", "stoptime"}
_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], "seconds"),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], "milliseconds"),
    **dict.fromkeys(["sample", "samples"], "samples"),
}
_MOST_TABLES = 20
_FEWEST_SPEAKERS = 3


@dataclass(frozen=True)
class _Manifest:
    file: Input
    format: dict[str, Any]
    columns: list[ColumnProfile]
    key: ColumnProfile
    paths: list[str | None]
    """The file of each row, if it has one."""
    candidates: list[Input]
    """The files that its rows choose from."""

    def column_named(self, names: set[str]) -> ColumnProfile | None:
        return next((c for c in self.columns if "".join(words(c.name)) in names), None)

    @property
    def text(self) -> ColumnProfile | None:
        """The column named like a text. Without classes, the last column of sentences will do."""
        texts = [c for c in self.columns if c.field and c.field.text and c is not self.key]
        named = [column for column in texts if _TEXT_WORDS & {*words(column.name)[-1:]}]
        has_classes = named_label(self.columns) or len({*map(folder_of, self.candidates)}) > 1
        sentences = [] if has_classes else [*filter(_holds_sentences, reversed(texts))]
        return next(iter([*named, *sentences]), None)

    @property
    def times(self) -> tuple[ColumnProfile, ColumnProfile] | None:
        """A start, and an end or a duration: by their names or, if rows share files, by order."""
        numbers = [c for c in self.columns if c.numeric and c is not self.key]
        for starts, ends in ((_STARTS, _ENDS | {"offset"}), (_STARTS | {"offset"}, _ENDS)):
            if (start := _named(numbers, starts)) and (end := _named(numbers, ends)):
                return start, end
        start, length = _named(numbers, _STARTS | {"offset"}), _named(numbers, {"duration"})
        if start and length:
            return start, length
        shares_files = len({*self.paths}) < len(self.paths)
        return next(filter(_is_interval, pairwise(numbers)), None) if shares_files else None


def _named(columns: Sequence[ColumnProfile], names: set[str]) -> ColumnProfile | None:
    return next((column for column in columns if names & {*words(column.name)}), None)


def _is_interval(pair: tuple[ColumnProfile, ColumnProfile]) -> bool:
    rows = zip(pair[0].head, pair[1].head, strict=False)
    return all(0 <= start < end for start, end in rows if "" not in (start, end))


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    kinds = [kind for kind in ("image", "wav", "audio") if kind in survey.by_format]
    if survey.target or not kinds or survey.format not in (*kinds, "csv", "jsonl", "text"):
        return None
    kind = max(kinds, key=lambda each: len(survey.by_format[each]))
    manifests = [
        each
        for each in _manifests(survey, survey.by_format[kind], work)
        if each.text or (kind != "image" and each.times)
    ]
    if not manifests:
        return None
    splits = _by_split(manifests)
    lead = next(iter(splits.values()))
    paths = {path for each in splits.values() for path in each.paths}
    files = [file for file in survey.by_format[kind] if file.name in paths]
    reading = (
        image_recipe(image_headers(files), len(files))
        if kind == "image"
        else sound_recipe(kind, files)
    )
    choices = {split: each.candidates for split, each in splits.items()}
    if all(choice == lead.candidates for choice in choices.values()):
        choices = {WHOLE: lead.candidates}
    features = {
        "from": from_of(choices, survey.files),
        "format": reading.pop("format", "image"),
        "join": Guess({"source": lead.key.select}, "this column names each row's file"),
        **reading.pop("sources")["features"],
    }
    sources, used = _sources(lead, list(splits.values()), features)
    if kind != "image" and lead.times and (unit := _unit_of(lead.times, survey.choices)) != "whole":
        _add_cut(sources, lead.times, _per_second(unit, files))
        used += lead.times
    recipe = {"from": bare_from({s: each.file.name for s, each in splits.items()})}
    lost = [
        f"row {row} of {each.file.name} names no file"
        for each in splits.values()
        for row, path in enumerate(each.paths)
        if path is None
    ]
    recipe |= {"format": lead.format, **reading, **skipping(lost), "sources": sources}
    # The speaker is the `group` already, and rows that name one file stay together anyway.
    others = [column for column in lead.columns if column not in used and column is not lead.key]
    split_rules = list(in_columns(others, lead.format, {})) if WHOLE in splits else []
    used += [column for column in others if column.select in {each.name for each in split_rules}]
    return Sketch(
        recipe,
        [*files, *(each.file for each in splits.values())],
        len(files) if WHOLE in splits else 0,
        left_out=[f"column {column.select}" for column in lead.columns if column not in used],
        group="speaker" if "speaker" in sources else None,
        split_rules=split_rules,
    )


def _manifests(survey: Survey, files: list[Input], work: Workspace) -> Iterator[_Manifest]:
    names = {bare_name(file.name) for file in files}
    tables = [(name, file) for name in ("csv", "jsonl") for file in survey.by_format.get(name, ())]
    tables += [
        ("csv", f) for f in survey.by_format.get("text", ()) if _TEXT_WORDS & {*words(stem(f))}
    ]
    for format, table in sorted(tables, key=lambda pair: -pair[1].size)[:_MOST_TABLES]:
        with suppress(DataprepError):
            known = known_options(table, names, "|\t,;") if format == "csv" else {}
            options, columns = profile(format, [table], work, known=known)
            # A table in a split's folder names the files there, whose names other splits may share.
            below = [file for file in files if file.name.startswith(f"{folder_of(table)}/")]
            choice = below if below and _split_of_folder(table) else files
            for key in (column for column in columns if _names_files(column, names)):
                options = {"name": format, **options}
                cells = read_table(
                    make_format(options), [table], {"": Want(key.select, "str")}, work
                )
                paths = files_named_by(cells[""], [file.name for file in choice])
                if paths.count(None) <= len(paths) / 2:
                    yield _Manifest(table, options, columns, key, paths, choice)
                    break


def _names_files(column: ColumnProfile, names: set[str]) -> bool:
    if not column.field or column.field.shape or not column.head:
        return False
    if not column.field.text:  # It may be the class, beside files that are merely numbered.
        is_id = {"id", "file", "image"} & {*words(column.name)}
        return bool(is_id) and column.field.dtype.kind in "iu"
    cells = (str(cell).replace("\\", "/") for cell in column.head)
    matches = sum(cell in names or bare_name(cell) in names for cell in cells)
    return 2 * matches >= len(column.head)


def _holds_sentences(column: ColumnProfile) -> bool:
    """A list or a record that is written out, as boxes often are, has spaces but is no sentence."""
    cells = {str(cell).strip() for cell in column.head}
    sentences = [cell for cell in cells if " " in cell and cell[0] + cell[-1] not in ("[]", "{}")]
    return 2 * len(sentences) > len(column.head)


def _split_of_folder(table: Input) -> str | None:
    return SPLIT_OF.get(folder_of(table).rpartition("/")[2].lower())


def _by_split(manifests: Sequence[_Manifest]) -> dict[str, _Manifest]:
    """The manifests that are named for splits and read alike, or else the longest one."""
    named: dict[str | None, _Manifest] = {}
    for each in sorted(manifests, key=lambda each: len(stem(each.file))):
        named.setdefault(split_named(stem(each.file)) or _split_of_folder(each.file), each)
    if lead := named.get("train"):
        splits = {s: named[s] for s in SPLITS if s in named and _is_like(named[s], lead)}
        if len(splits) > 1:
            return splits
    return {WHOLE: max(manifests, key=lambda each: len(each.paths))}


def _is_like(manifest: _Manifest, lead: _Manifest) -> bool:
    selects = [
        [c.select for c in (each.key, each.text, *(each.times or ())) if c]
        for each in (manifest, lead)
    ]
    return selects[0] == selects[1]


def _sources(
    lead: _Manifest, every: Sequence[_Manifest], features: dict[str, Any]
) -> tuple[dict[str, Any], list[ColumnProfile]]:
    """The recipe's sources, and the columns that they use."""
    sources: dict[str, Any] = {"features": features}
    used = [lead.key]
    if text := lead.text:
        sources["text"] = {"select": Guess(text.select, "this column holds each row's text")}
        used.append(text)

    def is_in_every_row(column: ColumnProfile) -> bool:
        complete = ({c.select for c in each.columns if not c.has_missing} for each in every)
        return all(column.select in selects for selects in complete)

    if (label := named_label(lead.columns)) and is_in_every_row(label):
        sources["targets"] = {"select": label.select} | (
            {"classes": "auto"} if label.categorical else {}
        )
        used.append(label)
    speaker = lead.column_named(_SPEAKERS)
    if speaker and is_in_every_row(speaker) and len(speaker.values) >= _FEWEST_SPEAKERS:
        sources["speaker"] = {"select": speaker.select}
        used.append(speaker)
    return sources, used


def _unit_of(times: Sequence[ColumnProfile], choices: Choices) -> str:
    """What the columns count in, or `whole` if they are not times to cut at."""
    parts = {word for column in times for word in words(column.name)}
    units = {_UNITS[word] for word in parts if word in _UNITS}
    known = {*_STARTS, *_ENDS, *_UNITS, "offset", "duration", "time", "in"}
    if parts <= known and len(units) <= 1:
        return units.pop() if units else "seconds"
    question = (
        f"Do {times[0].name} and {times[1].name} say which part of its recording a row is? "
        "Choose their unit, or take each recording whole."
    )
    return choices.choose("times", question, ["seconds", "milliseconds", "samples", "whole"])


def _per_second(unit: str, files: Sequence[Input]) -> int:
    if unit != "samples":
        return 1000 if unit == "milliseconds" else 1
    if len(rates := {kind.rate for kind in each_valid(files, kind_of_sound)}) != 1:
        raise DataprepError("its times count samples, but the recordings differ in rate")
    return rates.pop()


def _add_cut(sources: dict[str, Any], times: Sequence[ColumnProfile], per_second: int) -> None:
    """`cut` takes seconds, so other times become sources that are not stored."""
    start, end = (f"col({column.select!r})" for column in times)
    is_duration = _named(times[1:], {"duration"}) is not None
    formulas = {"start": start, "end": f"({start} + {end})" if is_duration else end}
    names = []
    for column, (name, formula) in zip(times, formulas.items(), strict=True):
        if per_second == 1 and not (is_duration and name == "end"):
            names.append(column.select)
        else:
            names.append(f"cut_{name}")
            formula += f" / {per_second}" * (per_second != 1)
            sources[names[-1]] = {"select": {"expr": formula}, "stored": False}
    features = sources["features"]
    later = features["steps"].value if "steps" in features else []
    reason = "each row is a part of its recording, and these are its times in seconds"
    features["steps"] = Guess([{"cut": names}, *later], reason)
