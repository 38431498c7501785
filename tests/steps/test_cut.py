"""`cut`, against the samples that soundfile reads."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

import dataprep
from dataprep.formats.sound import cuts
from dataprep.formats.sound.seeking import Seekable
from tests.support.recipes import build, lists, refusal

SEGMENTS = """
from: segments.csv
sources:
  audio: {from: sound/*, format: audio, join: {source: file}, steps: [{cut: [start, end]}]}
"""
ROWS = [("a", 0.5, 0.75), ("b", 0, 0.1), ("a", 0.25, 0.5), ("b", 1.2345, 2), ("a", 1.9, 2.004)]
pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")


def record(name, rate=8000, channels=1, subtype=None, seed=0):
    Path("sound").mkdir(exist_ok=True)
    samples = np.random.default_rng([seed, *name.encode()]).uniform(-0.5, 0.5, (2 * rate, channels))
    soundfile.write(f"sound/{name}", samples, rate, subtype)


def segments(rows):
    lines = "".join(f"{name},{start},{end}\n" for name, start, end in rows)
    Path("segments.csv").write_text("file,start,end\n" + lines)


def part(name, start, end, dtype="float32"):
    with soundfile.SoundFile(next(Path("sound").glob(f"{name}.*"))) as sound:
        samples, rate = sound.read(dtype=dtype, always_2d=True), sound.samplerate
    return samples[round(start * rate) : round(end * rate)]


def assert_rows(found, expected):
    for row, samples in zip(found["all"]["audio"], expected, strict=True):
        np.testing.assert_array_equal(row, samples, strict=True)


@pytest.fixture
def whole(monkeypatch):
    """The files that are decoded whole to be cut."""
    names, contents = [], cuts.contents
    monkeypatch.setattr(cuts, "contents", lambda file: names.append(file.name) or contents(file))
    return names


@pytest.mark.parametrize(
    ("suffix", "subtype", "format", "dtype", "seeks"),
    [
        ("flac", "PCM_16", "audio", "float32", True),
        ("flac", "PCM_24", "audio", "float32", True),
        ("wav", "PCM_16", "wav", "int16", True),
        ("wav", "PCM_24", "audio", "float32", True),
        ("wav", "ULAW", "wav", "int16", False),
        ("ogg", "VORBIS", "audio", "float32", False),
        ("mp3", "MPEG_LAYER_III", "audio", "float32", False),
    ],
)
def test_parts_are_soundfiles_samples(suffix, subtype, format, dtype, seeks, whole):
    for name in "ab":
        record(f"{name}.{suffix}", channels=2, subtype=subtype)
    segments(ROWS)
    found = build(SEGMENTS.replace("format: audio", f"format: {format}"))
    assert_rows(found, [part(*row, dtype) for row in ROWS])
    assert len(whole) == (0 if seeks else 2)


@pytest.mark.parametrize("suffix", ["flac", "wav"])
def test_cuts_that_overlap_decode_each_sample_once(suffix, monkeypatch):
    record(f"a.{suffix}", channels=2)
    times = np.random.default_rng(0).integers(1, 400, (30, 2)) * [4, 1]
    rows = [("a", start / 1000, (start + length) / 1000) for start, length in times.tolist()]
    segments(rows)
    spans, decode = [], Seekable._decode
    monkeypatch.setattr(
        Seekable, "_decode", lambda self, *span: spans.append(span) or decode(self, *span)
    )
    assert_rows(build(SEGMENTS), [part(*row) for row in rows])
    samples = [sample for span in set(spans) for sample in range(*span)]
    assert len(samples) == len(set(samples)) > 0


def test_scattered_rows_decode_a_lossy_file_once(whole, monkeypatch):
    monkeypatch.setattr(cuts.Cuts, "block_rows", 6)
    for name in "abcde":
        record(f"{name}.ogg")
    rows = [(name, tenth / 10, 1) for tenth in range(6) for name in "abcde"]
    segments(rows)
    assert_rows(build(SEGMENTS), [part(*row) for row in rows])
    assert len(whole) == 5


def test_members_of_an_archive_and_joined_streams_are_cut():
    record("a.flac")
    record("b.flac")
    with zipfile.ZipFile("sound.zip", "w") as archive:
        archive.writestr("ab.flac", b"".join(Path(f"sound/{n}.flac").read_bytes() for n in "ab"))
    segments([("ab", 0.5, 1), ("ab", 2.5, 3)])
    found = build(SEGMENTS.replace("sound/*", "sound.zip/*"))
    assert_rows(found, [part("a", 0.5, 1), part("b", 0.5, 1)])


def test_files_may_differ_if_steps_before_or_after_make_them_alike():
    soxr = pytest.importorskip("soxr")
    record("a.flac")
    record("b.wav", 16000, 2)
    segments([("a", 0.5, 1), ("lost", 0, 1), ("b", 0.5, 1)])
    cut, alike = "{cut: [start, end]}", "mono, {resample: 8000}"
    mixed = part("b", 0, 2).mean(axis=1, keepdims=True)
    for steps, expected in {
        f"{cut}, {alike}": soxr.resample(mixed[8000:16000], 16000, 8000),
        f"{alike}, {cut}": soxr.resample(mixed, 16000, 8000)[4000:8000],
    }.items():
        found = build(SEGMENTS.replace(cut, steps) + "on_error: skip")
        assert_rows(found, [part("a", 0.5, 1), expected])


@pytest.mark.parametrize(
    ("start", "end", "problem"),
    [
        (1, 0.5, "ends before it starts"),
        (1, 1, "holds no samples"),
        (1, 2.5, "lies outside the recording, which lasts 2"),
        (-1, 1, "lies outside"),
        (1, "", "end is missing"),
    ],
)
def test_a_bad_cut_names_its_row_and_file(start, end, problem):
    record("a.flac")
    segments([("a", 0, 1), ("a", start, end)])
    message = refusal(SEGMENTS)
    assert "segments.csv, row 1, sound/a.flac: " in message and problem in message
    assert_rows(build(SEGMENTS + "on_error: skip"), [part("a", 0, 1)])


def test_the_intact_part_of_a_truncated_file_is_cut():
    record("a.flac")
    record("b.flac")
    expected, path = part("a", 0.1, 0.2), Path("sound/a.flac")
    path.write_bytes(path.read_bytes()[:20_000])
    segments([("a", 1.8, 1.9), ("a", 0.1, 0.2), ("b", 0, 1)])
    assert "truncated" in refusal(SEGMENTS)
    assert_rows(build(SEGMENTS + "on_error: skip"), [expected, part("b", 0, 1)])


def test_a_rebuild_notices_an_edited_file_and_an_edited_time(caplog):
    record("a.flac")
    record("b.flac")
    segments(ROWS)
    build(SEGMENTS)
    record("b.flac", seed=1)
    segments(rows := [("a", 0.5, 0.8), *ROWS[1:]])
    assert_rows(build(SEGMENTS), [part(*row) for row in rows])
    assert "reusing 2 of 5 rows" in caplog.text


def test_the_preprocessor_cuts_a_file_by_the_times_that_it_is_given():
    record("a.flac")
    segments(ROWS[:1])
    build(SEGMENTS)
    batch = {"audio": ["sound/a.flac"], "start": [0.125], "end": [1]}
    assert_rows({"all": dataprep.preprocessor("out.hdf5")(batch)}, [part("a", 0.125, 1)])


def test_a_follower_has_to_be_cut_too():
    record("a.flac")
    segments(ROWS[:1])
    assert "needs the same `cut`" in refusal(SEGMENTS + "  clean: {from: sound/*, follows: audio}")
    found = build(SEGMENTS + "  clean: {from: sound/*, follows: audio, steps: {cut: [start, end]}}")
    np.testing.assert_array_equal(found["all"]["clean"][0], part(*ROWS[0]))


def test_meta_gives_the_facts_of_recordings_that_differ():
    record("a.flac")
    record("b.ogg", 16000, 2)
    facts = ("rate", "duration", "channels")
    sources = "".join(f"  {name}: {{select: {{meta: {name}}}}}\n" for name in facts)
    found = lists(build("from: sound/*\nsources:\n" + sources))["all"]
    assert found == {"rate": [8000, 16000], "duration": [2, 2], "channels": [1, 2]}
