"""Reads the sources that follow another's files: a row for each of those, found by its name."""

from collections import defaultdict
from collections.abc import Mapping

from dataprep import formats
from dataprep.errors import DataprepError, about, listing, warn
from dataprep.formats import Format, Input
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.formats.volumes.format import ScanFormat
from dataprep.inputs.gaps import with_gaps
from dataprep.inputs.partners import partners_of_files
from dataprep.inputs.plan import InputPlan, Read
from dataprep.table import Column, Workspace, concatenate_columns

Leaders = Mapping[Read, list[Read]]
"""For each read whose files are found by those of another source: that source's items."""


def leaders_of(plan: InputPlan) -> Leaders:
    return {read: leaders for read in plan.reads if (leaders := _leaders(plan, read))}


def _leaders(plan: InputPlan, read: Read) -> list[Read]:
    """None if its rows are paired as any source's are."""
    source = plan.spec_of(read)
    if source.follows is None or read.input.joined:
        return []
    followed = plan.tables[read.input.part].sources[source.follows]
    leaders = [item.first_read for item in followed.items]
    if len(read.input.listed) > 1:
        leaders = [leaders[read.input.item]]
    named = leaders[0].input.naming is not None
    of_files = all(formats.one_example(each.format) for each in leaders)
    of_files &= named or not followed.join
    if isinstance(read.format, AnnotationFormat):
        if not of_files:
            raise DataprepError(
                f"source '{read.source}': annotations are paired with files by name, but the "
                f"examples of '{source.follows}' are not a file each"
            )
        return leaders
    by_name = of_files and formats.one_example(read.format) and source.pair != "position"
    return leaders if by_name and (named or read.files != _files_of(leaders)) else []


def _files_of(reads: list[Read]) -> list[Input]:
    return [file for read in reads for file in read.files]


def read_followers(
    plan: InputPlan, leaders: Leaders, columns: Mapping[Read, Column], work: Workspace
) -> dict[Read, Column]:
    """`columns` has those of the leaders."""
    # All that is read alike is read together, so that classes and types agree between splits.
    alike = defaultdict(list)
    for read in leaders:
        source = plan.spec_of(read)
        what = source.from_ if isinstance(read.format, AnnotationFormat) else (read.name, read.want)
        alike[repr((source.follows, read.choice, what))].append(read)
    followers: dict[Read, Column] = {}
    for reads in alike.values():
        led = {read.input.name: _files_of(leaders[read]) for read in reads}
        with about(f"source '{reads[0].source}'"):
            if isinstance(format := reads[0].format, AnnotationFormat):
                from dataprep.inputs.annotated import read_annotations

                images = {
                    read.input.name: concatenate_columns([columns[each] for each in leaders[read]])
                    for read in reads
                }
                followers |= read_annotations(format, reads, led, images, work)
            else:
                named = leaders[reads[0]][0].input.naming is not None
                leading = [each for read in reads for each in leaders[read]]
                if isinstance(format, ScanFormat) and _are_placed(plan, reads, leading, columns):
                    format = format.following_scans()
                followers |= _read_files(format, reads, led, named, work)
    return followers


def _are_placed(
    plan: InputPlan, reads: list[Read], leaders: list[Read], columns: Mapping[Read, Column]
) -> bool:
    """Whether headers tell how to turn these volumes onto their leaders. They no longer do once
    a split's or an item's own steps have run."""
    sources = [plan.tables[r.input.part].sources.get(r.source or "") for r in (*reads, *leaders)]
    if any(item.reading.steps for source in sources if source for item in source.items):
        return False
    return all(
        isinstance(format := read.format, ScanFormat)
        and format.use_position
        and read in columns
        and columns[read].field.orientation
        for read in leaders
    )


def _read_files(
    format: Format, reads: list[Read], led: Mapping[str, list[Input]], named: bool, work: Workspace
) -> dict[Read, Column]:
    """One source with a file for each example. `led` has the followed files, by input.

    If those are only the ones that a table has `named`, other files are to be expected.
    """
    from dataprep.inputs.annotated import sharing_files

    partners: dict[str, list[Input | None]] = {}
    for sharing in sharing_files(reads):
        files, inputs = sharing[0].files, [read.input.name for read in sharing]
        leading = [*dict.fromkeys(file.name for input in inputs for file in led[input])]
        places = partners_of_files(leading, [file.name for file in files])
        taken = set(places)
        strays = [file.name for at, file in enumerate(files) if at not in taken]
        if strays and not named:
            problem = f"there is no file to follow with the name of {listing(strays, most=3)}"
            work.reject(problem)
            warn(f"left out {len(strays):,} files, since {problem}")
        partner_of = {n: files[at] for n, at in zip(leading, places, strict=True) if at is not None}
        partners |= {input: [partner_of.get(file.name) for file in led[input]] for input in inputs}
    present = [[file for file in partners[read.input.name] if file] for read in reads]
    tables = formats.read_together(format, present, {reads[0].name: reads[0].want}, work)
    columns = {}
    for read, table in zip(reads, tables, strict=True):
        pairs = zip(led[read.input.name], partners[read.input.name], strict=True)
        missing = {
            row: f"{file.name}: no file of its name is beside {read.files[0].name}"
            for row, (file, partner) in enumerate(pairs)
            if partner is None
        }
        columns[read] = with_gaps(table[read.name], missing, work.reject)
    return columns
