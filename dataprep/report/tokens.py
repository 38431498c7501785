"""Token ids as text, with the part that is learnt from marked."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np

from dataprep.errors import DataprepError
from dataprep.report.preview import class_name
from dataprep.store.description import Description
from dataprep.store.pipeline_facts import stored_pipeline

_IGNORED = -100
_KEEP_IDS = {"follows_tokens", "pack", "pad", "crop"}
_CONTEXT = 4
_MOST_PIECES = 40
_PIECE_CHARACTERS, _MOST_CHARACTERS = 160, 640


class TokenPiece(NamedTuple):
    text: str
    learnt: bool = False
    tag: str = ""


@dataclass(frozen=True)
class TokenSource:
    """A source that holds a tokenizer's ids."""

    tokenizer_file: bytes = field(repr=False)
    labels: str | None = None
    """The first follower that holds labels for the tokens, as ids or as tags."""
    has_tags: bool = False
    classes: tuple[str, ...] | None = None

    @cached_property
    def _tokenizer(self) -> Any:
        """None if the tokenizers library is missing. The ids are then shown as numbers."""
        from dataprep.steps.tokenizer import load_tokenizer

        try:
            return load_tokenizer(self.tokenizer_file)
        except DataprepError:
            return None

    def pieces(self, ids: Any, labels: Any = None) -> list[TokenPiece]:
        """The start of an example, as text. A long piece is shortened in the middle."""
        if self._tokenizer is None:
            return []
        pieces, length = list[TokenPiece](), 0
        for piece in islice(self._all_pieces(ids, labels), _MOST_PIECES + 1):
            if length >= _MOST_CHARACTERS or len(pieces) == _MOST_PIECES:
                return [*pieces, TokenPiece(" ...")]
            if len(text := piece.text) > _PIECE_CHARACTERS:
                text = f"{text[: _PIECE_CHARACTERS // 2]} ... {text[-_PIECE_CHARACTERS // 2 :]}"
            pieces.append(piece._replace(text=text))
            length += len(text)
        return pieces

    def _all_pieces(self, ids: Any, labels: Any) -> Iterator[TokenPiece]:
        ids = np.asarray(ids, np.int64).tolist()
        labels = [_IGNORED] * len(ids) if labels is None else np.asarray(labels).tolist()
        start = 0
        for learnt, run in groupby(labels, lambda label: label != _IGNORED):
            for part in [[tag] for tag in run] if learnt and self.has_tags else [[*run]]:
                # Whether a token starts with a space can depend on those before it.
                first, end = max(start - _CONTEXT, 0), start + len(part)
                before, text = (self._decoded(ids[first:stop]) for stop in (start, end))
                tag = class_name(part[0], self.classes) if learnt and self.has_tags else ""
                yield TokenPiece(text[len(before) :], learnt, tag)
                start = end

    def _decoded(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode([id for id in ids if self._tokenizer.has_id(id)]))


def marked(pieces: Sequence[TokenPiece]) -> str:
    """For a terminal: `[[` and `]]` surround what is learnt."""
    texts = []
    for text, learnt, tag in pieces:
        space = " " * (bool(tag) and text.startswith(" "))
        inside = text.removeprefix(space) + f":{tag}" * bool(tag)
        texts.append(f"{space}[[{inside}]]" if learnt else text)
    return "".join(texts)


def token_sources(description: Description) -> dict[str, TokenSource]:
    """The tokenised sources whose ids no later step has changed."""
    if not (pipeline := stored_pipeline(description)) or description.record is None:
        return {}
    sources, fields = {}, description.fields
    for name, fitted in json.loads(pipeline)["sources"].items():
        steps = [pair for step in fitted["steps"] for pair in step.items()]
        later: dict[str, Mapping[str, Any]] = {}
        while steps and steps[-1][0] in _KEEP_IDS:
            later.update([steps.pop()])
        is_ids = steps and steps[-1][0] in ("tokenise", "tokenise_parts")
        if is_ids and name in fields and len(fields[name].shape) == 1:
            content = description.record.attachments[steps[-1][1]["file"]]
            followers = later.get("follows_tokens", {}).get("followers", ())
            kinds = ((n, each["kind"]) for n, each in followers if n in fields)
            labels, kind = next((pair for pair in kinds if pair[1] != "positions"), (None, None))
            classes = fields[labels].classes if labels else None
            sources[name] = TokenSource(content, labels, kind == "tags", classes)
    return sources
