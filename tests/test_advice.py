"""Following the advice of a message gives the right rows.

In each recipe, `<<OLD|NEW>>` is the user's edit: the build stops with OLD, and succeeds with NEW.
"""

import hashlib
import json
import pickle
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import soundfile
import tifffile
from PIL import Image

import dataprep
from tests.support.annotations import coco
from tests.support.commands import run
from tests.support.media import png16
from tests.support.recipes import build, lists, refusal
from tests.support.requirements import need_module
from tests.support.servers.scripted import Act
from tests.support.tokenizers import tiny_tokenizer
from tests.support.volumes import AXIAL, dicom, nifti

_EDIT = re.compile(r"<<(.*?)\|(.*?)>>")
EXTRAS = {
    "netcdf": "xarray",
    "resample": "soxr",
    "coco": "pycocotools",
    ".nii": "nibabel",
    "dicom": "pydicom",
    "zarr": "zarr",
    "tokenise": "tokenizers",
}


class Case(NamedTuple):
    says: str
    files: dict
    recipe: str
    rows: list | tuple
    """Of the source `x` in the first split; or as a tuple, only their shape."""


class Sound(NamedTuple):
    frames: int
    rate: int = 8000
    channels: int = 1


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if callable(content):
        content(path)
    elif isinstance(content, Sound):
        samples = np.sin(np.arange(content.frames * content.channels)) / 2
        soundfile.write(path, samples.reshape(-1, content.channels), content.rate)
    elif path.suffix == ".npy":
        np.save(path, content)
    elif isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    elif isinstance(content, dict | list):
        path.write_text(json.dumps(content))
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def grey(value, dtype=np.uint8, shape=(1, 1)):
    return np.full(shape, value, dtype)


def tiff(*stacks):
    def save(path):
        with tifffile.TiffWriter(path) as writer:
            for stack in stacks:
                writer.write(stack, photometric="rgb" if stack.shape[-1] == 3 else "minisblack")

    return save


def frame(by_index):
    return pd.DataFrame({"a": by_index}).to_parquet


def netcdf(*axes):
    def save(path):
        import xarray

        values = np.arange(2.0).reshape([2 if axis == "a" else 1 for axis in axes])
        xarray.Dataset({"v0": (axes, values)}).to_netcdf(path)

    return save


def grid(latitudes, path):
    import xarray

    data = xarray.Dataset({"v": (("time", "lat"), [latitudes])}, {"lat": latitudes})
    data.to_zarr(path, consolidated=False) if path.suffix == ".zarr" else data.to_netcdf(path)


def scan_slice(position, path):
    place = {"ImagePositionPatient": position, "ImageOrientationPatient": AXIAL}
    path.write_bytes(dicom(np.ones((1, 2, 2), np.uint16), PixelSpacing=[1, 1], **place))


DAYS = "day,shop,n\n2024-01-01,a,1\n2024-01-02,a,2\n2024-01-03,a,3\n"
ONE_HOT = "{from: t.csv, sources: {x: {select: [a, b], steps: [%s]}}}"

IDS = pd.DataFrame({"id": [20240103], "price": [1.5]})

