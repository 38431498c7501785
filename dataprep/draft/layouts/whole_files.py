"""Images without annotations, and other files that are one example each."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.encoding import encoding_option
from dataprep.draft.examples import example_sources
from dataprep.draft.first_lines import holds_numbers, start_of
from dataprep.draft.media import image_headers, image_recipe
from dataprep.draft.survey import Sketch, Survey, all_files, even_sample, make_format
from dataprep.draft.text import FEW_BAD, Guess, bare_format
from dataprep.formats import ExampleFormat, Input, Want, lookup, read_table
from dataprep.table import Workspace


def images(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format != "image":
        return None
    return example_sources(
        survey, work, lambda files: image_recipe(image_headers(files), len(files))
    )


def other_files(survey: Survey, work: Workspace) -> Sketch | None:
    if not issubclass(lookup(survey.format), ExampleFormat):
        return None
    format = {"name": survey.format}
    if survey.format == "text_file":
        _confirm_text(all_files(survey.splits), survey.choices)
        format |= encoding_option(all_files(survey.splits), survey.choices, FEW_BAD)
    return example_sources(survey, work, partial(_reading, format, work))


def _confirm_text(files: Sequence[Input], choices: Choices) -> None:
    if all(holds_numbers(f) and len(start_of(f).split()) > 1 for f in even_sample(files, 10)):
        question = (
            f"Files such as {files[0].name} hold numbers. Store each as one text, or read them "
            "as `csv` by hand."
        )
        choices.choose("numbers", question, ["text"])


def _reading(format: dict[str, Any], work: Workspace, files: Sequence[Input]) -> dict[str, Any]:
    features: dict[str, Any] = {"select": getattr(lookup(format["name"]), "content", None)}
    column = read_table(make_format(format), files, {"": Want()}, work)[""]
    if column.field.shape:
        shapes = {example.shape for block in column.blocks() for example in block}
        lengths = [set(axis) for axis in zip(*shapes, strict=True)]
        features["shape"] = [axis.pop() if len(axis) == 1 else None for axis in lengths]
    return {
        "format": Guess(bare_format(format), "each file is one example"),
        "sources": {"features": features},
    }
