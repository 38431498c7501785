"""Build a recipe from its text, and read the result without our reader."""

import hashlib
import json
import textwrap
from pathlib import Path

import h5py
import numpy as np
import yaml
from PIL import Image

from tests.support.commands import ROOT, error_of, run
from tests.support.requirements import fashion_mnist_folder


def recipe(text, path="r.yaml"):
    Path(path).write_text(textwrap.dedent(text).lstrip("\n"))
    return path


def debian_recipe(mirror):
    """The bundled Fashion-MNIST, with the hashes of Debian's files, which it compressed again."""
    data = yaml.safe_load((ROOT / "configs/fashion_mnist.yaml").read_text())
    data["mirrors"] = [mirror]
    for name in data["files"]:
        digest = hashlib.sha256((fashion_mnist_folder() / name).read_bytes()).hexdigest()
        data["files"][name] = f"sha256:{digest}"
    return recipe(yaml.safe_dump(data, sort_keys=False), "fashion_mnist.yaml")


def build(text, flags=""):
    run(f"to-h5 {recipe(text)} -o out.hdf5 {flags}")
    return contents("out.hdf5")


def refusal(text, flags=""):
    message = error_of(f"to-h5 {recipe(text)} -o out.hdf5 {flags}")
    assert not Path("out.hdf5").exists()
    return message


def arrays(**named):
    for name, values in named.items():
        np.save(f"{name}.npy", values)


def contents(path):
    """`{split: {source: rows}}`, by h5py and Fuel's split table."""
    found = {}
    with h5py.File(path) as file:
        for row in file.attrs["split"]:
            if row["available"]:
                dataset = file[row["source"].decode()]
                values = (
                    dataset.asstr()[:] if h5py.check_string_dtype(dataset.dtype) else dataset[:]
                )
                if len(dataset.dims[0]):
                    for at, shape in enumerate(dataset.dims[0]["shapes"][:]):
                        values[at] = values[at].reshape(shape)
                rows = (
                    file[row["indices"]][:] if row["indices"] else slice(row["start"], row["stop"])
                )
                found.setdefault(row["split"].decode(), {})[row["source"].decode()] = values[rows]
    return found


def lists(found, source=None):
    """`contents` as plain lists; of one source, if it is named."""
    plain = {
        split: {name: [np.asarray(row).tolist() for row in rows] for name, rows in own.items()}
        for split, own in found.items()
    }
    return (
        plain if source is None else {s: own[source] for s, own in plain.items() if source in own}
    )


def attribute(source, name, path="out.hdf5"):
    with h5py.File(path) as file:
        value = file[source].attrs[name]
        return json.loads(value) if name == "learned" else value.tolist()


def record(path="out.hdf5"):
    with h5py.File(path) as file:
        return json.loads(file["_dataprep/record"][:].tobytes())


def picture(path, shade, size=(6, 4)):
    """An RGB image of one shade, so that a pixel says which file a row came from."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (shade,) * 3).save(path)


def tree(folder="."):
    """Every file's bytes."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
