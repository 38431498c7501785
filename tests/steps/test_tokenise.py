import gzip
import hashlib
import json
import os
import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dataprep
from dataprep.steps.tokenise import Tokenise
from tests.support.commands import error_of, run
from tests.support.recipes import build, contents, lists, recipe, record, refusal
from tests.support.tokenizers import (
    REAL,
    WORDS,
    encoded,
    padding,
    real_tokenizer,
    sentences,
    tiny_tokenizer,
    truncation,
)

TEXTS = [*sentences(30), "", "the zebra"]
CHATS = [
    [{"role": "user", "content": "the cat"}, {"role": "assistant", "content": "sat {role}"}],
    [{"role": "user", "content": "a dog"}, {"role": "assistant", "content": "ran"}],
    [{"role": "user", "content": "a mat"}],
]


def write_records(path, **columns):
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture(autouse=True)
def inputs(isolated):
    tiny_tokenizer()
    write_records("t.jsonl", text=TEXTS, other=TEXTS[::-1], n=range(len(TEXTS)))


def tokenising(options="tokenizer.json", select="text", more="", file="t.jsonl"):
    source = f"{{select: {select}, steps: {{tokenise: {options}}}}}"
    return f"from: {file}\nsources: {{ids: {source}}}\n{more}"


def ids(text, flags=""):
    return lists(build(text, flags), "ids")["all"]


def test_ids_are_the_librarys_under_either_spelling():
    assert ids(tokenising()) == encoded(TEXTS)
    assert ids(tokenising())[-2:] == [[1, 2], [1, 3, 0, 2]]
    assert ids(tokenising().replace("tokenise", "tokenize"), "--force") == encoded(TEXTS)


@pytest.mark.parametrize(("words", "dtype"), [(253, "u1"), (254, "u2"), (65534, "u4")])
def test_ids_get_the_smallest_type_that_holds_the_whole_vocabulary(words, dtype):
    tiny_tokenizer(words=[f"w{n}" for n in range(words - 1)] + ["zebra"])
    last = build(tokenising())["all"]["ids"][-1]
    assert (last.dtype, last.tolist()) == (np.dtype(dtype), [1, 0, words + 2, 2])


def test_truncation_keeps_the_special_tokens_and_they_can_be_left_out():
    whole = encoded(TEXTS)
    assert ids(tokenising("{file: tokenizer.json, truncate: 4}")) == [
        [*each[:-1][:3], 2] for each in whole
    ]
    bare = tokenising("{file: tokenizer.json, special_tokens: false}")
    assert ids(bare) == [each[1:-1] for each in whole]


def test_a_files_own_truncation_and_padding_are_left_out_in_silence():
    whole = encoded(TEXTS)
    tiny_tokenizer(truncation=truncation(5), padding=padding({"Fixed": 5}))
    said = run(f"to-h5 {recipe(tokenising())} -o out.hdf5").stderr
    assert "arning" not in said and "cut" not in said
    assert lists(contents("out.hdf5"), "ids")["all"] == whole
    served = dataprep.preprocessor("out.hdf5")({"text": TEXTS})["ids"]
    assert [each.tolist() for each in served] == whole


SETTINGS = [
    {"truncation": truncation(5), "padding": padding({"Fixed": 7})},
    {"truncation": truncation(5, direction="Left"), "padding": padding(multiple=2)},
    {"truncation": truncation(5), "padding": padding({"Fixed": 5}, 4, "Left")},
]


@pytest.mark.parametrize("special", [True, False])
@pytest.mark.parametrize("settings", SETTINGS)
def test_asked_for_they_are_as_the_library_has_them(settings, special):
    tiny_tokenizer(**settings)
    options = f"{{file: tokenizer.json, truncate: 5, padding: true, special_tokens: {special}}}"
    assert ids(tokenising(options)) == encoded(TEXTS, add_special_tokens=special)


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_step_that_release_2_stored_obeys_the_file_and_always_adds_tokens(settings):
    files = {"f": tiny_tokenizer(**settings).read_bytes()}
    stored, texts = Tokenise(file="f").with_attachment(files), [*TEXTS, "[CLS] cat [SEP]"]
    assert [each.tolist() for each in stored.apply(np.array(texts))] == encoded(texts)
    spelt_out = Tokenise(file="f", truncate=5, padding=True).with_content(files["f"])
    assert spelt_out.meaning() == stored.meaning()
    assert Tokenise(file="f").with_content(files["f"]).meaning() != stored.meaning()


def test_a_pair_is_cut_by_the_files_strategy_unless_the_step_gives_one():
    files = {"f": tiny_tokenizer(truncation=truncation(99, "OnlySecond")).read_bytes()}
    write_records("t.jsonl", text=["a a a"], other=["cat cat cat"])
    text = tokenising("{file: tokenizer.json, pair: true, truncate: 7}", "[text, other]")
    assert ids(text) == [[1, 9, 9, 9, 2, 4, 2]]
    evenly = [[1, 9, 9, 2, 4, 4, 2]]
    assert ids(text.replace("7", "7, strategy: longest_first")) == evenly
    of_release_2 = Tokenise(file="f", pair=True, truncate=7).with_attachment(files)
    assert [of_release_2.apply(np.array([["a a a", "cat cat cat"]]))[0].tolist()] == evenly


