"""Formats by name. A format's module is imported only when a recipe uses it."""

from pkgutil import resolve_name

from dataprep.errors import DataprepError, choices
from dataprep.formats.contract import Format
from dataprep.plugins import plugins

_BUILT_IN = {
    "arff": "arff:Arff",
    "arrow": "arrow_ipc:ArrowIpc",
    "audio": "sound.audio:Audio",
    "bytes": "whole:Bytes",
    "coco": "annotations.coco:Coco",
    "csv": "csv:Csv",
    "dicom": "volumes.dicom:Dicom",
    "hdf5": "hdf5:Hdf5",
    "hdf5_file": "hdf5:Hdf5File",
    "idx": "idx:Idx",
    "image": "image:Image",
    "jsonl": "jsonl:JsonLines",
    "libsvm": "libsvm:Libsvm",
    "matlab": "matlab:Matlab",
    "netcdf": "grids.netcdf:Netcdf",
    "nifti": "volumes.nifti:Nifti",
    "npy": "npy:Npy",
    "npy_file": "npy:NpyFile",
    "npz": "npz:Npz",
    "npz_file": "npz:NpzFile",
    "parquet": "parquet:Parquet",
    "pickle": "pickle:Pickle",
    "raw": "raw:Raw",
    "sheet": "sheet:Sheet",
    "text": "text:Text",
    "text_file": "whole:TextFile",
    "tiff": "volumes.tiff:Tiff",
    "voc": "annotations.voc:Voc",
    "wav": "wav:Wav",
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
    key = _ALIASES.get(name.lower(), name.lower())
    target = f"dataprep.formats.{_BUILT_IN[key]}" if key in _BUILT_IN else plugins(_GROUP).get(name)
    if target is None:
        raise DataprepError(f"there is no format '{name}'. {choices(name, names())}")
    found: type[Format] = resolve_name(target)
    return found
