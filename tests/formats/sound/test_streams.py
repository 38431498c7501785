"""Sound is read to its end: MP3 without a length, and streams that were joined."""

import io
import re

import numpy as np
import pytest
import soundfile

from dataprep.errors import DataprepError
from tests.support.media import read, sound, write
from tests.support.recipes import build

pytestmark = pytest.mark.filterwarnings("error")
NOISE = np.random.default_rng(0).normal(0, 0.2, 60_000).astype("f4")
FADING = NOISE * (np.arange(len(NOISE)) < 9000)
ID3 = b"ID3\3\0\0\0\0\0\x10" + b"\xff\xfb\x90\0" * 4


def decoded(data):
    return read(write("a.bin", data), format="audio")[0]


def by_soundfile(data):
    return soundfile.read(io.BytesIO(data), dtype="f4", always_2d=True)[0]


def variable_mp3(rate):
    """Its Xing frame, the other frames, and the number of those that the Xing tag gives."""
    data = sound(FADING, rate, "MP3", bitrate_mode="VARIABLE", compression_level=0.3)
    second = re.compile(re.escape(data[:2])).search(data, data.index(b"LAME") + 36).start()
    count = data.index(b"Xing") + 8
    return data[:second], data[second:], int.from_bytes(data[count : count + 4])


@pytest.mark.parametrize(("rate", "frame_samples"), [(44100, 1152), (22050, 576), (8000, 576)])
@pytest.mark.parametrize(("before", "after"), [(b"", b""), (ID3 + bytes(9), b"TAG" + bytes(125))])
def test_an_mp3_without_a_length_is_read_whole(rate, frame_samples, before, after, capfd):
    tag, frames, count = variable_mp3(rate)
    samples = decoded(before + frames + after)
    assert len(samples) == count * frame_samples
    delay = 1105  # Of the encoder and the decoder, which only the tag tells.
    expected = by_soundfile(tag + frames)
    np.testing.assert_allclose(samples[delay : delay + len(expected)], expected, atol=1e-6)
    assert capfd.readouterr().err == ""


def test_an_mp3_that_outgrew_its_tag_is_read_whole():
    tag, frames, count = variable_mp3(44100)
    assert len(decoded(tag + frames + frames)) == 2 * count * 1152


def test_an_mp3_without_a_length_is_bad_if_cut_or_damaged():
    _, frames, _ = variable_mp3(44100)
    with pytest.raises(DataprepError, match="truncated"):
        decoded(frames[:-9])
    with pytest.raises(DataprepError, match="damaged at byte"):
        decoded(frames[:3000] + frames[3100:])


@pytest.mark.parametrize(
    ("format", "subtype"), [("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", None), ("FLAC", None)]
)
def test_joined_streams_follow_one_another_unless_they_differ(format, subtype):
    first, second = (
        sound(part, 16000, format, subtype=subtype) for part in np.split(NOISE, [9000])
    )
    expected = np.concatenate([by_soundfile(first), by_soundfile(second)])
    np.testing.assert_allclose(decoded(first + second), expected, atol=1e-6)
    with pytest.raises(DataprepError, match=r"16000 Hz, and goes on as .* 8000 Hz"):
        decoded(first + sound(NOISE, 8000, format, subtype=subtype))
    for cut in (first[:-500] + second, first + second[:-500]):
        with pytest.raises(DataprepError, match=r"truncated|damaged"):
            decoded(cut)


def test_surround_sound_in_ogg_is_not_mixed_with_another_order_of_channels():
    surround = NOISE.reshape(-1, 6)
    paths = write("1.flac", sound(surround)), write("2.ogg", sound(surround, format="OGG"))
    with pytest.raises(DataprepError, match=r"2\.ogg: Ogg orders surround.*`mono`"):
        read(*paths)
    assert len(build("sources: {x: {from: [1.flac, 2.ogg], steps: mono}}")["all"]["x"]) == 2


def test_a_stream_that_just_stops_is_taken_on_request():
    _, frames, count = variable_mp3(44100)
    assert len(decoded(frames[:-3])) == count * 1152
    assert len(read(write("a.mp3", frames[:-9]), length="file")[0]) == (count - 1) * 1152
    whole = sound(NOISE, 16000, "OGG", subtype="OPUS")
    path = write("a.opus", whole[: whole.rindex(b"OggS")])
    with pytest.raises(DataprepError, match="`length: file`"):
        read(path)
    (samples,) = read(path, length="file")
    assert len(samples) > len(NOISE) / 2
    np.testing.assert_array_equal(samples, by_soundfile(whole)[: len(samples)])
