"""`tokenise` for a source that others follow: it also says which part of the text each id is from.

Version 1 of the tokenizers library gives no offsets, so places are found by encoding the parts.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any, Self

import numpy as np

from dataprep.errors import DataprepError, choices
from dataprep.steps.chat.messages import ANSWER, role_named
from dataprep.steps.follow_tokens import ANSWER_BIT
from dataprep.steps.tokenise import Tokenise
from dataprep.steps.tokenizer import Tokenizer
from dataprep.steps.written import TextSpan, Written
from dataprep.table import Array, Field, objects
from dataprep.table.counted import Changed

_MARKED = np.dtype(np.int32)

Edges = Mapping[int, tuple[int, int]]
"""For places in a text: the first token that ends after it, and the first that starts at or after
it. They differ where a token lies across the place."""


class TokeniseParts(Tokenise):
    """Gives a row for each token: its id, and its mark. `FollowTokens` takes these apart.

    A header row comes first, about the text before truncation: the number of words (with `words`)
    or the union of the marks.
    """

    parts: list[str] = []
    """Roles or columns. A mark has a bit for each."""
    words: bool = False
    """Whether the marks number the words instead, from 1, each on its first token."""

    @classmethod
    def like(cls, step: Tokenise, parts: list[str], words: bool) -> Self:
        options = step.model_dump(exclude_defaults=True) | {"parts": parts, "words": words}
        if words and step.template is None:
            options.setdefault("join", " ")
        return cls.model_validate(options).with_attachment({step.file: step.content})

    def output(self, field: Field) -> Field:
        super().output(field)
        columns = self._columns(field)
        if self.words and (columns or not field.shape or self.template is not None):
            raise DataprepError(
                "a source with a tag for each word follows it, so it needs a list of words and no "
                "`template`. To store that source as it is, remove its `follows`."
            )
        if self.parts and not self._is_chat(columns):
            named = columns or (field.columns if not field.shape else None) or ()
            if unknown := [name for name in self.parts if name not in named]:
                advice = choices(unknown[0], named) if named else "A chat needs a `template`."
                raise DataprepError(f"`tokens: {unknown[0]}` names none of its columns. {advice}")
        return Field(_MARKED, (None, 2))

    def _columns(self, field: Field) -> Sequence[str] | None:
        lone = self.parts and self.template is None and not field.shape
        return field.columns if lone else super()._columns(field)

    def _encode(self, columns: Sequence[str] | None, block: Array) -> Array:
        if not (self.parts or self.words):
            return objects([self._unmarked(ids) for ids in super()._encode(columns, block)])
        names = [*map(role_named, self.parts)] if self._is_chat(columns) else self.parts
        bits = dict.fromkeys(names, 0)
        for at, name in enumerate(names):  # `gpt` and `assistant` are one role.
            bits[name] |= 1 << at
        if self.chat and "assistant" in bits:
            bits[ANSWER] = ANSWER_BIT
        examples = [
            Written(text, self._words(spans) if self.words else self._turns(text, spans, bits))
            for text, spans in self._written(columns, block, bits)
        ]
        encoded = self.tokenizer.encode([example.text for example in examples], False)
        edges = _edges(self.tokenizer, examples, encoded)
        return objects(
            [self._marked(bits, *each) for each in zip(examples, encoded, edges, strict=True)]
        )

    def _unmarked(self, ids: Array) -> Array:
        rows = np.zeros((1 + len(ids), 2), _MARKED)
        rows[1:, 0] = ids
        return rows.view(type(ids))

    def _words(self, spans: list[TextSpan]) -> list[TextSpan]:
        """The space before a word is a part of its first token."""
        ends = [0, *(span.end for span in spans)]
        return [TextSpan("", start, end) for start, end in pairwise(ends)]

    def _turns(self, text: str, spans: list[TextSpan], names: Collection[str]) -> list[TextSpan]:
        """The wanted spans, each with the special token that ends it, and with none cut in two."""
        wanted = [span for span in spans if span.name in names]
        pattern = self.tokenizer.added_pattern
        special = [match.span() for match in pattern.finditer(text)] if wanted else []
        turns = []
        for name, start, end, turn_end in wanted:
            start = next((first for first, last in special if first < start < last), start)
            first, last = next((pair for pair in special if pair[1] > end), (0, 0))
            in_turn = last > 0 and (turn_end is None or last <= turn_end)
            end = last if in_turn and not text[end:first].strip() else turn_end or end
            turns.append(TextSpan(name, start, end))
        return turns

    def _marked(self, bits: Mapping[str, int], example: Written, ids: Array, edges: Edges) -> Array:
        before, after = self._added_around(ids)
        marks = np.zeros(len(ids) + len(after), _MARKED)
        for number, (name, start, end, _) in enumerate(example.spans, 1):
            first, last = edges[start][0], edges[end][1]
            if self.words:
                first = max(first, edges[start][1])
                marks[first : min(first + 1, last)] = number
            elif after and not example.text[end:].strip():  # Then [SEP] or the like ends the turn.
                marks[first:] |= bits[name]
            elif start < end:
                marks[first:last] |= bits[name]
        rows = np.zeros((len(before) + len(marks), 2), _MARKED)
        rows[:, 0] = np.concatenate([before, ids, after])
        rows[len(before) :, 1] = marks
        truncation = self._truncation
        if is_cut := truncation and len(rows) > truncation.length:
            rows = self._cut(example.text, rows, truncation)
            if after and truncation.direction == "right" and not self.words:
                rows[-len(after) :, 1] = 0  # The turn did not end there.
        whole = len(example.spans) if self.words else np.bitwise_or.reduce(marks, initial=0)
        rows = np.concatenate([[[whole, 0]], rows], dtype=_MARKED)
        return rows.view(Changed) if is_cut else rows

    def _added_around(self, ids: Array) -> tuple[list[int], list[int]]:
        start, end = (self.tokenizer.start, self.tokenizer.end) if self._adds_tokens else ([], [])
        if self.special_tokens == "auto":
            start = [] if ids[: len(start)].tolist() == start else start
            end = [] if ids[len(ids) - len(end) :].tolist() == end else end
        return start, end


def _edges(tokenizer: Tokenizer, examples: list[Written], encoded: list[Array]) -> list[Edges]:
    """Locate the spans among the tokens. Usually a text's pieces encode to the same ids as the
    whole text, so counting their tokens is enough."""
    places = [
        sorted({0, len(text), *(at for span in spans for at in (span.start, span.end))})
        for text, spans in examples
    ]
    texts = [
        example.text[start:end]
        for example, cuts in zip(examples, places, strict=True)
        for start, end in pairwise(cuts)
    ]
    all_pieces, edges = iter(tokenizer.encode(texts, False)), list[Edges]()
    for (text, _), ids, cuts in zip(examples, encoded, places, strict=True):
        pieces: list[Any] = [ids[:0], *islice(all_pieces, len(cuts) - 1)]
        if np.array_equal(np.concatenate(pieces), ids):
            counts = np.cumsum([*map(len, pieces)]).tolist()
            edges.append({at: (count, count) for at, count in zip(cuts, counts, strict=True)})
        else:
            edges.append({at: _edge(tokenizer, text, ids, at) for at in cuts})
    return edges


def _edge(tokenizer: Tokenizer, text: str, ids: Array, place: int) -> tuple[int, int]:
    """Locate a place by how many ids the text before it, or else after it, shares with the
    whole."""
    (before,) = tokenizer.encode([text[:place]], False)
    if (first := _agreeing(before, ids)) == len(before):
        return first, first
    (after,) = tokenizer.encode([text[place:]], False)
    last = len(ids) - _agreeing(after[::-1], ids[::-1])
    return (last, last) if last + len(after) == len(ids) else (first, max(last, first + 1))


def _agreeing(first: Array, second: Array) -> int:
    count = min(len(first), len(second))
    differing = np.flatnonzero(first[:count] != second[:count])
    return int(differing[0]) if len(differing) else count
