"""Files that are one example each, and what their names say."""

import pickle
import zlib

import numpy as np
import pytest
from scipy.io import wavfile

from dataprep.errors import DataprepError
from dataprep.formats import Input, Want
from dataprep.table import Bad
from tests.support.media import columns, examples, noise, npy, read, wav, write

ABSENT = [Input(name, "absent", 9) for name in ("pets.zip/cat/a_1.jpg", "pets.zip/dog/b_22.jpg")]


@pytest.mark.parametrize(
    ("want", "expected"),
    [
        (Want("folder"), ["cat", "dog"]),
        (Want("filename"), ["a_1.jpg", "b_22.jpg"]),
        (Want(pattern=r"_(\d+)\."), ["1", "22"]),
        (Want(pattern="^[a-z]"), ["a", "b"]),
        (Want(pattern=r"zip/(.)"), ["c", "d"]),
    ],
)
def test_names_give_labels_without_a_file_being_opened(want, expected):
    assert examples(columns(ABSENT, {"y": want})["y"]) == expected


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [("^(a)", r"b_22\.jpg: the name does not match"), ("(", "not a regular expression")],
)
def test_a_pattern_that_does_not_fit(pattern, problem):
    with pytest.raises(DataprepError, match=problem):
        examples(columns(ABSENT, {"y": Want(pattern=pattern)})["y"])


def test_a_pattern_labels_every_row_of_a_file_with_many():
    np.save("s1.npy", np.zeros(2))
    np.save("s2.npy", np.zeros(1))
    files = [Input("s1.npy", "s1.npy", 144), Input("s2.npy", "s2.npy", 136)]
    assert examples(columns(files, {"y": Want(pattern=r"s(\d)")})["y"]) == ["1", "1", "2"]


def test_a_shard_carries_only_its_own_files():
    files = [Input(f"{n}.jpg", f"/photos/{n}.jpg", 9) for n in range(20_000)]
    column = columns(files, {"x": Want("bytes")})["x"]
    assert len(pickle.dumps(column.pick(range(100, 110)))) < 2000


def test_bytes_are_kept_as_stored():
    found = read(write("a.jpg", b"\x1f\x8b\x08 no image"), write("b.jpg", b""), select="bytes")
    assert [row.tobytes() for row in found] == [b"\x1f\x8b\x08 no image", b""]


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8"}])
def test_text_files_keep_their_lines_and_lose_a_byte_order_mark(options):
    write("a.txt", "\ufeffné\r\ntwo\n".encode())
    assert read("a.txt", format="text_file", **options) == ["né\r\ntwo\n"]


def test_text_in_another_encoding_names_the_option():
    write("a.txt", "né".encode("latin-1"))
    with pytest.raises(DataprepError, match=r"a\.txt.*`encoding`"):
        read("a.txt", format="text_file")
    assert read("a.txt", format="text_file", encoding="latin-1") == ["né"]


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
def test_wav_samples_keep_their_type(dtype):
    samples = noise(7, 2).astype(dtype)
    wavfile.write("a.wav", 8000, samples)
    np.testing.assert_array_equal(read("a.wav")[0], samples, strict=True)


def test_24_bit_wav_is_read_as_scipy_reads_it():
    write("a.wav", wav(noise(30).tobytes(), channels=2, width=3))
    np.testing.assert_array_equal(read("a.wav")[0], wavfile.read("a.wav")[1], strict=True)


def test_recordings_at_different_rates_are_not_mixed():
    paths = [write(f"{rate}.wav", wav(bytes(8), rate=rate)) for rate in (8000, 44100)]
    with pytest.raises(DataprepError, match=r"44100\.wav: .*44100 Hz, but .*8000 Hz"):
        read(*paths, reject=Bad)


def test_an_array_of_another_type_is_not_skipped():
    paths = [write(f"{dtype}.npy", npy(np.zeros(2, dtype))) for dtype in ("f4", "f8")]
    with pytest.raises(DataprepError, match=r"f8\.npy: it holds float64.*float32"):
        read(*paths, format="npy_file", reject=Bad)


@pytest.mark.parametrize(("count", "found"), [(5, "5"), (7, "more")])
def test_zlib_pixels_have_to_fill_the_shape(count, found):
    with pytest.raises(DataprepError, match=f"needs 6 pixels, and it holds {found}"):
        read(write("a.tar.gz", zlib.compress(bytes(count))), format="zlib", shape=[2, 3])
