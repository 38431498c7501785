"""Drafts of tables that name images and recordings."""

import io
import json

import numpy as np
import pytest
import soundfile

from tests.support import media
from tests.support.drafts import drafted, refusal, rows_of


def sound(level, format="WAV"):
    """Its length shows which it is."""
    stream = io.BytesIO()
    soundfile.write(stream, np.zeros(8000 + level), 8000, format=format)
    return stream.getvalue()


def picture(shade):
    return media.image(np.full((4, 4, 3), shade, np.uint8))


def lines(*rows):
    return "".join(f"{row}\n" for row in rows).encode()


def lengths_and_texts(found):
    return sorted((len(each) - 8000, text) for each, text in rows_of(found, "features", "text"))


def test_common_voice_keeps_its_splits_and_its_sentences():
    texts = ['"Quoted" it starts', '"Never closed', *(f"Sentence {n}" for n in range(2, 12))]
    rows = [f"c{n // 2}\tvoice_{n}.flac\t{text}\t" for n, text in enumerate(texts)]
    files = {f"clips/voice_{n}.flac": sound(n, "FLAC") for n in range(13)}
    tables = {"train": rows[:8], "dev": rows[8:10], "test": rows[10:], "validated": rows}
    files |= {f"{n}.tsv": lines("client_id\tpath\tsentence\tage", *tables[n]) for n in tables}
    _, found = drafted(files)
    assert {s: len(own["text"]) for s, own in found.items()} == {"train": 8, "valid": 2, "test": 2}
    assert lengths_and_texts(found) == list(enumerate(texts))


def test_ljspeech_takes_the_normalised_text_of_every_line():
    texts = ['"Well," he said, twice', *(f"number {n}, in words" for n in range(1, 12))]
    files = {f"wavs/LJ001-{n:04}.wav": sound(n) for n in range(12)}
    rows = (f"LJ001-{n:04}|No. {n} as typed|{text}" for n, text in enumerate(texts))
    _, found = drafted(files | {"metadata.csv": lines(*rows)})
    assert lengths_and_texts(found) == list(enumerate(texts))
    assert list(found) == ["train", "test"]


def test_each_split_folder_has_its_own_captions_of_files_with_the_same_names():
    files = {}
    for split, shade in {"train": 10, "test": 20}.items():
        rows = [{"file_name": f"{n % 2}.png", "text": f"shade {shade + n % 2}"} for n in range(4)]
        files |= {f"{split}/{n}.png": picture(shade + n) for n in range(2)}
        files[f"{split}/metadata.jsonl"] = lines(*map(json.dumps, rows))
    _, found = drafted(files)
    assert [len(own["text"]) for own in found.values()] == [4, 4]
    assert all(text == f"shade {x.flat[0]}" for x, text in rows_of(found, "features", "text"))


def test_segments_are_cut_in_their_published_splits_and_a_lost_file_is_skipped():
    rows = ["a,0,0.25,one,train", "a,0.25,0.5,two,train", "b,0.5,0.125,three,dev", "c,0,1,no,dev"]
    files = {"a.wav": sound(0), "b.wav": sound(1)}
    _, found = drafted(files | {"parts.csv": lines("audio,offset,duration,text,split", *rows)})
    lengths = {split: [*map(len, own["features"])] for split, own in found.items()}
    assert lengths == {"train": [2000, 4000], "valid": [1000]}


def segments(header, scale):
    times = [("a", 0, 2), ("a", 2, 3), ("b", 1, 4)]
    rows = (f"{name},{a * scale},{b * scale},words {a} to {b}" for name, a, b in times)
    return {"a.wav": sound(0), "b.wav": sound(1), "t.csv": lines(f"file,{header},text", *rows)}


@pytest.mark.parametrize(
    ("header", "quarter_second"),
    [
        ("start_sec,end_sec", 0.25),
        ("onset,offset", 0.25),
        ("Start (ms),End (ms)", 250),
        ("startSample,endSample", 2000),
    ],
)
def test_times_are_in_the_unit_that_their_names_give(header, quarter_second):
    _, found = drafted(segments(header, quarter_second))
    assert sorted(len(row[0]) for row in rows_of(found, "features")) == [2000, 4000, 6000]


@pytest.mark.parametrize("header", ["t0,t1", "start_frame,end_frame"])
def test_times_in_an_unknown_unit_are_asked_about(header):
    with pytest.raises(AssertionError, match="times"):
        drafted(segments(header, 250))
    _, found = drafted(place="data --pick times=milliseconds")
    assert sorted(len(row[0]) for row in rows_of(found, "features")) == [2000, 4000, 6000]


def test_background_noise_is_no_class():
    files = {f"{word}/{n}.wav": sound(n) for word in ("no", "yes") for n in range(6)}
    _, found = drafted(files | {"_background_noise_/tap.wav": sound(0)})
    assert sorted(int(row[0]) for row in rows_of(found, "targets")) == [0] * 6 + [1] * 6


def test_boxes_that_are_written_out_in_a_column_are_no_captions():
    rows = [f"{n}.png,\"[{{'xmin': {n}, 'ymin': 1}}]\",{n % 2 + 1}" for n in range(12)]
    for n in range(12):
        media.write(f"data/images/{n}.png", picture(n))
    media.write("data/table.csv", lines("fname,bbox,count", *rows))
    assert "choose" in refusal()
