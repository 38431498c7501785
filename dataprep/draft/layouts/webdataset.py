"""WebDataset archives, in which `7.jpg` and `7.cls` are parts of one example."""

import posixpath
from typing import Any

from dataprep.draft.media import media_source
from dataprep.draft.names import grouped, source_name
from dataprep.draft.paths import bare_from, in_order
from dataprep.draft.survey import Sketch, Survey
from dataprep.formats import Input
from dataprep.formats.detection import suffix_of, with_suffix
from dataprep.patterns import at_archive, is_glob
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_SOURCES: dict[str, dict[str, Any]] = {
    **{ending: {"format": "text_file"} for ending in ("txt", "text", "transcript", "json")},
    **{ending: {"format": "text_file", "dtype": "int64"} for ending in ("cls", "index", "id")},
    "npy": {"format": "npy_file"},
}


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    """A source for each ending, if every example has the same several endings."""
    archives = {
        split: list(dict.fromkeys(at_archive(file.name)[0] for file in files))
        for split, files in survey.splits.items()
    }
    tars = {name for names in archives.values() for name in names}
    members = [file for file in survey.files if at_archive(file.name)[0] in tars]
    examples = grouped(members, lambda file: file.name.removesuffix(_ending(file)))
    endings = {frozenset(map(_ending, parts)) for parts in examples.values()}
    if not all(name.endswith(".tar") for name in tars) or len(endings) != 1 or len(*endings) < 2:
        return None
    listed = [at_archive(file.name)[0] for file in survey.files]
    recipe: dict[str, Any] = {"sources": {}}
    by_ending, used = grouped(members, _ending), []
    for ending, files in by_ending.items():
        source = _SOURCES.get(ending.rpartition(".")[2].lower())
        if (format := with_suffix(suffix_of(files[0].name))) in ("image", "wav", "audio"):
            source, keys = media_source("image" if format == "image" else "audio", files)
            recipe |= keys
        # The glob for `png` would also take `mask.png`.
        is_shadowed = any(other.endswith(f".{ending}") for other in by_ending)
        if source and not is_shadowed and not is_glob(ending):
            paths = {
                split: [f"{path}/**/*.{ending}" for path in in_order(names, listed)]
                for split, names in archives.items()
            }
            name = source_name(ending, recipe["sources"])
            recipe["sources"][name] = {"from": bare_from(paths), **source}
            used += files
    return Sketch(recipe, used, len(examples) * (WHOLE in archives)) if used else None


def _ending(file: Input) -> str:
    return posixpath.basename(file.name).partition(".")[2]
