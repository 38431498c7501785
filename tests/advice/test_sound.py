"""Advice on recordings."""

import numpy as np
import pytest
import soundfile

import dataprep
from tests.support.advice import Case, Sound, Swap, after, before, each, follow, one, write
from tests.support.commands import run
from tests.support.media import sound, wav
from tests.support.recipes import build, refusal

WAV = wav(b"\1\0\2\0")


def flac(rate):
    return sound(np.zeros(rate // 100, np.int16), rate)


@each(
    Case(
        "begin the source's steps with `mono` and `resample`",
        {"1.wav": Sound(80), "2.wav": Sound(160, 16000, 2)},
        "sources: {x: {from: '*.wav'<<|, steps: [mono, {resample: 8000}]>>}}",
        (2, 80, 1),
    ),
    Case(
        "begin the steps with `mono`",
        {"1.wav": Sound(80, channels=6), "2.ogg": Sound(80, channels=6)},
        "sources: {x: {from: '*.{wav,ogg}'<<|, steps: mono>>}}",
        (2, 80, 1),
    ),
    Case(
        "Put `mono` before it",
        {"1.wav": Sound(1600, 16000, 2)},
        "sources: {x: {from: 1.wav, steps: [<<|mono, >>log_mel]}}",
        (1, 11, 80),
    ),
    Case(
        "put `resample: 16000` first",
        {"1.wav": Sound(800)},
        "sources: {x: {from: 1.wav, steps: [<<|{resample: 16000}, >>{log_mel: {style: whisper}}]}}",
        (1, 10, 80),
    ),
    Case(
        "Give it as `from_rate`",
        {"t.npy": np.zeros((1, 80), np.float32)},
        "sources: {x: {from: t.npy, steps: {resample: {rate: 4000<<|, from_rate: 8000>>}}}}",
        (1, 40),
    ),
    Case(
        "a `scale` step that brings samples to -1 to 1",
        {"t.npy": np.array([[[64, 0]]], np.int64)},
        "sources: {x: {from: t.npy, steps: [<<|{scale: {divide: 128}}, >>mono]}}",
        [[[0.25]]],
    ),
    Case(
        "Give it the step `resample: 8000`",
        {"a/1.wav": Sound(80), "b/1.wav": Sound(160, 16000)},
        "sources: {x: {from: a/*.wav, steps: {stack: [y]}}, "
        "y: {from: b/*.wav, stored: false<<|, steps: {resample: 8000}>>}}",
        (1, 80, 2),
    ),
    Case(
        "begin the source's steps with `mono` and `resample`",
        {"1.wav": Sound(80), "2.flac": Sound(160, 16000)},
        "sources: {x: {from: [{from: 1.wav}, {from: 2.flac}]<<|, steps: [mono, resample: 8000]>>}}",
        (2, 80, 1),
    ),
    Case(
        "Add a `resample` step; in a `from` list, to the `steps` of each item",
        {"1.wav": Sound(80), "2.flac": Sound(160, 16000)},
        "sources: {x: {from: [{from: 1.wav, format: wav<<|, steps: {resample: 8000}>>}, "
        "{from: 2.flac<<|, steps: {resample: 8000}>>}]}}",
        (2, 80, 1),
    ),
    Case(
        "Read both with `format: audio`",
        {"1.wav": Sound(1), "2.flac": Sound(1)},
        "sources: {x: {from: [{from: 1.wav, format: <<wav|audio>>}, {from: 2.flac}]}}",
        [[[0]], [[0]]],
    ),
    Case(
        "Save each part as a file of its own",
        {"1.flac": Swap(flac(8000) + flac(16000), flac(8000)), "2.flac": Swap(None, flac(16000))},
        one("from: '*.flac', steps: {resample: 8000}"),
        [[[0]] * 80] * 2,
    ),
    Case(
        "before `log_mel` and `transpose`",
        {"1.wav": Sound(800)},
        one("from: 1.wav, steps: [<<log_mel, |>>{resample: 16000}<<|, log_mel>>]"),
        (1, 11, 80),
    ),
    Case(
        "it cuts samples, so put it before `log_mel`",
        {"1.wav": Sound(16000, 16000)},
        one("from: 1.wav, steps: [<<log_mel, |>>{cut: [0, 0.1]}<<|, log_mel>>]"),
        (1, 11, 80),
    ),
    Case(
        "Convert it to PCM or float",
        {"1.wav": Swap(WAV[:20] + b"\x61\x01" + WAV[22:], WAV)},
        one("from: 1.wav"),
        [[[1], [2]]],
    ),
    Case(
        "Encode it again, straight to a file",
        {"1.flac": Swap(flac(8000)[:22] + bytes(4) + flac(8000)[26:], flac(8000))},
        one("from: 1.flac"),
        [[[0]] * 80],
    ),
)
def test_advice_on_sound(case):
    follow(case)


@pytest.mark.parametrize("options", ["n_mels: 20, n_fft: 128", "n_mels: 128, n_fft: 1024"])
def test_advice_on_silent_bands_ends_the_warning(options):
    write("a.wav", Sound(8000))
    text = "sources: {x: {from: a.wav, steps: {log_mel: {%s}}}}"
    write("r.yaml", text % "n_mels: 128, n_fft: 128")
    assert "Lower `n_mels`, or raise `n_fft`" in run("to-h5 r.yaml").stderr
    write("r.yaml", text % options)
    assert "silent" not in run("to-h5 r.yaml").stderr


@pytest.mark.parametrize(
    ("says", "subtype", "keys", "steps"),
    [
        (
            "`format: audio` reads any recording as float32",
            "DOUBLE",
            "format: <<wav|audio>>, steps: {encode: flac}",
            [],
        ),
        (
            "can be left to `batches(steps=...)`",
            "FLOAT",
            "steps: [<<{scale: 8}, |>>{encode: flac}]",
            [{"scale": 8}],
        ),
    ],
)
def test_advice_on_encoding_sound(says, subtype, keys, steps):
    samples = np.array([0.5, -0.25])
    soundfile.write("a.wav", samples, 8000, subtype)
    assert says in refusal(one(f"from: a.wav, {before(keys)}"))
    build(one(f"from: a.wav, {after(keys)}"))
    (batch,) = dataprep.load("out.hdf5").batches(1, steps={"x": steps})
    np.testing.assert_array_equal(batch["x"][0].ravel(), samples * (8 if steps else 1))


def test_recordings_of_two_depths_are_read_as_floats():
    def half(subtype):
        return lambda path: soundfile.write(path, [[0.5, -0.5]], 8000, subtype)

    files = {"a.wav": half("PCM_16"), "b.wav": half("PCM_24")}
    source = one("from: '*.wav'<<|, format: audio>>")
    follow(Case("with `format: audio`", files, source, [[[0.5, -0.5]]] * 2))
