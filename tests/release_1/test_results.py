"""The current code gives, bit for bit, the rows, splits and orders that release 1 gave."""

import json

import pytest

from dataprep import DataprepError
from tests.release_1.cases import CASES, FROZEN, numbered_rows, order_of
from tests.release_1.inputs import write_inputs

RESULTS = json.loads((FROZEN / "results.json").read_text())
CHECKPOINTS = json.loads((FROZEN / "checkpoints.json").read_text())
RESULTS["learnt for each channel"]["source first"]["axes"] = ["batch", "channel", "height", "width"]
"""Release 1 left the axes of a transposed image unlabelled."""
LEAKING = [name for name in RESULTS if name.endswith("rows that overlap")]

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_inputs()
    return folder


@pytest.mark.parametrize("name", LEAKING)
def test_ranges_that_put_test_rows_in_training_are_now_refused(name, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(inputs)
    with pytest.raises(DataprepError, match="train, test overlap"):
        CASES[name](tmp_path / "out.hdf5")


@pytest.mark.parametrize("name", [name for name in CASES | RESULTS if name not in LEAKING])
def test_the_result_is_that_of_release_1(name, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(inputs)
    assert CASES[name](tmp_path / "out.hdf5") == RESULTS[name]


@pytest.mark.parametrize("compression", CHECKPOINTS)
def test_an_epoch_resumes_from_a_state_that_release_1_saved(compression):
    checkpoint = CHECKPOINTS[compression]
    dataset = numbered_rows("rows.hdf5", compression=compression)
    batches = dataset.batches(32, **checkpoint["options"])
    batches.load_state_dict(checkpoint["state"])
    assert order_of(batches) == checkpoint["rest"]
