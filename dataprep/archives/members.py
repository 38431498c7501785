"""The files in a tar or zip, with safe names and within limits."""

import io
import posixpath
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO

from dataprep.archives.entries import Entry
from dataprep.archives.limits import Limits
from dataprep.archives.tars import is_tar, tar_entries
from dataprep.archives.zips import Zip, is_zip
from dataprep.errors import DataprepError, listing, warn
from dataprep.files import human_size

_LONGEST_CHAIN_OF_LINKS = 40


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    """Call it once, and read forward, before going on to the next member."""
    offset: int | None
    """Where the bytes lie in the archive, if it is a plain tar."""


def is_archive(stream: IO[bytes]) -> bool:
    """Whether a seekable stream is a zip or a tar, compressed or not. Leaves it at its start."""
    return is_zip(stream) or is_tar(stream)


def members(stream: IO[bytes], name: str, limits: Limits) -> Iterator[Member]:
    """The regular files of a seekable archive, in its order and in one pass.

    A link counts as a copy of the file or folder that it leads to. These copies come last, from
    a second pass. Damage may come to light only at the end, so read all before trusting any.
    """
    entries: Callable[[], Iterator[Entry]] = partial(tar_entries, stream, name)
    if is_zip(stream):
        entries = Zip(stream, name).entries
        # Its index is quick to read, so a refusal need not wait for any unpacking.
        for _ in _files(entries(), name, ExtractionTally(stream, name, limits), {}):
            pass
    tally = ExtractionTally(stream, name, limits)
    links: dict[str, str] = {}
    yield from _files(entries(), name, tally, links)
    if links:
        files = _files(entries(), name, ExtractionTally(stream, name, limits), {})
        yield from _copies(files, links, name, tally)


class ExtractionTally:
    """Counts what comes out of an archive, and refuses too much."""

    def __init__(self, stream: IO[bytes], name: str, limits: Limits) -> None:
        self._name, self._most_members = name, limits.members
        self._most_bytes = limits.size_for(stream.seek(0, io.SEEK_END))
        self._bytes = self._members = 0
        stream.seek(0)

    def add(self, size: int, members: int = 1) -> None:
        self._bytes += size
        self._members += members
        if self._bytes > self._most_bytes:
            raise DataprepError(
                f"{self._name} unpacks to more than the limit of {human_size(self._most_bytes)}. "
                "If you trust it, raise the limit with --max-unpacked."
            )
        if self._members > self._most_members:
            raise DataprepError(
                f"{self._name} has more than the limit of {self._most_members:,} members. "
                "If you trust it, raise the limit with --max-members."
            )


def _files(
    entries: Iterator[Entry], archive: str, tally: ExtractionTally, links: dict[str, str]
) -> Iterator[Member]:
    """Yield the regular files, and note in `links` where each link leads."""
    for entry in entries:
        tally.add(entry.size)
        if entry.name == "/":  # The archive's own top folder, which Dropbox lists.
            continue
        name = posixpath.normpath(entry.name)
        if _escapes(name):
            raise DataprepError(
                f"{archive}: the member {entry.name!r} would land outside the folder, "
                "so the archive is refused."
            )
        if entry.link is not None:
            start = "" if entry.hard else posixpath.dirname(name)
            links[name] = posixpath.normpath(posixpath.join(start, entry.link))
            if _escapes(links[name]):
                raise DataprepError(
                    f"{archive}: the member {entry.name!r} is a link to {entry.link!r}, outside "
                    "the folder, so the archive is refused."
                )
        elif entry.open:
            yield Member(name, entry.size, entry.open, entry.offset)


def _escapes(name: str) -> bool:
    return re.match(r"[/\\]|[A-Za-z]:[/\\]|(.*[/\\])?\.\.([/\\]|$)", name, re.DOTALL) is not None


def _copies(
    files: Iterator[Member], links: dict[str, str], archive: str, tally: ExtractionTally
) -> Iterator[Member]:
    links_to = _links_by_target(links)
    unused = {link for group in links_to.values() for link in group}
    for file in files:
        names = [
            link + tail for head, tail in _prefixes(file.name) for link in links_to.get(head, ())
        ]
        if names:
            unused.difference_update(head for name in names for head, _ in _prefixes(name))
            tally.add(file.size * len(names), members=sum(name not in links for name in names))
            yield from _repeated(file, names)
    if unused:
        warn(f"{archive}: left out links that lead to no file: {listing(sorted(unused))}")


def _links_by_target(links: dict[str, str]) -> dict[str, list[str]]:
    # tar writes a file that it is given twice as a link to itself.
    ends = {link: _followed(target, links) for link, target in links.items() if link != target}
    links_to = defaultdict(list)
    for link, end in ends.items():
        links_to[end].append(link)
    inner = [  # A link within a folder is also within each link to that folder.
        (outer + tail, end)
        for link, end in ends.items()
        for head, tail in _prefixes(link)
        for outer in links_to.get(head, ())
        if tail
    ]
    for link, end in inner:
        links_to[end].append(link)
    return links_to


def _prefixes(name: str) -> Iterator[tuple[str, str]]:
    """`a/b` gives (`a`, `/b`) and (`a/b`, ``)."""
    for cut in re.finditer(r"/|\Z", name):
        yield name[: cut.start()], name[cut.start() :]


def _followed(name: str, links: dict[str, str]) -> str:
    for _ in range(_LONGEST_CHAIN_OF_LINKS):
        steps = [links[head] + tail for head, tail in _prefixes(name) if head in links]
        if not steps:
            break
        name = posixpath.normpath(steps[0])
    return name


def _repeated(file: Member, names: list[str]) -> Iterator[Member]:
    """A member under several names, though a compressed tar gives its bytes only once."""
    if len(names) == 1 or file.offset is not None:
        yield from (Member(name, file.size, file.open, file.offset) for name in names)
        return
    with tempfile.NamedTemporaryFile() as copy, file.open() as content:
        shutil.copyfileobj(content, copy)
        copy.flush()
        reopen = partial(io.FileIO, copy.name)
        yield from (Member(name, file.size, reopen, None) for name in names)
