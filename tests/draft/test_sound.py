"""Drafts for recordings, and for images and sound inside tables."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.drafts import drafted, rows_of
from tests.support.media import image, sound
from tests.support.recipes import attribute


def tone(rate=8000, channels=1, format="WAV"):
    """A tenth of a second."""
    wave = 0.5 * np.sin(np.arange(rate // 10) * 2 * np.pi * 440 / rate)
    return sound(np.tile(wave[:, np.newaxis], channels), rate, format)


def test_mixed_formats_rates_and_channels_become_alike():
    files = {
        "no/a.wav": tone(16000),
        "no/b.flac": tone(16000, 2, "FLAC"),
        "no/c.wav": b"",
        "yes/a.ogg": tone(22050, 1, "OGG"),
        "yes/b.wav": tone(8000, 2),
    }
    draft, found = drafted(files)
    assert [own.shape for own in found["all"]["features"]] == [(1600, 1)] * 4
    assert found["all"]["targets"].tolist() == [0, 0, 1, 1] and "no/c.wav" in draft


@pytest.mark.parametrize(
    ("name", "label"),
    [("{word}_{speaker}_{take}", "name_part_1"), ("{word}/{speaker}_nohash_{take}", "folder")],
)
def test_a_speaker_stays_in_one_split(name, label):
    speakers = ["ann", "bo", "cy", "di", "ed"]
    names = [name.format(word=w, speaker=s, take=t) for w in "01" for s in speakers for t in (0, 5)]
    found = drafted({f"{name}.wav": tone() for name in names}, f"data --pick label={label}")[1]
    assert attribute("targets", "classes") == ["0", "1"]
    train, test = (set(found[split]["speaker"]) for split in ("train", "test"))
    assert sorted([*train, *test]) == speakers


def test_words_that_the_same_speakers_say_are_classes_if_the_splits_list_each_file():
    names = [f"{word}/{speaker}_0.wav" for word in ("no", "yes") for speaker in "abcdefgh"]
    files = {name: tone(8000 + 10 * n) for n, name in enumerate(names)}
    found = drafted(files | {"testing_list.txt": "no/g_0.wav\nyes/g_0.wav\nyes/h_0.wav\n"})[1]
    assert attribute("targets", "classes") == ["no", "yes"]
    assert found["test"]["targets"].tolist() == [0, 1, 1]
    assert found["train"]["targets"].tolist() == [0] * 7 + [1] * 6


def table(path, **columns):
    Path(path).parent.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), path)


@pytest.mark.parametrize("cell", [bytes, lambda data: {"bytes": data, "path": "a.jpg"}])
def test_images_in_parquet_are_decoded(cell):
    def photo(shade, *shape):
        return cell(image(np.full(shape, shade, np.uint8), "JPEG"))

    cells = [photo(0, 40, 40, 3), photo(255, 40, 40, 3), cell(b"no image")]
    table("data/train.parquet", image=cells, width=[40] * 3, label=[0, 1, 1])
    table("data/test.parquet", image=[photo(255, 50, 60)], width=[60], label=[1])
    draft, found = drafted()
    rows = rows_of(found, "features", "targets")
    assert sorted((pixels.shape, pixels.max(), label) for pixels, label in rows) == [
        ((3, 32, 32), 255 * label, label) for label in (0, 1, 1)
    ]
    assert "`resize: {size: [32, 32], fast: true}`" in draft


def test_sound_in_parquet_is_decoded():
    cells = [tone(8000), tone(8000, 2, "FLAC"), tone(16000)]
    table("data/a.parquet", audio=[{"bytes": c, "path": "a"} for c in cells], text=list("abc"))
    assert [own.shape for own in drafted()[1]["all"]["features"]] == [(800, 1)] * 3


def test_other_bytes_stay_as_they_are():
    table("data/a.parquet", digest=[b"\1\2", b"\3"], label=[0, 1])
    assert [own.tolist() for own in drafted()[1]["all"]["digest"]] == [[1, 2], [3]]
