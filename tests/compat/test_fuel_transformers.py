"""Fuel's own image transformers take images whose channels come first."""

import pytest

import dataprep
from tests.support.fuel import run_old_fuel
from tests.support.recipes import build, picture

SCRIPT = """
from fuel.datasets import H5PYDataset
from fuel.schemes import SequentialScheme
from fuel.streams import DataStream
from fuel.transformers.image import MinimumImageDimensions, Random2DRotation, RandomFixedSizeCrop

dataset = H5PYDataset("out.hdf5", which_sets=("all",))
stream = DataStream(dataset, iteration_scheme=SequentialScheme(2, 2))
stream = RandomFixedSizeCrop(MinimumImageDimensions(Random2DRotation(stream, 0.01), (4, 4)), (3, 3))
(images,) = next(stream.get_epoch_iterator())
print([(image.shape, int(image[0, 1, 1])) for image in images])
"""


@pytest.mark.parametrize(
    "keys",
    [
        "steps: [{resize: [8, 8]}, {transpose: [2, 0, 1]}]",
        "steps: [{transpose: [2, 0, 1]}], shape: [3, null, null]",
    ],
)
def test_transposed_images_need_no_axes_in_the_recipe(keys):
    picture("photos/0.png", 10, (8, 6))
    picture("photos/1.png", 20, (7, 9))
    build(f"sources: {{image: {{from: photos/*.png, {keys}}}}}")
    assert run_old_fuel(SCRIPT) == "[((3, 3, 3), 10), ((3, 3, 3), 20)]\n"
    prepared = dataprep.preprocessor("out.hdf5")({"image": ["photos/0.png"]})["image"]
    assert (prepared[0] == dataprep.load("out.hdf5")[0]["image"]).all()
