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
"""For each read of a source that `follows`, the reads of the followed source: its leaders."""


def leaders_of(plan: InputPlan) -> Leaders:
    return {read: leaders for read in plan.reads if (leaders := _leaders(plan, read))}


def _leaders(plan: InputPlan, read: Read) -> list[Read]:
    """Empty if the read's rows are paired in the usual way, and not looked up by file name."""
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
    """A column for each follower. `columns` holds the leaders' columns."""
    # Read all the splits of a source together, so that their classes and types agree.
    groups = defaultdict(list)
    for read in leaders:
        source = plan.spec_of(read)
        what = source.from_ if isinstance(read.format, AnnotationFormat) else (read.name, read.want)
        groups[repr((source.follows, read.choice, what))].append(read)
    followers: dict[Read, Column] = {}
    for reads in groups.values():
        leader_files = {read.input.name: _files_of(leaders[read]) for read in reads}
        with about(f"source '{reads[0].source}'"):
            if isinstance(format := reads[0].format, AnnotationFormat):
                from dataprep.inputs.annotated import read_annotations

                images = {
                    read.input.name: concatenate_columns([columns[each] for each in leaders[read]])
                    for read in reads
                }
                followers |= read_annotations(format, reads, leader_files, images, work)
            else:
                named = leaders[reads[0]][0].input.naming is not None
                leading = [each for read in reads for each in leaders[read]]
                if isinstance(format, ScanFormat) and _can_align_by_headers(
                    plan, reads, leading, columns
                ):
                    format = format.following_scans()
                followers |= _read_files(format, reads, leader_files, named, work)
    return followers


def _can_align_by_headers(
    plan: InputPlan, reads: list[Read], leaders: list[Read], columns: Mapping[Read, Column]
) -> bool:
    """Whether the scans' headers show how to turn the followers onto their leaders.

    A header no longer describes a scan once the steps of a split or an item have run.
    """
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
    format: Format,
    reads: list[Read],
    leader_files: Mapping[str, list[Input]],
    named: bool,
    work: Workspace,
) -> dict[Read, Column]:
    """One source with a file for each example. `leader_files` has the followed files, by input.

    `named` says that a table chose the followed files. Unpaired files are then no fault.
    """
    from dataprep.inputs.annotated import grouped_by_paths

    partners: dict[str, list[Input | None]] = {}
    for group in grouped_by_paths(reads):
        files, inputs = group[0].files, [read.input.name for read in group]
        leader_names = [
            *dict.fromkeys(file.name for input in inputs for file in leader_files[input])
        ]
        places = partners_of_files(leader_names, [file.name for file in files])
        taken = set(places)
        strays = [file.name for at, file in enumerate(files) if at not in taken]
        if strays and not named:
            problem = f"there is no file to follow with the name of {listing(strays, most=3)}"
            work.reject(problem)
            warn(f"left out {len(strays):,} files, since {problem}")
        partner_of = {
            n: files[at] for n, at in zip(leader_names, places, strict=True) if at is not None
        }
        partners |= {
            input: [partner_of.get(file.name) for file in leader_files[input]] for input in inputs
        }
    present = [[file for file in partners[read.input.name] if file] for read in reads]
    tables = formats.read_together(format, present, {reads[0].name: reads[0].want}, work)
    columns = {}
    for read, table in zip(reads, tables, strict=True):
        pairs = zip(leader_files[read.input.name], partners[read.input.name], strict=True)
        missing = {
            row: f"{file.name}: no file of its name is beside {read.files[0].name}"
            for row, (file, partner) in enumerate(pairs)
            if partner is None
        }
        columns[read] = with_gaps(table[read.name], missing, work.reject)
    return columns
