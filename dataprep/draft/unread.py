"""Files that a draft does not read, although they may hold its splits or its labels."""

from collections.abc import Sequence
from posixpath import basename

from dataprep.draft.names import SPLIT_OF, SPLITS, split_named, words
from dataprep.draft.survey import Sketch, Survey
from dataprep.draft.text import unwrapped
from dataprep.errors import listing
from dataprep.formats import Input
from dataprep.recipe.model import WHOLE

_SPLIT_WORDS = {*SPLIT_OF, "split", "splits", "fold", "folds", "partition", "trainval"}
_LABEL_WORDS = {"label", "labels", "annotation", "annotations", "annos", "gt", "truth"}
_LABEL_WORDS |= {"target", "targets"}
_MEDIA = ("image", "audio", "wav")
_TABLES = ("csv", "jsonl", "parquet", "arrow", "sheet", "matlab", "npy", "npz")
_CODE = (".py", ".ipynb", ".sh", ".md", ".m", ".r", ".pdf", ".html", ".yml", ".yaml")


def confirm_unread(sketch: Sketch, unused: Sequence[Input], survey: Survey) -> None:
    """Have the user agree that the draft does without them."""
    media = {file for format in _MEDIA for file in survey.by_format.get(format, ())}
    others = [f for f in unused if f not in media and not f.name.lower().endswith(_CODE)]
    doubts = []
    if "fractions" in unwrapped(sketch.recipe.get("splits", {})):
        if lists := [file.name for file in others if _SPLIT_WORDS & {*words(basename(file.name))}]:
            doubts.append(f"{listing(lists, most=3)} may hold published splits")
        elif {"train"} < set(named := _splits_in_names(sketch.used)):
            doubts.append(f"{listing(named.values())} may belong to published splits")
    elif WHOLE not in survey.splits:
        data = set(survey.by_format.get(survey.format, ())) & media
        extra = (f.name for f in unused if f in data and "mask" not in f.name.lower())
        if sketch.labels and (strays := [n for n in extra if _in_no_split(n, survey)]):
            doubts.append(f"{listing(strays, most=3)} lie in none of the splits")
        lacking = {*SPLITS} - {*survey.splits}
        if further := [f.name for f in others if split_named(basename(f.name)) in lacking]:
            doubts.append(f"{listing(further, most=3)} may hold further splits")
    sources = unwrapped(sketch.recipe["sources"])
    if WHOLE in survey.splits and {"train"} < (keys := {*sources} & {*SPLIT_OF}):
        doubts.append(f"the keys {listing(sorted(keys))} may be splits (see the format's `rows`)")
    if not {"targets", "masks", "boxes", "text"} & {*sources}:
        tables = {file for format in _TABLES for file in survey.by_format.get(format, ())}
        labels = [
            file.name
            for file in others
            if _LABEL_WORDS & {*words(file.name)} or (sketch.examples and file in tables)
        ]
        doubts += [f"{listing(labels, most=3)} may hold labels"] if labels else []
    if doubts:
        question = (
            f"{', and '.join(doubts)}, which `init` cannot read as such. "
            "Go on without, or add them to the draft by hand."
        )
        survey.choices.choose("unread", question, ["ignore"])


def _in_no_split(name: str, survey: Survey) -> bool:
    """Whether it lies in a folder that is named for a split, beside the one that was taken."""
    first = next(iter(survey.bases.values()))
    folder = name.removeprefix(first[: first.rfind("/", 0, -1) + 1]).partition("/")[0]
    return split_named(folder) is not None and not name.startswith(tuple(survey.bases.values()))


def _splits_in_names(files: Sequence[Input]) -> dict[str, str]:
    """A file for each split that the folders of some files are called after."""
    return {
        SPLIT_OF[folder]: file.name
        for file in files
        for folder in file.name.lower().split("/")[:-1]
        if folder in SPLIT_OF
    }
