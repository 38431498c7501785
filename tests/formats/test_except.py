import numpy as np
import pandas as pd
import pytest

from tests.support.recipes import build, lists


@pytest.mark.parametrize("path", ["hive/*/*.parquet", "t.npz"])
def test_except_may_name_a_partition_or_an_array(path):
    columns = {"a": [1, 2], "id": [7, 8], "b": [3, 4], "year": [2020, 2021]}
    pd.DataFrame(columns).to_parquet("hive", partition_cols=["year"])
    np.savez("t.npz", **columns)
    found = build(f"from: {path}\nsources: {{x: {{select: {{except: [id, year]}}}}}}")
    assert lists(found, "x") == {"all": [[1, 3], [2, 4]]}
