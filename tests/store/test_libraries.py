"""A dataset records the versions of the libraries that made its values."""

import importlib.metadata
import json

import h5py
import numpy as np
import PIL
import pytest

from tests.support.commands import run
from tests.support.recipes import arrays, build, picture, recipe

PHOTOS = "sources: {image: photos/*.png}"


def recorded(path="out.hdf5"):
    with h5py.File(path) as file:
        return json.loads(file["_dataprep/attachments/libraries"][:].tobytes())


@pytest.fixture
def upgrade_pillow(monkeypatch):
    real = importlib.metadata.version
    return lambda: monkeypatch.setattr(
        importlib.metadata, "version", lambda name: "99.0" if name == "pillow" else real(name)
    )


def test_only_the_libraries_that_the_recipe_uses_are_recorded():
    arrays(x=np.ones(3))
    build("sources: {x: x.npy}")
    assert recorded() == {"numpy": np.__version__}
    picture("photos/0.png", 0)
    build(PHOTOS)
    assert recorded() == {"numpy": np.__version__, "pillow": PIL.__version__}


def test_diff_names_a_library_only_beside_a_difference(upgrade_pillow):
    picture("photos/0.png", 0)
    build(PHOTOS)
    upgrade_pillow()
    run(f"to-h5 {recipe(PHOTOS)} -o same.hdf5")
    assert "hold the same data" in run("inspect out.hdf5 --diff same.hdf5 --strict").stdout
    picture("photos/0.png", 1)
    run(f"to-h5 {recipe(PHOTOS)} -o other.hdf5")
    lines = run("inspect out.hdf5 --diff other.hdf5").stdout.splitlines()
    assert [line for line in lines if "made with" in line] == [
        f"  made with pillow {PIL.__version__} vs 99.0"
    ]


def test_append_adds_the_versions_that_made_its_rows(upgrade_pillow):
    picture("photos/0.png", 0)
    picture("more/0.png", 1)
    build(PHOTOS, "--shard-rows 10")
    upgrade_pillow()
    run(f"append out.hdf5 {recipe(PHOTOS.replace('photos', 'more'))} --split all")
    assert recorded() == {"numpy": np.__version__, "pillow": f"{PIL.__version__}, 99.0"}
