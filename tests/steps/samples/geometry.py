import numpy as np

from tests.steps.samples import Sample

SAMPLES = {
    "patches": Sample({"size": [2, 3], "stride": 2}, list(np.arange(6 * 4 * 6).reshape(6, 4, 6))),
}

SAMPLES["stack"] = Sample(
    ["y"],
    [np.full((2, 3), row) for row in range(8)],
    others={"y": [np.full((2, 3), -0.5 * row) for row in range(8)]},
)