TABLES = [
    *(
        Case(
            "select `{expr: float(COLUMN)}`",
            {name: save},
            f"{{from: {name}, "
            "sources: {x: {select: [<<id|{expr: float(id)}>>, price], dtype: float32}}}",
            [[20240104, 1.5]],
        )
        for name, save in {"t.csv": IDS.to_csv, "t.parquet": IDS.to_parquet}.items()
    ),
    Case(
        "`subtotals: skip`",
        {"t.csv": "shop,n\na,1\nb,2\nSubtotal,3\nc,4\nd,7\n"},
        "{from: t.csv, format: {name: csv<<|, subtotals: skip>>}, sources: {x: {select: n}}}",
        [1, 2, 4, 7],
    ),
    *(
        Case(
            "seem to be quoted with '",
            {"t.csv": f"kind;text\n{lines}"},
            f"{{from: t.csv, format: {{name: csv<<|, quote: {quote}>>}}, "
            "sources: {x: {select: text}}}",
            rows,
        )
        for lines, quote, rows in [
            ("a;'x; y'\nb;\"F\" is on\nc;'it''s'\n", '"\'"', ["x; y", '"F" is on', "it's"]),
            ("a;'x'\nb;'y'\nc;'z'\n", "'\"'", ["'x'", "'y'", "'z'"]),
        ]
    ),
    Case(
        "latin-1 takes any bytes",
        {"t.csv": b"a,b\n1,caf\xe9\n2,\x81\n"},
        "{from: t.csv, format: {name: csv, encoding: <<cp1252|latin-1>>}, "
        "sources: {x: {select: a}}}",
        [1, 2],
    ),
    Case(
        "`subtotals: keep`",
        {"t.csv": "shop,n\na,1\nb,2\nSubtotal,3\nc,4\nd,7\n"},
        "{from: t.csv, format: {name: csv<<|, subtotals: keep>>}, sources: {x: {select: n}}}",
        [1, 2, 3, 4, 7],
    ),
    Case(
        "`trim: true` to make them one",
        {"t.csv": "n,kind\n1,a\n2, a\n3,b\n4, b\n5,a\n6,b\n"},
        "{from: t.csv, format: {name: csv<<|, trim: true>>}, "
        "sources: {x: {select: kind, classes: auto}}}",
        [0, 0, 1, 1, 0, 1],
    ),
    *(
        Case(
            "could be one class or two",
            {f"{folder}/1.png": grey(0) for folder in ("a/sign1", "a/sign2", "b/sign1")},
            "{sources: {x: {from: '*/*/*.png', classes: auto, "
            f"select: <<folder|{{pattern: '{pattern}'}}>>}}}}}}",
            labels,
        )
        for pattern, labels in [
            ("([^/]+/[^/]+)/[^/]+$", [0, 1, 2]),
            ("([^/]+)/[^/]+$", [0, 1, 0]),
        ]
    ),
    Case(
        "set `skip_rows: 2`",
        {"t.csv": "1,2\n3,4\na,b\n5,6\n"},
        "{from: t.csv, format: {name: csv<<|, skip_rows: 2>>}, sources: {x: {select: b}}}",
        [6],
    ),
    Case(
        "`decimal` or `thousands`",
        {"t.csv": "a;b\n1.234;2.500\n3.100;4.750\n"},
        "{from: t.csv, format: {name: csv<<|, thousands: .>>}, sources: {x: {select: a}}}",
        [1234, 3100],
    ),
    Case(
        "set `names: ['a', 'b']`",
        {"1.csv": "a,b\n1,2\n", "2.csv": "3,4\n5,6\n"},
        "{from: '*.csv', format: {name: csv<<|, names: [a, b]>>}, sources: {x: {select: 1}}}",
        [2, 4, 6],
    ),
    Case(
        "For columns, set `format: csv`",
        {"t.txt": "a,b\n1,2\n"},
        "{from: t.txt, format: <<text|csv>>, sources: {x: {select: b}}}",
        [2],
    ),
    Case(
        "Set `format` to one of",
        {"t.xyz": "one\ntwo\n"},
        "{from: t.xyz, <<|format: text, >>sources: {x: {}}}",
        ["one", "two"],
    ),
    Case(
        "`orient: lines` for an example a file",
        {"1.json": {"a": [1, 2]}, "2.json": {"a": [3, 4]}},
        "{from: '*.json', format: {name: jsonl<<|, orient: lines>>}, sources: {x: {select: a}}}",
        [[1, 2], [3, 4]],
    ),
    Case(
        "`orient: columns` for tables",
        {"1.json": {"a": [1, 2]}, "2.json": {"a": [3, 4]}},
        "{from: '*.json', format: {name: jsonl<<|, orient: columns>>}, sources: {x: {select: a}}}",
        [1, 2, 3, 4],
    ),
    Case(
        "Name one with the format's `rows`",
        {"t.json": {"old": [{"a": 1}], "new": [{"a": 2}, {"a": 3}]}},
        "{from: t.json, format: {name: jsonl<<|, rows: new>>}, sources: {x: {select: a}}}",
        [2, 3],
    ),
    Case(
        "Set `select` to one of",
        {"t.pkl": pickle.dumps({"a": [1, 2], "b": [3, 4]})},
        "sources: {x: {from: t.pkl<<|, select: b>>}}",
        [3, 4],
    ),
    Case(
        "Leave out `select`",
        {"t.npy": np.ones(3)},
        "sources: {x: {from: t.npy<<, select: 1|>>}}",
        (3,),
    ),
    Case(
        "Set the format's `encoding`",
        {"t.txt": "café".encode("cp1252")},
        "{from: t.txt, format: {name: text_file<<|, encoding: cp1252>>}, sources: {x: {}}}",
        ["café"],
    ),
    Case(
        "give the source the step `standardise`",
        {"t.csv": "a\n1\n3\n"},
        "{from: t.csv, sources: {x: {select: <<{expr: a - mean(a)}|a, steps: standardise>>}}}",
        [-1, 1],
    ),
    Case(
        "Name the column in the `columns` of a `one_hot` step",
        {"t.csv": "a,b\nu,01\nv,02\n"},
        ONE_HOT % "{one_hot: {columns: [a<<|, b>>]}}",
        [[1, 0, 1, 0], [0, 1, 0, 1]],
    ),
    Case(
        "`map: {values: {'PARIS': 'Paris'}, columns: COLUMN}`",
        {"t.csv": "a,b\nParis,1\nPARIS,2\nRome,3\n"},
        ONE_HOT % "<<|{map: {values: {'PARIS': 'Paris'}, columns: a}}, >>one_hot",
        [[1, 0, 1], [1, 0, 2], [0, 1, 3]],
    ),
    Case(
        "`unit: '$'`",
        {"t.csv": "a,b\nu,$1.50\nv,$2\n"},
        "{from: t.csv, format: {name: csv<<|, unit: '$'>>}, "
        "sources: {x: {select: [a, b], steps: one_hot}}}",
        [[1, 0, 1.5], [0, 1, 2]],
    ),
    Case(
        "name it in the `columns` of a `scale` step",
        {"t.jsonl": '{"a": "u", "b": "1.5"}\n{"a": "v", "b": "2.5"}\n'},
        "{from: t.jsonl, sources: {x: {select: [a, b], "
        "steps: [<<|{scale: {columns: b}}, >>one_hot]}}}",
        [[1, 0, 1.5], [0, 1, 2.5]],
    ),
    Case(
        "write `text: meen`",
        {"t.csv": "a,b\nu,1\n,2\n"},
        "{from: t.csv, sources: {x: {select: a, steps: {fill_missing: <<meen|{text: meen}>>}}}}",
        ["u", "meen"],
    ),
    Case(
        "give its `size`",
        {"t.jsonl": '{"a": [0]}\n{"a": [1, 0]}\n'},
        "{from: t.jsonl, sources: {x: {select: a, steps: <<one_hot|{one_hot: {size: 2}}>>}}}",
        [[[1, 0]], [[0, 1], [1, 0]]],
    ),
    Case(
        "Give each of them a `from` of its own",
        {"t.csv": "a,b\n1,2\n"},
        "{<<from: [{from: t.csv, select: a}], |>>sources: "
        "{x: {<<|from: t.csv, >>select: a}, y: {<<|from: t.csv, >>select: b}}}",
        [1],
    ),
    Case(
        "divide them with `splits`",
        {"t.csv": "a\n1\n2\n"},
        "{from: <<{train: t.csv, test: t.csv}|t.csv, splits: {rows: {train: ':1', test: '1:'}}>>, "
        "sources: {x: {select: a}}}",
        [1],
    ),
    Case(
        "For a random split, give `fractions`",
        {"t.csv": "a\n1\n2\n"},
        "{from: t.csv, splits: {<<rows|fractions>>: {train: 0.5, test: 0.5}}, "
        "sources: {x: {select: a}}}",
        (1,),
    ),
]

