"""Refuses a name that promises something other than an HDF5 file, on a disk or in S3."""

import os
import re
from pathlib import Path

from dataprep.download.urls import redact, scheme_of
from dataprep.errors import DataprepError
from dataprep.remote import SCHEMES, Place

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.:-]*:")
_COMMON_SCHEMES = {"s3:", "gs:", "gcs:", "az:", "abfs:", "hdfs:", "hf:", "http:", "https:", "file:"}
_OTHER_FORMATS = re.compile(
    r"\.(parquet|pq|arrow|feather|orc|avro|csv|tsv|txt|json|jsonl|ndjson|ya?ml|xlsx?|npy|npz|zarr"
    r"|tfrecords?|pt|pth|pkl|pickle|safetensors|lmdb|sqlite|zip|tar|tgz|gz|bz2|xz|zst)",
    re.IGNORECASE,
)


def output_named(place: Place) -> Path | str:
    """A store's URL stays text, since a `Path` would drop one of its slashes."""
    return place if isinstance(place, str) and scheme_of(place) in SCHEMES else Path(place)


def check_output_name(output: Path) -> None:
    refuse_url(output, "Only s3:// can be written to, and from Python it must be given as a str.")
    check_suffix(os.fspath(output))


def check_suffix(output: str) -> None:
    suffix = Path(output).suffix
    if _OTHER_FORMATS.fullmatch(suffix):
        parquet = ". `dataprep export` then makes Parquet of it." * (suffix.lower() == ".parquet")
        raise DataprepError(
            f"{output} ends in {suffix}, but a dataset is an HDF5 file. "
            f"Name the output {output.removesuffix(suffix)}.hdf5{parquet}"
        )
    if suffix == ".shards":
        raise DataprepError(f"{output} ends in .shards, which is kept for folders of shards")


def refuse_url(output: Path, advice: str = "The output must be a path, not a URL.") -> None:
    """As a `Path`, s3://bucket/x is s3:/bucket/x, perhaps after the folder of its recipe."""
    for depth, part in enumerate(output.parts[:-1], 1):
        is_own_folder = part.lower() not in _COMMON_SCHEMES and Path(*output.parts[:depth]).is_dir()
        if _SCHEME.fullmatch(part) and not is_own_folder:
            slashes = "///" if part.lower() == "file:" else "//"
            url = part + slashes + "/".join(output.parts[depth:])
            raise DataprepError(
                f"cannot write to {redact(url)}. {advice} "
                "Write it to a local disk, and copy it from there."
            )
