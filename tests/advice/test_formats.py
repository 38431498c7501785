"""Advice on JSON, ARFF, Arrow and files of arrays."""

import gzip
import os
import pickle
import struct
import subprocess
import sys
from collections import deque
from functools import partial
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse

import dataprep
from tests.support.advice import Case, Swap, after, before, each, follow, one, write
from tests.support.commands import DATAPREP
from tests.support.media import mat as mat_bytes
from tests.support.media import mat_string, npy, zipped
from tests.support.recipes import build, contents, lists, refusal


def arff(attribute, rows):
    return {"t.arff": f"@relation r\n@attribute {attribute}\n@data\n{rows}\n"}


def parquet(**columns):
    return partial(pq.write_table, pa.table(columns))


def npz(**arrays):
    return lambda path: np.savez(path, **arrays)


def mat(**variables):
    return lambda path: scipy.io.savemat(path, variables)


def feather(version):
    return lambda path: pyarrow.feather.write_feather(
        pa.table({"a": [1, 2]}), path, version=version
    )


def durations(unit, count):
    return parquet(a=pa.array([count], pa.duration(unit)))


def cut_short(name, data):
    return {name: Swap(data[:-9], data)}


ARFF = one("from: t.arff, select: 0")
WORDS = np.array([["a", "b"], ["c", "d"]])


@each(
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
        "For numbers: `convert_dates: false`",
        {"t.json": {"date": {"0": 1704067200000, "1": 1704067200000}, "n": {"0": 1, "1": 2}}},
        one("from: t.json, select: date, format: {name: jsonl<<|, convert_dates: false>>}"),
        [1704067200000] * 2,
        stops=False,
    ),
    Case(
        "Remove or rename one of them",
        {"t.json": '[{"a": 1, "<<a|b>>": 2}]'},
        one("from: t.json, select: a"),
        [1],
    ),
    Case(
        "Say which keys to take with `select`",
        {"t.jsonl": '{"a": 1}\n' * 30_000 + '{"a": 1, "b": 2}\n'},
        one("from: t.jsonl<<|, select: a>>"),
        [1] * 30_001,
    ),
    Case(
        "Select one of their keys",
        {"t.jsonl": '{"a": [{"b": 1}]}\n'},
        one("from: t.jsonl, select: a<<|.b>>"),
        [[1]],
    ),
    Case(
        "keep them as JSON text",
        {"t.jsonl": '{"a": [{"b": "u"}]}\n'},
        one("from: t.jsonl, select: a<<|, dtype: str>>"),
        (1, 1),
    ),
)
def test_advice_on_json(case, monkeypatch):
    monkeypatch.setattr("dataprep.formats.lines.PIECE_BYTES", 1 << 16)
    follow(case)


@each(
    Case(
        "Quote a name that holds a space", arff("<<my age|'my age'>> numeric", "1\n2"), ARFF, [1, 2]
    ),
    Case(
        "Declare the attribute as `string`",
        arff("a <<date 'yyyy-ww'|string>>", "2024-07"),
        ARFF,
        ["2024-07"],
    ),
    Case(
        "Make the weights an attribute",
        arff("a numeric<<|\n@attribute w numeric>>", "1, <<{5}|5>>"),
        ARFF,
        [1],
    ),
    Case("quotes around any that holds a space", arff("a string", "<<'u v|'u v'>>"), ARFF, ["u v"]),
)
def test_advice_on_arff(case):
    follow(case)


