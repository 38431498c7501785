"""Turns a hub's listing into a recipe whose every file is pinned by its hash."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dataprep.download import Settings
from dataprep.draft import files_under, guessed, with_choices
from dataprep.draft.choices import Choices
from dataprep.draft.hubs.contract import Listing
from dataprep.draft.hubs.files import ListedFiles
from dataprep.draft.hubs.fitting import fitted_layout
from dataprep.draft.hubs.hints import hinted_survey
from dataprep.draft.hubs.metadata import as_text
from dataprep.draft.survey import survey_of
from dataprep.draft.text import render
from dataprep.draft.trial import quietly, tried
from dataprep.errors import DataprepError
from dataprep.recipe import Recipe, document
from dataprep.recipe.combinations import CheckedRecipe
from dataprep.recipe.loading import check
from dataprep.steps import name_of
from dataprep.table import Bad, Workspace

_ABOUT = ("name", "description", "homepage", "license", "citation")
_MOST_ABOUT_CHARACTERS = 5000
_MOST_LEFT_OUT = 200
_NEVER_DATA = ".pdf .doc .docx .ppt .pptx .md .html .htm .ipynb .py .r .m .tex .mp4 .avi .mov"
_STEPS_THAT_NAME_FILES = {"python", "tokenise"}


def draft_listing(
    listing: Listing, settings: Settings, target: str | None, choices: Choices, on_disk: bool
) -> str:
    files = ListedFiles(listing.files, settings, on_disk)
    with TemporaryDirectory() as folder:
        layout, left_out, format = _layout(listing, files, settings, target, choices, Path(folder))
        patterns = list(dict.fromkeys(_checked(layout).patterns))
        if on_disk:  # Nothing has to be downloaded to see that its archives can be read.
            files.inputs(patterns, Workspace(Path(folder)))
    used = files.names_in(patterns)
    recipe = {**_about(listing), **layout, **files.pinned(used)}
    if files.are_fetched(used):  # A trial is not worth a download.
        recipe = tried(recipe, choices, settings, format)
    if choices.reconsider():
        return draft_listing(listing, settings, target, choices, on_disk)
    text = render(
        with_choices(recipe, choices),
        list(dict.fromkeys([*listing.left_out, *left_out])),
        _MOST_LEFT_OUT,
    )
    document.parse(text.encode())  # Past a recipe's limits, this says so.
    return text


def _layout(
    listing: Listing,
    files: ListedFiles,
    settings: Settings,
    target: str | None,
    choices: Choices,
    folder: Path,
) -> tuple[dict[str, Any], Sequence[str], str | None]:
    """Takes the hub's own layout, or else its splits and format, or else only its files."""
    lenient = Workspace(folder, reject=Bad)
    if listing.layout is not None:
        if target is not None:
            raise DataprepError("--target does not apply: the dataset's metadata names its sources")
        return *fitted_layout(listing, files, lenient), None
    if listing.splits or listing.format:
        survey = hinted_survey(listing, files, lenient)
        return guessed(replace(survey, target=target, choices=choices), lenient)
    documents = [name for name in files.by_name if _is_never_data(name)]
    local = files.fetch(name for name in files.by_name if name not in documents)
    with quietly():
        work = Workspace(folder)
        inputs = [each for file in local for each in files_under(file, settings, work)[0]]
        layout, left_out, format = guessed(survey_of("its files", inputs, target, choices), work)
    return layout, [*left_out, *documents], format


def _is_never_data(name: str) -> bool:
    return posixpath.splitext(name.lower())[1] in _NEVER_DATA.split()


def _checked(layout: dict[str, Any]) -> Recipe:
    """The layout as a build will read it."""
    recipe = check(CheckedRecipe, document.parse(render(layout, []).encode()), "its draft")
    if not recipe.sources:
        raise DataprepError("nothing in it can be stored")
    parts = [items for name in recipe.sources for items in recipe.items(name).values()]
    readings = [reading for items in parts for reading in items]
    steps = [*recipe.steps, *(step for source in recipe.sources.values() for step in source.steps)]
    steps += [step for reading in readings for step in reading.steps]
    if named := _STEPS_THAT_NAME_FILES.intersection(map(name_of, steps)):
        raise DataprepError(f"a draft from a hub may have no `{min(named)}` step")
    return recipe


def _about(listing: Listing) -> dict[str, str]:
    about = {key: as_text(listing.about.get(key)).strip() for key in _ABOUT}
    # The output is named after the recipe, so its name may not lead to another folder.
    about["name"] = re.sub(r"[^\w.-]+", "_", about["name"]).strip("._-")[:100]
    return {key: text[:_MOST_ABOUT_CHARACTERS] for key, text in about.items() if text}
