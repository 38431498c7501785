"""What a recipe asks of its files."""

from dataclasses import dataclass, replace

from dataprep.formats import Format, Input, Want
from dataprep.recipe.sources import Reading

JOIN_KEY = "{}/key"  # No source has a slash in its name.
UNCAST = "uncast/{}"


@dataclass(frozen=True)
class Slot:
    """One source in one part of the input; or, with a slash in its name, a piece of a source."""

    source: str
    part: str
    reading: Reading
    files: list[Input]
    wants: dict[str, Want]

    @property
    def format(self) -> Format:
        assert self.reading.format is not None, "it is detected before anything is read"
        return self.reading.format.make()


def slot_of(name: str, part: str, reading: Reading, files: list[Input], want: Want) -> Slot:
    wants = {name: want}
    if (join := reading.join) is not None:
        key = Want(join.column, quiet=True) if join.source else Want(join.column, "str")
        wants[JOIN_KEY.format(name)] = key
    return Slot(name, part, reading, files, wants)


def gathered(slots: list[Slot]) -> list[Slot]:
    """Where one slot's format takes folders, so do the others that read the same files."""
    folders = {}
    for slot in slots:
        if (files := slot.format.gather(slot.files)) is not slot.files:
            folders[slot.part, *(slot.reading.from_ or ())] = list(files)
    return [
        replace(slot, files=folders.get((slot.part, *(slot.reading.from_ or ())), slot.files))
        for slot in slots
    ]
