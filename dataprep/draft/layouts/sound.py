"""Recordings, which may differ in format, rate and channels."""

import posixpath
import re
from dataclasses import replace

from dataprep.draft.examples import example_sources
from dataprep.draft.media import sound_recipe
from dataprep.draft.survey import Sketch, Survey, joined
from dataprep.draft.text import Guess
from dataprep.table import Workspace

_FEWEST_SPEAKERS = 3


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format not in ("wav", "audio"):
        return None
    reading = sound_recipe(survey.format, joined(survey.splits))
    return _with_fields(example_sources(survey, work, lambda _: reading))


def _with_fields(drafted: Sketch) -> Sketch:
    """A name such as `7_george_0.wav` holds a class and a speaker, which both repeat."""
    names = [posixpath.splitext(posixpath.basename(f.name))[0] for f in drafted.examples]
    mark = "_" if "_" in names[0] else "-"
    parts = [name.split(mark) for name in names]
    if len(set(map(len, parts))) > 1 or not all(map(all, parts)) or len(parts[0]) < 2:
        return drafted
    fields = enumerate(map(set, zip(*parts, strict=True)))
    repeating = {at: values for at, values in fields if 2 <= len(values) <= len(names) / 2}
    sources = drafted.recipe["sources"]

    def select(at: int, what: str) -> Guess:
        reason = f"part {at + 1} of a name such as {names[0]} is its {what}"
        return Guess(_field(at, len(parts[0]), mark), reason)

    if "targets" not in sources and repeating:
        del repeating[at := min(repeating)]
        sources["targets"] = {"select": select(at, "class"), "classes": "auto"}
        drafted = replace(drafted, classified=True)
    folders = {posixpath.basename(posixpath.dirname(file.name)) for file in drafted.examples}
    # Labels that do not come from folders most likely start the name, as in `cat_1`.
    starts_with_class = "targets" in sources and len(folders) == 1
    for at, values in repeating.items():
        is_class = values <= folders or (starts_with_class and at == 0)
        are_words = all(re.search("[A-Za-z]", value) for value in values)
        if are_words and not is_class and len(values) >= _FEWEST_SPEAKERS:
            sources["speaker"] = {"select": select(at, "speaker")}
            return replace(drafted, group="speaker")
    return drafted


def _field(at: int, count: int, mark: str) -> dict[str, str]:
    parts = [f"([^/{mark}]+)" if place == at else f"[^/{mark}]+" for place in range(count)]
    return {"pattern": mark.join(parts) + "[.][^./]+$"}
