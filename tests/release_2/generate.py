"""Writes tests/data/release-2, which the tests in this folder compare the current code with.

Run it only to freeze further recipes, and only with a Python that imports release 2 (df98087):

    PYTHON_OF_RELEASE_2 tests/release_2/generate.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import dataprep

RELEASE_2 = "df98087"


def freeze(name):
    recipe = cases.recipe_file(name, "old")
    shards = None if "output" in cases.RECIPES[name] else 100  # `append` needs shards.
    dataprep.to_h5(recipe, cases.dataset(name), allow_code=True, shard_rows=shards)
    shutil.copytree("datasets", cases.FROZEN / "datasets", dirs_exist_ok=True)
    lines = [f'"{job.__name__}": {json.dumps(job(name))}' for job in cases.jobs_for(name)]
    (cases.FROZEN / f"results/{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    if not (cases.FROZEN / "old").exists():
        inputs.write_inputs(cases.FROZEN / "old", rows=24, photos=4, seed=0)
        inputs.write_inputs(cases.FROZEN / "new", rows=7, photos=2, seed=1)
        (cases.FROZEN / "results").mkdir()
    for name in cases.RECIPES:
        if (cases.FROZEN / f"results/{name}.json").exists():
            continue
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["DATAPREP_CACHE"] = str(Path(folder, "cache"))
            for part in ["old", "new"]:
                shutil.copytree(cases.FROZEN / part, part)
            Path("datasets").mkdir()
            freeze(name)


if __name__ == "__main__":
    home = Path(dataprep.__file__).parent
    commit = subprocess.check_output(["git", "-C", home, "rev-parse", "HEAD"], text=True)
    if not commit.startswith(RELEASE_2):
        sys.exit(f"This Python imports dataprep from {home}, which is not at commit {RELEASE_2}.")
    sys.path.insert(0, str(Path(__file__).absolute().parents[2]))
    from tests.release_2 import cases, inputs

    main()
