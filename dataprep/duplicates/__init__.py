"""Finds examples that are equal or nearly so, for a recipe's `dedupe` and for `inspect --near`.

`index` reads a source into a hash and a small sketch for each row. `copies` decides from those
which rows to drop or to group. Sketches are whole numbers, and every sum of them is small
enough to be exact in floating point, so no result depends on the order in which BLAS adds.
"""
