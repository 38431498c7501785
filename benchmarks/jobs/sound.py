"""A folder of FLAC, resampled."""

from pathlib import Path

import h5py
import numpy as np
import soundfile

from benchmarks import data
from benchmarks.agreement import require
from benchmarks.harness import Bench, script, to_h5
from benchmarks.targets import OURS, Memory, Speed, job

_DISTINCT = 16
_PEER = "soundfile and soxr"


def _recordings(folder: Path, count: int) -> Path:
    """About ten seconds each, in stereo at 44.1 kHz. Most are links, which are quick to make."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    for number in range(count):
        if (path := folder / f"{number:05}.flac").exists():
            continue
        if number >= _DISTINCT:
            path.hardlink_to(folder / f"{number % _DISTINCT:05}.flac")
            continue
        time = np.arange(random.integers(8 * 44100, 12 * 44100))[:, np.newaxis] / 44100
        tones = 0.3 * np.sin(2 * np.pi * random.uniform(100, 900, 2) * time)
        soundfile.write(path, tones + random.normal(0, 0.003, tones.shape), 44100)
    return folder


@job("1,000 FLAC files to 16 kHz mono", Speed(_PEER, times=1.5), Memory(300))
def flac(bench: Bench) -> None:
    folder = _recordings(bench.folder / "flac", bench.scaled(1000))
    source = {"from": "flac/*.flac", "steps": ["mono", {"resample": 16000}]}
    recipe = data.recipe(bench.folder / "flac.yaml", {"sources": {"sound": source}})
    bench.race({OURS: to_h5(recipe), _PEER: script("flac_soxr", folder, 16000)}, rounds=2)
    with h5py.File(bench.output(OURS)) as ours, h5py.File(bench.output(_PEER)) as theirs:
        pairs = zip(ours["sound"], theirs["sound"], strict=True)
        require(all(np.array_equal(*pair) for pair in pairs), "the resampled sound")
