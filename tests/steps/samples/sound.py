import numpy as np

from tests.steps.samples import Sample
from tests.support import media

RANDOM = np.random.default_rng(0)
STEREO = [RANDOM.uniform(-1, 1, (400 + 50 * row, 2)).astype(np.float32) for row in range(8)]
PNGS = [np.frombuffer(media.image(media.noise(4, 5, 3, seed=row)), np.uint8) for row in range(8)]

SAMPLES = {
    "decode": Sample("image", PNGS),
    "resample": Sample({"rate": 16000, "from_rate": 8000}, STEREO),
    "cut": Sample({"times": [0.01, "end"], "rate": 8000}, STEREO, others={"end": [0.03, 0.04] * 4}),
    "mono": Sample(None, STEREO),
    "log_mel": Sample({"n_mels": 8, "rate": 8000}, [each[:, 0] for each in STEREO]),
}
