"""Which tables make up each split of a draft, and the options that they are read with."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.columns import (
    ColumnProfile,
    by_columns,
    column_names,
    doubtful_headers,
    profile,
)
from dataprep.draft.encoding import encoding_option
from dataprep.draft.first_lines import delimiters_of, holds_numbers, leading_comments, start_of
from dataprep.draft.json_splits import split_keys
from dataprep.draft.label import names_a_label
from dataprep.draft.names import common_folder, implied_training, is_submission, split_named
from dataprep.draft.paths import bare_from, paths_of
from dataprep.draft.stand_ins import confirm_no_filler, stand_ins
from dataprep.draft.survey import (
    Survey,
    all_files,
    even_sample,
    make_format,
    of_one_version,
    with_test_sets_apart,
)
from dataprep.draft.text import Guess
from dataprep.draft.versions import together_or_one
from dataprep.errors import DataprepError, cause_of, listing
from dataprep.formats import Input
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.detection import format_of
from dataprep.formats.select import fold
from dataprep.recipe.model import WHOLE
from dataprep.steps.values import as_number
from dataprep.table import Workspace

_MOST_NAMED = 10


@dataclass(frozen=True)
class TableFiles:
    files: dict[str, list[Input]]
    columns: dict[str, list[ColumnProfile]]
    paths: dict[str, Any]
    """For the recipe's `from`. These three are by split."""
    options: dict[str, Any]
    """Those of the recipe's `format`."""
    unplaced: list[str]
    """Keys of JSON that may be splits, and are not read as such."""


def table_files(survey: Survey, work: Workspace) -> TableFiles:
    survey = replace(survey, splits=of_one_version(survey))
    sample = even_sample(all_files(survey.splits), _MOST_NAMED)
    known = encoding_option(sample, survey.choices) if survey.format == "csv" else {}
    known |= _comments_option(survey, known, work)
    if survey.format == "csv" and _needs_spaces(sample[0]):
        known["delimiter"] = "whitespace"
    keys, unplaced = split_keys(survey)
    known |= {} if keys else _part_option(max(sample, key=lambda f: f.size), known, survey)
    known |= _header_option(doubtful_headers(survey.format, sample, known), survey.choices)
    of_split: dict[str, dict[str, Any]] = {split: {"rows": key} for split, key in keys.items()}
    splits = dict.fromkeys(keys, sample) or with_test_sets_apart(_one_kind_of_table(survey, known))

    def profiled(split: str) -> tuple[dict[str, Any], list[ColumnProfile]]:
        options = known | of_split.get(split, {})
        return profile(survey.format, splits[split], work, known=options, skips_bad_rows=True)

    first = next(iter(splits))
    options, columns = profiled(first)
    if "orient" in options.keys() - known.keys() and len(splits[first]) > 1:
        known["orient"] = _orient(options["orient"], survey.choices)
        options, columns = profiled(first)
    if "subtotals" in options:
        question = "Some rows have a word such as `total`, and seem to sum up others. Skip those?"
        known["subtotals"] = survey.choices.choose("subtotals", question, ["skip", "keep"])
        options, columns = profiled(first)
    if missing := stand_ins(splits[first], columns, options, survey, work):
        known["missing"] = missing
        options, columns = profiled(first)
    confirm_no_filler(columns, survey.choices)
    profiles = {s: (options, columns) if s == first else profiled(s) for s in splits}
    # A table with none of train's columns is left out, and the user is asked about that.
    in_first = {fold(column.name) for column in columns}
    profiles = {s: p for s, p in profiles.items() if any(fold(c.name) in in_first for c in p[1])}
    splits = {split: splits[split] for split in profiles}
    if names := _names_in_common({split: each for split, (_, each) in profiles.items()}, survey):
        of_split = {split: {"header": False, "names": each} for split, each in names.items()}
        profiles = {split: profiled(split) for split in splits}
    options = _for_all([needed for needed, _ in profiles.values()], of_split.get(first, {}))
    if options.get("quote") == "none":
        _confirm_quotes([c for _, each in profiles.values() for c in each], survey.choices)
    paths = {split: _paths(files, survey) for split, files in splits.items()}
    for split in of_split.keys() & splits.keys():
        format = {"name": survey.format, **options, **of_split[split]}
        paths[split] = {"from": bare_from({WHOLE: paths[split]}), "format": format}
    if WHOLE in splits and survey.format == "jsonl":
        unplaced = _keys_of_splits([column.name for column in columns])
    by_split = {split: each for split, (_, each) in profiles.items()}
    return TableFiles(splits, by_split, paths, options, [f"the key {key}" for key in unplaced])


