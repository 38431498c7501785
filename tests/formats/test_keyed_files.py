"""npz and HDF5 files that are one example each."""

import h5py
import numpy as np
import pytest

import dataprep
from tests.support import media
from tests.support.recipes import build, lists, refusal

WRITERS = {
    "npz": lambda arrays: media.saved(lambda file: np.savez_compressed(file, **arrays)),
    "h5": media.hdf5,
}
RECIPE = """
from: cases/*/*
sources:
  image: {}
  age: {select: about/age}
  name: {select: about/name}
  kind: {select: folder}
"""


@pytest.mark.parametrize("version", [5, 7.3])
def test_a_mat_file_can_be_the_mask_of_an_image(version):
    mask = np.arange(6, dtype=np.uint8).reshape(2, 3)
    for name in "ab":
        media.write(f"{name}.png", media.image(media.noise(2, 3)))
        if version == 5:
            media.write(f"{name}.mat", media.mat({"truth": {"labels": mask}}))
            continue
        with h5py.File(f"{name}.mat", "w", userblock_size=512) as file:
            file["truth/labels"] = mask.T
    text = "sources:\n  x: '*.png'\n  y: {from: '*.mat', select: truth/labels%s}"
    assert "`format: matlab_file`" in refusal(text % "")
    built = build(text % ", format: matlab_file, kind: mask, follows: x")
    assert lists(built)["all"]["y"] == [mask.tolist()] * 2


def case(number):
    return {
        "image": np.full((2, 3), number),
        "about/age": 30.5 + number,
        "about/name": f"é{number}",
    }


@pytest.mark.parametrize("suffix", WRITERS)
def test_sources_select_keys_from_the_same_files(suffix):
    media.write(f"cases/ill/1.{suffix}", WRITERS[suffix](case(1)))
    media.write(f"cases/well/2.{suffix}", WRITERS[suffix](case(2)))
    media.write(f"cases/well/3.{suffix}", WRITERS[suffix]({"image": case(3)["image"]}))
    assert f"3.{suffix}: there is no array 'about/" in refusal(RECIPE)
    assert lists(build(f"{RECIPE}on_error: skip"))["all"] == {
        "image": [[[1] * 3] * 2, [[2] * 3] * 2],
        "age": [31.5, 32.5],
        "name": ["é1", "é2"],
        "kind": ["ill", "well"],
    }
    served = dataprep.preprocessor("out.hdf5")({"image": [WRITERS[suffix](case(7))]})
    assert served["image"].tolist() == [[[7] * 3] * 2]


def test_a_file_that_lacks_an_array_does_not_give_another_in_its_place():
    np.savez("train.npz", x=[1, 2], y=[3, 4])
    np.savez("test.npz", x=[5, 6])
    files = "from: {train: train.npz, test: test.npz}\n"
    assert "test.npz: there is no array 'y'" in refusal(files + "sources: {x: {}, y: {}}")
    np.savez("train.npz", other=[1, 2])
    found = lists(build(files + "sources: {z: {}}"))
    assert (found["train"]["z"], found["test"]["z"]) == ([1, 2], [5, 6])


def test_files_may_each_be_named_after_their_only_array():
    np.savez("Pines.npz", pines=[1, 2])
    np.savez("Salinas.npz", salinas=[3, 4])
    text = "format: npz_file\nsources: {x: '*.npz'}"
    np.savez("z.npz", other=[5, 6])
    assert "z.npz: there is no array 'pines'" in refusal(text)
    assert lists(build(text.replace("*", "[PS]*")))["all"]["x"] == [[1, 2], [3, 4]]
