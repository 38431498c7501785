"""Which way the axes of a scan run in the patient, as three letters such as RAS.

Each letter is the side towards which one axis counts up: right or left, anterior or posterior,
and superior or inferior.
"""

from itertools import permutations
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from dataprep.table import Array

_AXIS_OF = {"R": 0, "L": 0, "A": 1, "P": 1, "S": 2, "I": 2}


def _valid(typed: str) -> str:
    if sorted(_AXIS_OF.get(letter, -1) for letter in typed.upper()) != [0, 1, 2]:
        raise ValueError("write one of R and L, one of A and P and one of S and I, as in RAS")
    return typed.upper()


Orientation = Annotated[str, AfterValidator(_valid)]


def orientation_of(directions: Array) -> str | None:
    """The nearest to `directions`, whose columns are the axes' steps to right, front and top."""
    lengths = np.linalg.norm(directions, axis=0)
    if not (np.isfinite(lengths).all() and lengths.all()):
        return None
    cosines = directions / lengths
    nearest = max(permutations(range(3)), key=lambda rows: abs(cosines[rows, range(3)]).sum())
    sides = ("RAS" if cosines[row, axis] > 0 else "LPI" for axis, row in enumerate(nearest))
    return "".join(side[row] for side, row in zip(sides, nearest, strict=True))


def reoriented(values: Array, found: str, wanted: str) -> Array:
    """A view with the first three axes swapped and flipped. No value is interpolated."""
    places = {_AXIS_OF[letter]: axis for axis, letter in enumerate(found)}
    backwards = tuple(axis for axis, letter in enumerate(found) if letter not in wanted)
    flipped = np.flip(values, backwards)
    return np.moveaxis(flipped, [places[_AXIS_OF[letter]] for letter in wanted], range(3))
