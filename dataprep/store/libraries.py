"""The versions of the libraries that made a dataset's values. Another Pillow gives other pixels."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

ATTACHMENT = "libraries"

# Going by the recipe, and not by what is installed or imported, keeps the bytes of a dataset the
# same beside other extras, and in a rebuild that decodes nothing.
_FORMATS_AND_STEPS = {
    "imagecodecs": {"tiff"},
    "jinja2": {"tokenise"},
    "nibabel": {"nifti"},
    "pillow": {"image", "dicom", "decode", "encode", "resize"},
    "pyarrow": {"csv", "jsonl", "parquet", "arrow", "feather"},
    "pycocotools": {"coco", "from_objects"},
    "pydicom": {"dicom"},
    "python-calamine": {"sheet", "excel", "xlsx", "ods"},
    "soundfile": {"audio", "wav", "decode", "encode"},
    "soxr": {"resample"},
    "tifffile": {"tiff"},
    "tokenizers": {"tokenise"},
    "xarray": {"netcdf", "zarr"},
}


def versions_for(formats_and_steps: Iterable[str]) -> bytes:
    """The attachment of a dataset that these formats and steps make."""
    from importlib.metadata import PackageNotFoundError, version  # Slow to import.

    used = set(formats_and_steps)
    versions = {}
    for library in ["numpy", *(name for name, users in _FORMATS_AND_STEPS.items() if users & used)]:
        with suppress(PackageNotFoundError):  # Some files of a format do without it.
            versions[library] = version(library)
    return json.dumps(versions, sort_keys=True).encode()


def versions_in(attachments: Mapping[str, bytes]) -> dict[str, str]:
    return dict(json.loads(attachments.get(ATTACHMENT, b"{}")))


def combined(*attachments: Mapping[str, bytes]) -> bytes:
    """For a dataset whose parts may have been made by different versions."""
    versions: dict[str, list[str]] = {}
    for each in attachments:
        for library, listed in versions_in(each).items():
            versions.setdefault(library, []).extend(listed.split(", "))
    joined = {library: ", ".join(dict.fromkeys(each)) for library, each in versions.items()}
    return json.dumps(joined, sort_keys=True).encode()
