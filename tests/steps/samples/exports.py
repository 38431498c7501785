import numpy as np

from tests.steps.samples import Sample

PAIRS = list(np.arange(48, dtype=np.float32).reshape(8, 3, 2))

SAMPLES = {"restore": Sample({"dtype": "complex64", "rate": 8000}, PAIRS)}
