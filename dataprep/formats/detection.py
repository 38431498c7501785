"""Which format some files are in, when the recipe does not say."""

import re
from collections.abc import Sequence
from posixpath import basename, splitext

from dataprep.compression import SUFFIXES
from dataprep.errors import DataprepError, listing
from dataprep.formats.contract import FILE_PARTS, Want, Wants
from dataprep.formats.input import Input
from dataprep.formats.registry import names
from dataprep.patterns import ZARR_METADATA
from dataprep.progress import note

_SUFFIXES = {
    "arff": "arff",
    "arrow": "arrow arrows feather ipc",
    "audio": "flac ogg oga opus mp3",
    "csv": "csv tsv tab data",
    "dicom": "dcm dicom",
    "hdf5": "hdf5 h5 hdf",
    "image": "jpg jpeg jpe jfif png bmp gif tif tiff webp ppm pgm pbm pnm heic heif hif",
    "jsonl": "jsonl ndjson json",
    "libsvm": "libsvm svm svmlight",
    "matlab": "mat",
    "nifti": "nii",
    "npy": "npy",
    "npz": "npz",
    "parquet": "parquet pq",
    "pickle": "pickle pkl",
    "sheet": "xlsx xlsm xlsb xls ods",
    "text": "txt",
    "wav": "wav wave",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_MAGIC = {
    "arff": rb"(?i)(\s*%[^\n]*\n)*\s*@relation\s",
    "arrow": rb"ARROW1\0\0",
    "libsvm": rb"[-+]?[\d.]+( +qid:\d+)?( +\d+:[-+.\deE]+){2}",
    "npy": rb"\x93NUMPY",
    "npz": rb"PK\x03\x04.{26}[ -~]*\.npy",
    "idx": rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x08]",
    "hdf5": rb"\x89HDF\r\n\x1a\n",
    "matlab": rb"MATLAB \d\.\d MAT-file",
    "parquet": rb"PAR1\x15",
    "pickle": rb"\x80[\x02-\x05][\x95}\](c]",
    "wav": rb"(RIFF|RIFX|RF64|BW64)....WAVE",
    "netcdf": rb"CDF[\x01\x02\x05]",
    "dicom": rb".{128}DICM",  # Before `image`: its first bytes may be a TIFF header.
    "audio": rb"fLaC[\0\x80]|OggS\0|ID3[\x02-\x04]\0",
    "image": rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|....ftyphei[cx]",
}


def detect(files: Sequence[Input], wants: Wants) -> str:
    """The one format that the files' suffixes show; without any, the first bytes decide."""
    if any(basename(file.name) in ZARR_METADATA for file in files):
        return "bytes" if all(map(_about_file, wants.values())) else "zarr"
    by_suffix = {_BY_SUFFIX.get(suffix_of(file.name)): file for file in reversed(files)}
    kinds = {_as_selected(kind, files, wants): file for kind, file in by_suffix.items() if kind}
    if "audio" in kinds:
        kinds.pop("wav", None)  # `audio` reads WAV too.
    only_names = all(map(_about_file, wants.values()))
    if len(kinds) > 1 and only_names:
        return "bytes"
    if len(kinds) > 1:
        examples = listing(f"{file.name} is {kind}" for kind, file in sorted(kinds.items()))
        raise DataprepError(
            f"the files are of several formats: {examples}. Narrow `from` to one, as in *.csv. "
            "If they really are alike, set `format`."
        )
    found = next(iter(kinds), None) or next(filter(None, map(format_of, files[:100])), None)
    if found in (None, "dicom") and only_names:
        return "bytes"
    if found is None and any(map(looks_delimited, files[:100])):
        return "csv"
    if found is None:
        raise DataprepError(
            f"cannot tell the format of {files[0].name} from its name or first bytes. "
            f"Set `format` to one of: {listing(names(), most=30)}."
        )
    if found == "text" and len(files) > 1:
        note(
            f"reading {files[0].name} and {len(files) - 1:,} more as an example a line. "
            "For an example a file, set `format: text_file`."
        )
    return _as_selected(found, files, wants)


def _as_selected(kind: str, files: Sequence[Input], wants: Wants) -> str:
    """Text and npy files may hold one example or many. What is selected from them tells which."""
    per_file = any(want.select in FILE_PARTS for want in wants.values())
    # Not by `filename` or `bytes`, which are likely keys in a file of many examples.
    if (
        kind in ("npz", "hdf5")
        and len(files) > 1
        and "folder" in (w.select for w in wants.values())
    ):
        return f"{kind}_file"
    if kind != "text":
        return "npy_file" if kind == "npy" and per_file else kind
    if any(want.select not in (None, "text", *FILE_PARTS) for want in wants.values()):
        return "csv"
    by_pattern = len(files) > 1 and any(want.pattern for want in wants.values())
    return "text_file" if per_file or by_pattern else "text"


def format_of(file: Input) -> str | None:
    if found := _BY_SUFFIX.get(suffix_of(file.name)):
        return found
    with file.open() as stream:
        head = stream.read(256)
    return next((name for name, magic in _MAGIC.items() if re.match(magic, head, re.DOTALL)), None)


def looks_delimited(file: Input) -> bool:
    """Whether its first lines are cut alike by a delimiter that other text seldom has.

    Such files often have no telling suffix: MovieLens's `ratings.dat`, or Hive's `000000_0`.
    """
    with file.open() as stream:
        head = stream.read(4096)
    lines = [] if b"\0" in head else head.split(b"\n")[:-1]
    counts = ({line.count(mark) for line in lines} for mark in (b"\t", b"\x01", b"::"))
    return any(len(found) == 1 and found != {0} for found in counts)


def suffix_of(name: str) -> str:
    """`csv` for `a.CSV` and `a.csv.gz`."""
    rest, suffix = splitext(name.lower())
    return (splitext(rest)[1] if suffix in SUFFIXES else suffix)[1:]


def _about_file(want: Want) -> bool:
    return bool(want.origin or want.pattern) or want.select in FILE_PARTS
