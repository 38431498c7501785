"""Recordings of any format, made alike and turned into spectrograms."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import dataprep
from dataprep.errors import DataprepError
from tests.support import media
from tests.support.media import read, write
from tests.support.recipes import arrays, build, refusal

TIME = np.arange(8000) / 16000
NOISE = np.random.default_rng(0).uniform(-1, 1, 8000)
CHIRP = (0.5 * np.sin(2 * np.pi * (200 + 7000 * TIME) * TIME) + 0.05 * NOISE).astype(np.float32)
STEREO = np.stack([CHIRP, CHIRP[::-1] / 2], axis=1)
KINDS = {
    "a.flac": (STEREO, 44100, "FLAC", "PCM_24"),
    "b.mp3": (STEREO, 48000, "MP3", None),
    "c.ogg": (CHIRP, 22050, "OGG", "VORBIS"),
    "d.opus": (STEREO, 48000, "OGG", "OPUS"),
    "e.wav": (CHIRP, 16000, "WAV", "PCM_U8"),
    "f.wav": (STEREO, 8000, "WAV", "PCM_24"),
}


def recording(name):
    samples, rate, format, subtype = KINDS[name]
    return write(f"in/{name}", media.sound(samples, rate, format, subtype=subtype))


def job(steps, files="in/*"):
    return f"sources: {{x: {{from: {files}, steps: {steps}}}}}\n"


@pytest.mark.parametrize("name", KINDS)
def test_audio_is_what_soundfile_reads_and_is_refused_if_cut(name):
    path = recording(name)
    expected, _ = soundfile.read(path, dtype="float32", always_2d=True)
    # soundfile's own `read` rewinds first, which changes the last bit of an MP3's samples.
    np.testing.assert_allclose(read(path, format="audio")[0], expected, 0, 1e-6 * ("mp3" in name))
    data = path.read_bytes()
    with pytest.raises(DataprepError, match="truncated"):
        read(write(path, data[: len(data) * 3 // 4]), format="audio")


@pytest.mark.parametrize("names", [list(KINDS), ["e.wav", "f.wav"]])
def test_mixed_files_need_the_steps_and_then_equal_soxr(names):
    paths = [*map(recording, names)]
    assert "`resample`" in refusal(job("[mono]") + "on_error: skip")
    assert "`mono`" in refusal(job("[{resample: 16000}]"))
    text = job("[{resample: 16000}, mono]")
    found = build(text, "--shard-rows 2")["all"]["x"]
    served = dataprep.preprocessor("out.hdf5")({"x": paths[::-1]})["x"][::-1]
    for path, row, other in zip(paths, found, served, strict=True):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        expected = soxr.resample(samples, rate, 16000).mean(axis=1, keepdims=True)
        np.testing.assert_allclose(row, expected, atol=1e-6, strict=True)
        assert np.array_equal(other, row)
    assert dataprep.load("out.hdf5").rates == {"x": 16000}


def test_another_rate_is_neither_appended_nor_served():
    write("a.flac", media.sound(CHIRP, 16000))
    write("b.flac", media.sound(CHIRP, 8000))
    build(job("[log_mel]", "a.flac"), "--shard-rows 2")
    with pytest.raises(DataprepError, match="8000 Hz"):
        dataprep.append("out.hdf5", write("b.yaml", job("[log_mel]", "b.flac")), "all")
    with pytest.raises(DataprepError, match="8000 Hz"):
        dataprep.preprocessor("out.hdf5")({"x": ["b.flac"]})


# From librosa 0.11.0 and transformers 5.27.1: frames 0, 1, 25 and -1 of bands 0, 10, 25 and -1.
SPECTROGRAMS = [
    (
        "[log_mel]",
        (51, 80),
        [
            [0.60841, -9.19807, -21.54625, -26.94857],
            [-25.90795, 11.03887, -34.86073, -22.362],
            [-34.35409, -35.48544, -31.46623, -26.43056],
            [-32.75304, -34.25651, -25.09177, -10.07499],
        ],
    ),
    (
        "[{log_mel: {n_mels: 40, n_fft: 511, win_length: 400, hop_length: 100, fmin: 50, "
        "fmax: 7000, top_db: 30}}]",
        (80, 40),
        [
            [4.76316, -15.02187, -15.02187, -15.02187],
            [0.29902, -15.02187, -15.02187, -15.02187],
            [-15.02187, -15.02187, 13.20097, -15.02187],
            [-15.02187, -15.02187, -15.02187, -15.02187],
        ],
    ),
    (
        "[{pad: 480000}, {log_mel: {style: whisper}}]",
        (3000, 80),
        [
            [1.16489, 0.87041, 0.61275, 0.38202],
            [0.51258, 1.27709, 0.19464, 0.44088],
            [0.14115, 0.11286, 0.21334, 0.33924],
            [-0.63728, -0.63728, -0.63728, -0.63728],
        ],
    ),
]


@pytest.mark.parametrize(("steps", "shape", "values"), SPECTROGRAMS)
def test_log_mel_equals_librosa_and_whisper(steps, shape, values):
    write("in/a.wav", media.sound(CHIRP, 16000, "WAV", subtype="FLOAT"))
    (found,) = build(job(steps))["all"]["x"]
    assert found.shape == shape
    np.testing.assert_allclose(found[[0, 1, 25, -1]][:, [0, 10, 25, -1]], values, atol=1e-4)


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ("[log_mel]", "`mono`"),
        ("[mono, {log_mel: {style: whisper}}]", "resample: 16000"),
        ("[mono, {log_mel: {rate: 16000}}]", "at 8000 Hz"),
        ("[mono, {log_mel: {fmax: 8000}}]", "half the sample rate"),
        ("[mono, {log_mel: 8}, {resample: 100}]", "before `log_mel`"),
    ],
)
def test_steps_that_do_not_fit_the_sound_are_refused(steps, problem):
    recording("f.wav")
    assert problem in refusal(job(steps))


def test_arrays_have_to_be_told_their_rate():
    arrays(x=STEREO.T)
    assert "`from_rate`" in refusal(job("[{resample: 4000}]", "x.npy"))
    found = build(job("[{resample: {rate: 4000, from_rate: 16000}}]", "x.npy"))["all"]["x"]
    assert np.array_equal(found, [soxr.resample(each, 16000, 4000) for each in STEREO.T])


def test_channels_in_opposite_phase_are_not_averaged_to_silence():
    tone = np.sin(np.arange(800, dtype=np.float32) / 7) / 2
    soundfile.write("a.wav", np.stack([tone, -0.98 * tone], 1), 8000, "FLOAT")
    text = "sources: {x: {from: a.wav, steps: [mono]}}"
    assert "`mono: {channel: 0}`" in refusal(text)
    assert "only 2 channels" in refusal(text.replace("mono", "{mono: {channel: 2}}"))
    found = build(text.replace("mono", "{mono: {channel: 0}}"))["all"]["x"][0]
    np.testing.assert_array_equal(found[:, 0], tone)


def test_8_bit_sound_is_padded_with_silence():
    write("a.wav", media.wav(bytes([128, 140]), width=1))
    sound = build("sources: {x: {from: a.wav, steps: [{pad: 4}]}}")["all"]["x"]
    assert sound.ravel().tolist() == [128, 140, 128, 128]
    served = dataprep.preprocessor("out.hdf5")({"x": ["a.wav"]})["x"]
    assert served.tolist() == sound.tolist()
    Path("out.hdf5").unlink()
    in_a_split = "sources: {x: {from: {train: {from: a.wav, steps: [{pad: %s}]}}}}"
    assert "`value: 128`" in refusal(in_a_split % 4)
    assert build(in_a_split % "{size: 4, value: 128}")["train"]["x"].tolist() == sound.tolist()


def test_aiff_is_known_by_its_suffix():
    soundfile.write("a.aif", [0.5, -0.25], 8000, format="AIFF")
    assert build("sources: {x: a.aif}")["all"]["x"][0].ravel().tolist() == [0.5, -0.25]