VALUES = [
    Case(
        "is an amount. To read it as a number, give the format `unit: '%'`",
        {"t.csv": "a,b\n5%,1\n7.5%,2\n"},
        "{from: t.csv, format: {name: csv<<|, unit: '%'>>}, sources: {x: {select: [a, b]}}}",
        [[5, 1], [7.5, 2]],
    ),
    Case(
        "give it as the format's `unit`",
        {"t.csv": "a,b\n33g,1\n40g,1\n48g,1\n29g,1\n46g,1\n52,1\n"},
        "{from: t.csv, format: {name: csv<<|, unit: g>>}, sources: {x: {select: a}}}",
        [33, 40, 48, 29, 46, 52],
    ),
    Case(
        "may be one class",
        {"t.jsonl": '{"a": "u v"}\n{"a": "u  v"}\n'},
        "{from: t.jsonl, sources: {x: {select: a, classes: auto"
        "<<|, steps: {map: {'u  v': 'u v'}}>>}}}",
        [0, 0],
    ),
    Case(
        "`threshold: 128`",
        {"1.jpg": np.eye(8, dtype=np.uint8) * 255},
        "sources: {x: {from: '*.jpg', kind: mask<<|, format: {name: image, threshold: 128}>>}}",
        [np.eye(8).tolist()],
    ),
    Case(
        "Read both with `format: audio`",
        {"1.wav": Sound(1), "2.flac": Sound(1)},
        "sources: {x: {from: [{from: 1.wav, format: <<wav|audio>>}, {from: 2.flac}]}}",
        [[[0]], [[0]]],
    ),
    Case(
        "add `copies: ignore`",
        {"1.csv": "a\n1\n", "2.csv": "a\n1\n"},
        "{from: {train: 1.csv, test: 2.csv}, <<|copies: ignore, >>sources: {x: {select: a}}}",
        [1],
    ),
    Case(
        "`join: {column: subject, source: row_key}`",
        {"1.csv": "patient,a\nu,1\nv,2\n", "2.csv": "subject,b\nv,20\nu,10\n"},
        "sources: {y: {from: 1.csv, select: a}, <<|row_key: {from: 1.csv, select: patient}, >>"
        "x: {from: 2.csv, select: b<<|, join: {column: subject, source: row_key}>>}}",
        [10, 20],
    ),
    Case(
        "`join: {column: __index_level_0__, source: row_key}`",
        {"1.parquet": frame({5: 1, 7: 2}), "2.parquet": frame({7: 20, 5: 10})},
        "sources: {y: {from: 1.parquet, select: a}, "
        "<<|row_key: {from: 1.parquet, select: __index_level_0__}, >>x: {from: 2.parquet, "
        "select: a<<|, join: {column: __index_level_0__, source: row_key}>>}}",
        [10, 20],
    ),
]