def _confirm_quotes(columns: Sequence[ColumnProfile], choices: Choices) -> None:
    """For tables whose stray quotes had to be read as text, although others enclose whole cells."""
    if quoted := [c.select for c in columns if 2 * sum(map(is_quoted, c.head)) > len(c.head) > 0]:
        question = (
            "Some quotes are out of place, so all are read as text, also those around the cells of "
            f"column {listing(dict.fromkeys(quoted))}. A label loses them. Keep the others, or "
            "mend the files."
        )
        choices.choose("quote", question, ["none"])


def is_quoted(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) > 2 and cell[0] == cell[-1] == '"'


def _names_in_common(
    columns: Mapping[str, Sequence[ColumnProfile]], survey: Survey
) -> dict[str, list[str]]:
    """Names for each split's columns, if they have none and a held-out split has fewer."""
    widths = {split: len(each) for split, each in columns.items()}
    width = next(iter(widths.values()))
    has_names = any(column.name for each in columns.values() for column in each)
    if (
        survey.format != "csv"
        or has_names
        or not min(widths.values()) < width == max(widths.values())
    ):
        return {}
    positions = [str(at) for at in range(width)]

    def lacking(split: str) -> list[str]:
        if not (count := width - widths[split]):
            return []
        question = (
            f"The columns have no names, and {split} has {widths[split]} of {width}. "
            "Which does it lack? Write their positions, from 0."
        )
        return survey.choices.choose(
            f"columns_{split}",
            question,
            [",".join(positions[-count:]), ",".join(positions[:count])],
            accepts=lambda text: len({*text.split(",")} & {*positions}) == count,
        ).split(",")

    absent = {split: lacking(split) for split in columns}
    return {s: [f"column_{at}" for at in positions if at not in absent[s]] for s in columns}


def format_key(tables: TableFiles, format: str) -> dict[str, Any]:
    """The recipe's `format`, unless the files can do without."""
    if tables.options:
        return {"format": Guess({"name": format, **tables.options}, _explanation(tables.options))}
    are_detected = all(format_of(files[0]) == format for files in tables.files.values())
    return {} if are_detected else {"format": format}


def _for_all(needs: Sequence[dict[str, Any]], of_first: Container[str]) -> dict[str, Any]:
    """The options of the first split but those `of_first` alone, with what any other needs."""
    options = {key: value for key, value in needs[0].items() if key not in of_first}
    if any(needed.get("quote") == "none" for needed in needs):
        options["quote"] = "none"
    if marks := {mark for needed in needs for mark in needed.get("missing", ())}:
        options["missing"] = sorted(marks)
    return options


def _paths(files: Sequence[Input], survey: Survey) -> Any:
    is_short = len(files) <= _MOST_NAMED
    return [file.name for file in files] if is_short else paths_of(files, survey.files)


def _keys_of_splits(keys: Sequence[str]) -> list[str]:
    """Keys of JSON such as `x_test` beside `x` or `x_train`, which would pass for columns."""
    named = [key for key in keys if split_named(key)]
    return named if implied_training(keys) or len(set(map(split_named, named))) > 1 else []


