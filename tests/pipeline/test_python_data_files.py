"""A dataset follows the data files that its `python` step reads."""

from pathlib import Path
from unittest.mock import Mock

import h5py
import numpy as np
import pytest

import dataprep
from tests.support.commands import run
from tests.support.recipes import arrays, build, recipe, record

RECIPE = "sources: {x: {from: x.npy, steps: {python: own.py:f}}}"
LAYOUTS = ["", "--shard-rows 2", "--shard-rows 2 --jobs 2"]
READERS = {
    "on import": "K = int(open('k.txt').read())\ndef f(x): return x * K",
    "in a helper": "from factor import K\ndef f(x): return x * K",
    "in each call": "import numpy as np\ndef f(x): return x * int(np.loadtxt('k.txt'))",
    "in the first call": (
        "import functools, pathlib\n"
        "k = functools.cache(lambda: int(pathlib.Path('k.txt').read_text()))\n"
        "def f(x): return x * k()"
    ),
}


@pytest.fixture(autouse=True)
def numbers(isolated):
    arrays(x=np.arange(6))
    Path("factor.py").write_text("K = int(open('k.txt').read())")


def factor_built(flags=""):
    values = build(RECIPE, f"--allow-code {flags}")["all"]["x"].ravel()
    assert values.tolist() == (np.arange(6) * values[1]).tolist()
    return values[1]


def is_up_to_date(flags=""):
    return "up to date" in run(f"to-h5 r.yaml -o out.hdf5 --allow-code {flags}").stderr


@pytest.mark.parametrize("flags", LAYOUTS)
@pytest.mark.parametrize("reader", READERS)
def test_an_edit_builds_again(reader, flags):
    Path("own.py").write_text(READERS[reader])
    for factor in (2, 3):
        Path("k.txt").write_text(str(factor))
        assert factor_built(flags) == factor
        assert is_up_to_date(flags)


@pytest.mark.parametrize("reader", READERS)
def test_the_bytes_depend_on_neither_the_cache_nor_the_workers(reader):
    Path("own.py").write_text(READERS[reader])
    Path("k.txt").write_text("2")
    factor_built("--shard-rows 2")
    first = Path("out.hdf5").read_bytes()
    factor_built("--shard-rows 2 --jobs 2 --force --cache other")
    assert Path("out.hdf5").read_bytes() == first
    assert str(Path.cwd()) not in str(record())


def test_a_file_that_appears_builds_again():
    Path("own.py").write_text(
        "def f(x):\n  try: return x * int(open('k.txt').read())\n  except OSError: return x"
    )
    assert factor_built() == 1
    Path("k.txt").write_text("4")
    assert factor_built() == 4


def test_logs_and_temporary_files_are_no_inputs():
    Path("own.py").write_text(
        "import tempfile\n"
        "def f(x):\n"
        "  print(x, file=open('log.txt', 'a'))\n"
        "  with tempfile.NamedTemporaryFile(dir='.') as file:\n"
        "    return x * 2 + len(open(file.name).read())"
    )
    assert factor_built() == 2
    Path("log.txt").write_text("")
    assert is_up_to_date()


def test_an_edit_during_the_build_builds_again():
    Path("own.py").write_text(
        "def f(x):\n"
        "  k = int(open('k.txt').read())\n"
        "  if x == 5 and k == 2: print(3, file=open('k.txt', 'w'))\n"
        "  return x * k"
    )
    Path("k.txt").write_text("2")
    assert [factor_built(), factor_built()] == [2, 3]


@pytest.mark.parametrize("reader", READERS)
def test_a_resumed_build_keeps_no_result_from_before_an_edit(reader, monkeypatch):
    Path("own.py").write_text(READERS[reader])
    Path("k.txt").write_text("2")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "dataprep.store.shard_writer.write_shard", Mock(side_effect=KeyboardInterrupt)
        )
        dataprep.to_h5(recipe(RECIPE), "out.hdf5", shard_rows=2, allow_code=True)
    Path("k.txt").write_text("3")
    assert factor_built("--shard-rows 2") == 3


@pytest.mark.parametrize("flags", LAYOUTS)
def test_force_follows_a_file_that_compiled_code_reads(flags):
    Path("own.py").write_text(
        "import h5py\ndef f(x):\n  with h5py.File('k.h5') as file: return x * file['k'][()]"
    )
    for factor in (2, 3, 4, 4, 2.5):
        with h5py.File("k.h5", "w") as file:
            file["k"] = factor
        assert factor_built(f"{flags} --force") == factor
        run("verify out.hdf5")
