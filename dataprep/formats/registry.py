"""Formats by name. A format's module is imported only when it is needed."""

from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name

from dataprep.errors import DataprepError, choices
from dataprep.formats.contract import Format
from dataprep.plugins import plugins

# Detection imports these in order, until one declares the file. So those that import no large
# library come first, and `dicom` before `image`, since a DICOM file may start with a TIFF header.
_BUILT_IN = {
    "npy": "npy:Npy",
    "idx": "idx:Idx",
    "text": "text:Text",
    "wav": "wav:Wav",
    "audio": "sound.audio:Audio",
    "nifti": "volumes.nifti:Nifti",
    "dicom": "volumes.dicom:Dicom",
    "image": "image:Image",
    "npz": "npz:Npz",
    "pickle": "pickle:Pickle",
    "hdf5": "hdf5:Hdf5",
    "matlab": "matlab:Matlab",
    "arff": "arff:Arff",
    "arrow": "arrow_ipc:ArrowIpc",
    "bytes": "whole:Bytes",
    "coco": "annotations.coco:Coco",
    "conll": "conll:Conll",
    "csv": "csv:Csv",
    "hdf5_file": "hdf5:Hdf5File",
    "jsonl": "jsonl:JsonLines",
    "libsvm": "libsvm:Libsvm",
    "matlab_file": "matlab:MatlabFile",
    "netcdf": "grids.netcdf:Netcdf",
    "npy_file": "npy:NpyFile",
    "npz_file": "npz:NpzFile",
    "parquet": "parquet:Parquet",
    "raw": "raw:Raw",
    "sheet": "sheet:Sheet",
    "text_file": "whole:TextFile",
    "tiff": "volumes.tiff:Tiff",
    "voc": "annotations.voc:Voc",
    "yolo": "annotations.yolo:Yolo",
    "zarr": "grids.zarr:Zarr",
    "zlib": "zlib:Zlib",
}
_GROUP = "dataprep.formats"
_ALIASES = {
    "excel": "sheet",
    "feather": "arrow",
    "ods": "sheet",
    "svmlight": "libsvm",
    "xlsx": "sheet",
    "fuel": "hdf5",
    "h5": "hdf5",
    "mat": "matlab",
    "ndjson": "jsonl",
    "tsv": "csv",
}


def names() -> list[str]:
    return sorted({*_BUILT_IN, *plugins(_GROUP)})


def lookup(name: str) -> type[Format]:
    if (key := _key(name)) in _BUILT_IN:
        return _built_in(key)
    if name not in plugins(_GROUP):
        raise DataprepError(f"there is no format '{name}'. {choices(name, names())}")
    plugin: type[Format] = resolve_name(plugins(_GROUP)[name])
    return plugin


def each_format(likeliest: str = "") -> Iterator[tuple[str, type[Format]]]:
    """Every format and its name, each imported as it is reached. Plug-ins come last."""
    if (key := _key(likeliest)) in _BUILT_IN:
        yield key, _built_in(key)
    yield from ((name, _built_in(name)) for name in _BUILT_IN if name != key)
    yield from ((name, lookup(name)) for name in plugins(_GROUP))


def _key(name: str) -> str:
    return _ALIASES.get(name.lower(), name.lower())


@cache
def _built_in(name: str) -> type[Format]:
    format: type[Format] = resolve_name(f"dataprep.formats.{_BUILT_IN[name]}")
    return format
