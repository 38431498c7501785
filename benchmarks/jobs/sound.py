"""A folder of FLAC, resampled; and long recordings, cut by a table."""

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
_SEEKING = "soundfile, seeking"
_RATE = 16000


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


def _segments(folder: Path, files: int, seconds: int) -> Path:
    """A recipe for 100 parts of each recording, of two to five seconds. All but one are links."""
    folder.mkdir()
    random = np.random.default_rng(0)
    with soundfile.SoundFile(folder / "0.flac", "w", _RATE, 1) as sound:
        for _ in range(seconds):
            tone = 0.3 * np.sin(random.uniform(0.05, 0.4) * np.arange(_RATE))
            sound.write(tone + random.normal(0, 0.003, _RATE))
    lines = ["file,start,end"]
    for number in range(files):
        if number:
            (folder / f"{number}.flac").hardlink_to(folder / "0.flac")
        for start in np.sort(random.uniform(0, seconds - 5, 100)):
            lines.append(f"{number}.flac,{start:.3f},{start + random.uniform(2, 5):.3f}")
    (folder / "segments.csv").write_text("\n".join(lines))
    source = {"from": "*.flac", "join": {"source": "file"}, "steps": [{"cut": ["start", "end"]}]}
    return data.recipe(folder / "cut.yaml", {"from": "segments.csv", "sources": {"sound": source}})


@job(
    "10,000 segments of 100 FLAC files",
    Speed(_SEEKING, times=1.5),
    Memory(300),
    Memory(300, ours="Files of an hour"),
)
def segments(bench: Bench) -> None:
    recipe = _segments(bench.folder / "short", bench.scaled(100), 600)
    sides = {
        OURS: to_h5(recipe),
        _SEEKING: script("segments_soundfile", recipe.parent),
        "Files of an hour": to_h5(_segments(bench.folder / "long", bench.scaled(100), 3600)),
    }
    bench.race(sides, rounds=2)
    with h5py.File(bench.output(OURS)) as ours, h5py.File(bench.output(_SEEKING)) as theirs:
        pairs = zip(ours["sound"], theirs["sound"], strict=True)
        require(all(np.array_equal(*pair) for pair in pairs), "the segments")
