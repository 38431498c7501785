"""The bundled recipes, on made-up files that have the structure of the real downloads."""

import gzip
import io
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import dataprep
from dataprep import bundled
from dataprep.ranges import parse_range
from dataprep.recipe import document, load_recipe
from tests.support.commands import ROOT
from tests.support.fuel import fuel_rows, run_old_fuel
from tests.support.media import idx, image, mat, noise, python2_pickle, tar, write, zipped

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.errors.DataprepWarning")


def build(name, files, **changes):
    """Build a bundled recipe from `files`, which stand in for its downloads."""
    recipe = document.parse(bundled.find(name).read_bytes())
    assert set(recipe["files"]) == set(files)
    local = {file: {"url": str(write(f"in/{file}", files[file]).resolve())} for file in files}
    recipe = {**recipe, "mirrors": [], "files": local, **changes}
    return dataprep.to_h5(recipe, output=load_recipe(name).output)


def by_fuel(converter, *arguments, prelude=""):
    """The file that Fuel's converter makes of the same inputs."""
    module, function = converter.split(".")
    Path("fuel").mkdir()
    call = f"converter.{function}(*{(*arguments, 'in', 'fuel')})"
    run_old_fuel(f"from fuel.converters import {module} as converter\n{prelude}\n{call}")
    (path,) = Path("fuel").iterdir()
    return path


def axes(path, source):
    with h5py.File(path) as file:
        return [axis.label for axis in file[source].dims]


def classes(path, source):
    with h5py.File(path) as file:
        return list(file[source].attrs["classes"])


def assert_as_fuel(ours, theirs, splits, but=()):
    assert ours.name == theirs.name
    for split in splits:
        found, expected = fuel_rows(ours, split), fuel_rows(theirs, split)
        assert found.keys() == expected.keys()
        for source in expected:
            assert axes(ours, source) == axes(theirs, source)
            if source not in but:
                assert_array_equal(found[source], expected[source], strict=True)


def photograph(seed, height=12, width=16):
    return image(noise(height, width, 3, seed=seed), "JPEG")


def planes(encoded):
    return np.asarray(Image.open(io.BytesIO(encoded))).transpose(2, 0, 1)


@pytest.mark.parametrize("name", bundled.names())
def test_every_recipe_is_valid_credited_and_listed(name):
    recipe = load_recipe(name).recipe
    assert recipe.description and recipe.citation
    assert name == "dogs_vs_cats" or all(file.hash for file in recipe.files.values())
    assert f"`{name}`" in (ROOT / "docs" / "init.md").read_text()


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist", "kmnist"])
def test_the_mnists(name):
    files = {}
    for part, rows in (("train", 12), ("t10k", 4)):
        files[f"{part}-images-idx3-ubyte.gz"] = gzip.compress(idx(noise(rows, 28, 28, seed=rows)))
        files[f"{part}-labels-idx1-ubyte.gz"] = gzip.compress(idx(noise(rows, seed=rows) % 10))
    ours = build(name, files)
    assert ours.name == f"{name}.hdf5"
    assert_as_fuel(ours.rename("mnist.hdf5"), by_fuel("mnist.convert_mnist"), ["train", "test"])


def test_cifar10():
    def batch(seed):
        labels = (noise(3, seed=seed) % 10).tolist()
        data = noise(3, 3072, seed=seed)
        return python2_pickle({"batch_label": "a batch", "labels": labels, "data": data})

    members = {f"data_batch_{n}": batch(n) for n in (4, 3, 2, 5, 1)}
    members |= {"readme.html": b"<meta>", "test_batch": batch(6), "batches.meta": b"\x80\x02}."}
    archive = tar({f"cifar-10-batches-py/{name}": data for name, data in members.items()})
    ours = build("cifar10", {"cifar-10-python.tar.gz": archive})
    assert_as_fuel(ours, by_fuel("cifar10.convert_cifar10"), ["train", "test"])


def test_cifar100():
    def batch(fine, coarse):
        data = noise(len(fine), 3072, seed=len(fine))
        return python2_pickle({"fine_labels": fine, "coarse_labels": coarse, "data": data})

    members = {"file.txt~": b"", "train": batch([19, 29, 99], [11, 15, 13])}
    members |= {"test": batch([49, 0], [10, 4]), "meta": b"\x80\x02}."}
    archive = tar({f"cifar-100-python/{name}": data for name, data in members.items()})
    ours = build("cifar100", {"cifar-100-python.tar.gz": archive})
    assert_as_fuel(ours, by_fuel("cifar100.convert_cifar100"), ["train", "test"])
    assert classes(ours, "fine_labels")[19] == "cattle"
    assert classes(ours, "coarse_labels")[11] == "large_omnivores_and_herbivores"


