"""CoNLL: a word and its tags on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.formats.contract import Format, Wants
from dataprep.formats.input import Input
from dataprep.formats.lines import Encoding
from dataprep.formats.select import positions
from dataprep.formats.text import Text
from dataprep.options import Many
from dataprep.table import TEXT, Array, Field, Table, Workspace, objects

_UNIVERSAL = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_NO_WORD = re.compile(r"\d+[-.]\d+")
"""In CoNLL-U, the id of a line that sums up several words, or stands for an omitted one."""
_COMMENT = re.compile(r"#[^\t]*$|# [^\t]")
_SPACED_COMMENT = re.compile(r"# *[\w. ]+ = ")
_SENTENCES_AT_ONCE = 2000
_TAGGED_SPACE = re.compile(r" \t\S+\s*")
_MOST_WORDS = 1_000_000

Sentence = list[tuple[int, list[str]]]
"""The number and the cells of each line."""


class Conll(Format):
    """A sentence for each example, and a list for each column."""

    suffixes = (".conll", ".conllu", ".iob", ".bio")

    encoding: Encoding = "utf-8"
    columns: Many[str] | None = None
    """Default: `words` first and `tags` last, or the ten names of CoNLL-U."""

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        names = self.known_columns(file)
        with about(file.name):
            chosen = {key: positions(want.select, names, len(names)) for key, want in wants.items()}
        fields = {
            key: Field(TEXT, (None,), columns=(names[at] or str(at),))
            if isinstance(at, int)
            else Field(TEXT, (None, len(at)))
            for key, at in chosen.items()
        }
        return work.spill(fields, self._blocks(file, names, chosen, work))

    def known_columns(self, file: Input) -> list[str]:
        first = [cells for sentence in islice(self._sentences(file), 100) for _, cells in sentence]
        if not first:
            raise DataprepError("the file holds no sentences")
        ((count, _),) = Counter(map(len, first)).most_common(1)
        if self.columns is not None and len(self.columns) != count:
            raise DataprepError(f"`columns` has {len(self.columns)} names, but its lines {count}")
        if count == len(_UNIVERSAL) and first[0][0].startswith("1"):
            return self.columns or _UNIVERSAL
        return self.columns or ["words", *[""] * (count - 2), "tags"][:count]

    def _blocks(
        self,
        file: Input,
        names: Sequence[str],
        chosen: Mapping[str, int | list[int]],
        work: Workspace,
    ) -> Iterator[dict[str, Array]]:
        def table_of(sentence: Sentence) -> object:
            for number, cells in sentence:
                if len(cells) != len(names):
                    problem = f"it has {len(cells)} columns, but the other lines have {len(names)}"
                    return work.reject(f"{file.name}, line {number}: {problem}")
            return np.array([cells for _, cells in sentence], TEXT)

        sentences = self._sentences(file)
        while tables := [*map(table_of, islice(sentences, _SENTENCES_AT_ONCE))]:
            yield {
                key: objects([t[:, at] if isinstance(t, np.ndarray) else t for t in tables])
                for key, at in chosen.items()
            }

    def _sentences(self, file: Input) -> Iterator[Sentence]:
        pieces = Text(encoding=self.encoding).lines(file)
        lines = enumerate((_stripped(line) for piece in pieces for line in piece), 1)
        for filled, run in groupby(lines, lambda numbered: bool(numbered[1])):
            numbered = [*islice(run, _MOST_WORDS + 1)] if filled else []
            if len(numbered) > _MOST_WORDS:
                raise DataprepError(
                    f"the sentence from line {numbered[0][0]} has over {_MOST_WORDS:,} words. "
                    "Put a blank line after each sentence."
                )
            if sentence := _words_among(numbered):
                yield sentence


def _stripped(line: str) -> str:
    """Without its padding. But in text that is cut into characters, a space has a tag too."""
    return line.rstrip(" \t\r") if _TAGGED_SPACE.fullmatch(line) else line.strip(" \t\r")


def _words_among(lines: list[tuple[int, str]]) -> Sentence:
    """A word may start with `#` too, but then its line has columns as the others do."""
    has_tabs = any("\t" in line and not line.startswith("# ") for _, line in lines)
    rows = [line.split("\t") if has_tabs else [*filter(None, line.split(" "))] for _, line in lines]
    firsts = [cells[0] for cells in rows if cells[0] != "#"] if rows and rows[0][0] == "#" else []
    # The sentence `# 1` has two columns, and one whose words are numbered has more.
    are_numbered = firsts and len(rows[-1]) > 2 and firsts == [*map(str, range(1, len(firsts) + 1))]
    sentence: Sentence = []
    for (number, line), cells in zip(lines, rows, strict=True):
        unlike_a_word = cells[0] == "#" and (len(cells) != len(rows[-1]) or "\t" in line)
        pattern = _COMMENT if has_tabs else _SPACED_COMMENT
        is_marked = pattern.match(line) or (cells[0] == "#" and are_numbered)
        is_comment = not sentence and (is_marked or (unlike_a_word and not has_tabs))
        is_summary = len(cells) == len(_UNIVERSAL) and _NO_WORD.fullmatch(cells[0])
        if not (is_comment or is_summary or cells[0] == "-DOCSTART-"):
            sentence.append((number, cells))
    return sentence
