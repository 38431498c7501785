import gzip
import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dataprep
from dataprep import DataprepError
from tests.support.commands import error_of, run
from tests.support.recipes import build, contents, lists, recipe, refusal
from tests.support.tokenizers import encoded, sentences, tiny_tokenizer, write_rows

SEQUENCES = [[1, 2, 3], [4], [], [5, 6, 7, 8, 9, 10, 11]]
PACKED = "from: t.jsonl\nsources: {x: {select: x, steps: {pack: {size: 4, separator: 0}}}}\n"


def write(sequences, **others):
    rows = ({"x": x, **{k: v[n] for k, v in others.items()}} for n, x in enumerate(sequences))
    Path("t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def packed(sequences, size, *separator):
    tokens = [token for each in sequences for token in [*each, *separator]]
    return [tokens[at : at + size] for at in range(0, len(tokens) - size + 1, size)]


def test_sequences_are_joined_and_cut_and_the_remainder_is_counted():
    write(SEQUENCES)
    said = run(f"to-h5 {recipe(PACKED)} -o out.hdf5").stderr
    assert lists(contents("out.hdf5"), "x") == {"all": [[1, 2, 3, 0], [4, 0, 0, 5], [6, 7, 8, 9]]}
    assert "dropped the last 3 of 15 tokens of 'all'" in said


@settings(max_examples=15)
@given(
    st.lists(st.lists(st.integers(1, 99), max_size=9), min_size=1, max_size=12),
    st.integers(1, 7),
    st.sampled_from([(), (0,)]),
    st.sampled_from([None, 3]),
)
def test_any_sequences_pack_as_a_plain_loop_does(sequences, size, separator, shard_rows):
    write(sequences := [[7] * 7, [8], *sequences])
    step = {"pack": {"size": size, "separator": next(iter(separator), None)}}
    own = {"from": "t.jsonl", "sources": {"x": {"select": "x", "steps": step}}}
    dataprep.to_h5(own, "out.hdf5", shard_rows=shard_rows, force=True)
    assert lists(contents("out.hdf5"), "x")["all"] == packed(sequences, size, *separator)


def test_each_split_is_packed_alone_and_fractions_count_sequences():
    write([[n] * (1 + n % 5) for n in range(1, 41)])
    splits = "splits: {fractions: {train: 0.75, test: 0.25}}"
    whole = lists(build("from: t.jsonl\nsources: {x: {select: x}}\n" + splits), "x")
    expected = {split: packed(sorted(own), 4, 0) for split, own in whole.items()}
    assert lists(build(PACKED + splits), "x") == expected
    shuffled = lists(build(PACKED + splits + "\noutput: {shuffle: 1}"), "x")["train"]
    assert shuffled != expected["train"] and sorted(shuffled) == sorted(expected["train"])
    assert lists(build(PACKED + splits, "--limit 2 --force"), "x")["test"] == expected["test"][:2]


def test_sources_are_packed_side_by_side_and_a_separator_widens_the_type():
    write(SEQUENCES, y=SEQUENCES)
    dataprep.save({"x": [np.array(each, "u1") for each in SEQUENCES]}, "x.h5")
    found = build("""
        from: x.h5
        sources:
          x: {select: x, steps: {pack: {size: 4, separator: 0}}}
          y: {select: x, steps: {pack: {size: 4, separator: -100}}}
    """)["all"]
    assert (found["x"].dtype, found["y"].dtype) == (np.uint8, np.int16)
    assert found["y"].tolist() == packed(SEQUENCES, 4, -100)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("{}", "every stored source needs one"),
        ("{steps: {pack: {size: 5, separator: 0}}}", "the sizes 4 and 5"),
        ("{steps: {pack: 4}}", "a separator in one"),
    ],
)
def test_sources_that_are_not_packed_alike_are_refused_before_any_file_is_read(other, message):
    assert message in refusal(PACKED.replace("}}}}", f"}}}}}}, y: {other}}}"))


def test_what_only_the_data_shows_is_named():
    write(SEQUENCES, y=[[1, 2, 3], [4, 5], [], [6] * 6], word=list("abcd"))
    two = PACKED.replace("}}}}", "}}}, y: {select: y, steps: {pack: {size: 4, separator: 0}}}}")
    assert "row 1" in (message := refusal(two)) and "differ in length" in message
    assert "15 tokens, too few for a row of 40" in refusal(PACKED.replace("4", "40"))
    assert "`tokenise` step before it" in refusal(PACKED.replace("select: x", "select: word"))


