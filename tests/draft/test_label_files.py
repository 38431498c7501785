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


def test_a_table_that_repeats_its_label_in_another_does_not_keep_it_as_a_feature():
    save("df_train", slice(40), "a", "b", "heat")
    save("y_train", slice(40), "heat")
    found = drafted(place="data --pick table=df_train.csv --pick label=heat --pick unread=ignore")[
        1
    ]
    rows = sorted([*row, label] for row, label in rows_of(found, "features", "targets"))
    assert rows == sorted(VALUES[:, :3].tolist())


def test_lines_of_numbers_beside_labels_and_names():
    write("data/features.txt", "".join(f"{a} ,{b}\n" for a, b in VALUES[:, :2]))
    write("data/labels.txt", "sad\nglad\n" * 20)
    write("data/names.txt", "".join(f"p{n // 4}.take{n}.tiff\n" for n in range(40)))
    found = drafted(place="data --pick splits=group:text=p0...")[1]
    for row, name in rows_of(found, "features", "names"):
        assert row.tolist() == VALUES[int(name.split(".")[1][4:]), :2].tolist()
    train, test = ({name[:2] for name in rows["names"]} for rows in found.values())
    assert train.isdisjoint(test)


def test_a_placeholder_among_the_labels_is_a_question():
    write(
        "data/a.csv",
        TABLE[["a"]].assign(label=["cry", "hoot", "cry", "?"] * 10).to_csv(index=False),
    )
    assert "? may mean no label" in refusal()
    assert len(rows_of(drafted(place="data --pick no_label=keep")[1], "targets")) == 40
