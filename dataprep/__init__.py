"""One YAML recipe becomes a verified, split-annotated Fuel HDF5 file."""

from importlib import import_module
from typing import TYPE_CHECKING

from dataprep.errors import DataprepError, DataprepWarning
from dataprep.version import __version__

if TYPE_CHECKING:
    from dataprep.api.append import append
    from dataprep.api.export import export
    from dataprep.api.preprocessor import preprocessor
    from dataprep.api.save import save
    from dataprep.api.to_h5 import to_h5
    from dataprep.download import fetch
    from dataprep.loader import load
    from dataprep.report import inspect, verify

__all__ = [
    "DataprepError",
    "DataprepWarning",
    "__version__",
    "append",
    "export",
    "fetch",
    "inspect",
    "load",
    "preprocessor",
    "save",
    "to_h5",
    "verify",
]

# Imported on first use: numpy and h5py alone would make `dataprep --help` five times slower.
_HOMES = {
    "append": "api.append",
    "export": "api.export",
    "fetch": "download",
    "inspect": "report",
    "load": "loader",
    "preprocessor": "api.preprocessor",
    "save": "api.save",
    "to_h5": "api.to_h5",
    "verify": "report",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'dataprep' has no attribute {name!r}")
    return getattr(import_module(f"dataprep.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