def test_a_source_that_the_recipes_steps_add_cannot_go_unpacked():
    write(SEQUENCES)
    sources = {"x": {"select": "x", "steps": {"pack": 4}}}
    own = {"from": "t.jsonl", "sources": sources, "steps": {"python": lambda e: e | {"n": 1}}}
    with pytest.raises(DataprepError, match="own steps add 'n'"):
        dataprep.to_h5(own, "out.hdf5")


def test_bad_examples_are_left_out_and_groups_stay_together():
    write([[1, 1], [7], [1], [2, 2], [2]], group=list("aaabb"))
    Path("t.jsonl").write_text(Path("t.jsonl").read_text().replace("[7]", "[7"))
    text = PACKED.replace("}}}}", "}}}, g: {select: group, stored: false}}")
    found = build(text + "on_error: skip\nsplits: {fractions: {a: 0.5, b: 0.5}, group: g}")
    assert sorted(lists(found, "x").values()) == [[[1, 1, 0, 1]], [[2, 2, 0, 2]]]


def test_appended_rows_must_be_packed_alike_and_none_can_be_served():
    write(SEQUENCES)
    build(PACKED, "--shard-rows 2")
    run("append out.hdf5 r.yaml --split all")
    assert dataprep.load("out.hdf5")[:]["x"].tolist() == packed(SEQUENCES, 4, 0) * 2
    other = recipe(PACKED.replace("separator: 0", "separator: 9"))
    assert "where the dataset had `pack" in error_of(f"append out.hdf5 {other} --split all")
    with pytest.raises(DataprepError, match="changes the number of rows"):
        dataprep.preprocessor("out.hdf5")({"x": [[1, 2]]})


@pytest.mark.parametrize("flags", ["", "--shard-rows 16", "--shard-rows 16 --jobs 2"])
def test_a_compressed_corpus_is_filtered_tokenised_and_packed(flags):
    tiny_tokenizer()
    texts = sentences(120)
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    Path("c.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    text = """
        from: c.jsonl.gz
        where: len(text) >= 12
        sources:
          ids: {select: text, steps: [{tokenise: tokenizer.json}, {pack: {size: 8, separator: 0}}]}
    """
    found = build(text, flags)["all"]["ids"]
    assert found.tolist() == packed(encoded(each for each in texts if len(each) >= 12), 8, 0)
    assert found.dtype == np.uint8


def test_whole_sequences_fill_the_rows_with_little_padding_and_keep_their_origins():
    lengths = np.random.default_rng(0).integers(1, 60, 600)
    write(sequences := [[n] * int(length) for n, length in enumerate(lengths, 1)])
    rows = build(PACKED.replace("size: 4, separator: 0", "size: 128, whole: true"))["all"]["x"]
    inside = [[[*run] for value, run in groupby(row.tolist()) if value] for row in rows]
    assert sorted(each for row in inside for each in row) == sequences
    assert (rows == 0).mean() < 0.02
    stored = dataprep.load("out.hdf5", "all")
    for row in (0, 7, len(rows) - 1):
        assert stored.origins(row) == [("t.jsonl", each[0] - 1) for each in inside[row]]


def test_a_sequence_that_cannot_stay_whole_is_a_bad_example_unless_it_is_filtered_out():
    write(SEQUENCES)
    text = PACKED.replace("separator: 0", "separator: 0, whole: true, pad: -1")
    assert "row 3: its 7 tokens and the separator do not fit in a row of 4" in refusal(text)
    for way_out in ("on_error: skip", "steps: {where: len(x) < 4}"):
        rows = lists(build(text + way_out, "--force"), "x")["all"]
        assert rows == [[1, 2, 3, 0], [4, 0, 0, -1]]


def test_a_separator_is_a_token_of_the_tokenizer():
    def packing(separator):
        steps = f"[{{tokenise: tokenizer.json}}, {{pack: {{size: 4, separator: {separator}}}}}]"
        return f"from: t.jsonl\nsources: {{x: {{select: x, steps: {steps}}}}}"

    tiny_tokenizer()
    write_rows([{"x": "cat"}])
    assert "`separator: 14` is no id of the tokenizer, whose highest is 13" in refusal(packing(14))
    assert "`separator: 'zebra'` is no token" in refusal(packing("zebra"))
    assert "only just after a `tokenise`" in refusal(PACKED.replace("separator: 0", "separator: a"))
    assert lists(build(packing("'[SEP]'")), "x")["all"] == [[1, 4, 2, 2]]
