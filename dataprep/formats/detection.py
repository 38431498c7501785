"""Detects the files' format when the recipe does not give it."""

import re
from collections.abc import Sequence
from posixpath import basename, splitext

from dataprep.compression import SUFFIXES
from dataprep.errors import DataprepError, listing
from dataprep.formats.contract import Format, Wants
from dataprep.formats.input import Input
from dataprep.formats.registry import each_format, lookup, names
from dataprep.formats.unsupported import refuse_unsupported
from dataprep.patterns import ZARR_METADATA


def detect(files: Sequence[Input], wants: Wants) -> str:
    """The one format that the files' suffixes show; without any, the first bytes decide."""
    only_names = all(want.about_file for want in wants.values())
    if any(basename(file.name) in ZARR_METADATA for file in files):
        return "bytes" if only_names else "zarr"
    by_suffix = {suffix_of(file.name): file for file in reversed(files)}
    samples = {name: file for suffix, file in by_suffix.items() if (name := with_suffix(suffix))}
    if not samples and (name := next(filter(None, map(format_of, files[:100])), None)):
        samples = {name: files[0]}
    samples = {lookup(name).instead(files, wants) or name: file for name, file in samples.items()}
    for covered in {other for name in samples for other in lookup(name).also_reads}:
        samples.pop(covered, None)
    if len(samples) == 1:
        return next(iter(samples))
    if only_names:
        return "bytes"
    if samples:
        examples = listing(f"{file.name} is {name}" for name, file in sorted(samples.items()))
        raise DataprepError(
            f"the files are of several formats: {examples}. Narrow `from` to one, as in *.csv. "
            "If they really are alike, set `format`. To read each in its own way, give it an item "
            "of its own, as in `from: [{from: a.csv}, {from: b.jsonl}]`."
        )
    refuse_unsupported(files)
    if any(map(looks_delimited, files[:100])):
        return "csv"
    raise DataprepError(
        f"cannot tell the format of {files[0].name} from its name or first bytes. "
        f"Set `format` to one of: {listing(names(), most=50)}."
    )


def format_of(file: Input) -> str | None:
    if name := with_suffix(suffix_of(file.name)):
        return name
    with file.open() as stream:
        head = stream.read(256)
    return next((name for name, format in each_format() if starts_like(format, head)), None)


def with_suffix(suffix: str) -> str | None:
    """The format that declares this suffix, which is in lower case and has no dot."""
    # A format is usually named after its suffix, and trying it first spares importing the others.
    formats = each_format(likeliest=suffix) if suffix else ()
    return next((name for name, format in formats if f".{suffix}" in format.suffixes), None)


def starts_like(format: type[Format], head: bytes) -> bool:
    return bool(format.first_bytes and re.match(format.first_bytes, head, re.DOTALL))


def looks_delimited(file: Input) -> bool:
    """Whether the first lines all have the same number of tabs, `\\x01` or `::`.

    Such files often have no telling suffix: MovieLens's `ratings.dat`, or Hive's `000000_0`.
    """
    with file.open() as stream:
        head = stream.read(4096)
    lines = [] if b"\0" in head else head.split(b"\n")[:-1]
    counts = ({line.count(mark) for line in lines} for mark in (b"\t", b"\x01", b"::"))
    return any(len(per_line) == 1 and per_line != {0} for per_line in counts)


def suffix_of(name: str) -> str:
    """`csv` for `a.CSV` and `a.csv.gz`."""
    rest, suffix = splitext(name.lower())
    return (splitext(rest)[1] if suffix in SUFFIXES else suffix)[1:]