@pytest.mark.filterwarnings("ignore:Feather V1")
@each(
    Case(
        "Save the files with one unit",
        {
            "1.parquet": durations("ms", 1),
            "2.parquet": Swap(durations("s", 2), durations("ms", 2000)),
        },
        one("from: '*.parquet', select: a"),
        ["1", "2000"],
    ),
    Case(
        "Select it on its own, with `dtype: str`",
        {"t.parquet": parquet(a=[2**53 + 1, None])},
        one("from: t.parquet, select: a<<|, dtype: str>>"),
        [str(2**53 + 1), ""],
    ),
    Case(
        "Narrow `from`, as in data-*.arrow",
        dict.fromkeys(["data-0.arrow", "cache-1f.arrow"], feather(2)),
        one("from: '<<|data->>*.arrow', select: a"),
        [1, 2],
    ),
    Case(
        "Save it again as version 2",
        {"t.feather": Swap(feather(1), feather(2))},
        one("from: t.feather, select: a"),
        [1, 2],
    ),
    Case(
        "save it as plain Parquet in another folder",
        {
            "t/data/a.parquet": parquet(a=[1]),
            "t/metadata/v2.metadata.json": {},
            "u/a.parquet": parquet(a=[1]),
        },
        one("from: <<t/data|u>>/*.parquet, select: a"),
        [1],
    ),
    Case(
        "as with the deltalake library",
        {
            "t/a.parquet": parquet(a=[1, 2]),
            f"t/_delta_log/{0:020}.json": {
                "add": {"path": "a.parquet", "deletionVector": {"cardinality": 1}}
            },
            "u/a.parquet": parquet(a=[1]),
        },
        one("from: <<t|u>>/*.parquet, select: a"),
        [1],
    ),
    Case(
        "Save a copy without encryption",
        {"t.parquet": Swap(b"PARE" + bytes(20) + b"\4\0\0\0PARE", parquet(a=[1]))},
        one("from: t.parquet, select: a"),
        [1],
    ),
    Case(
        "so select it on its own",
        {"t.parquet": parquet(a=[[1, 2]], b=[3])},
        one("from: t.parquet, select: <<[a, b]|a>>"),
        [[1, 2]],
    ),
)
def test_advice_on_arrow_and_parquet(case):
    follow(case)


