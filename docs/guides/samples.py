"""Makes the small, made-up files that a guide starts from, in the working folder.

Example:
    mkdir try && cd try && python ../docs/guides/samples.py tables
"""

import csv
import io
import json
import re
import sys
import wave
import zipfile
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw


def arrays() -> None:
    """The zips are written by hand, so that the hash is the same in every version of Python."""
    random = Random(0)
    with zipfile.ZipFile(images := io.BytesIO(), "w") as npz:  # As `np.savez(file, *images)` does.
        for number in range(1000):
            pixels = [int(256 * random.random()) for _ in range(3 * 8 * 8)]
            image = np.array(pixels, "uint8").reshape(3, 8, 8)
            npz.writestr(zipfile.ZipInfo(f"arr_{number}.npy"), _npy(image))
    with zipfile.ZipFile(_new("site/tiles.zip"), "w") as archive:
        archive.writestr(zipfile.ZipInfo("images.npz"), images.getvalue())
        archive.writestr(zipfile.ZipInfo("labels.npy"), _npy(np.arange(1000, dtype="<i8") % 10))


def photographs() -> None:
    random = Random(0)
    for number in range(60):
        blotches = _blotches(random, (120 + number, 90))
        tint = Image.new("RGB", blotches.size, ("blue", "green", "red")[number % 3])
        image = Image.blend(blotches, tint, 0.5)  # Something for a model to learn.
        image.save(_new(f"photos/{('cat', 'dog', 'fox')[number % 3]}/{number}.jpg"))
    _new("photos/dog/60.jpg").touch()  # As a failed download leaves it.


def masks_and_boxes() -> None:
    random = Random(0)
    images = []
    objects: list[object] = []
    for number in range(10):
        image, mask = _blotches(random, (320, 256)), Image.new("L", (320, 256))
        for label, (left, top) in enumerate([(40 + 4 * number, 60), (240, 120)], start=1):
            corners = left, top, left + 59, top + 39
            ImageDraw.Draw(image).rectangle(corners, ("red", "blue")[label - 1])
            ImageDraw.Draw(mask).rectangle(corners, label)
            ids = {"id": len(objects), "image_id": number, "category_id": label}
            objects.append(ids | {"bbox": [left, top, 60, 40]})
        image.save(_new(f"images/{number}.jpg"))
        mask.save(_new(f"masks/{number}.png"))
        images.append({"id": number, "file_name": f"{number}.jpg", "width": 320, "height": 256})
    categories = [{"id": 1, "name": "car"}, {"id": 2, "name": "bicycle"}]
    document = {"images": images, "annotations": objects, "categories": categories}
    Path("instances.json").write_text(json.dumps(document))


def tables() -> None:
    random = Random(0)
    rows = []
    for number in range(200):
        sex, port = _pick(random, ["female", "male"]), _pick(random, ["C", "S", "S"])
        age = _pick(random, range(2, 70)) if number % 10 != 3 else ""
        fare = f"{5 + 75 * random.random():.2f}" if number % 50 != 7 else "0.00"
        survived = "yes" if random.random() < (0.85 if sex == "female" else 0.15) else "no"
        rows.append([number + 1, sex, age, fare, _pick(random, range(3)), port, survived])
    _table("passengers.csv", ["id", "sex", "age", "fare", "relatives", "port", "survived"], rows)

    zones = [f"{side} {number}" for number in range(1, 21) for side in ("East", "West")]
    trips = []
    for _ in range(1000):  # The first zones are the busiest.
        start, end = (int(len(zones) * random.random() ** 3) for _ in range(2))
        fare = 3 + start % 7 + end % 5 + random.random()
        trips.append([zones[start], zones[end], f"{fare:.2f}"])
    _table("trips.csv", ["pickup", "dropoff", "fare"], trips)


def serving() -> None:
    tables()
    photographs()
    Path("photos/dog/60.jpg").unlink()
    header, *rows = Path("passengers.csv").read_text().splitlines(keepends=True)
    Path("passengers.csv").write_text("".join([header, *rows[:180]]))
    Path("june.csv").write_text("".join([header, *rows[180:]]))


def time_series() -> None:
    random = Random(0)
    rows = []
    for offset in range(121):
        day = date(2024, 1, 1) + timedelta(offset)
        for shop, size in ("north", 100), ("south", 10):
            sold = size * (1 + (day.weekday() >= 5) + random.random())
            rows.append([f"{day:%d/%m/%Y}", shop, int(sold)])
    _table("sales.csv", ["day", "shop", "sold"], rows)

    views = []
    for user in range(1, 61):  # Most go on to the next episode.
        episode = int(30 * random.random())
        for visit in range(2 + user % 12):
            views.append([user, 1000 * visit + user, f"ep{episode}"])
            episode = (episode + 1) % 30 if random.random() < 0.8 else int(40 * random.random())
    _table("views.csv", ["user", "time", "episode"], sorted(views, key=lambda view: view[1]))


