"""The small inputs that `generate.py` freezes beside the datasets."""

import csv
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from tests.support.tokenizers import WORDS, tiny_tokenizer

FUNCTIONS = """\
def doubled(row):
    return row * 2


def with_initial(example):
    return {**example, "initial": ord(example["sex"][0])}
"""


def write_inputs(folder, rows, photos, seed):
    folder.mkdir()
    random = np.random.default_rng(seed)
    write_tables(folder, [person(number, random) for number in range(rows)])
    write_photos(folder, photos, random)
    tiny_tokenizer(folder / "tokenizer.json")
    (folder / "functions.py").write_text(FUNCTIONS)


def person(number, random):
    words = [str(word) for word in random.choice(WORDS[:6], 1 + number % 5)]
    return {
        "grade": 1 + number % 3,
        "sex": ["male", "female"][number // 2 % 2],
        "age": None if number % 5 == 1 else int(random.integers(2, 160)) / 2,
        "fare": int(random.integers(500, 9000)) / 100,
        "port": None if number % 7 == 2 else "SCSQ"[number % 4],
        "deck": None if number % 6 == 3 else [2, 10][number % 3 == 0],
        "stars": [0.5, 2.0, 3.5, 10.0][number % 4],
        "tags": ["crew", "crew|cook", "", "cook|guest"][number % 4],
        "sailed": f"{1 + number:02}/{1 + number % 12:02}/2024",
        "survived": int(random.integers(2)),
        "remark": " ".join(words),
        "words": words,
        "lengths": [len(word) for word in words],
    }


def write_tables(folder, people):
    (folder / "people.jsonl").write_text("".join(json.dumps(row) + "\n" for row in people))
    pq.write_table(pa.Table.from_pylist(people), folder / "people.parquet")
    with open(folder / "people.csv", "w", newline="") as file:
        names = [name for name, cell in people[0].items() if not isinstance(cell, list)]
        writer = csv.DictWriter(file, names, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(people)


def write_photos(folder, count, random):
    images, objects = [], []
    for number in range(count):
        name = f"{count}{number}.png"
        photo = folder / "photos" / ["cat", "dog"][number % 2] / name
        for path, pixels in [
            (photo, random.integers(256, size=(8, 12, 3), dtype=np.uint8)),
            (folder / "masks" / name, random.integers(3, size=(8, 12), dtype=np.uint8)),
        ]:
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path)
        images.append({"id": number, "file_name": name, "height": 8, "width": 12})
        for index in range(1 + number % 2):
            box = [1 + 3 * index, number, 6, 4]
            objects.append(
                {"id": len(objects), "image_id": number, "category_id": 3 + 4 * index, "bbox": box}
            )
    categories = [{"id": 3, "name": "person"}, {"id": 7, "name": "car"}]
    coco = {"images": images, "annotations": objects, "categories": categories}
    (folder / "instances.json").write_text(json.dumps(coco))
