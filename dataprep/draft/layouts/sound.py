"""Recordings, which may differ in format, rate and channels."""

from dataclasses import replace

from dataprep.draft.examples import example_sources
from dataprep.draft.media import sound_recipe
from dataprep.draft.names import folder_of, is_one_to_one
from dataprep.draft.path_parts import name_parts
from dataprep.draft.survey import Sketch, Survey, all_files
from dataprep.draft.text import Guess
from dataprep.table import Workspace

_FEWEST_SPEAKERS = 3


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format not in ("wav", "audio"):
        return None
    reading = sound_recipe(survey.format, all_files(survey.splits))
    return _with_speaker(example_sources(survey, work, lambda _: reading))


def _with_speaker(sketched: Sketch) -> Sketch:
    """If just one part of names such as `7_george_0.wav` repeats and is not the class."""
    folders = [folder_of(file) for file in sketched.examples]
    parts = [
        part
        for part in name_parts(sketched.examples)
        if set(part.values) != set(sketched.labels) and not is_one_to_one(part.values, folders)
    ]
    if len(parts) != 1 or len(speakers := set(parts[0].values)) < _FEWEST_SPEAKERS:
        return sketched
    if any(map(str.isdigit, speakers)) or (sketched.classified and not sketched.labels):
        return sketched
    # A speaker says more than one thing. A part that fixes the class is something else.
    if len(set(folders)) > 1 and len({*zip(parts[0].values, folders, strict=True)}) < 1.5 * len(
        speakers
    ):
        return sketched
    select = Guess({"pattern": parts[0].pattern}, "this part of a file's name is its speaker")
    sketched.recipe["sources"]["speaker"] = {"select": select}
    return replace(sketched, group="speaker")
