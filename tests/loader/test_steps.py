"""The recipe's steps at load time, and the random ones that only loading has."""

import json
import pickle
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import dataprep
from dataprep import DataprepError
from dataprep.recipe.sources import parse_step
from tests.support.annotations import coco
from tests.support.exports import rebuilt
from tests.support.requirements import need_module

AUGMENT = [{"random_resized_crop": [16, 12]}, "flip"]
IMAGES = np.random.default_rng(0).integers(0, 256, (20, 24, 30, 3), np.uint8)
STORED_AS = {
    "ragged": {"shape": [None, None, 3]},
    "encoded": {"steps": [{"encode": "png"}]},
    "channels first": {"steps": [{"crop": [40, 40]}, {"transpose": [2, 0, 1]}]},
}


def saved(**sources):
    return dataprep.load(dataprep.save(sources or {"x": IMAGES, "row": np.arange(20)}, "f.h5"))


def by_row(batches):
    return {int(row): x.tobytes() for b in batches for row, x in zip(b["row"], b["x"], strict=True)}


def places(height, width):
    """An image whose pixels say where they were."""
    return np.stack(np.mgrid[1 : height + 1, 1 : width + 1], axis=-1).astype(np.uint8)


def paint(folder):
    """Each image has a red object with the label 0, and below it a green one with the label 1."""
    random, annotations = np.random.default_rng(0), {}
    for name in ("images", "masks"):
        (folder / name).mkdir()
    for number in range(8):
        height, width = random.integers(40, 60, 2).tolist()
        image, mask = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.uint8)
        objects = []
        for label, top in enumerate([4, height // 2 + 2]):
            left, right, bottom = (
                int(random.integers(0, 15)),
                int(random.integers(24, 38)),
                top + 12,
            )
            image[top:bottom, left:right, label], mask[top:bottom, left:right] = 255, 1 + label
            objects.append((label, (left, top, right, bottom)))
        Image.fromarray(image).save(folder / f"images/{number}.png")
        Image.fromarray(mask).save(folder / f"masks/{number}.png")
        annotations[f"{number}.png"] = (height, width, objects)
    (folder / "coco.json").write_bytes(coco(annotations, {0: "red", 1: "green"}))


def painted(folder, path, image, **changes):
    objects = {"from": f"{folder}/coco.json", "format": "coco", "follows": "image"}
    mask = {"from": f"{folder}/masks/*", "follows": "image", "kind": "mask", "ignore": 255}
    sources = {
        "image": {"from": f"{folder}/images/*", **image},
        "mask": mask | {"shape": [None, None]},
        "boxes": objects | {"select": "boxes"},
        "labels": objects | {"select": "labels"},
    }
    sources = {name: source | changes.get(name, {}) for name, source in sources.items()}
    return dataprep.to_h5({"sources": sources}, path, cache=folder / "cache")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    paint(folder := tmp_path_factory.mktemp("painted"))
    for name, image in STORED_AS.items():
        painted(folder, folder / f"{name}.h5", image)
    return folder


SIZES = st.lists(st.integers(24, 64), min_size=2, max_size=2)
CROPS = st.fixed_dictionaries({"size": SIZES, "padding": st.integers(0, 5)})
CUTS = st.one_of(
    CROPS.map(lambda options: {"random_crop": options | {"pad_if_needed": True}}),
    SIZES.map(lambda size: {"random_resized_crop": {"size": size, "scale": [0.3, 1]}}),
    SIZES.map(lambda size: {"resize": size}),
)
FLIPS = st.lists(st.just("flip"), max_size=1)


@pytest.mark.parametrize("stored_as", STORED_AS)
@settings(max_examples=12, derandomize=True)
@given(before=FLIPS, cut=CUTS, after=FLIPS, seed=st.integers(0, 99))
def test_masks_and_boxes_stay_on_a_painted_object(folder, stored_as, before, cut, after, seed):
    last = [{"transpose": [1, 2, 0]}] if stored_as == "channels first" else []
    steps = {"image": [*before, cut, *after, *last]}
    (batch,) = dataprep.load(folder / f"{stored_as}.h5").batches(8, seed=seed, steps=steps)
    for image, mask, boxes, labels in zip(*batch.values(), strict=True):
        assert image.shape[:2] == mask.shape and {*mask.flat} <= {0, 1, 2, 255}
        for label in (0, 1):
            inside, colour = mask == 1 + label, image[..., label]
            (left, top, right, bottom), *others = [*boxes[labels == label], (0, 0, 0, 0)]
            down, across = np.mgrid[: mask.shape[0], : mask.shape[1]] + 0.5
            depth = np.min([across - left, right - across, down - top, bottom - down], axis=0)
            assert len(others) <= 1
            # As in torchvision, a resized crop's mask may lie half a pixel off.
            slack = 0.51 if "random_resized_crop" in cut else 0.01
            assert inside[depth > slack].all() and not inside[depth < -slack].any()
            assert (colour[depth > 1] > 127).all() and (colour[depth < -1] < 128).all()


def test_a_mask_is_padded_with_its_ignored_label(folder):
    steps = {"image": [{"random_crop": {"size": 70, "pad_if_needed": True, "fill": 9}}]}
    (batch,) = dataprep.load(folder / "encoded.h5").batches(8, steps=steps, pad=0)
    np.testing.assert_array_equal(batch["mask"] == 255, batch["image"][..., 2] == 9)
    assert (batch["mask"] == 255).any() and batch["boxes"].shape == (8, 2, 4)


@pytest.mark.parametrize("stored_as", ["ragged", "encoded"])
def test_an_export_that_is_built_again_still_moves_as_one(folder, stored_as):
    dataprep.export(folder / f"{stored_as}.h5", "out")
    steps = {"image": [{"random_crop": {"size": [30, 70], "pad_if_needed": True}}, "flip"]}
    (expected,), (actual,) = (
        dataprep.load(path).batches(8, steps=steps, pad=0)
        for path in (folder / f"{stored_as}.h5", rebuilt())
    )
    np.testing.assert_equal(actual, expected)
    assert (actual["mask"] == 255).any()


def test_a_mask_with_its_channel_first_moves_and_a_transposed_one_is_refused(folder):
    image, steps = {"steps": [{"crop": [40, 40]}]}, {"image": [{"flip": 1}]}
    dataset = dataprep.load(painted(folder, "a.h5", image, mask={"shape": [1, 40, 40]}))
    (batch,) = dataset.batches(8, steps=steps)
    np.testing.assert_array_equal(batch["mask"], dataset[:]["mask"][..., ::-1])
    mask = {"steps": [{"transpose": [1, 0]}]}
    with pytest.raises(DataprepError, match="Move the transpose"):
        dataprep.load(painted(folder, "b.h5", image, mask=mask)).batches(8, steps=steps)


def test_collate_pads_a_mask_with_its_ignored_label(folder):
    need_module("torch")
    dataset = dataprep.load(folder / "ragged.h5")
    batch = dataset.collate(list(dataset))
    assert ((batch["mask"] == 255) == (batch["mask_mask"] == 0)).all()
    assert (batch["mask"] == 255).any()


def test_a_rows_draws_depend_on_seed_epoch_and_row_alone():
    dataset, steps = saved(), {"x": AUGMENT}
    expected = by_row(dataset.batches(20, steps=steps, seed=1, epoch=2))
    options = {"steps": steps, "seed": 1, "epoch": 2, "shuffle": True}
    assert by_row(dataset.batches(3, workers=2, **options)) == expected
    copy = pickle.loads(pickle.dumps(dataset.batches(7, workers=1, processes=True, **options)))
    assert by_row(copy) == expected
    assert by_row(dataset.subset([9, 4]).batches(3, **options)) == {n: expected[n] for n in (4, 9)}
    first, rest = dataset.batches(3, **options), dataset.batches(3, steps=steps, shuffle=True)
    seen = by_row(islice(first, 2))
    rest.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert seen | by_row(rest) == expected
    for other in (by_row(rest), by_row(dataset.batches(20, steps=steps, seed=2, epoch=2))):
        assert sum(other[row] == expected[row] for row in expected) <= 1


def test_a_random_crop_starts_anywhere_equally_often_and_half_are_flipped():
    dataset = saved(x=np.broadcast_to(places(4, 5), (3000, 4, 5, 2)))
    (batch,) = dataset.batches(3000, steps={"x": [{"random_crop": {"size": [5, 5], "padding": 1}}]})
    padded = np.pad(places(4, 5), [(1, 1), (1, 1), (0, 0)])
    crops = [padded[top : top + 5, left : left + 5] for top in range(2) for left in range(3)]
    counts = [(batch["x"] == crop).all(axis=(1, 2, 3)).sum() for crop in crops]
    assert sum(counts) == 3000 and counts == pytest.approx([500] * 6, rel=0.15)
    (batch,) = dataset.batches(3000, steps={"x": ["flip"]})
    counts = [(batch["x"] == places(4, 5)[:, ::way]).all(axis=(1, 2, 3)).sum() for way in (1, -1)]
    assert sum(counts) == 3000 and counts == pytest.approx([1500] * 2, rel=0.06)


@pytest.mark.parametrize("stored", [[], [{"encode": "png"}]], ids=str)
def test_a_resized_crop_is_pillows_and_sources_with_the_same_steps_get_the_same_draws(stored):
    np.savez("in.npz", x=IMAGES, places=np.broadcast_to(places(24, 30), (20, 24, 30, 2)))
    recipe = {"from": "in.npz", "sources": {"x": {"steps": stored}, "places": {}}}
    dataset = dataprep.load(dataprep.to_h5(recipe, "f.h5"))
    large = {"random_resized_crop": {"size": [48, 60], "filter": "nearest"}}
    (batch,) = dataset.batches(20, steps={"x": AUGMENT[:1], "places": [large]})
    for image, result, origin in zip(IMAGES, batch["x"], batch["places"], strict=True):
        (top, left), (bottom, right) = origin[0, 0] - 1, origin[-1, -1]
        part = Image.fromarray(image).crop((left, top, right, bottom))
        np.testing.assert_array_equal(result, part.resize((12, 16), Image.Resampling.BILINEAR))
        corners = np.arange(48) * (int(bottom) - top) / 48
        assert (np.abs(origin[:, 0, 0] - 1.0 - top - corners + 0.5) <= 0.5).all()


@pytest.mark.parametrize(
    ("size", "draws", "part"),
    [
        # A square of 54% does not fit, so the second try has 8%. Then 54% at a ratio of 4/3.
        ((200, 100), [0.5, 0.999, 0.5, 0.5, 0, 0.5], (80, 60, 40, 40)),
        ((100, 200), [0.999, 0, 0.5, 1], (10, 0, 90, 120)),
        # No try fits, so it takes the centre at the nearest ratio.
        ((30, 300), [0, 0, 0.9, 0.5], (0, 130, 30, 40)),
        ((300, 30), [0, 0, 0.9, 0.5], (130, 0, 40, 30)),
    ],
)
def test_the_part_is_chosen_as_torchvision_chooses_it(size, draws, part):
    assert parse_step({"random_resized_crop": 8}, at_load=True).part(size, draws) == part


def test_other_steps_give_what_a_build_gives_in_arrays_that_torch_can_share():
    np.savez("in.npz", x=IMAGES, y=np.arange(20) % 3)
    scaled = {"standardise": {"axis": 0, "mean": [1, 2, 3], "std": [4, 5, 6]}}
    steps = {"x": [{"resize": [9, 8]}, {"transpose": [2, 0, 1]}, scaled], "y": ["one_hot"]}
    sources = {"x": {}, "y": {"classes": "auto"}}
    plain = dataprep.to_h5({"from": "in.npz", "sources": sources}, "plain.h5")
    sources = {name: source | {"steps": steps[name]} for name, source in sources.items()}
    built = dataprep.load(dataprep.to_h5({"from": "in.npz", "sources": sources}, "built.h5"))
    (batch,) = dataprep.load(plain).batches(20, steps=steps)
    for name, values in batch.items():
        np.testing.assert_array_equal(values, built[:][name], strict=True)
        assert values.flags.c_contiguous and values.flags.writeable


def test_ragged_examples_can_be_shared_too_and_a_batch_may_be_empty(folder):
    dataset, steps = dataprep.load(folder / "encoded.h5"), {"image": ["flip"]}
    for batch in (*dataset.batches(8), *dataset.batches(8, steps=steps)):
        flags = [example.flags for examples in batch.values() for example in examples]
        assert all(each.c_contiguous and each.writeable for each in flags)
    (batch,) = dataset.subset([0]).batches(1, rank=1, world_size=2, steps={"image": AUGMENT})
    assert (batch["image"].shape, len(batch["boxes"])) == ((0, 16, 12, 3), 0)


@pytest.mark.parametrize("steps", [{}, {"x": []}], ids=str)
def test_no_steps_change_nothing(steps):
    (batch,) = saved().batches(20, steps=steps)
    np.testing.assert_array_equal(batch["x"], IMAGES)


def test_sound_is_cut_at_random_too():
    dataset = saved(x=[np.arange(length) for length in (50, 9, 70)])
    (batch,) = dataset.batches(3, steps={"x": [{"random_crop": 8}]})
    assert batch["x"].shape == (3, 8) and (np.diff(batch["x"]) == 1).all()


def test_an_image_that_is_too_small_is_named_by_its_row():
    dataset = saved(x=[*IMAGES[:12], IMAGES[0, :5]])
    with pytest.raises(DataprepError, match=r"source 'x': row 12: .*pad_if_needed: true"):
        list(dataset.batches(5, steps={"x": [{"random_crop": [8, 8]}]}))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["flip"], "a list of steps for each source"),
        ({"imgae": ["flip"]}, "no source 'imgae' is loaded. Did you mean 'image'"),
        ({"image": ["flipp"]}, "Did you mean 'flip'"),
        ({"image": ["random_crop"]}, "it needs `size`"),
        ({"image": [{"random_crop": [99, 99]}]}, "too small to crop"),
        ({"image": [{"random_crop": {"size": 9, "fill": -1}}]}, "-1"),
        ({"image": [{"random_resized_crop": {"size": 9, "scale": [1, 0.5]}}]}, "the least first"),
        ({"image": [{"random_resized_crop": {"size": 9, "scale": [8, 100]}}]}, "shares of the"),
        ({"image": ["standardise"]}, "`mean` and `std`"),
        ({"image": [{"patches": 8}]}, "runs only in a build"),
        ({"image": [{"encode": "png"}]}, "runs only in a build"),
        ({"image": [{"transpose": [2, 0, 1]}, "flip"]}, "put the flip before the transpose"),
        ({"image": ["flip", {"transpose": [1, 0, 2]}]}, "cannot follow a swap"),
        ({"image": ["flip"], "mask": ["flip"]}, "to 'image' alone"),
        ({"boxes": [{"crop": [1, 2]}]}, "to 'image' alone"),
    ],
)
def test_wrong_steps_are_refused_before_the_first_batch(folder, steps, message):
    with pytest.raises(DataprepError, match=message):
        dataprep.load(folder / "encoded.h5").batches(4, steps=steps)


