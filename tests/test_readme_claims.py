"""What the README and the manual promise of rebuilds and appends holds for their own examples."""

import re
from pathlib import Path

from PIL import Image

import dataprep
from tests.support.commands import ROOT, run
from tests.support.media import noise
from tests.support.recipes import contents, recipe


def photograph(path, seed):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(noise(80, 90, 3, seed=seed)).save(path)


def test_a_new_photograph_leaves_the_other_rows_to_be_copied():
    (text,) = re.findall(r"^# pets.yaml\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    for number in range(20):
        photograph(f"photos/{('cat', 'dog')[number % 2]}/{number}.jpg", number)
    dataprep.to_h5(recipe(text, "pets.yaml"))
    photograph("photos/dog/new.jpg", 20)
    assert "reusing 20 of 21 rows" in run("to-h5 pets.yaml").stderr
    rebuilt = Path("pets.hdf5").read_bytes()
    Path("pets.hdf5").unlink()
    assert Path(dataprep.to_h5("pets.yaml")).read_bytes() == rebuilt


def test_the_manuals_appends_add_each_row_once():
    for month, ids in ("may", range(100)), ("june", range(100, 150)):
        Path(f"{month}.csv").write_text("x,y\n" + "".join(f"{n},{n % 2}\n" for n in ids))
    text = """
        from: may.csv
        sources: {x: {select: x}, y: {select: y}}
        splits: {fractions: {train: 0.8, test: 0.2}}
    """
    run(f"to-h5 {recipe(text, 'recipe.yaml')} -o big.hdf5 --shard-rows 50")
    page = (ROOT / "docs/building.md").read_text()
    for command in re.findall(r"^dataprep (append .*)", page, re.M):
        run(command)
    rows = contents("big.hdf5")
    assert len(rows["test"]["x"]) == 30
    assert sorted([*rows["train"]["x"], *rows["test"]["x"]]) == list(range(150))
