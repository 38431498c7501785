"""`dataprep init`: a recipe guessed from the data. docs/init.md says what is guessed, and how."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dataprep.archives.members import is_archive
from dataprep.download import Remote, Settings, is_url
from dataprep.download.fetching import fetch_quietly
from dataprep.download.secrets import link_secrets, without_secrets
from dataprep.download.urls import file_name
from dataprep.draft.choices import Choices
from dataprep.draft.layouts import LAYOUTS
from dataprep.draft.layouts.tables import is_table
from dataprep.draft.splits import with_splits
from dataprep.draft.stores import hidden_metadata
from dataprep.draft.survey import Survey, survey_of
from dataprep.draft.text import Guess, render
from dataprep.draft.trial import quietly, tried
from dataprep.draft.unread import confirm_skipped, confirm_unread
from dataprep.errors import DataprepError, listing, warn
from dataprep.formats import Input
from dataprep.formats.detection import format_of
from dataprep.inputs.unpack import unpack
from dataprep.patterns import Match, glob
from dataprep.table import Workspace

__all__ = ["draft"]


def draft(
    place: str, settings: Settings, target: str | None = None, choices: Choices | None = None
) -> str:
    """The YAML of a recipe for a folder, archive, file or URL."""
    recipe: dict[str, Any] = {}
    choices = choices or Choices()
    if is_url(place):
        name = "download" if file_name(place) in link_secrets(place) else file_name(place)
        remote = Remote(name, (place,), named_after_url=True)
        (fetched,) = fetch_quietly([remote], settings)
        name = fetched.server_name or remote.name
        recipe["files"] = {name: _origin(place) | {"hash": fetched.hash}}
        root = Match(name, str(fetched.path))
    else:
        name = Path(place).as_posix()
        root = Match(f"./{name}" if name.startswith("~") else name, place)

    def drafted(choices: Choices) -> tuple[dict[str, Any], list[str]]:
        with TemporaryDirectory() as folder, quietly():
            work = Workspace(Path(folder))
            files, broken_links = files_under(root, settings, work)
            survey = survey_of(root.name, files, target, choices)
            layout, left_out, format = guessed(replace(survey, broken_links=broken_links), work)
        return tried(recipe | layout, choices, settings, format), [*broken_links, *left_out]

    complete, left_out = drafted(choices)
    if choices.reconsider():
        complete, left_out = drafted(choices)
    choices.drop_moot_picks(quietly()(drafted))
    return render(with_choices(complete, choices), list(dict.fromkeys(left_out)))


def with_choices(recipe: dict[str, Any], choices: Choices) -> dict[str, Any]:
    """The recipe, with the key `choose` if the user has yet to decide something."""
    choices.require_picks_used()
    if not choices.unsettled:
        return recipe
    warn(f"the draft will not build until you settle its `choose`: {listing(choices.unsettled)}")
    return {"choose": choices.unsettled} | recipe


def _origin(url: str) -> dict[str, Any]:
    """A URL with a secret is not written, since recipes are committed. The hash finds the file."""
    if (shown := without_secrets(url)) == url:
        return {"url": url}
    advice = "If it is public, write it as `url` in place of `manual`"
    return {"manual": Guess(f"Download it from {shown}", "the link holds a secret", advice)}


def guessed(survey: Survey, work: Workspace) -> tuple[dict[str, Any], list[str], str]:
    """The keys of a recipe that reads a survey's files, what it leaves out, and their format."""
    hints = survey.hints
    if survey.target and not (hints.format and not hints.metadata if hints else is_table(survey)):
        raise DataprepError("--target names a column, but the data is not one table")
    sketches = (layout(survey, work) for layout in LAYOUTS)
    sketch = with_splits(next(filter(None, sketches)), survey, work)
    used = {each.name for file in sketch.used for each in (file, *file.files)}
    unused = [file for file in survey.files if file.name not in used]
    if not hints:
        confirm_unread(sketch, unused, survey)
        confirm_skipped(sketch, survey.choices)
    return sketch.recipe, [*sketch.left_out, *(file.name for file in unused)], survey.format


def files_under(root: Match, settings: Settings, work: Workspace) -> tuple[list[Input], list[str]]:
    """The files to look at, and the names of what cannot be read, such as broken links."""
    if os.path.isdir(root.path):
        prefix = "" if root.name == "." else f"{root.name}/"
        files, unreachable = [], []
        for match in glob("**", root.path):
            if os.path.isfile(match.path):
                files.append(Input(prefix + match.name, match.path, os.path.getsize(match.path)))
            else:
                unreachable.append(prefix + match.name)
        return files + hidden_metadata(root.path, prefix, files), unreachable
    if not os.path.isfile(root.path):
        raise DataprepError(f"{root.name}: no such file or folder")
    file = Input(root.name, root.path, os.path.getsize(root.path))
    with file.open_raw() as stream:
        if not is_archive(stream) or format_of(file):
            return [file], []  # Some formats, such as npz, are zip files.
    return unpack({"": [root._replace(inside="**")]}, settings.limits, work)[""], []