@each(
    Case(
        "Set `format` to one of",
        {"t.xyz": "one\ntwo\n"},
        "{from: t.xyz, <<|format: text, >>sources: {x: {}}}",
        ["one", "two"],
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
        "give `dtype` and `shape` for each field instead",
        {"t.bin": b"\1\2"},
        "sources: {x: {from: t.bin, format: {name: raw, <<dtype: uint16, |>>"
        "fields: {x: {dtype: uint8}}}, select: x}}",
        [1, 2],
    ),
    Case(
        "Give one of them a `reshape` step of its own",
        {"a.npy": np.ones((1, 4)), "b.npy": np.ones((1, 2, 2))},
        "sources: {x: {from: [a.npy, {from: b.npy<<|, steps: {reshape: [4]}>>}]}}",
        (2, 4),
    ),
    Case(
        "Narrow `from` to one",
        {"d/1.csv": "a\n1\n", "d/2.jsonl": '{"a": 2}\n'},
        one("from: d/*<<|.csv>>, select: a"),
        [1],
    ),
    Case(
        "Give each a source of its own, with `select`",
        {"t.npz": npz(a=[1, 2], b=[[3], [4]])},
        "{from: t.npz, sources: {x: {select: <<[a, b]|a}, y: {select: b>>}}}",
        [1, 2],
    ),
    Case(
        "Save it in C order",
        {"t.npy": Swap(np.asfortranarray(WORDS), WORDS.copy())},
        one("from: t.npy"),
        WORDS.tolist(),
    ),
    Case(
        "Save it as an array of numbers or text",
        {"t.npy": Swap(np.array([1, 2], object), np.array([1, 2]))},
        one("from: t.npy"),
        [1, 2],
    ),
    Case(
        "Convert either",
        {"1.npy": np.ones(1), "2.npy": Swap(np.array([2]), np.array([2.0]))},
        one("from: '*.npy', format: npy_file"),
        [[1], [2]],
    ),
    Case(
        "use numbers or text",
        {"t.npy": Swap(np.zeros(1, "M8[D]"), np.array(["1970-01-01"]))},
        one("from: t.npy"),
        ["1970-01-01"],
    ),
    Case(
        "it holds an array of",
        {"t.pkl": Swap(*(pickle.dumps(np.ones(1, t)) for t in ("m8[s]", int)))},
        one("from: t.pkl"),
        [1],
    ),
    Case(
        "Give a position, or * for all",
        {"t.pkl": pickle.dumps([[1, 2], [3, 4]])},
        one("from: t.pkl, select: <<second|1>>"),
        [3, 4],
    ),
    Case(
        "Save one pickle to a file",
        {
            "1.pkl": Swap(pickle.dumps([1]) + pickle.dumps([2]), pickle.dumps([1])),
            "2.pkl": Swap(None, pickle.dumps([2])),
        },
        one("from: '*.pkl'"),
        [1, 2],
    ),
    Case(
        "Save it with full()",
        {"t.mat": Swap(mat(a=scipy.sparse.csc_matrix(np.eye(2))), mat(a=np.eye(2)))},
        one("from: t.mat, select: a"),
        [[1, 0], [0, 1]],
    ),
    Case(
        "Write one such as S8",
        {"t.bin": b"abcdefgh"},
        one("from: t.bin, format: {name: raw, dtype: <<str|S8>>}"),
        ["abcdefgh"],
    ),
    Case(
        "`shape` or `offset` is wrong",
        {"t.bin": b"H\1\0\2\0"},
        one("from: t.bin, format: {name: raw, dtype: uint16<<|, offset: 1>>}"),
        [1, 2],
    ),
    Case(
        "To read tables as text",
        {"1.parquet": parquet(a=[1]), "2.npy": np.array(["u"])},
        one("from: [{from: 1.parquet, select: a}, {from: 2.npy}]<<|, dtype: str>>"),
        ["1", "u"],
    ),
    Case(
        "Save arrays with one type",
        {"1.npy": Swap(np.array([1]), np.array(["1"])), "2.npy": np.array(["u"])},
        one("from: [{from: 1.npy}, {from: 2.npy}]"),
        ["1", "u"],
    ),
    Case(
        "Download, copy or save it again",
        cut_short("t.npy", npy(np.arange(3))),
        one("from: t.npy"),
        [0, 1, 2],
    ),
    Case(
        "Download or copy the file again",
        cut_short("t.csv.gz", gzip.compress(b"a\n1\n")),
        one("from: t.csv.gz, select: a"),
        [1],
    ),
    Case(
        "Download or copy it again",
        cut_short("t.zip", zipped({"t.csv": b"a\n1\n"})),
        one("from: t.zip/t.csv, select: a"),
        [1],
    ),
    Case(
        "or download the file itself",
        {
            "t.csv": Swap(
                f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4\n",
                "a\n1\n",
            )
        },
        one("from: t.csv, select: a"),
        [1],
    ),
    *(
        Case(
            says,
            {name: start, "1.npy": np.eye(2)},
            one(f"from: <<{name}|1.npy, format: npy_file>>"),
            [[[1, 0], [0, 1]]],
        )
        for says, name, start in [
            ("Save its signals as .npy files", "a.edf", b"0".ljust(168) + b"01.02.03"),
            ("Save its points as .npy files", "a.ply", b"ply\nformat ascii 1.0\n"),
        ]
    ),
)
def test_advice_on_arrays_and_other_files(case):
    follow(case)


@pytest.mark.parametrize("values", [deque([1, 2]), np.array([1, 2])], ids=["class", "buffer"])
def test_a_pickle_that_is_trusted_is_saved_from_python(values):
    buffers = []
    write("t.pkl", pickle.dumps(values, 5, buffer_callback=buffers.append))
    assert "load it in Python and use dataprep.save" in refusal(one("from: t.pkl"))
    dataprep.save(
        {"x": list(pickle.loads(Path("t.pkl").read_bytes(), buffers=buffers))}, "out.hdf5"
    )
    assert lists(contents("out.hdf5"), "x") == {"all": [1, 2]}


def test_lists_of_bytes_are_stored_as_text():
    write("1.npy", np.array([b"a"]))
    write("2.npy", np.array([b"b", b"c"]))
    text = one("from: '*.npy', format: npy_file, shape: [null]<<|, dtype: str>>")
    assert "To store them as text" in refusal(before(text))
    build(after(text))
    assert [row.tolist() for row in dataprep.load("out.hdf5")[:]["x"]] == [["a"], ["b", "c"]]


