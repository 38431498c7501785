"""The files that the pinned recipes read. They hold the same values on every machine."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

ROWS = 60


def integers(seed, below, *shape):
    # numpy promises that this older generator's numbers will never change.
    return np.random.RandomState(seed).randint(below, size=shape, dtype=np.int64)


def write_inputs():
    """Write every input into the working folder."""
    for name, seed, rows in [("people", 1, ROWS), ("others", 2, 21)]:
        Path(f"{name}.csv").write_text(_people(seed, rows))
    for name, seed, rows in [("train", 3, 30), ("test", 4, 12)]:
        np.save(f"{name}_x.npy", integers(seed, 256, rows, 4, 6, 3).astype("uint8"))
        np.save(f"{name}_y.npy", np.arange(rows) * seed // 2 % 3)
    lines = [
        json.dumps({"tokens": (integers(row, 99, 1 + row % 5) / 7).tolist(), "id": row})
        for row in range(20)
    ]
    Path("ragged.jsonl").write_text("\n".join(lines) + "\n")
    for number in range(18):
        for folder, height in [("photos", 8), ("uneven", 5 + number % 4), ("damaged", 8)]:
            path = Path(folder, ["cat", "dog", "emu"][number % 3], f"{number}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(integers(number, 256, height, 10, 3).astype("uint8")).save(path)
    for name in ["cat/3.png", "emu/14.png"]:
        Path("damaged", name).write_bytes(Path("damaged", name).read_bytes()[:60])
    ages = [f"{number}.png,{20 + number * 3}\n" for number in reversed(range(18))]
    Path("ages.csv").write_text("file,age\n" + "".join(ages))
    # 10 MB, so that whatever is learnt from it is gathered over several blocks.
    large = integers(5, 10**6, 20_000, 64) / 7 + 10**4
    large[integers(6, 50, 20_000, 64) == 0] = np.nan
    np.save("large.npy", large)


def _people(seed, rows):
    lines = ["row,age,weight,income,city,outcome,rare,patient,visit,grade,count"]
    for row, (age, weight, income, city, outcome, patient) in enumerate(
        integers(seed, 1000, rows, 6).tolist()
    ):
        cells = [
            row,
            18 + age % 60,
            40 + weight / 16,
            "" if row % 7 == 3 else income * 1.25,
            ["Oslo", "Lima", "Kyiv", "Pune"][city % 4],
            ["no", "no", "yes", "maybe"][outcome % 4],
            "few" if row in (5, 17, 40) else "two" if row in (8, 50) else "many",
            f"p{patient % 14}",
            row // 10,
            [2, 10, 33][row * row % 7 % 3],
            300 if row in (13, 37) else row,  # Two rows do not fit in uint8.
        ]
        lines.append(",".join(map(str, cells)))
    return "\n".join(lines) + "\n"