def test_svhn():
    labels = {"train": [1, 10, 9, 2], "test": [10, 5], "extra": [3, 3, 10]}
    files = {
        f"{split}_32x32.mat": mat(
            {"X": noise(32, 32, 3, len(y), seed=len(y)), "y": np.array(y, "u1")[:, None]},
            do_compression=True,
        )
        for split, y in labels.items()
    }
    assert_as_fuel(build("svhn", files), by_fuel("svhn.convert_svhn_format_2"), labels)


def test_iris():
    text = (
        b"5.1,3.5,1.4,0.2,Iris-setosa\n7.0,3.2,4.7,1.4,Iris-versicolor\n"
        b"6.3,3.3,6.0,2.5,Iris-virginica\n\n"
    )
    assert_as_fuel(build("iris", {"iris.data": text}), by_fuel("iris.convert_iris"), ["all"])


def test_adult():
    person = "{}, {}, 77516, 9th, 5, Divorced, Sales, Wife, White, Female, 2174, 0, 40, {}, {}\n"
    train = [
        person.format(39, "Private", "Holand-Netherlands", "<=50K"),
        person.format(18, "Never-worked", "?", "<=50K"),
        person.format(50, "State-gov", "Cambodia", ">50K"),
    ]
    test = [
        person.format(60, "?", "Cuba", "<=50K."),
        person.format(25, "Private", "Cambodia", ">50K."),
        person.format(44, "State-gov", "Cambodia", "<=50K."),
    ]
    files = {
        "adult.data": "".join([*train, "\n"]).encode(),
        "adult.test": "".join(["|1x3 Cross validator\n", *test, "\n"]).encode(),
    }
    ours = build("adult", files)
    assert_as_fuel(ours, by_fuel("adult.convert_adult"), ["train", "test"], but=["features"])

    def row(age, workclass, country):
        """Each text column takes as many places as it has categories, in alphabetical order."""
        values = np.zeros(104)
        values[[0, 8, 25, 60, 61, 62]] = age, 77516, 5, 2174, 0, 40
        values[[1 + workclass, 9 + 6, 26, 33 + 11, 47 + 5, 53 + 4, 58, 63 + country]] = 1
        return values

    features = {split: fuel_rows(ours, split)["features"] for split in ("train", "test")}
    assert_array_equal(features["train"], [row(39, 2, 14), row(50, 5, 0)], strict=True)
    assert_array_equal(features["test"], [row(25, 2, 0), row(44, 5, 0)])


def test_binarized_mnist():
    splits = {"train": 4, "valid": 2, "test": 3}
    files = {
        f"binarized_mnist_{split}.amat": "".join(
            " ".join(map(str, row)) + "\n" for row in noise(rows, 784, seed=rows) % 2
        ).encode()
        for split, rows in splits.items()
    }
    ours = build("binarized_mnist", files)
    assert_as_fuel(ours, by_fuel("binarized_mnist.convert_binarized_mnist"), splits)


@pytest.mark.parametrize(
    ("name", "size"), [("caltech101_silhouettes", 28), ("caltech101_silhouettes16", 16)]
)
def test_caltech101_silhouettes(name, size):
    variables = {"classnames": np.array(["Airplanes Side 2", "ant"], object)}
    for split, labels in {"train": [1, 101, 7], "val": [101, 2], "test": [5, 1]}.items():
        variables[f"{split}_data"] = noise(len(labels), size * size, seed=labels[0]) % 2
        variables[f"{split}_labels"] = np.array(labels, "u1")[:, None]
    ours = build(name, {f"caltech101_silhouettes_{size}_split1.mat": mat(variables)})
    theirs = by_fuel("caltech101_silhouettes.convert_silhouettes", size)
    assert_as_fuel(ours, theirs, ["train", "valid", "test"])


@pytest.mark.parametrize(("name", "which"), [("celeba", "aligned_cropped"), ("celeba_64", "64")])
def test_celeba(name, which):
    # PNG under the JPEG names, since the two Pillows' JPEG libraries round differently.
    faces = {f"{n:06}.jpg": image(noise(218, 178, 3, seed=n)) for n in (3, 1, 5, 2, 4)}
    lines = ["5", "".join(f"Attribute_{n} " for n in range(40))]
    for seed, face in enumerate(sorted(faces)):
        lines.append(face + "".join("  1" if bit % 2 else " -1" for bit in noise(40, seed=seed)))
    files = {
        "img_align_celeba.zip": zipped({f"img_align_celeba/{n}": faces[n] for n in faces}),
        "list_attr_celeba.txt": "".join(f"{line}\r\n" for line in lines).encode(),
    }
    ours = build(name, files, splits={"rows": {"train": "0:3", "valid": "3:4", "test": "4:"}})
    sizes = "converter.TRAIN_STOP, converter.VALID_STOP, converter.NUM_EXAMPLES = 3, 4, 5"
    theirs = by_fuel("celeba.convert_celeba", which, prelude=sizes)
    assert_as_fuel(ours, theirs, ["train", "valid", "test"])
    rows = load_recipe(name).recipe.splits.rows.values()
    counts = [len(range(202_599)[parse_range(span)]) for span in rows]
    assert counts == [162_770, 19_867, 19_962]


