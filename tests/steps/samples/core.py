import numpy as np

from tests.steps.samples import Sample

RANDOM = np.random.default_rng(0)
IMAGES = list(RANDOM.integers(0, 256, (8, 6, 7, 3), np.uint8))
TABLE = list(RANDOM.normal(5, 2, (8, 3)))
GAPS = [np.where(np.arange(3) == row % 4, np.nan, values) for row, values in enumerate(TABLE)]

SAMPLES = {
    "reshape": Sample([-1, 3], IMAGES),
    "transpose": Sample([2, 0, 1], IMAGES),
    "resize": Sample([4, 5], IMAGES),
    "crop": Sample([3, 2], IMAGES),
    "pad": Sample(9, [np.arange(n) for n in range(1, 9)]),
    "scale": Sample({"divide": 255}, IMAGES),
    "map": Sample({"no": 0, "yes": 1}, ["no", "yes"] * 4),
    "one_hot": Sample(None, ["b", "a", "c", "a"] * 2),
    "fill_missing": Sample(None, GAPS),
    "standardise": Sample(None, TABLE),
    "window": Sample({"size": 2}, TABLE),
    "python": Sample("own.py:halve", IMAGES, files={"own.py": b"def halve(x): return x[::2] / 2"}),
}
