"""The encoding of text files, which only the user knows unless it is UTF-8."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE, getincrementaldecoder
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.first_lines import start_of
from dataprep.formats import Input

_ENCODINGS = ("cp1252", "latin-1", "cp1250", "cp1251", "gb18030", "shift_jis", "euc_kr")
_BYTES_TO_DECODE = 2**24


def encoding_option(files: Sequence[Input], choices: Choices, most_bad: int = 0) -> dict[str, Any]:
    """For a recipe's `format`. Up to `most_bad` files that are not UTF-8 count as bad examples."""
    foreign, in_utf8, options = [], [], list(_ENCODINGS)
    for file in files:
        start = start_of(file, _BYTES_TO_DECODE)
        if start.isascii() or start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            continue
        if _decodes(start, "utf-8"):
            in_utf8.append(file)
        else:
            foreign.append(file)
            options = [encoding for encoding in options if _decodes(start, encoding)]
    if len(foreign) <= most_bad or (most_bad and len(foreign) < len(in_utf8)):
        return {}
    question = f"{foreign[0].name} is not UTF-8. What is its encoding?"
    if in_utf8:
        question += f" {in_utf8[0].name} is UTF-8, and will be misread unless you convert it."
    return {"encoding": choices.choose("encoding", question, options)}


def _decodes(start: bytes, encoding: str) -> bool:
    with suppress(UnicodeError):
        getincrementaldecoder(encoding)().decode(start)
        return True
    return False
