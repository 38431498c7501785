"""NetCDF 3 and 4, by xarray."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from dataprep.errors import DataprepError, needs_extra
from dataprep.formats.each_file import read_as
from dataprep.formats.grids.format import GridFormat, Variable, by_xarray
from dataprep.formats.hdf5 import open_dataset
from dataprep.formats.input import Input
from dataprep.formats.keyed import Arrays
from dataprep.store.reader import datasets
from dataprep.table import Column, Workspace


class Netcdf(GridFormat):
    """Variables by name, each with an example for each index of one axis."""

    first_bytes = rb"CDF[\x01\x02\x05]"
    libraries = ("xarray",)

    def opener(self, file: Input, work: Workspace) -> partial[Any]:
        with needs_extra("netcdf", "netCDF"):
            import h5netcdf  # noqa: F401
            import scipy  # noqa: F401
            import xarray  # noqa: F401

        with file.open() as stream:
            start = stream.read(4)
        if start == b"CDF\x05":
            raise DataprepError("it is in the CDF-5 format. Convert it with: nccopy -k nc4")
        engine = "scipy" if start.startswith(b"CDF") else "h5netcdf"
        return partial(_opened, file.standalone_path(work), engine, self.group)

    def arrays(self, file: Input, work: Workspace) -> Arrays:
        opener = self.opener(file, work)
        arrays, (path, engine, _) = self.variables(opener, file.name), opener.args
        if engine == "scipy":
            return arrays
        return {name: partial(self._checked, path, name, each) for name, each in arrays.items()}

    def _checked(self, path: str, name: str, column: Callable[[], Column]) -> Column:
        """NetCDF-4 is HDF5, whose reader has the limits and the compression plugins."""
        if (inside := posixpath.join(self.group or "", name).lstrip("/")) in datasets(path):
            open_dataset(path, inside, ())
        return column()


@contextmanager
def _opened(path: str, engine: str, group: str | None) -> Iterator[dict[str, Variable]]:
    with read_as("netCDF"), by_xarray(path, engine=engine, group=group) as variables:
        yield variables
