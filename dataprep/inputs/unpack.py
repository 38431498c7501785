"""Follows paths into archives. Each archive is passed over once, however many paths enter it."""

import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING

from dataprep.archives.limits import Limits
from dataprep.compression import as_part
from dataprep.download.secrets import without_secrets
from dataprep.errors import DataprepError, listing
from dataprep.formats import Input
from dataprep.inputs.left_out import LeftOut
from dataprep.inputs.lfs import refuse_lfs_pointers
from dataprep.patterns import Match, PassedOver, at_archive, matches, natural, near_miss
from dataprep.progress import Advance, note, progress
from dataprep.table import BLOCK_BYTES, Workspace

if TYPE_CHECKING:
    from dataprep.archives.members import Member


def unpack(
    patterns: Mapping[str, list[Match]], limits: Limits, work: Workspace
) -> dict[str, list[Input]]:
    """The inputs of each pattern, in natural order."""
    insides: dict[Input, set[str]] = defaultdict(set)
    for file in (file for files in patterns.values() for file in files if file.inside):
        insides[_as_input(file)].add(file.inside)
    contents: dict[tuple[Input, str], list[Input]] = defaultdict(list)
    passed_over: dict[Input, dict[str, PassedOver]] = {}
    for archive, wanted in insides.items():
        with progress(f"unpacking {archive.name}", None, "files") as advance:
            unpacker = _Unpacker(limits, work, advance)
            for inside, member in unpacker.enter(archive, wanted):
                contents[archive, inside].append(member)
            passed_over[archive] = unpacker.passed_over

    def expand(file: Match) -> list[Input]:
        if not file.inside:
            return [_as_input(file)]
        # As when a tar is extracted, the last member of a name is the one that counts.
        latest = {member.name: member for member in contents[_as_input(file), file.inside]}
        if count := len(contents[_as_input(file), file.inside]) - len(latest):
            note(f"{file.name}: left out {count:,} members that a later one of their name replaces")
        return [latest[name] for name in sorted(latest, key=natural)]

    inputs = {p: [each for file in files for each in expand(file)] for p, files in patterns.items()}
    for pattern, members in inputs.items():
        if patterns[pattern] and not members:  # An optional file may be absent.
            raise DataprepError(_explain_no_member(patterns[pattern][0], limits))
        refuse_lfs_pointers(members)
    if any(passed_over.values()):
        left_out = LeftOut(file.name for files in inputs.values() for file in files)
        for pattern, files in patterns.items():
            near = (passed_over[_as_input(f)].get(f.inside, {}) for f in files if f.inside)
            missed = {name: reason for each in near for name, reason in each.items()}
            left_out.report(without_secrets(pattern), [f.name for f in inputs[pattern]], missed)
    return inputs


def _explain_no_member(archive: Match, limits: Limits) -> str:
    with _as_input(archive).open_raw() as stream:
        from dataprep.archives.members import members

        names = [member.name for member in islice(members(stream, archive.name, limits), 5)]
    return (
        f"nothing in {archive.name} matches {archive.inside}. Its first files are: {listing(names)}"
    )


def _as_input(file: Match) -> Input:
    size = os.path.getsize(file.path) if file.size is None else file.size
    return Input(file.name, file.path, size)


class _Unpacker:
    """Members of a plain tar are read where they lie. Others are copied into one temporary file."""

    def __init__(self, limits: Limits, work: Workspace, advance: Advance) -> None:
        self._limits, self._advance = limits, advance
        self._copies = str(work.new_file())
        self.passed_over: dict[str, PassedOver] = defaultdict(dict)
        """By pattern."""

    def enter(self, archive: Input, wanted: Collection[str]) -> Iterator[tuple[str, Input]]:
        """Each member that matches, with the pattern that it matches."""
        refuse_lfs_pointers([archive])
        levels = {pattern: at_archive(pattern) for pattern in wanted}
        with archive.open_raw() as stream:
            from dataprep.archives.members import is_archive, members

            if not is_archive(stream):
                why = as_part(archive.name) or "is no tar or zip, so a path cannot go into it"
                raise DataprepError(f"{archive.name} {why}")
            for member in members(stream, archive.name, self._limits):
                hits = {p: rest for p, (here, rest) in levels.items() if matches(member.name, here)}
                if not hits:
                    for pattern in wanted:
                        if reason := near_miss(member.name, pattern):
                            self.passed_over[pattern][f"{archive.name}/{member.name}"] = reason
                    continue
                kept = self._keep(archive, member)
                self._advance(1)
                yield from ((pattern, kept) for pattern, rest in hits.items() if not rest)
                if deeper := {rest for rest in hits.values() if rest}:
                    for rest, inner in self.enter(kept, deeper):
                        yield from ((pattern, inner) for pattern in hits if hits[pattern] == rest)

    def _keep(self, archive: Input, member: "Member") -> Input:
        name = f"{archive.name}/{member.name}"
        if member.offset is not None:
            return Input(name, archive.path, member.size, archive.offset + member.offset)
        with open(self._copies, "ab") as copies, member.open() as content:
            offset = copies.tell()
            shutil.copyfileobj(content, copies, BLOCK_BYTES)
            return Input(name, self._copies, copies.tell() - offset, offset)
