"""npz and HDF5 files that are one example each."""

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
