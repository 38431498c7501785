"""Older interfaces that keep working. docs/python.md says where they differ."""

from dataprep.compat.alp import get_nb_chunks, to_fuel_h5, window
from dataprep.compat.daloflow import DataGenerator
from dataprep.compat.downloads import get_file, validate_file
from dataprep.compat.enqueuers import (
    GeneratorEnqueuer,
    OrderedEnqueuer,
    Sequence,
    iter_sequence_infinite,
)
from dataprep.compat.pyfunc import PyfuncRunner, vdef

__all__ = [
    "DataGenerator",
    "GeneratorEnqueuer",
    "OrderedEnqueuer",
    "PyfuncRunner",
    "Sequence",
    "get_file",
    "get_nb_chunks",
    "iter_sequence_infinite",
    "to_fuel_h5",
    "validate_file",
    "vdef",
    "window",
]