def test_special_tokens_that_a_text_holds_are_not_doubled():
    texts = ["[CLS] cat [SEP]", "[CLS] cat", "cat [SEP]", "cat", "[CLS]", "[SEP]", "a [SEP] cat"]
    write_records("t.jsonl", text=texts)
    assert ids(tokenising()) == [*[[1, 4, 2]] * 4, [1, 2], [1, 2], [1, 9, 2, 4, 2]]
    assert ids(tokenising("{file: tokenizer.json, special_tokens: true}")) == encoded(texts)


@pytest.mark.parametrize("flags", ["", "--shard-rows 7 --jobs 2"])
@pytest.mark.parametrize("more", ["", "dedupe: ids\noutput: {shuffle: 1}"])
def test_texts_that_are_cut_are_counted(flags, more):
    longer = sum(len(each) > 6 for each in encoded(TEXTS))
    text = tokenising("{file: tokenizer.json, truncate: 6}", more=more)
    said = run(f"to-h5 {recipe(text)} -o out.hdf5 {flags}").stderr
    assert f"tokenise cut {longer} of 32 texts to 6 tokens" in said


@pytest.mark.parametrize(("options", "select"), [("", "text"), (", pair: true", "[text, other]")])
def test_a_length_past_64_bits_cuts_nothing(options, select):
    whole = ids(tokenising(f"{{file: tokenizer.json{options}}}", select))
    huge = f"{{file: tokenizer.json, truncate: {10**20}{options}}}"
    assert ids(tokenising(huge, select)) == whole


def test_two_columns_are_a_pair_or_joined_as_the_recipe_says():
    pairs, both = list(zip(TEXTS, TEXTS[::-1], strict=True)), "[text, other]"
    assert "`pair: true`" in refusal(tokenising(select=both))
    assert ids(tokenising("{file: tokenizer.json, pair: true}", both)) == encoded(pairs)
    joined = tokenising("{file: tokenizer.json, join: ' : '}", both)
    assert ids(joined) == encoded(map(" : ".join, pairs))


@pytest.mark.parametrize("chats", [CHATS, CHATS[:2]], ids=["ragged", "two messages each"])
@pytest.mark.parametrize("file", ["c.jsonl", "c.parquet"])
def test_chats_are_joined_or_written_out_by_a_template(chats, file):
    write_records("c.jsonl", messages=chats)
    pq.write_table(pa.table({"messages": chats}), "c.parquet")
    plain = ["\n".join(message["content"] for message in chat) for chat in chats]
    assert ids(tokenising(select="messages.content", file=file)) == encoded(plain)
    options = '{file: tokenizer.json, template: "{role}: {content}\\n"}'
    expected = encoded("".join(f"{m['role']}: {m['content']}\n" for m in chat) for chat in chats)
    assert ids(tokenising(options, "messages", file=file)) == expected
    served = dataprep.preprocessor("out.hdf5")({"messages": [[*map(json.dumps, chats[1])]]})
    assert served["ids"][0].tolist() == expected[1]


def test_a_message_without_a_key_of_the_template_is_a_bad_example():
    write_records("t.jsonl", messages=[CHATS[2], [{"role": "user"}], CHATS[2]])
    text = tokenising('{file: tokenizer.json, template: "{content}"}', "messages")
    assert "row 1" in (message := refusal(text)) and "content" in message
    assert ids(text + "on_error: skip") == encoded(["a mat"] * 2)


@pytest.mark.parametrize(
    ("options", "select", "message"),
    [
        ("tokenizer.json", "n", "it needs text"),
        ("absent.json", "text", "absent.json: no such file"),
        ("t.jsonl", "text", "t.jsonl: it is no tokenizer.json"),
        ("'t*.json*'", "text", "one file, but 2 match"),
        ("{file: tokenizer.json, truncate: 2}", "text", "no room beside 2 special tokens"),
        ("{file: tokenizer.json, pair: true}", "text", "needs two texts"),
        ("{file: tokenizer.json, pair: true, join: x}", "text", "only one of"),
        ("{file: tokenizer.json, template: '{content}'}", "text", "needs a list of messages"),
    ],
)
def test_mistakes_are_named(options, select, message):
    assert message in refusal(tokenising(options, select))


def test_the_tokenizer_may_be_a_key_of_files_or_compressed():
    packed = gzip.compress(Path("tokenizer.json").read_bytes())
    Path("far.gz").write_bytes(packed)
    files = (
        f"files: {{words: {{url: far.gz, hash: 'sha256:{hashlib.sha256(packed).hexdigest()}'}}}}"
    )
    assert ids(tokenising("words", more=files)) == encoded(TEXTS)


