import numpy as np

from tests.steps.samples import Sample

SAMPLES = {
    "encode": Sample(
        "jpeg", list(np.random.default_rng(0).integers(0, 256, (6, 9, 8, 3), np.uint8))
    )
}
