"""WAV files of every width and byte order, and those whose header was written too early."""

import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from dataprep.errors import DataprepError
from dataprep.table import Bad
from tests.support.media import noise, read, sound, wav, write

pytestmark = pytest.mark.filterwarnings("error")
SAMPLES = np.arange(5, 11, dtype="<i2")
PLAIN = wav(SAMPLES.tobytes())
METADATA = b"LIST\4\0\0\0INFO"


def decoded(data):
    return read(write("a.wav", data))[0]


def with_fact(path, frames):
    data = Path(path).read_bytes()
    start = data.index(b"fact") + 8
    return data[:start] + struct.pack("<I", frames) + data[start + 4 :]


def with_size(size, data=PLAIN):
    return data[:4] + struct.pack("<I", 36) + data[8:40] + struct.pack("<I", size) + data[44:]


def by_hand(frames, bits, channels=1, order="<", encoding=1):
    frame = channels * -(-bits // 8)
    numbers = (36 + len(frames), b"WAVEfmt ", 16, encoding, channels, 8000, 8000 * frame, frame)
    header = struct.pack(f"{order}I8sIHHIIHH4sI", *numbers, bits, b"data", len(frames))
    return (b"RIFF" if order == "<" else b"RIFX") + header + frames


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [5, 8, 12, 16, 20, 24, 32, 36, 45, 53, 64])
def test_integers_of_any_width_are_read_as_scipy_reads_them(bits, order):
    found = decoded(by_hand(noise(4 * 3 * -(-bits // 8)).tobytes(), bits, 3, order))
    expected = wavfile.read("a.wav")[1]
    native = expected.astype(expected.dtype.newbyteorder("="))
    np.testing.assert_array_equal(found, native, strict=True)


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
def test_floats_are_neither_scaled_nor_clipped(format):
    samples = np.array([[1e30, -3.5], [np.nan, 1e-40]], np.float32)
    soundfile.write("a.wav", samples, 8000, "FLOAT", format=format)
    np.testing.assert_array_equal(read("a.wav")[0], samples, strict=True)


@pytest.mark.parametrize("encoding", ["ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610"])
def test_compressed_samples_are_soundfiles_without_the_padding(encoding):
    soundfile.write("a.wav", noise(1001, dtype=np.int16), 8000, encoding)
    expected = soundfile.read("a.wav", dtype="int16", always_2d=True)[0]
    np.testing.assert_array_equal(decoded(with_fact("a.wav", 1001)), expected[:1001], strict=True)


@pytest.mark.parametrize("declared", [None, 0, 7, 10**6])
@pytest.mark.parametrize("frames", [400, 900, 3000])
def test_a_false_fact_chunk_cuts_no_samples(frames, declared):
    """With None, it is libsndfile's, which gives half the length of stereo IMA ADPCM."""
    soundfile.write("a.wav", noise(frames, 2, dtype=np.int16), 8000, "IMA_ADPCM")
    expected = soundfile.read("a.wav", dtype="int16")[0]
    if (frames, declared) == (400, 7):  # It lies in the only block, so nothing shows it false.
        expected = expected[:7]
    samples = read("a.wav")[0] if declared is None else decoded(with_fact("a.wav", declared))
    np.testing.assert_array_equal(samples, expected, strict=True)


@pytest.mark.parametrize("after", [b"", METADATA])
@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000])
def test_a_streamed_recording_runs_to_the_end(size, after):
    assert decoded(with_size(size) + after).ravel().tolist() == SAMPLES.tolist()


def test_streamed_silence_is_not_taken_for_chunks():
    assert decoded(with_size(0, wav(bytes(32)))).shape == (16, 1)


@pytest.mark.parametrize("after", [b"", METADATA])
def test_an_empty_recording_stays_empty(after):
    assert decoded(wav(b"") + after).shape == (0, 1)


@pytest.mark.parametrize("after", [METADATA, b"TAG" + b"x" * 125, bytes(100)])
def test_metadata_and_padding_are_not_samples(after):
    assert decoded(PLAIN + after).ravel().tolist() == SAMPLES.tolist()


def test_odd_metadata_is_passed_over():
    odd = PLAIN[:36] + b"PEAK\3\0\0\0abc\0" + PLAIN[36:]
    assert decoded(odd).ravel().tolist() == SAMPLES.tolist()


@pytest.mark.parametrize("format", ["wav", "audio"])
def test_samples_that_the_header_does_not_count_need_a_choice(format):
    paths = write("1.wav", PLAIN), write("2.wav", with_size(4) + b"\1")
    with pytest.raises(DataprepError, match=r"2\.wav: .*9 more.*`length: file`.*`length: header`"):
        read(*paths, format=format, reject=Bad)
    whole, stale = read(*paths, format=format, length="file")
    np.testing.assert_array_equal(stale, whole)
    np.testing.assert_array_equal(read(*paths, format=format, length="header")[1], whole[:2])


def test_files_that_were_joined_are_read_to_the_last():
    assert decoded(PLAIN * 3).ravel().tolist() == SAMPLES.tolist() * 3


@pytest.mark.parametrize("data", [PLAIN[:-2], PLAIN[:30], with_size(1_500_000_000)])
def test_a_truncated_recording_is_bad(data):
    found = read(write("1.wav", PLAIN), write("2.wav", data), reject=Bad)
    assert "truncated" in found[1].reason


def test_an_unknown_encoding_is_not_called_damaged():
    with pytest.raises(DataprepError, match=r"encoding 0x161.*Convert it") as caught:
        decoded(by_hand(bytes(8), 16, encoding=0x161))
    assert "damaged" not in str(caught.value)


@pytest.mark.parametrize("shift", [0, 8], ids=["alsa", "standard"])
def test_24_bits_in_four_bytes_fill_the_high_bits(shift):
    samples = np.array([-(2**23), -1, 77, 2**23 - 1], "<i4")
    data = by_hand((samples << shift).tobytes(), 32)
    assert decoded(data[:34] + b"\x18" + data[35:]).ravel().tolist() == (samples << 8).tolist()


@pytest.mark.parametrize("format", ["NIST", "AIFF", "FLAC"])
def test_another_format_under_this_suffix_is_read_and_is_bad_if_cut(format):
    samples = noise(900, 2, dtype=np.int16)
    data = sound(samples, format=format)
    np.testing.assert_array_equal(decoded(data), samples, strict=True)
    with pytest.raises(DataprepError, match="truncated"):
        decoded(data[:-400])


def test_a_header_that_counts_too_many_samples_is_overruled_on_request():
    path = write("a.wav", with_size(28))
    with pytest.raises(DataprepError, match="`length: file`"):
        read(path)
    assert read(path, length="file")[0].ravel().tolist() == SAMPLES.tolist()


def test_a_short_last_block_of_adpcm_is_not_lost():
    whole = sound(noise(1500, dtype=np.int16), format="WAV", subtype="MS_ADPCM")
    start = whole.index(b"data") + 8
    size = len(whole) - start - 100
    short = whole[: start - 4] + struct.pack("<I", size) + whole[start:-100]
    np.testing.assert_array_equal(decoded(short), decoded(whole)[:-200])


def test_the_format_may_come_after_the_samples():
    assert decoded(PLAIN[:12] + PLAIN[36:] + PLAIN[12:36]).ravel().tolist() == SAMPLES.tolist()