def text() -> None:
    from tokenizers import Tokenizer, models, pre_tokenizers

    random = Random(0)
    phrases = {
        "ham": ["see you tonight", "are you home", "call me later", "thanks", "lunch at noon"],
        "spam": ["win a free prize", "call now", "free cash", "claim a prize now"],
    }
    messages = []
    for number in range(100):
        label = "ham" if number % 4 else "spam"
        parts = [_pick(random, phrases[label]) for _ in range(1 + number % 3)]
        messages.append({"label": label, "text": " ".join(parts)})
    Path("messages.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in messages))
    _chats_and_entities(random)
    files = ["messages.jsonl", "chats.jsonl", "places.conll", "notes.txt"]
    words = sorted({w for name in files for w in re.findall("[a-z]+", Path(name).read_text())})
    special = ["[PAD]", "[UNK]", "[END]"]
    ids = {word: id for id, word in enumerate([*special, *words])}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(special)
    tokenizer.save("tokenizer.json")
    template = "{% for m in messages %}{{ m.role }} {{ m.content }} {{ eos_token }} {% endfor %}"
    config = {"chat_template": template, "eos_token": "[END]"}
    Path("tokenizer_config.json").write_text(json.dumps(config))


def _chats_and_entities(random: Random) -> None:
    places, days = ["paris", "oslo", "new york", "lima"], ["today", "tomorrow", "tonight"]
    names = ["ada", "ben", "eva", "ivan", "mei"]
    chats, sentences = [], []
    for number, (name, place, day) in enumerate(product(names, places, days)):
        question = "please " * 20 * (number % 25 == 24) + f"where is {name} {day}"
        turns = [("user", question), ("assistant", f"in {place}")]
        chats.append({"messages": [{"role": role, "content": said} for role, said in turns]})
        tags = ["B-PER", "O", "O", *["B-LOC", "I-LOC"][: len(place.split())], "O"]
        pairs = zip(f"{name} is in {place} {day}".split(), tags, strict=True)
        sentences.append("".join(f"{word}\t{tag}\n" for word, tag in pairs))
    Path("chats.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in chats))
    Path("places.conll").write_text("\n".join(sentences))
    notes = (
        f"we think {name} went to {place} {_pick(random, days)}\n"
        for name, place in product(names, places)
    )
    Path("notes.txt").write_text("".join(notes))
    Path("exam.txt").write_text("Who says that Ada went to Oslo?\n")


def sound() -> None:
    for number, speaker in enumerate(["ada", "ben", "eva", "ivan", "mei"]):
        rate, channels = (44100, 2) if number % 2 else (8000, 1)
        for word, pitch in ("no", 300), ("yes", 900):
            for take in range(2):
                seconds = np.arange(int(rate * (0.7 + 0.5 * take))) / rate
                tone = 9000 * np.sin(2 * np.pi * (pitch + 20 * number) * seconds)
                with wave.open(str(_new(f"recordings/{word}_{speaker}_{take}.wav")), "wb") as file:
                    file.setparams((channels, 2, rate, 0, "NONE", ""))
                    file.writeframes(tone.astype("<i2").repeat(channels).tobytes())
    lines = [
        (f"{word}_{speaker}_1.wav", start, start + 0.5, word)
        for speaker in ["ada", "ben", "eva", "ivan", "mei"]
        for word in ("no", "yes")
        for start in (0.1, 0.6)
    ]
    _table("segments.csv", ["file", "start", "end", "transcript"], lines)


def volumes() -> None:
    import nibabel

    for number in range(5):
        thickness = 1 + number % 2
        x, y, z = np.indices((64, 64, 24 if number % 2 else 32))
        z *= thickness
        distance = np.sqrt((x - 32) ** 2 + (y - 32) ** 2 + (z - 16) ** 2)
        lesion = np.sqrt((x - 22) ** 2 + (y - 22) ** 2 + (z - 16) ** 2) < 4 + number
        scan = np.select([lesion, distance < 28, distance < 30], [100, 0, 900], -1000)
        for folder, values in ("scans", scan.astype("int16")), ("masks", lesion.astype("uint8")):
            path = _new(f"{folder}/patient_{number}.nii.gz")
            nibabel.Nifti1Image(values, np.diag([1, 1, thickness, 1])).to_filename(path)


def _blotches(random: Random, size: tuple[int, int]) -> Image.Image:
    pixels = bytes(int(256 * random.random()) for _ in range(4 * 4 * 3))
    return Image.frombytes("RGB", (4, 4), pixels).resize(size)


def _npy(values: ArrayLike) -> bytes:
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def _pick(random: Random, options: Sequence[str] | range) -> str:
    """Unlike `choice`, `random` gives the same numbers in every version of Python."""
    return str(options[int(len(options) * random.random())])


def _table(path: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with open(path, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def _new(name: str) -> Path:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(name)


SAMPLES = {
    make.__name__.replace("_", "-"): make
    for make in (
        arrays,
        photographs,
        masks_and_boxes,
        tables,
        time_series,
        text,
        sound,
        volumes,
        serving,
    )
}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in SAMPLES:
        sys.exit(f"Name one guide: {', '.join(SAMPLES)}")
    if any(Path().iterdir()):
        sys.exit("Run this in an empty folder, so that it overwrites nothing of yours.")
    SAMPLES[sys.argv[1]]()