def _explanation(options: dict[str, Any]) -> str:
    """What a format's options mean for the rows."""
    reason = "the file needs these options"
    if "header" in options:
        reason += f"; its first row was taken for {'names' if options['header'] else 'data'}"
    if "names" in options:
        reason += "; the row below the header is left out, as units"
    elif "skip_rows" in options:
        reason += "; the rows above the header are left out, as notes"
    if "decimal" in options:
        reason += f"; by them, 1.250 is {1.25 if options['decimal'] == '.' else 1250}"
    if "skip_footer" in options:
        last = "row is" if options["skip_footer"] == 1 else "rows are"
        reason += f"; each file's last {last} left out, as totals or notes"
    if "trim" in options:
        reason += "; the spaces around cells were taken for part of their text"
    if "orient" in options:
        reason += f"; each file is {'one example' if options['orient'] == 'lines' else 'a table'}"
    return reason


def _comments_option(survey: Survey, known: dict[str, Any], work: Workspace) -> dict[str, Any]:
    """Skips leading comments, unless the reader copes, as when the last one is the header.

    `comment` would also drop any row that starts with `#`.
    """
    files = all_files(survey.splits)
    if survey.format != "csv" or not leading_comments(files[0]):
        return {}
    with suppress(DataprepError):
        profile("csv", files[:1], work, known=known)
        return {}
    counts = {leading_comments(file).count(b"\n") for file in files}
    return {"skip_rows": counts.pop()} if len(counts) == 1 else {}


def _part_option(file: Input, known: dict[str, Any], survey: Survey) -> dict[str, Any]:
    """For a workbook with several sheets, or a JSON document with several lists."""
    try:
        column_names(make_format({"name": survey.format, **known}), file)
    except DataprepError as error:
        if (doubt := cause_of(error, AmbiguousError)) and doubt.parts:
            options = sorted(doubt.parts, key=lambda part: doubt.parts[part] != doubt.likely)
            question = f"Which part of the file is the dataset? {error}"
            return dict(doubt.parts[survey.choices.choose("part", question, options)])
    return {}


def _orient(likely: str, choices: Choices) -> str:
    question = "Is each JSON file one example (lines), or a table?"
    options = [likely, "columns" if likely == "lines" else "lines"]
    # A few objects of equally long lists are what pandas and others write for tables.
    assumed = likely if likely == "columns" else None
    return choices.choose("orient", question, options, assumed=assumed)


def _needs_spaces(file: Input) -> bool:
    """The reader cuts at spaces by itself, unless most cells are words or tabs are doubled."""
    is_evenly_spaced = delimiters_of(file) == [None]
    return is_evenly_spaced and (b"\t" in start_of(file) or not holds_numbers(file))


def _header_option(doubts: Sequence[tuple[list[str], bool]], choices: Choices) -> dict[str, Any]:
    """A first row is a header if another file starts with the same cells, or it names a label."""
    if not doubts:
        return {}
    first, is_likely = doubts[0]
    is_repeated = any({*row} <= {*first} or {*first} <= {*row} for row, _ in doubts[1:])
    if is_repeated or (is_likely and any(map(names_a_label, first))):
        return {"header": True}
    if not is_likely and (len(doubts) > 1 or any(as_number(cell) is not None for cell in first)):
        return {"header": False}
    question = f"Is the first row a header? It has {listing(first, most=4)}."
    options = ["true", "false"] if is_likely else ["false", "true"]
    return {"header": choices.choose("header", question, options) == "true"}


def _one_kind_of_table(survey: Survey, known: dict[str, Any]) -> dict[str, list[Input]]:
    """Of each split's tables, those that have the same columns. The user chooses for the first."""
    splits = {}
    for split, files in survey.splits.items():
        data = [file for file in files if not is_submission(file)] or files
        kinds = by_columns(survey.format, data, known, names_a_label)
        splits[split] = kinds[0]
        if len(kinds) > 1 and len(splits) == 1:
            root = common_folder(data)
            options = {kind[0].name.removeprefix(root): kind for kind in kinds}
            question = "The tables differ in their columns. Which kind is the dataset?"
            for name, (_, *alike) in options.items():
                if others := [file.name.removeprefix(root) for file in alike]:
                    question += f" {name} comes with {listing(others, most=3)}."
            splits[split] = survey.choices.choose_files("table", question, options)
    if WHOLE in splits:
        splits[WHOLE] = together_or_one(splits[WHOLE], survey.choices)
    return splits
