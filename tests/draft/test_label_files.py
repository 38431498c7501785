"""Tables of labels beside tables of features."""

import numpy as np
import pandas as pd

from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import write

VALUES = np.random.default_rng(0).normal(size=(40, 4)).round(3)
TABLE = pd.DataFrame(VALUES, columns=["a", "b", "heat", "cold"]).assign(id=range(100, 140))


def save(name, rows, *columns):
    write(f"data/{name}.csv", TABLE.iloc[rows][[*columns]].to_csv(index=False))


def test_several_columns_of_a_table_of_labels_are_paired_by_row():
    for split, rows in (("train", slice(30)), ("test", slice(30, 40))):
        save(f"X_{split}", rows, "a", "b")
        save(f"y_{split}", rows, "heat", "cold")
    assert "Options: heat, cold, none" in refusal()
    rows = rows_of(drafted(place="data --pick label=heat,cold")[1], "features", "targets")
    assert [[*features, *targets] for features, targets in rows] == VALUES.tolist()


def test_a_test_set_may_lack_its_table_of_labels():
    save("features_train", slice(30), "id", "a", "b")
    save("labels_train", slice(30), "id", "heat")
    save("features_test", slice(30, 40), "id", "a", "b")
    found = drafted()[1]
    assert found["train"]["targets"].tolist() == VALUES[:30, 2].tolist()
    assert found["test"]["features"].tolist() == VALUES[30:, :2].tolist()


def test_labels_in_another_order_are_not_paired():
    save("features", slice(40), "id", "a", "b")
    save("labels", slice(None, None, -1), "id", "heat")
    assert "The tables differ in their columns" in refusal()