SERIES = [
    Case(
        "give the window `group: file`. Otherwise add `sort: day`",
        dict.fromkeys(
            ["1.csv", "2.csv"], "day,n\n" + "".join(f"2024-01-1{n},1\n" for n in range(9))
        ),
        "{from: '*.csv', sources: {<<|file: {select: {origin: file}, stored: false}, >>"
        "x: {select: n, steps: {window: {size: 9<<|, group: file>>}}}}}",
        (2, 9),
    ),
    Case(
        "make `every` shorter",
        {"t.csv": DAYS},
        "{from: t.csv, series: {order: day, every: <<1w|1d>>}, "
        "sources: {x: {select: n, steps: {window: 2}}}}",
        [[1, 2], [2, 3]],
    ),
    Case(
        "Give `series` an `order`",
        {"t.csv": "n,t\n1,1\n2,2\n3,4\n4,5\n"},
        "{from: t.csv, series: {every: 1<<|, order: t>>}, "
        "sources: {x: {select: n, steps: {window: 2}}}}",
        [[1, 2], [3, 4]],
    ),
    Case(
        "`{window: {size: 1, offset: 2}}`",
        {"t.csv": DAYS},
        "{from: t.csv, sources: {x: {select: n<<|, steps: {window: {size: 1, offset: 2}}>>}, "
        "past: {select: n, steps: {window: 2}}}}",
        [[3]],
    ),
    Case(
        "Write one such as 15min",
        {"t.csv": DAYS},
        "{from: t.csv, series: {order: day, every: <<daily|1d>>}, "
        "sources: {x: {select: n, steps: {window: 3}}}}",
        [[1, 2, 3]],
    ),
]

PAIRS = [
    Case(
        "give 'x' `pair: position`",
        {"a/cat.png": grey(1), "a/dog.png": grey(2), "b/u.png": grey(3), "b/v.png": grey(4)},
        "sources: {y: a/*.png, x: {from: b/*.png<<|, pair: position>>}}",
        [[[[3]]], [[[4]]]],
    ),
    Case(
        "give 'x' `format: text_file`",
        {"1.png": grey(1), "2.png": grey(2), "1.txt": "a\nb", "2.txt": "c"},
        "sources: {y: '*.png', x: {from: '*.txt'<<|, format: text_file>>}}",
        ["a\nb", "c"],
    ),
    Case(
        "give 'x' `join: file`",
        {"1.png": grey(1), "2.png": grey(2), "t.csv": "file,n\n2.png,20\n1.png,10\n"},
        "sources: {y: '*.png', x: {from: t.csv, select: n<<|, join: file>>}}",
        [10, 20],
    ),
    Case(
        "give `join` a `pattern`",
        {"a/1.png": grey(1), "b/1.png": grey(2), "t.csv": "file,n\n1,10\n"},
        "sources: {y: '*/*.png', "
        "x: {from: t.csv, select: n, join: {column: file<<|, pattern: '(\\d+)\\.png'>>}}}",
        [10, 10],
    ),
    Case(
        "give `join` a `pattern` whose group is that part",
        {"u_left.png": grey(1), "v_left.png": grey(2), "t.csv": "id,n\nv,1\nu,2\n"},
        "{from: t.csv, sources: {x: {from: '*.png', "
        "join: {source: id<<|, pattern: '(.)_left'>>}}, y: {select: n}}}",
        [[[[2]]], [[[1]]]],
    ),
    Case(
        "`select: {pattern: 'p/([^/]+)/'}`",
        {"p/cat/1.png": grey(1), "p/cat/more/2.png": grey(2), "p/dog/3.png": grey(3)},
        "{from: 'p/**/*.png', sources: "
        "{x: {select: <<folder|{pattern: 'p/([^/]+)/'}>>, classes: auto}}}",
        [0, 0, 1],
    ),
    Case(
        "Give it `follows: y`",
        {"a/1.png": grey(1, shape=(4, 4)), "b/1.png": np.eye(4, dtype=np.uint8)},
        "sources: {y: {from: a/*.png, steps: {crop: [2, 2]}}, "
        "x: {from: b/*.png, kind: mask<<|, follows: y>>}}",
        [[[1, 0], [0, 1]]],
    ),
    Case(
        "give one a `transpose` step",
        {"1.nc": netcdf("time", "a", "b", "c"), "2.nc": netcdf("time", "u", "v", "a")},
        "sources: {x: {format: netcdf, select: v0, "
        "from: [{from: 1.nc}, {from: 2.nc<<|, steps: {transpose: [2, 0, 1]}>>}]}}",
        (2, 2, 1, 1),
    ),
    Case(
        "as in `classes: [background, cat]`",
        {
            "a/1.png": grey(1, shape=(2, 2)),
            "b/2.png": grey(2, shape=(2, 2)),
            "masks/2.png": np.array([[255, 0], [0, 1]], np.uint8),
            "coco.json": coco(
                {
                    "1.png": (
                        2,
                        2,
                        [(7, [0, 0, 2, 1], {"segmentation": [[0, 0, 2, 0, 2, 1, 0, 1]]})],
                    )
                },
                {7: "cat"},
            ),
        },
        "sources: {y: {from: [{from: a/*.png}, {from: b/*.png}]}, x: {kind: mask, follows: y, "
        "from: [{from: coco.json, format: coco, select: mask}, {from: masks/*.png}], "
        "ignore: 255<<|, classes: [background, cat]>>}}",
        [[[1, 1], [0, 0]], [[255, 0], [0, 1]]],
    ),
    Case(
        "Give one of them a `reshape` step of its own",
        {"a.npy": np.ones((1, 4)), "b.npy": np.ones((1, 2, 2))},
        "sources: {x: {from: [a.npy, {from: b.npy<<|, steps: {reshape: [4]}>>}]}}",
        (2, 4),
    ),
]

