"""Draft from a hub and build the draft; and small files for the hubs to hold."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from PIL import Image

from tests.support.commands import run
from tests.support.recipes import contents


def drafted(arguments):
    """The draft, which is also saved as r.yaml."""
    Path("r.yaml").write_text(text := run(f"init {arguments}").stdout)
    return yaml.safe_load(text)


def built(arguments=None, flags=""):
    if arguments:
        drafted(arguments)
    run(f"to-h5 r.yaml -o out.hdf5 --force {flags}")
    return contents("out.hdf5")


def left_out():
    lines = Path("r.yaml").read_text().splitlines()
    return "".join(line for line in lines if line.startswith("# Left out"))


def parquet(columns, features=None):
    """`features` go where the datasets library puts them."""
    table = pa.table(columns)
    if features:
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        table = table.replace_schema_metadata(metadata)
    pq.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def card(body="", **metadata):
    return f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---\n{body}"


def png(seed, size=(4, 6, 3)):
    pixels = np.random.default_rng(seed).integers(0, 256, size, np.uint8)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()