def test_dogs_vs_cats():
    names = ["train/dog.0", "train/cat.10", "train/cat.2", "test1/10", "test1/9"]
    photos = {f"{name}.jpg": photograph(n, 10 + n, 20 - n) for n, name in enumerate(names)}
    files = {
        f"{part}.zip": zipped({f"{part}/": b""} | {n: p for n, p in photos.items() if part in n})
        for part in ("train", "test1")
    }
    ours = build("dogs_vs_cats", files)
    train, test = fuel_rows(ours, "train"), fuel_rows(ours, "test")
    assert_array_equal(train["targets"], np.array([[0], [0], [1]], "u1"), strict=True)
    assert list(test) == ["image_features"]
    found = [*train["image_features"], *test["image_features"]]
    for row, position in zip(found, [2, 1, 0, 4, 3], strict=True):
        assert_array_equal(row, planes(photos[f"{names[position]}.jpg"]), strict=True)


def test_ilsvrc2012():
    labels = {
        "train": {"n02119789_10.JPEG": 0, "n02119789_9.JPEG": 0, "n01440764_18.JPEG": 1},
        "valid": {"ILSVRC2012_val_00000002.JPEG": 0, "ILSVRC2012_val_00000001.JPEG": 1},
        "test": {"ILSVRC2012_test_00000001.JPEG": None},
    }
    names = [name for split in labels.values() for name in split]
    photos = {name: photograph(seed) for seed, name in enumerate(names)}
    photos["n02119789_9.JPEG"] = image(noise(4, 4), "PNG")

    def archive(prefix, folder=""):
        return tar({folder + n: photos[n] for n in names if n.startswith(prefix)}, "w")

    synsets = [
        (1, "n02119789", "kit fox"),
        (2, "n01440764", "tench"),
        (1001, "n00001740", "entity"),
    ]
    fields = [("ILSVRC2012_ID", "O"), ("WNID", "O"), ("words", "O")]
    devkit = {
        "meta.mat": mat({"synsets": np.array(synsets, fields)}, oned_as="column"),
        "ILSVRC2012_validation_ground_truth.txt": b"2\n1\n",
    }
    by_class = {f"{wnid}.tar": archive(wnid) for wnid in ("n01440764", "n02119789")}
    files = {
        "ILSVRC2012_img_train.tar": tar(by_class, "w"),
        "ILSVRC2012_img_val.tar": archive("ILSVRC2012_val"),
        "ILSVRC2012_img_test_v10102019.tar": archive("ILSVRC2012_test", "test/"),
        "ILSVRC2012_devkit_t12.tar.gz": tar(
            {f"ILSVRC2012_devkit_t12/data/{name}": data for name, data in devkit.items()}
        ),
    }
    ours = build("ilsvrc2012", files)
    for split, expected in labels.items():
        rows = fuel_rows(ours, split)
        assert rows["filenames"].dtype == "S32"
        order = [name.decode() for (name,) in rows["filenames"]]
        assert sorted(order) == sorted(expected)
        assert [row.tobytes() for row in rows["encoded_images"]] == [photos[n] for n in order]
        if split == "test":
            assert "targets" not in rows
        else:
            targets = np.array([[expected[name]] for name in order], "i2")
            assert_array_equal(rows["targets"], targets, strict=True)


def test_imdb():
    members = {
        "README": "",
        "imdbEr.txt": "0.04",
        "train/urls_pos.txt": "http://127.0.0.1/title",
        "train/labeledBow.feat": "9 0:9",
        "train/pos/0_9.txt": "Très bien.<br /><br />Really.",
        "train/neg/10_2.txt": "Dull.",
        "train/neg/9_1.txt": "Bad\x85 very.",
        "train/unsup/0_0.txt": "A film.",
        "test/pos/0_10.txt": "Good.",
    }
    archive = tar({f"aclImdb/{name}": text.encode() for name, text in members.items()})
    ours = build("imdb", {"aclImdb_v1.tar.gz": archive})
    train, test, unsup = (fuel_rows(ours, split) for split in ("train", "test", "unsup"))
    texts = [text.decode() for text in train["features"]]
    assert texts == ["Bad\x85 very.", "Dull.", "Très bien.<br /><br />Really."]
    assert (train["targets"].tolist(), test["targets"].tolist()) == ([[0], [0], [1]], [[1]])
    assert {source: list(rows) for source, rows in unsup.items()} == {"features": [b"A film."]}