IMAGES = [
    Case(
        "set the format's `depth`",
        {"1.png": grey(1), "2.png": grey(512, np.uint16)},
        "sources: {x: {from: '*.png', format: {name: image<<|, depth: 8>>}}}",
        [[[[1]]], [[[2]]]],
    ),
    Case(
        "Set the format's `depth` to 8",
        {"1.png": png16(np.array([[[512, 512, 513]]], np.uint16))},
        "sources: {x: {from: 1.png, format: {name: image, mode: grey<<|, depth: 8>>}}}",
        [[[[2]]]],
    ),
    Case(
        "Choose one with the format's `series`",
        {"1.tif": tiff(grey(1, shape=(2, 4, 4)), grey(2, shape=(5, 2, 2)))},
        "sources: {x: {from: 1.tif, format: {name: tiff<<|, series: 1>>}}}",
        (1, 5, 2, 2),
    ),
    Case(
        "put null in `shape`",
        {"1.png": grey(1), "2.png": grey(2, shape=(2, 1))},
        "sources: {x: {from: '*.png'<<|, shape: [null, 1, 1]>>}}",
        [[[[1]]], [[[2]], [[2]]]],
    ),
    Case(
        "Add a `transpose` step",
        {"1.png": grey(1, shape=(4, 5, 3))},
        "sources: {x: {from: 1.png, shape: [3, 4, 5]<<|, steps: {transpose: [2, 0, 1]}>>}}",
        (1, 3, 4, 5),
    ),
    Case(
        "`{size: ..., axes: 0}` for the first axis alone",
        {"t.npy": np.ones((1, 28, 28))},
        "sources: {x: {from: t.npy, steps: {crop: <<24|{size: 24, axes: 0}>>}}}",
        (1, 24, 28),
    ),
    Case(
        "Give two sizes for height and width",
        {"t.npy": np.ones((1, 5, 6, 7))},
        "sources: {x: {from: t.npy, axes: [batch, depth, height, width], "
        "steps: {crop: <<2|[2, 2]>>}}}",
        (1, 5, 2, 2),
    ),
    Case(
        "Put `transpose` later",
        {"a/1.png": grey(1, shape=(4, 5, 3)), "b/1.png": grey(2, shape=(4, 5, 3))},
        "sources: {y: {from: b/*.png, stored: false}, x: {from: a/*.png, steps: "
        "[<<{transpose: [2, 0, 1]}, |>>{stack: [y]}<<|, {transpose: [2, 0, 1]}>>]}}",
        (1, 6, 4, 5),
    ),
    Case(
        "Set the format's `encoding`",
        {"i/1.png": grey(1, shape=(4, 4)), "l/1.txt": "0 .5 .5 1 1".encode("utf-16")},
        "sources: {y: i/*.png, x: {from: l/*.txt, format: {name: yolo<<|, encoding: utf-16>>}, "
        "select: boxes, follows: y}}",
        [[[0, 0, 4, 4]]],
    ),
]

RECIPES = [
    Case(
        "give `dtype` and `shape` for each field instead",
        {"t.bin": b"\1\2"},
        "sources: {x: {from: t.bin, format: {name: raw, <<dtype: uint16, |>>"
        "fields: {x: {dtype: uint8}}}, select: x}}",
        [1, 2],
    ),
    Case(
        "Leave out `depth`",
        {"1.tif": tiff(grey(2, shape=(1, 1)))},
        "sources: {x: {from: 1.tif, format: {name: image, unscale: true<<, depth: 8|>>}}}",
        [[[[2]]]],
    ),
    Case(
        "write each step as an item of its own",
        {"t.npy": np.ones((1, 4))},
        "sources: {x: {from: t.npy, steps: [{crop: [2]<<, |}, {>>scale: 3}]}}",
        [[3, 3]],
    ),
    Case(
        "Give it `axes: [1, 2]`",
        {"1.nc": netcdf("time", "a", "y", "x")},
        "sources: {x: {format: netcdf, select: v0, "
        "from: {all: {from: 1.nc, steps: {pad: {size: [3, 3]<<|, axes: [1, 2]>>}}}}}}",
        (1, 2, 3, 3),
    ),
    Case(
        "Write null for an axis that is to stay",
        {"1.nii": lambda path: path.write_bytes(nifti(np.ones((4, 4, 3), np.uint8)))},
        "sources: {x: {from: 1.nii, steps: {resize: {spacing: [2, 2<<|, null>>]}}}}",
        (1, 2, 2, 3),
    ),
    Case(
        "remove its `follows`",
        {"t.csv": "text,n\nthe cat,1\n", "tokenizer.json": lambda path: tiny_tokenizer()},
        "{from: t.csv, sources: {ids: {select: text, steps: {tokenise: tokenizer.json}}, "
        "x: {select: n<<, follows: ids|>>}}}",
        [1],
    ),
]

