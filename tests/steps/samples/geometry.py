import numpy as np

from tests.steps.samples import Sample

SAMPLES = {
    "patches": Sample({"size": [2, 3], "stride": 2}, list(np.arange(6 * 4 * 6).reshape(6, 4, 6))),
}
