"""Columns that are labels too, or that the label is made from, stay out of the features."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dataprep
from tests.support.commands import error_of, run
from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import write

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(120, 6)).round(3), columns=[*"abcdef"])
FLAGS = RNG.integers(2, size=(3, 120))
AMOUNTS = RNG.uniform(1, 50, size=(2, 120)).round(2)


def save(frame, **options):
    write("data/a.csv", frame.to_csv(index=False, **options))


def features(options=""):
    write("draft.yaml", run(f"init data {options}").stdout)
    run("to-h5 draft.yaml -o draft.hdf5 --force")
    return list(dataprep.load("draft.hdf5", "train").columns["features"])


@pytest.mark.parametrize(
    ("columns", "label", "suspects"),
    [
        ({"anomaly": FLAGS[0], "changepoint": FLAGS[1]}, "anomaly", ["changepoint"]),
        ({"Y1": AMOUNTS[0], "Y2": AMOUNTS[1]}, "Y2", ["Y1"]),
        (
            {"heating_load": AMOUNTS[0], "cooling_load": AMOUNTS[1]},
            "cooling_load",
            ["heating_load"],
        ),
        (
            {"fare": AMOUNTS[0], "tip": AMOUNTS[1], "total": AMOUNTS.sum(0)},
            "total",
            ["fare", "tip"],
        ),
    ],
)
def test_the_user_says_whether_they_are_features(columns, label, suspects):
    save(NUMBERS.assign(**columns))
    assert f"{', '.join(suspects)} may be further labels" in refusal(f"data --target {label}")
    assert features(f"--target {label} --pick outcomes=apart") == [*"abcdef"]
    assert features(f"--target {label} --pick outcomes=features") == [*"abcdef", *suspects]


def test_a_label_that_is_a_sum_of_all_the_features_is_what_there_is_to_learn():
    save(NUMBERS.assign(target=NUMBERS.sum(axis=1)))
    assert features() == [*"abcdef"]


def test_a_named_first_column_of_serial_numbers_is_no_feature():
    cells = pd.DataFrame({"Cell": RNG.integers(207_000_000, 208_000_000, 120)})
    save(cells.join(NUMBERS).assign(label=FLAGS[0]))
    assert features() == [*"abcdef"]


def test_dates_that_repeat_are_no_categories():
    days = [f"2020-01-{day:02}" for day in RNG.integers(1, 9, 120)]
    save(NUMBERS.assign(laid=days, label=FLAGS[0]))
    assert features("--pick splits=random") == [*"abcdef"]


def test_the_last_of_several_unnamed_columns_of_classes_may_not_be_the_label():
    save(NUMBERS.assign(g=FLAGS[0], h=FLAGS[1], i=FLAGS[2]), header=False)
    assert "Which column is the label?" in refusal()


def test_a_number_that_the_classes_were_cut_from_may_be_no_feature():
    change = RNG.normal(size=120).round(3)
    save(NUMBERS.assign(today=change, label=np.where(change > 0, "up", "down")))
    assert "today may be further labels" in refusal()


def test_a_column_that_is_filled_for_one_class_may_be_no_feature():
    days = np.where(FLAGS[0], AMOUNTS[0], np.nan)
    days[:2] = 1.5, np.nan
    save(NUMBERS.assign(days_in_jail=days, label=FLAGS[0]))
    assert "days_in_jail may be further labels" in refusal()


def test_the_numbers_beside_a_rated_text_may_be_its_other_ratings():
    texts = [f"this is what number {n} has to say" for n in range(120)]
    save(pd.DataFrame({"V": AMOUNTS[0], "A": AMOUNTS[1], "text": texts}))
    assert "A may be further labels" in refusal("data --target V")


def test_a_counter_that_starts_anew_is_no_feature():
    counter = pd.DataFrame({"n": [*range(70), *range(50)]})
    save(counter.join(NUMBERS).assign(label=FLAGS[0]))
    assert features("--pick splits=random") == [*"abcdef"]


def test_a_price_is_not_sure_to_be_the_label_beside_a_verdict():
    save(pd.DataFrame({"status": FLAGS[0]}).join(NUMBERS).assign(price=AMOUNTS[0]))
    assert "Options: price, status" in refusal()


def test_flags_with_gaps_may_be_the_label():
    flags = pd.DataFrame(FLAGS.T, columns=["p", "q", "r"]).mask(RNG.random((120, 3)) < 0.2)
    save(flags.assign(smiles=[f"C{n}O" for n in range(120)]))
    assert "p..r" in refusal()
    found = drafted(place="data --pick label=p..r")[1]
    stored = dict(rows_of(found, "smiles", "targets"))
    np.testing.assert_array_equal([stored[f"C{n}O"] for n in range(120)], flags)


def test_a_matrix_may_have_its_label_in_its_first_column():
    np.save(write("data/a.npy", b""), np.column_stack([FLAGS[0], NUMBERS]))
    assert "a.npy (0) have a few whole numbers" in refusal()


def test_a_leak_is_found_in_a_long_table_that_is_sorted_by_its_label():
    status = ["late", "lost"] * 3000 + ["paid"] * 6000
    frame = pd.DataFrame({"status": status, "a": RNG.normal(size=12000).round(3)})
    save(frame.assign(outcome=["bad"] * 6000 + ["good"] * 6000))
    assert features() == ["a"]


def test_columns_with_the_classes_of_the_label_are_labels_too():
    ratings = RNG.choice(["bad", "fair", "good"], size=(2, 120))
    save(NUMBERS.assign(fuel=ratings[0], service=ratings[1]))
    assert features("--target service") == [*"abcdef"]


def test_a_further_task_beside_a_labelled_text_is_not_its_detail_in_silence():
    texts = [f"this is what number {n} has to say" for n in range(120)]
    save(pd.DataFrame({"text": texts, "task_a": FLAGS[0], "task_b": FLAGS[1]}))
    assert "task_b may be further labels" in refusal("data --target task_a")


def test_a_first_column_of_a_few_numbers_may_be_an_id():
    save(pd.DataFrame({"airline": np.arange(120) % 6}).join(NUMBERS))
    assert "Which column is the label?" in refusal()


def test_lines_may_have_their_label_after_a_mark():
    write("data/a.txt", "".join(f"a fine film {n}####POS\n" for n in range(5)))
    assert "all have ####. Does their label follow it?" in refusal()
    lines = Path("data/a.txt").read_text().splitlines()
    found = drafted(place="data --pick label=last_part")[1]
    assert sorted(text for (text,) in rows_of(found, "features")) == sorted(
        line.partition("####")[0] for line in lines
    )


def test_a_table_of_plain_numbers_may_have_a_label():
    save(NUMBERS)
    assert "Which column is the label?" in refusal()
    assert features("--pick label=none") == [*"abcdef"]


def test_whoever_is_asked_for_the_label_may_say_which_columns_are_inputs():
    save(NUMBERS)
    assert "Are all of a, b, c, d, e features" in refusal()
    assert features("--pick label=f --pick outcomes=features") == [*"abcde"]
    assert features("--pick label=f --pick outcomes=b,e") == [*"acd"]
    assert features("--target f --pick outcomes=a") == [*"bcde"]
    assert "'a,z' is no option" in error_of("init data --target f --pick outcomes=a,z")


def test_several_columns_are_one_label():
    save(NUMBERS)
    found = drafted(place="data --pick label=f,b --pick outcomes=features")[1]
    rows = [[*inputs, *outputs] for inputs, outputs in rows_of(found, "features", "targets")]
    assert sorted(rows) == sorted(NUMBERS[[*"acdefb"]].to_numpy().tolist())


def test_grades_with_gaps_keep_their_values():
    grades = RNG.choice([0, 4, 5, 6, 8, 10, 20], 120)
    save(NUMBERS.assign(grade=grades))
    found = drafted(place="data --target grade")[1]
    assert sorted(grade for (grade,) in rows_of(found, "targets")) == sorted(grades)


def test_a_class_before_flags_may_be_a_feature_and_the_flags_may_be_causes():
    flags = dict(zip(["failure", "heat", "wear"], [FLAGS[0] | FLAGS[1], *FLAGS[:2]], strict=True))
    save(pd.DataFrame({"Class": FLAGS[2] + 1}).join(NUMBERS[[*"ab"]]).assign(**flags))
    assert "Which column is the label?" in refusal()
    assert "heat, wear may be further labels" in refusal("data --target failure")