SOUND = [
    Case(
        "begin the source's steps with `mono` and `resample`",
        {"1.wav": Sound(80), "2.wav": Sound(160, 16000, 2)},
        "sources: {x: {from: '*.wav'<<|, steps: [mono, {resample: 8000}]>>}}",
        (2, 80, 1),
    ),
    Case(
        "begin the steps with `mono`",
        {"1.wav": Sound(80, channels=6), "2.ogg": Sound(80, channels=6)},
        "sources: {x: {from: '*.{wav,ogg}'<<|, steps: mono>>}}",
        (2, 80, 1),
    ),
    Case(
        "Put `mono` before it",
        {"1.wav": Sound(1600, 16000, 2)},
        "sources: {x: {from: 1.wav, steps: [<<|mono, >>log_mel]}}",
        (1, 11, 80),
    ),
    Case(
        "put `resample: 16000` first",
        {"1.wav": Sound(800)},
        "sources: {x: {from: 1.wav, steps: [<<|{resample: 16000}, >>{log_mel: {style: whisper}}]}}",
        (1, 10, 80),
    ),
    Case(
        "Give it as `from_rate`",
        {"t.npy": np.zeros((1, 80), np.float32)},
        "sources: {x: {from: t.npy, steps: {resample: {rate: 4000<<|, from_rate: 8000>>}}}}",
        (1, 40),
    ),
    Case(
        "a `scale` step that brings samples to -1 to 1",
        {"t.npy": np.array([[[64, 0]]], np.int64)},
        "sources: {x: {from: t.npy, steps: [<<|{scale: {divide: 128}}, >>mono]}}",
        [[[0.25]]],
    ),
    Case(
        "Give it the step `resample: 8000`",
        {"a/1.wav": Sound(80), "b/1.wav": Sound(160, 16000)},
        "sources: {x: {from: a/*.wav, steps: {stack: [y]}}, "
        "y: {from: b/*.wav, stored: false<<|, steps: {resample: 8000}>>}}",
        (1, 80, 2),
    ),
    Case(
        "begin the source's steps with `mono` and `resample`",
        {"1.wav": Sound(80), "2.flac": Sound(160, 16000)},
        "sources: {x: {from: [{from: 1.wav}, {from: 2.flac}]<<|, steps: [mono, resample: 8000]>>}}",
        (2, 80, 1),
    ),
    Case(
        "Add a `resample` step; in a `from` list, to the `steps` of each item",
        {"1.wav": Sound(80), "2.flac": Sound(160, 16000)},
        "sources: {x: {from: [{from: 1.wav, format: wav<<|, steps: {resample: 8000}>>}, "
        "{from: 2.flac<<|, steps: {resample: 8000}>>}]}}",
        (2, 80, 1),
    ),
]

TAGGED = {
    "t.jsonl": '{"w": ["a", "b"], "n": [1, 2]}\n',
    "tok.json": lambda path: tiny_tokenizer(str(path)),
}

ONE_BOX = {
    "images": [{"id": 1, "file_name": "1.png", "width": 4, "height": 4}],
    "categories": [{"id": 1, "name": "cat"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 2, 2]}],
}

SCANS = [
    Case(
        "`allow_tilt: true`",
        {f"s/{n}.dcm": partial(scan_slice, [0, n, 2 * n]) for n in range(3)},
        "sources: {x: {from: s/*.dcm, format: {name: dicom<<|, allow_tilt: true>>}}}",
        (1, 3, 2, 2),
    ),
    Case(
        "write null in its place in `spacing`",
        {f"s/{z}.dcm": partial(scan_slice, [0, 0, z]) for z in (0, 1, 5)},
        "sources: {x: {from: s/*.dcm, format: {name: dicom, allow_gaps: true}, "
        "steps: {resize: {spacing: [<<1|null>>, 0.5, 0.5]}}}}",
        (1, 3, 4, 4),
    ),
    Case(
        "Set `format: netcdf` to align them",
        {"1.nc": partial(grid, [1, 2]), "2.nc": partial(grid, [2, 1])},
        "{from: '*.nc', format: <<hdf5|netcdf>>, sources: {x: {select: v}}}",
        [[1, 2], [1, 2]],
    ),
    Case(
        "set the format's `use_position: false`",
        {"1.nc": partial(grid, [1, 2]), "2.nc": partial(grid, [3, 4])},
        "{from: '*.nc', format: {name: netcdf<<|, use_position: false>>}, "
        "sources: {x: {select: v}}}",
        [[1, 2], [3, 4]],
    ),
]

