"""Tables and lines as people really save them give a draft, and the right rows."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import write
from tests.support.recipes import attribute, build, picture

VALUES = np.random.default_rng(0).normal(size=(60, 3)).round(3).tolist()
ROWS = [[*values, n % 2] for n, values in enumerate(VALUES)]


def text(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def table_of(found):
    return [[*values, label] for values, label in rows_of(found, "features", "targets")]


def test_doubled_tabs_are_one_delimiter():
    write("data/a.txt", text(ROWS, "\t").replace("\t", "\t\t", 7))
    assert sorted(table_of(drafted()[1])) == sorted(ROWS)


def test_spaces_may_part_words_and_numbers():
    rows = [[f"n{n}", "xy"[n % 2], "uvw"[n % 3], n * n % 7] for n in range(30)]
    write("data/a.train", text([["id", "label", "kind", "size"], *rows], " "))
    found = drafted(place="data/a.train")[1]
    assert sorted(rows_of(found, "id", "targets")) == sorted((f"n{n}", n % 2) for n in range(30))


def test_a_suffix_may_name_the_test_set():
    found = drafted({"a.data": text(ROWS[:40]), "a.test": text(ROWS[40:])})[1]
    assert (table_of(found), len(found["test"]["targets"])) == (ROWS, 20)


def test_a_broken_row_is_a_question_in_the_draft():
    write("data/a.csv", text([["a", "b", "c", "label"], *ROWS[:30], [1.5], *ROWS[30:]]))
    assert "line 32: expected 4 cells" in refusal()
    found = drafted(place="data --pick short_rows=on_error:skip")[1]
    assert sorted(table_of(found)) == sorted(ROWS)


@pytest.mark.parametrize("at", [0, 3])
def test_the_user_says_which_unnamed_column_the_test_set_lacks(at):
    write("data/train.csv", text([*row[:at], row[3], *row[at:3]] for row in ROWS[:40]))
    write("data/test.csv", text(VALUES[40:]))
    assert "test has 3 of 4. Which does it lack?" in refusal()
    picks = f"--pick columns_test={at} --pick label=column_{at} --pick outcomes=features"
    train, test = drafted(place=f"data {picks}")[1].values()
    assert table_of({"train": train}) == ROWS[:40]
    assert test["features"].tolist() == VALUES[40:]


def test_a_test_set_with_other_columns_does_not_cost_the_features():
    write("data/train.csv", text(ROWS))
    write("data/test.csv", "id,text\n1,a\n2,b\n")
    assert "data/test.csv may hold further splits" in refusal()
    assert table_of(drafted(place="data --pick unread=ignore")[1]) == ROWS


@pytest.mark.parametrize(("name", "topic"), [("train_{}.csv", "files"), ("rows{}.csv", "tables")])
def test_numbered_files_that_share_rows_are_versions(name, topic):
    for count in (30, 60):
        write(f"data/{name.format(count)}", text(ROWS[:count]))
    assert f"{topic}: " in refusal()
    found = drafted(place=f"data --pick {topic}={name.format(60)}")[1]
    assert sorted(table_of(found)) == sorted(ROWS)


@pytest.mark.parametrize("counts", [(12, 12), (12, 15)])
def test_each_file_of_lines_may_be_a_class(counts):
    lines = [(f"a {'fine ' * n}film {at}", at) for at in (0, 1) for n in range(counts[at])]
    for at, name in enumerate(["neg", "pos"]):
        write(f"data/reviews.{name}", "".join(f"{s}\n" for s, label in lines if label == at))
    assert "Is each file a class? They are neg, pos." in refusal()
    found = drafted(place="data --pick label=file")[1]
    assert sorted(rows_of(found, "features", "targets")) == sorted(lines)
    assert attribute("targets", "classes") == ["neg", "pos"]


@pytest.mark.parametrize("suffix", ["txt", "csv"])
@pytest.mark.parametrize("mark", ["", "__label__"])
def test_lines_may_start_with_their_label(suffix, mark):
    lines = [(f"it is {'very ' * n}dull", n % 2) for n in range(30)]
    for split, part in (("train", lines[:15]), ("test", lines[15:])):
        write(f"data/{split}.{suffix}", "".join(f"{mark}{label} {s}\n" for s, label in part))
    assert rows_of(drafted(place="data --pick label=first_word")[1], "features", "targets") == lines


def test_even_one_image_that_was_made_from_another_is_a_question():
    for n in range(4):
        picture(f"data/{n}.png", n)
    picture("data/0_predict.png", 99)
    assert "Images come in several kinds" in refusal()
    (rows,) = drafted(place="data --pick files=plain")[1].values()
    assert [int(each.max()) for each in rows["features"]] == [0, 1, 2, 3]


def test_headings_above_parallel_lines_are_no_example():
    lines = [(f"play song {n}", n % 2) for n in range(24)]
    for split, part in (("train", lines[:12]), ("test", lines[12:])):
        write(f"data/{split}/seq.in", "utterance\n" + "".join(f"{s}\n" for s, _ in part))
        write(f"data/{split}/label", "intent\n" + "".join(f"{'ab'[n]}\n" for _, n in part))
    assert "Is the first line a header?" in refusal()
    assert rows_of(drafted(place="data --pick header=true")[1], "features", "targets") == lines


def test_names_of_columns_may_differ_in_case_among_splits():
    write("data/train.csv", text([["A", "B", "C", "Label"], *ROWS[:40]]))
    write("data/test.csv", text([["a", "b", "c", "label"], *ROWS[40:]]))
    assert table_of(drafted()[1]) == ROWS


def test_an_object_with_a_record_for_each_id():
    records = {f"id{n:x}z": {"size": row[0], "label": row[3]} for n, row in enumerate(ROWS)}
    found = drafted({"a.json": json.dumps(records)})[1]
    assert sorted(table_of(found)) == sorted([row[0], row[3]] for row in ROWS)


def test_two_words_for_one_split_name_two_splits():
    parts = {"development": ROWS[:30], "validation": ROWS[30:40], "test": ROWS[40:]}
    found = drafted({f"a-{name}.csv": text(rows) for name, rows in parts.items()})[1]
    assert {name: table_of({name: rows}) for name, rows in found.items()} == parts


def test_a_folder_beside_train_may_be_the_test_set():
    write("data/train/a.csv", text(ROWS[:40]))
    write("data/eval/a.csv", text(ROWS[40:]))
    assert "Is a folder beside train held out, as a test set is? Options: eval, none" in refusal()
    found = drafted(place="data --pick test=eval")[1]
    assert (table_of(found), len(found["test"]["targets"])) == (ROWS, 20)


def test_labels_that_only_some_splits_quote_are_the_same_classes():
    texts = [f'"she said "so" {n} times that day"' for n in range(30)]
    write(
        "data/train.tsv", "".join(f'{t}\t"{["neg", "pos"][n % 2]}"\n' for n, t in enumerate(texts))
    )
    write("data/test.tsv", "".join(f"text {n}\t{['neg', 'pos'][n % 2]}\n" for n in range(12)))
    assert "Some quotes are out of place" in refusal()
    found = drafted(place="data --pick quote=none --pick label=1")[1]
    assert [label for (label,) in rows_of(found, "targets")] == [0, 1] * 21


def test_dates_of_two_spellings_are_not_trusted_for_their_order():
    days = pd.date_range("2018-01-01", periods=100)
    cells = [f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
    write(
        "data/a.csv",
        pd.DataFrame({"date": cells, "x": 1.5, "label": days.day % 2}).to_csv(index=False),
    )
    assert "Options: time:row, time:date" in refusal()


def test_a_rating_among_other_amounts_may_be_a_feature():
    values = np.random.default_rng(0).normal(size=(40, 3))
    write(
        "data/a.csv",
        pd.DataFrame(values, columns=["income", "rating", "balance"]).to_csv(index=False),
    )
    assert "Which column is the label?" in refusal()


def test_a_selected_position_that_is_also_a_piece_of_text_does_not_choose_the_delimiter():
    texts = [f"it cost {n},1,5 in all" if n % 3 else f"free {n}" for n in range(30)]
    write("a.tsv", "".join(f"{n + 100}\t{text}\n" for n, text in enumerate(texts)))
    assert list(build("sources: {text: {from: a.tsv, select: 1}}")["all"]["text"]) == texts