def test_text_in_hdf5_is_stored_as_utf_8():
    def encoded(encoding):
        def save(path):
            with h5py.File(path, "w") as file:
                file.create_dataset("a", data=["café".encode(encoding)], dtype=h5py.string_dtype())

        return save

    follow(
        Case(
            "Store it as UTF-8",
            {"t.h5": Swap(encoded("latin-1"), encoded("utf-8"))},
            one("from: t.h5, select: a"),
            ["café"],
        )
    )


def test_a_json_document_that_outgrows_memory_becomes_lines(monkeypatch):
    def decode(*_):
        raise MemoryError

    write("t.json", [{"a": 1}, {"a": 2}])
    with monkeypatch.context() as small:
        small.setattr("dataprep.formats.jsonl.parsing._decode", decode)
        assert "Save it as JSON Lines" in refusal(one("from: t.json, select: a"))
    pd.read_json("t.json").to_json("t.jsonl", orient="records", lines=True)
    assert lists(build(one("from: t.jsonl, select: a")), "x") == {"all": [1, 2]}


def test_a_damaged_matlab_file_is_saved_again():
    sound = mat_bytes({"x": np.array([[1, 2, 3]])})
    damaged = sound.replace(struct.pack("<2i", 1, 3), struct.pack("<2i", 10**9, 3), 1)
    files = {"a.mat": Swap(damaged, sound)}
    follow(Case("save it again", files, one("from: a.mat, select: x"), [[1, 2, 3]]))


def test_a_matlab_string_is_saved_as_a_plain_array():
    files = {"a.mat": Swap(mat_bytes({})[:128] + mat_string("x"), mat(x=np.array(["ab", "cd"])))}
    follow(Case("Save plain arrays", files, one("from: a.mat"), ["ab", "cd"]))


def test_inputs_with_other_classes_get_a_source_each():
    for name, rows in {"a": "cat\ndog", "b": "elm\nash"}.items():
        write("t.csv", f"x\n{rows}\n")
        source = {"from": "t.csv", "select": "x", "classes": "auto", "steps": ["one_hot"]}
        dataprep.to_h5({"sources": {"x": source}}, f"{name}.hdf5")
    items = "{from: a.hdf5, select: x}, {from: b.hdf5, select: x}"
    assert "a source of its own" in refusal(one(f"from: [{items}]"))
    found = build("sources: {x: {from: a.hdf5, select: x}, y: {from: b.hdf5, select: x}}")
    assert lists(found, "x") == {"all": [[1, 0], [0, 1]]}
    assert lists(found, "y") == {"all": [[0, 1], [1, 0]]}


def test_a_filter_that_hdf5plugin_lacks_is_found_on_the_plugin_path():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.zeros(1000, "u1") + 7, **hdf5plugin.Zstd())
    write("lacking/hdf5plugin.py", "")  # It registers no filter.

    def to_h5(**settings):
        paths = os.pathsep.join(["lacking", *sys.path])
        command = [*DATAPREP, "to-h5", "x=a.h5", "-o", "out.hdf5"]
        environment = os.environ | {"PYTHONPATH": paths} | settings
        return subprocess.run(command, env=environment, capture_output=True, text=True).stderr

    assert "set HDF5_PLUGIN_PATH to its folder" in to_h5()
    to_h5(HDF5_PLUGIN_PATH=hdf5plugin.PLUGIN_PATH)
    assert lists(contents("out.hdf5"), "x") == {"all": [7] * 1000}


def test_the_parts_of_a_file_of_one_example_are_stacked():
    write("a.mat", mat(u=[[1, 2]], v=[[3, 4]]))
    top = "from: a.mat\nformat: matlab_file\n"
    assert "A `stack` step" in refusal(top + one("select: [u, v]"))
    sources = "sources: {x: {select: u, steps: [{stack: [v]}]}, v: {select: v, stored: false}}"
    assert sorted(build(top + sources)["all"]["x"].ravel()) == [1, 2, 3, 4]