FILES = [
    Case(
        "Set `skip_rows: 1` to leave it out",
        {"t.csv": "Prices,\n1,2\n3,4\n"},
        "{from: t.csv, format: {name: csv<<|, skip_rows: 1>>}, sources: {x: {select: 0}}}",
        [1, 3],
    ),
    Case(
        "if the table starts there, set `skip_rows: 1`",
        {"t.csv": "a,b,c\n4,2,8,4,5,6,7\n7,1,5,2,9,3,3\n"},
        "{from: t.csv, format: {name: csv<<|, skip_rows: 1>>}, sources: {x: {select: 0}}}",
        [4, 7],
    ),
    Case(
        "give it a `url`",
        {"t.csv": "a\n1\n"},
        "{files: {u.csv: {size: 4<<|, url: t.csv>>}}, from: u.csv, sources: {x: {select: a}}}",
        [1],
    ),
    Case(
        "Give each split its own images and annotation files",
        {
            "a/1.png": grey(1, shape=(4, 4)),
            "b/1.png": grey(2, shape=(4, 4)),
            "c.json": ONE_BOX,
            "d.json": ONE_BOX,
        },
        "sources: {y: {from: <<'*/1.png'|{train: a/1.png, test: b/1.png}>>}, x: {from: "
        "<<c.json|{train: c.json, test: d.json}>>, format: coco, select: boxes, follows: y}}",
        (1, 1, 4),
    ),
    Case(
        "give the table a column of their names, and `join` it",
        {
            "1.png": grey(1),
            "2.png": grey(2),
            "t.txt": "2.png\n1.png\n",
            "t.csv": "f\n2.png\n1.png\n",
        },
        "sources: {y: {from: '*.png'}, x: {from: <<t.txt|t.csv, select: f, join: f>>}}",
        ["1.png", "2.png"],
    ),
    Case(
        "Use `classes` or `map`",
        TAGGED,
        "{from: t.jsonl, sources: {ids: {select: w, shape: [null], steps: {tokenise: tok.json}}, "
        "x: {follows: ids, select: n, steps: <<standardise|{map: {1: 0, 2: 1}}>>}}}",
        (1, 4),
    ),
    Case(
        "delete `choose` from the recipe",
        {"t.csv": "a\n1\n"},
        "{from: t.csv, <<choose: {label: [a, b]}, |>>sources: {x: {select: a}}}",
        [1],
    ),
    Case(
        "'([^/]+)/[^/]+$'",
        {"p/cat/1.png": grey(1), "p/cat/kitten/2.png": grey(2)},
        "{from: p/**/*.png, sources: {x: {classes: auto, "
        "select: <<folder|{pattern: '([^/]+)/[^/]+$'}>>}}}",
        [0, 1],
    ),
    Case(
        "Name its folder in `from`",
        {"t.npy": np.zeros(1), "g.zarr": partial(grid, [1, 2])},
        "{from: <<t.npy|g.zarr>>, format: zarr, sources: {x: {select: v}}}",
        [[1, 2]],
    ),
    Case(
        "Use a `pad` step instead",
        TAGGED,
        "{from: t.jsonl, sources: {ids: {select: w, steps: [{tokenise: {file: tok.json, "
        "truncate: 8<<, padding: true|>>}}<<|, {pad: 8}>>]}, x: {follows: ids, select: n}}}",
        (1, 8),
    ),
]


@pytest.mark.parametrize(
    "case",
    [*TABLES, *VALUES, *SERIES, *PAIRS, *IMAGES, *RECIPES, *SOUND, *SCANS, *FILES],
    ids=lambda case: case.says,
)
def test_advice_works_when_followed(case):
    for word, module in EXTRAS.items():
        if word in case.recipe:
            need_module(module)
    for name, content in case.files.items():
        write(name, content)
    assert case.says in refusal(_EDIT.sub(r"\1", case.recipe))
    rows = next(iter(lists(build(_EDIT.sub(r"\2", case.recipe)), "x").values()))
    assert (np.shape(rows) if isinstance(case.rows, tuple) else rows) == case.rows


@pytest.mark.parametrize(
    ("says", "status", "command"),
    [
        ("Give --all or --older-than", 2, "cache prune --all<< --older-than 3|>>"),
        ("Give --sha256 or --hash", 2, "fetch t.csv --sha256 HEX<< --hash sha256:HEX|>>"),
        ("such as report.html", 1, "inspect out.hdf5 --html <<out.hdf5|report.html>>"),
    ],
)
def test_advice_on_flags_works_when_followed(says, status, command):
    write("t.csv", "a\n1\n")
    build("{from: t.csv, sources: {x: {select: a}}}")
    command = command.replace("HEX", hashlib.sha256(b"a\n1\n").hexdigest())
    assert says in run(_EDIT.sub(r"\1", command), status).stderr
    run(_EDIT.sub(r"\2", command))


