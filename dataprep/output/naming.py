"""Refuses a name that promises something other than a local HDF5 file."""

import re
from pathlib import Path

from dataprep.download.urls import redact
from dataprep.errors import DataprepError

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.:-]*:")
_COMMON_SCHEMES = {"s3:", "gs:", "gcs:", "az:", "abfs:", "hdfs:", "hf:", "http:", "https:", "file:"}
_OTHER_FORMATS = re.compile(
    r"\.(parquet|pq|arrow|feather|orc|avro|csv|tsv|txt|json|jsonl|ndjson|ya?ml|xlsx?|npy|npz|zarr"
    r"|tfrecords?|pt|pth|pkl|pickle|safetensors|lmdb|sqlite|zip|tar|tgz|gz|bz2|xz|zst)",
    re.IGNORECASE,
)


def check_output_name(output: Path) -> None:
    refuse_url(output)
    if _OTHER_FORMATS.fullmatch(output.suffix):
        raise DataprepError(
            f"{output} ends in {output.suffix}, but dataprep writes only HDF5. "
            f"Name the output {output.with_suffix('.hdf5')}"
        )
    if output.suffix == ".shards":
        raise DataprepError(f"{output} ends in .shards, which is kept for folders of shards")


def refuse_url(output: Path) -> None:
    """As a `Path`, s3://bucket/x is s3:/bucket/x, perhaps after the folder of its recipe."""
    for depth, part in enumerate(output.parts[:-1], 1):
        is_own_folder = part.lower() not in _COMMON_SCHEMES and Path(*output.parts[:depth]).is_dir()
        if _SCHEME.fullmatch(part) and not is_own_folder:
            slashes = "///" if part.lower() == "file:" else "//"
            url = part + slashes + "/".join(output.parts[depth:])
            raise DataprepError(
                f"cannot write to {redact(url)}: the output must be a path, not a URL. "
                "Write it to a local disk, and copy it from there."
            )
