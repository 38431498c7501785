"""Which way the axes of a scan run in the patient, as three letters such as RAS, and where it lies.

Each letter is the side towards which one axis counts up: right or left, anterior or posterior,
and superior or inferior.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator

from dataprep.table import Array, Field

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


Turn = tuple[int, ...]
"""For each of the first three axes, the one that it was before: from 1, and negative if flipped."""

NO_TURN: Turn = (1, 2, 3)
NO_SPACING = (np.nan,) * 3


def turn_between(stored: str, wanted: str) -> Turn:
    places = {_AXIS_OF[letter]: 1 + axis for axis, letter in enumerate(stored)}
    return tuple(places[_AXIS_OF[letter]] * (1 if letter in stored else -1) for letter in wanted)


def turned(values: Array, turn: Turn) -> Array:
    """A view with the first three axes swapped and flipped. No value is interpolated."""
    flipped = np.flip(values, tuple(-axis - 1 for axis in turn if axis < 0))
    return np.moveaxis(flipped, [abs(axis) - 1 for axis in turn], range(3))


def turned_affine(affine: Array, shape: Sequence[int], turn: Turn) -> Array:
    """Where the voxels of a volume of this shape lie once it is `turned`."""
    old_indices = np.diag([0.0, 0, 0, 1])
    for new, old in enumerate(turn):
        old_indices[abs(old) - 1, [new, 3]] = (1, 0) if old > 0 else (-1, shape[-old - 1] - 1)
    return np.asarray(affine @ old_indices)


class Position(NamedTuple):
    """Where a scan lies, as it is read."""

    turn: Turn | None = None
    """What its format's `orientation` did to it, if that is set."""
    affine: Array | None = None
    """From a voxel's indices to millimetres towards the right, the front and the top."""
    size: tuple[int, ...] = (0, 0, 0)
    """Its voxels along the first three axes."""
    orientation: str | None = None
    """A header may give this without an affine."""

    def as_row(self, spacing: Sequence[float]) -> Array:
        """With the size of a voxel, which a header may give without a position."""
        affine = np.zeros(16) if self.affine is None else self.affine.ravel()
        letters = [*(self.orientation or "\0\0\0").encode()]
        return np.concatenate([self.turn or (0, 0, 0), spacing, self.size, letters, affine])

    @classmethod
    def from_row(cls, row: Array) -> "Position":
        turn, size, letters = (tuple(map(int, row[at : at + 3])) for at in (0, 6, 9))
        affine = row[12:].reshape(4, 4) if row[-1] else None
        orientation = bytes(letters).decode() if any(letters) else None
        return cls(turn if any(turn) else None, affine, size, orientation)


def spacing_in(row: Array) -> Array:
    return row[3:6]


def uneven_spacings(spacings: Sequence[Sequence[float]]) -> list[list[float]]:
    """The least and the greatest size of voxel along each axis, if they differ by more than 1%."""
    if not spacings:
        return []
    least, greatest = np.fmin.reduce(spacings), np.fmax.reduce(spacings)
    return np.nan_to_num([least, greatest]).tolist() if (greatest > 1.01 * least).any() else []


POSITION = Field(np.dtype(np.float64), (28,))
