"""A bad expression is named by its line and its place, and nothing in it is ever run."""

from pathlib import Path

import pytest

from tests.support.recipes import refusal


def with_where(text, url="t.csv"):
    return f"from: {url}\nsources:\n  age: {{select: age}}\nwhere: >-\n  {text}\n"


def marked(message):
    """The part of the expression that the marks below it point at."""
    shown, marks = message.splitlines()[-2:]
    return "".join(char for char, mark in zip(shown, marks, strict=False) if mark == "^")


@pytest.mark.parametrize(
    ("text", "words", "place"),
    [
        ("age > 1 and lgo(age) > 1", "no function 'lgo'. Did you mean 'log'?", "lgo"),
        ("'é' == lowre(age)", "Did you mean 'lower'?", "lowre"),
        ("age = 18", "write == or !=", "="),
        ("age > 1 AND age < 9", "in lower case", "A"),
        ("unit price > 1", 'col("unit price")', "p"),
        ("(age > 1) & (age < 9)", "write `and`", "(age > 1) & (age < 9)"),
        ("class == 'for'", 'write col("class")', "c"),
        ("age > \u201ca\u201d", "plain spaces and quotes", "\u201c"),
        ("age == None", "missing(NAME)", "None"),
        ("age is not None", "missing(NAME)", "None"),
        ("log(age, 2) > 1", "write it as log(x)", "log(age, 2)"),
        ("age > 1 + 'a'", "needs a number", "1 + 'a'"),
        ("extract(age, 'a')", "needs a group", "extract(age, 'a')"),
        ("matches(age, '(')", "missing )", "matches(age, '(')"),
        ("age.lower() == 'a'", "no methods", "age.lower()"),
        ("__import__('os')", "no function '__import__'", "__import__"),
        ("[x for x in age]", "cannot hold this", "[x for x in age]"),
        ("age in [age]", "a list holds plain numbers", "age"),
        ("age > 99999999999999999999", "64 bits", "99999999999999999999"),
    ],
)
def test_a_mistake_is_found_before_any_download(web, text, words, place):
    message = refusal(with_where(text, f"{web.url}/t.csv"))
    assert "r.yaml: line 4: where" in message
    assert words in message
    assert marked(message) == place
    assert not web.requests


@pytest.mark.parametrize(
    ("text", "words"),
    [("-" * 500 + "age", "nest 100"), ("age + " * 20_000, "100,000 characters")],
    ids=["deep", "long"],
)
def test_limits(text, words):
    assert words in refusal(with_where(text))


def test_a_name_that_can_only_be_a_source_is_checked_before_any_download(web):
    message = refusal(f"sources: {{label: {web.url}/y.npy}}\nwhere: lable > 1")
    assert "line 2" in message
    assert "Did you mean 'label'?" in message
    assert not web.requests


@pytest.mark.parametrize(
    ("text", "words", "place"),
    [
        (
            with_where("age > 1 and fair > 1"),
            "line 4: where: there is no source or column 'fair'. Did you mean 'fare'?",
            "fair",
        ),
        (
            with_where("age > 1 and port > 1"),
            "line 4: where: it compares text with a number",
            "port > 1",
        ),
        (
            "from: t.csv\nsources:\n  x:\n    select:\n      - age\n      - expr: 2 * fair",
            "line 6: sources.x.select[1].expr: there is no column 'fair'. Did you mean 'fare'?",
            "fair",
        ),
    ],
)
def test_a_mistake_that_only_the_table_shows(text, words, place):
    Path("t.csv").write_text("age,fare,port\n1,2,S\n")
    message = refusal(text)
    assert words in message
    assert marked(message) == place


def test_a_word_without_quotes():
    Path("t.csv").write_text("age,sex\n30,male\n")
    assert "put it in quotes: 'male'" in refusal(with_where("sex == male"))


@pytest.mark.parametrize("text", ["age - mean(age)", "age / max(age)", "sum(age)", "age[-1]"])
def test_a_function_of_arrays_refuses_a_number_since_it_cannot_see_other_rows(text):
    Path("t.csv").write_text("age\n1\n2\n")
    assert "but this is a number" in refusal(with_where(f"{text} > 0"))


@pytest.mark.parametrize("step", ["replace({}, 'a', 'aaaaaaaaaa')", "{} + '" + "a" * 300 + "'"])
def test_text_cannot_grow_without_limit(step, monkeypatch):
    monkeypatch.setattr("dataprep.expressions.values._MOST_ADDED", 1000)
    Path("t.csv").write_text("age,s\n" + "1,aaaa\n" * 4)
    text = step.format(step.format("s"))
    assert "the limit is 1,000" in refusal(with_where(f"len({text}) > 0"))