@pytest.mark.parametrize("revision", ["", "@v2"])
def test_a_repository_is_fetched_from_hf_endpoint(web, monkeypatch, revision):
    path = f"me/tiny/resolve/{revision[1:] or 'main'}/tokenizer.json"
    tiny_tokenizer(web.folder / path)
    monkeypatch.setenv("HF_ENDPOINT", web.url)
    assert ids(tokenising(f"'hf://me/tiny{revision}'")) == encoded(TEXTS)
    assert set(web.requests) == {f"/{path}"}


def test_the_tokenizer_is_an_input_wherever_it_lies():
    command = f"to-h5 {recipe(tokenising(Path('tokenizer.json').absolute()))} -o out.hdf5"
    run(command)
    assert "up to date" in run(command).stderr
    assert "tokenizer.json" in [each["name"] for each in record()["inputs"]]
    assert str(Path.cwd()).encode() not in Path("out.hdf5").read_bytes()
    tiny_tokenizer(words=WORDS[::-1])
    assert "up to date" not in run(command).stderr
    assert lists(contents("out.hdf5"), "ids")["all"] == encoded(TEXTS)


def test_a_rebuild_reuses_no_row_of_another_tokenizer():
    for number, text in enumerate(TEXTS[:3]):
        Path(f"{number}.txt").write_text(text)
    text = "sources: {ids: {from: '*.txt', format: text, steps: {tokenise: tokenizer.json}}}"
    assert ids(text) == encoded(TEXTS[:3])
    tiny_tokenizer(words=WORDS[::-1])
    assert ids(text) == encoded(TEXTS[:3])


def test_the_dataset_holds_the_tokenizer_for_serving():
    build(tokenising())
    expected, content = encoded(["a cat", "the dog ran"]), Path("tokenizer.json").read_bytes()
    Path("tokenizer.json").unlink()
    run("to-h5 out.hdf5 -o again.hdf5 --shard-rows 10")
    prepare = pickle.loads(pickle.dumps(dataprep.preprocessor("again.hdf5")))
    assert [
        each.tolist() for each in prepare({"text": ["a cat", "the dog ran"]})["ids"]
    ] == expected
    with h5py.File("out.hdf5") as file:
        assert content in [each[:].tobytes() for each in file["_dataprep/attachments"].values()]


def test_a_splits_own_steps_may_tokenise():
    reading = "{from: t.jsonl, steps: {tokenise: tokenizer.json}}"
    found = build(f"sources: {{ids: {{select: text, from: {{train: {reading}}}}}}}")
    assert lists(found, "ids")["train"] == encoded(TEXTS)
    assert dataprep.preprocessor("out.hdf5")({"ids": ["cat"]})["ids"][0].tolist() == [1, 4, 2]


def test_append_compares_the_tokenizers_content_not_its_name():
    build(tokenising(), "--shard-rows 20 --jobs 2")
    shutil.copy("tokenizer.json", "copy.json")
    run(f"append out.hdf5 {recipe(tokenising('copy.json'))} --split all --force")
    assert "already appended" in run("append out.hdf5 r.yaml --split all").stderr
    tiny_tokenizer("copy.json", words=WORDS[::-1])
    assert "where the dataset had `tokenise" in error_of("append out.hdf5 r.yaml --split all")
    assert [each.tolist() for each in dataprep.load("out.hdf5")[:]["ids"]] == encoded(TEXTS) * 2


def test_the_librarys_threads_are_left_as_they_were():
    import tokenizers

    def settings():
        return getattr(tokenizers, "get_max_threads", int)(), os.getenv("TOKENIZERS_PARALLELISM")

    before = settings()
    build(tokenising())
    assert settings() == before


@pytest.mark.parametrize("repository", REAL)
def test_real_tokenizers(repository):
    real_tokenizer(repository)
    texts = ["Hello world", "Ünïcödé 漢字 🙂  two  spaces\n", "<|endoftext|> [SEP]", ""]
    write_records("t.jsonl", text=texts)
    found = build(tokenising("{file: tokenizer.json, special_tokens: true}"))["all"]["ids"]
    assert [each.tolist() for each in found] == encoded(texts)
    assert found[0].tolist() == ([15496, 995] if "gpt2" in repository else [101, 7592, 2088, 102])
    assert found[0].dtype == np.uint16


def test_a_rebuild_tokenises_only_the_new_file():
    write_records("part-1.jsonl", text=TEXTS[:20])
    text = "from: part-*.jsonl\nsources: {x: {select: text, steps: [{tokenise: %s}]}}"
    command = f"to-h5 {recipe(text % tiny_tokenizer())} -o out.hdf5"
    run(command)
    write_records("part-0.jsonl", text=TEXTS[20:])
    assert "reusing 20 of 32 rows" in run(command).stderr
    run("to-h5 r.yaml -o anew.hdf5")
    assert Path("out.hdf5").read_bytes() == Path("anew.hdf5").read_bytes()
