"""CSV files to HDF5."""

from pathlib import Path

import h5py
import numpy as np

from benchmarks import data
from benchmarks.agreement import arrow_table, repeats, require, same_files
from benchmarks.harness import GB, MB, Bench, script, to_h5
from benchmarks.targets import OURS, Growth, Memory, Speed, job

_MIXED_STEPS = [{"fill_missing": "median"}, {"fill_missing": "absent"}, "standardise", "one_hot"]
_MANY_CLASSES = "with 100,000 classes"
MIXED_SOURCES = {
    "features": {"select": {"except": "label"}, "steps": _MIXED_STEPS, "dtype": "float32"},
    "targets": {"select": "label", "dtype": "uint8"},
}


def _recipe(table: Path, columns: int) -> Path:
    sources = {
        "features": {"select": f"0:{columns}", "dtype": "float32"},
        "targets": {"select": "label", "dtype": "uint8"},
    }
    return data.recipe(table.with_suffix(".yaml"), {"from": table.name, "sources": sources})


@job(
    "1 GB CSV to HDF5",
    Speed("polars and h5py", times=0.85),
    Speed("pandas and h5py", times=2),
    Speed("pandas on Arrow and h5py"),
    Speed("Hugging Face", times=2),
    Memory(300),
    Memory(300, "10 GB"),
    Growth("1 to 10 GB", large="10 GB"),
    limit="parsing",
)
def csv(bench: Bench) -> None:
    size = bench.scaled(GB)
    table = data.csv(bench.folder / "table.csv", size, 64)
    sides = {
        OURS: to_h5(_recipe(table, 64)),
        "polars and h5py": script("csv_polars", table),
        "pandas and h5py": script("csv_pandas", table, "c"),
        "pandas on Arrow and h5py": script("csv_pandas", table, "pyarrow"),
        "Hugging Face": script("csv_hugging_face", table),
        "parsing": script("limit_parse", table),
    }
    bench.race(sides, rounds=3)
    for peer in ("polars and h5py", "pandas and h5py", "pandas on Arrow and h5py"):
        same_files(bench.output(OURS), bench.output(peer))
    *columns, labels = map(np.asarray, arrow_table(bench.output("Hugging Face", "")).columns)
    rows = {"features": np.stack(columns, axis=1), "targets": labels}
    repeats(bench.output(OURS), len(labels), **rows)

    with open(table, "rb") as small, open(bench.folder / "large.csv", "wb") as large:
        large.writelines([small.readline(), *[small.read()] * 10])
    bench.race({"10 GB": to_h5(_recipe(bench.folder / "large.csv", 64))}, rounds=1)
    repeats(bench.output("10 GB"), 10 * len(labels), **rows)


@job(
    "500 MB CSV of 5,000 columns",
    Speed("pandas and h5py"),
    Growth("50 to 500 MB", small="tenth"),
)
def wide_csv(bench: Bench) -> None:
    size = bench.scaled(500 * MB)
    table = data.csv(bench.folder / "table.csv", size, 5000)
    sides = {
        OURS: to_h5(_recipe(table, 5000)),
        "pandas and h5py": script("csv_pandas", table, "c"),
        "tenth": to_h5(_recipe(data.csv(bench.folder / "tenth.csv", size // 10, 5000), 5000)),
    }
    bench.race(sides, rounds=2)
    same_files(bench.output(OURS), bench.output("pandas and h5py"))


def _texts(numbers: data.Array) -> data.Array:
    distinct, places = np.unique(numbers, return_inverse=True)
    return distinct.astype(str).astype(object)[places]


def mixed_csv(path: Path, rows: int) -> Path:
    """12 columns of numbers and 8 of categories, with one cell in 20 empty, and a label."""
    random = np.random.default_rng(0)
    columns = {f"n{at}": _texts(random.normal(50, 20, rows).round(at % 4)) for at in range(12)}
    for at, count in enumerate((2, 3, 4, 5, 8, 10, 12, 20)):
        columns[f"c{at}"] = np.array([f"kind{n}" for n in range(count)], object)[
            random.integers(count, size=rows)
        ]
    for cells in columns.values():
        cells[random.random(rows) < 0.05] = ""
    columns["label"] = _texts(random.integers(2, size=rows))
    lines = zip(*(cells.tolist() for cells in columns.values()), strict=True)
    path.write_text("\n".join(map(",".join, [columns, *lines])) + "\n")
    return path


@job(
    "500,000 mixed rows: fill, standardise, one-hot, split",
    Speed("polars and h5py", times=1),
    Memory(300),
)
def mixed_table(bench: Bench) -> None:
    table = mixed_csv(bench.folder / "mixed.csv", bench.scaled(500_000))
    common = {"from": table.name, "splits": {"fractions": {"train": 0.8, "test": 0.2}}}
    # The peer is handed our split, so that both have to give the same rows.
    numbered = {"sources": {"row": {"select": {"origin": "row"}}}, **common}
    bench.race({"rows": to_h5(data.recipe(bench.folder / "rows.yaml", numbered))}, rounds=1)
    sides = {
        OURS: to_h5(data.recipe(table.with_suffix(".yaml"), {"sources": MIXED_SOURCES, **common})),
        "polars and h5py": script("mixed_polars", table, bench.output("rows")),
    }
    bench.race(sides, rounds=5)
    with (
        h5py.File(bench.output(OURS)) as ours,
        h5py.File(bench.output("polars and h5py")) as theirs,
    ):
        for source in MIXED_SOURCES:
            require(np.allclose(ours[source][:], theirs[source][:], atol=1e-5), source)


@job(
    "Serve one mixed row",
    Speed("scikit-learn", times=1, work=True),
    Speed(OURS, within=2, ours=_MANY_CLASSES, work=True),
)
def serving(bench: Bench) -> None:
    table = mixed_csv(bench.folder / "mixed.csv", count := bench.scaled(100_000))
    (bench.folder / "names.txt").write_text("".join(f"product-{n}\n" for n in range(count)))
    named = MIXED_SOURCES | {"name": {"from": "names.txt", "classes": "auto"}}
    sides = {}
    for number, (side, sources) in enumerate({OURS: MIXED_SOURCES, _MANY_CLASSES: named}.items()):
        content = {"from": table.name, "sources": sources}
        recipe = data.recipe(bench.folder / f"{number}.yaml", content)
        bench.prepare(["dataprep", "to-h5", recipe, "-o", file := bench.kept / f"{number}.hdf5"])
        sides[side] = script("serve_dataprep", table, file, *["name"] * number)
    sides["scikit-learn"] = script("serve_sklearn", table)
    bench.race(sides, rounds=2)
    with h5py.File(file) as stored:
        for side in sides:
            served = np.load(bench.output(side, "served.npy"))
            require(np.allclose(served, stored["features"][: len(served)], atol=1e-5), "the rows")
