"""The inputs whose rows have to be paired: all that one `from` gives in one split."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from dataprep import formats
from dataprep.formats import Input
from dataprep.formats.volumes.format import ScanFormat
from dataprep.inputs.plan import InputPlan, NamedInput, Read
from dataprep.patterns import is_glob


@dataclass(eq=False)
class FileSet:
    reads: list[Read]
    pair: str | None
    """The `pair` option, if a source that reads these files has one."""
    in_step_with: set["FileSet"] = field(default_factory=set)
    """The earlier sets whose file names correspond to this set's, in the same order."""

    @cached_property
    def inputs(self) -> dict[NamedInput, list[Read]]:
        """The input of each item of the `from`, with its reads."""
        inputs = defaultdict(list)
        for read in sorted(self.reads, key=lambda read: read.input.item):
            inputs[read.input].append(read)
        return inputs

    @property
    def files(self) -> list[Input]:
        return [file for input in self.inputs for file in input.files]

    @property
    def names(self) -> list[str]:
        return [file.name for file in self.files]

    @property
    def paths(self) -> list[str]:
        return [path for input in self.inputs for path in input.paths]

    @property
    def sources(self) -> list[str]:
        """Source names for messages, or column names if only expressions read these files."""
        sources = [read.source for read in self.reads if read.source]
        return list(dict.fromkeys(sources or (read.name for read in self.reads)))

    @property
    def advice(self) -> str:
        return f"If the order is right as it is, give '{self.sources[0]}' `pair: position`."

    @property
    def listed(self) -> bool:
        """Whether the recipe names each file, and so chooses their order."""
        return not any(map(is_glob, self.paths))

    @property
    def format_name(self) -> str:
        choice = self.reads[0].choice
        return choice.name.lower() if choice else ""

    @cached_property
    def one_example(self) -> bool:
        """Whether each file is one example."""
        by_input = self.inputs.values()
        return all(any(formats.one_example(read.format) for read in reads) for reads in by_input)

    @property
    def of_images(self) -> bool:
        return all(
            any(getattr(read.format, "content", None) == "image" for read in reads)
            for reads in self.inputs.values()
        )

    @property
    def scans(self) -> list[tuple[ScanFormat, Input]]:
        """Each file with its format. Empty unless all are scans that `stack` does not align."""
        scans = []
        for input, reads in self.inputs.items():
            as_stored = (read for read in reads if read.of_content and not read.turned_later)
            format = next((read.format for read in as_stored), None)
            if not isinstance(format, ScanFormat):
                return []
            scans += [(format, file) for file in input.files]
        return scans

    def reorder(self, order: list[int]) -> bool:
        """Puts the files in this order, unless that would move one out of its item."""
        files, start, moved = self.files, 0, {}
        for input in self.inputs:
            places = order[start : start + len(input.files)]
            if min(places) < start or max(places) >= start + len(places):
                return False
            moved[input] = [files[place] for place in places]
            start += len(places)
        for input, ordered in moved.items():
            input.files = ordered
        return True


def file_sets_of(plan: InputPlan, reads: Iterable[Read]) -> dict[str, list[FileSet]]:
    """The file sets of each part. A joined table is in none, since it is not paired."""
    sharing = defaultdict(list)
    for read in reads:
        if not read.input.joined:
            sharing[read.input.part, read.input.listed].append(read)
    file_sets: dict[str, list[FileSet]] = {part: [] for part in plan.tables}
    for (part, listed), group in sharing.items():
        stated = (
            plan.recipe.sources[name].pair
            for name, column in plan.tables[part].sources.items()
            if column.items[0].first_read.input.listed == listed
        )
        file_sets[part].append(FileSet(group, next(filter(None, stated), None)))
    return file_sets