def saved_rows(examples, **options):
    return [
        row.tolist() for row in dataprep.load(dataprep.save(examples, "s.hdf5", **options))[:]["x"]
    ]


@pytest.mark.parametrize(
    ("says", "examples", "options", "rows"),
    [
        ("Put None in", [[1], [2, 3]], {"spec": {"x": {"shape": [None]}}}, [[1], [2, 3]]),
        ("pass batched=True", [[1], [2, 3]], {"batched": True}, [1, 2, 3]),
        ("a dtype in `spec`", [1, 2.5], {"spec": {"x": {"dtype": "float32"}}}, [1, 2.5]),
    ],
)
def test_advice_on_saving_works_when_followed(says, examples, options, rows):
    examples = [{"x": np.array(example)} for example in examples]
    with pytest.raises(dataprep.DataprepError, match=says):
        saved_rows(iter(examples))
    assert saved_rows(iter(examples), **options) == rows


def test_advice_on_a_saved_mask_keeps_its_labels():
    masks = np.zeros((2, 32, 32), np.uint8)
    masks[:, 8:24, 8:24] = 7
    dataset = dataprep.load(dataprep.save({"mask": masks}, "s.hdf5"))
    with pytest.raises(dataprep.DataprepError, match="give it `filter: nearest`"):
        dataset.batches(2, steps={"mask": [{"random_resized_crop": [24, 24]}]})
    step = {"random_resized_crop": {"size": [24, 24], "filter": "nearest"}}
    (batch,) = dataset.batches(2, steps={"mask": [step]})
    assert np.unique(batch["mask"]).tolist() == [0, 7]


def test_advice_on_a_download_without_a_hash_ends_the_warning(scripted):
    url = scripted.put("t.csv", b"a\n1\n")
    write(
        "r.yaml", f"files: {{t.csv: {{url: '{url}'}}}}\nfrom: t.csv\nsources: {{x: {{select: a}}}}"
    )
    assert "`dataprep fetch RECIPE --pin`" in run("fetch r.yaml").stderr
    run("fetch r.yaml --pin")
    assert "not verified" not in run("fetch r.yaml").stderr


def test_advice_on_a_download_of_another_size_works_when_followed(scripted):
    url = scripted.put("t.csv", b"a\n1\n")
    text = (
        f"files: {{t.csv: {{url: '{url}', size: %d}}}}\nfrom: t.csv\nsources: {{x: {{select: a}}}}"
    )
    assert "correct its `size`" in refusal(text % 9)
    assert lists(build(text % 4), "x") == {"all": [1]}


def test_advice_on_pinning_by_hand_works_when_followed(scripted):
    url = scripted.put("t.csv", b"a\n1\n")
    text = "files: {t.csv: &t {url: '%s'%s}, u.csv: *t}\nfrom: t.csv\nsources: {x: {select: a}}"
    write("r.yaml", text % (url, ""))
    advice = run("fetch r.yaml --pin", 1).stderr.partition("Add by hand:")[2]
    write("r.yaml", text % (url, f", hash: '{advice.split()[1]}'"))
    assert "not verified" not in run("fetch r.yaml").stderr


def test_advice_on_a_busy_server_works_when_followed(scripted):
    busy = Act(status=503, headers={"Retry-After": "1"})
    url = scripted.put("t.csv", b"a\n1\n", busy, busy)
    assert "wait longer with --patience" in run(f"fetch {url} --patience 0.01", 1).stderr
    assert Path(run(f"fetch {url} --patience 30").stdout.strip()).read_text() == "a\n1\n"


def test_advice_on_a_cached_download_without_a_hash_gets_the_new_file(scripted):
    url = scripted.put("t.csv", b"a\n1\n")
    assert "`dataprep fetch --refresh`" in run(f"fetch {url}").stderr
    scripted.put("t.csv", b"a\n2\n")
    assert Path(run(f"fetch {url} --refresh").stdout.strip()).read_text() == "a\n2\n"


@pytest.mark.parametrize("options", ["n_mels: 20, n_fft: 128", "n_mels: 128, n_fft: 1024"])
def test_advice_on_silent_bands_ends_the_warning(options):
    write("a.wav", Sound(8000))
    text = "sources: {x: {from: a.wav, steps: {log_mel: {%s}}}}"
    write("r.yaml", text % "n_mels: 128, n_fft: 128")
    assert "Lower `n_mels`, or raise `n_fft`" in run("to-h5 r.yaml").stderr
    write("r.yaml", text % options)
    assert "silent" not in run("to-h5 r.yaml").stderr
