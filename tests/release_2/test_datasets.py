"""What release 2 stored opens, serves, lends to `--like` and takes `append` as it did then."""

import json
import shutil

import pytest

from tests.release_2.cases import FROZEN, RECIPES, jobs_for
from tests.support.requirements import need_module

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")

JOBS = {f"{name}-{job.__name__}": (name, job) for name in RECIPES for job in jobs_for(name)}


@pytest.mark.parametrize("name, job", JOBS.values(), ids=JOBS)
def test_the_result_is_that_of_release_2(name, job):
    if "tokens" in name:
        need_module("tokenizers")
    for folder in ["datasets", "new"]:
        shutil.copytree(FROZEN / folder, folder)
    expected = json.loads((FROZEN / f"results/{name}.json").read_text())[job.__name__]
    assert job(name) == expected
