import shutil

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from dataprep.errors import DataprepError
from dataprep.formats import lines
from tests.formats import tables
from tests.support.commands import run
from tests.support.media import saved, write
from tests.support.recipes import build, contents, lists, refusal


def read(text, *arguments, **options):
    return tables.read(text, *arguments, format="libsvm", **options)


@pytest.mark.parametrize("zero_based", [False, True])
def test_what_scikit_learn_writes_comes_back_across_pieces(zero_based, monkeypatch):
    monkeypatch.setattr(lines, "PIECE_BYTES", 200)
    draw = np.random.default_rng(0)
    features = draw.integers(-8, 8, (60, 9)) / 4 * (draw.random((60, 9)) < 0.3)
    labels, queries = draw.choice([-1, 1], 60), np.arange(60) // 7
    options = {"zero_based": zero_based, "query_id": queries, "comment": "made up"}
    text = saved(lambda file: dump_svmlight_file(features, labels, file, **options))
    assert read(text, "features") == features.tolist()
    assert read(text, ("label", "qid")) == np.column_stack([labels, queries]).tolist()
    assert read(text, "feature_3") == features[:, 3 if zero_based else 2].tolist()


def test_files_agree_on_their_width_and_first_index():
    assert read(["+1 1:5\n", "-1 0:2 2:7\n"], "features") == [[0, 5, 0], [2, 0, 7]]


def test_the_options_fix_the_columns():
    text = "1 1:5\n0 4:1\n0\n"
    options = {"features": 3, "zero_based": True}
    assert read(text, "features", skip=True, **options) == [[0, 5, 0], None, [0, 0, 0]]
    with pytest.raises(DataprepError, match=r"line 2: it has the index 4.*allow 0 to 2"):
        read(text, "features", **options)


def test_a_bad_line_is_named_or_skipped():
    text = "# note\n1 qid:4 1:5 # why\n\n0 qid:5 1:x\n2.5 1:1\n3 qid:6 1:1\n"
    with pytest.raises(DataprepError, match="line 4: expected"):
        read(text, "label")
    assert read(text, "label", skip=True) == [1, None, 2.5, 3]
    np.testing.assert_equal(read(text, "qid", skip=True), [4, None, np.nan, 6])


def test_several_labels_need_the_option():
    text = "1,3 1:1\n 2:1\n2 1:4\n"
    assert read(text, "label", multilabel=True) == [[1, 3], [], [2]]
    with pytest.raises(DataprepError, match="multilabel: true"):
        read(text, "label")


def test_a_huge_index_is_refused():
    with pytest.raises(DataprepError, match="limit is 2,000,000 features"):
        read("1 2000000000:1\n", "features")


@pytest.mark.parametrize(("first", "row"), [(0, [0, 7, 8, 0]), (1, [7, 8, 0])])
def test_appended_rows_have_the_datasets_columns(first, row):
    write("old.svm", f"1 {first}:5 3:6\n")
    write("new.svm", "0 1:7 2:8\n")
    build("from: old.svm\nsources: {x: {select: features}, y: {select: label}}", "--shard-rows 5")
    run("to-h5 r.yaml --set from=new.svm --like out.hdf5 -o like.hdf5")
    run("append out.hdf5 r.yaml --set from=new.svm --split all")
    assert lists(contents("out.hdf5"), "x")["all"][1:] == lists(contents("like.hdf5"), "x")["all"]
    assert lists(contents("like.hdf5"), "x") == {"all": [row]}


def test_rows_too_wide_for_the_disk_are_refused_before_they_are_written():
    rows = shutil.disk_usage(".").free // (8 * 2_000_000) * 2 + 1
    write("t.libsvm", "1 2000000:1\n" * rows)
    message = refusal("{from: t.libsvm, sources: {x: {select: features}}}")
    assert "not enough space" in message
    assert f"{rows:,} rows of 2,000,000 features" in message