def test_what_could_not_move_with_its_image_is_refused(folder):
    def refusal(path, **options):
        with pytest.raises(DataprepError) as error:
            dataprep.load(path, **options).batches(4, steps={"image": AUGMENT})
        return str(error.value)

    assert "needs 'boxes' too" in refusal(folder / "encoded.h5", sources=["image", "labels"])
    assert "drop `decode=False`" in refusal(folder / "encoded.h5", decode=False)
    scale = [{"scale": {"divide": 16}}]
    assert "after its scale step" in refusal(
        painted(folder, "a.h5", STORED_AS["ragged"], boxes={"steps": scale})
    )
    steps = {"image": AUGMENT, "boxes": scale}
    (batch,) = dataprep.load(folder / "ragged.h5").batches(8, steps=steps, pad=0)
    assert 0 < batch["boxes"].max() <= 1
    lone = painted(folder, "b.h5", STORED_AS["ragged"], mask={"follows": None})
    assert "Give it the same steps" in refusal(lone)
    (batch,) = dataprep.load(lone).batches(8, steps={"image": AUGMENT, "mask": AUGMENT})
    assert (batch["mask"][batch["image"][..., 0] == 255] == 1).all()


def test_labels_that_no_recipe_declared_are_not_blended():
    dataset = saved(
        mask=np.kron(np.eye(2, dtype=np.uint8)[None] * 7, np.ones((1, 16, 16), np.uint8))
    )
    with pytest.raises(DataprepError, match="`filter: nearest`"):
        dataset.batches(1, steps={"mask": AUGMENT})
    nearest = {"random_resized_crop": {"size": 50, "filter": "nearest"}}
    (batch,) = dataset.batches(1, steps={"mask": [nearest]})
    assert {*batch["mask"].flat} <= {0, 7}


def test_a_recipe_cannot_have_a_random_step():
    with pytest.raises(DataprepError, match=r"give it to `batches\(steps=...\)`"):
        dataprep.to_h5({"sources": {"x": {"from": "x.npy", "steps": ["flip"]}}}, "f.h5")


def test_loading_without_steps_imports_none(folder):
    program = (
        f"import sys, dataprep; list(dataprep.load({str(folder / 'encoded.h5')!r}).batches(4));"
        "print({'pydantic', 'dataprep.steps', 'dataprep.formats'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
