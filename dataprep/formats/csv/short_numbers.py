"""Reads short numbers, such as `-12.5`, where they lie, in half the time that Arrow takes.

A number of up to eight characters after its sign fits one 64-bit word, and array operations work on
all its digits at once (see Lemire, "Number Parsing at a Gigabyte per Second"). The digits and the
power of ten are both exact as floats, so their quotient is rounded just as `float` rounds the text.
"""

import numpy as np

from dataprep.formats.csv.numbers import Kind, Notation, Numbers
from dataprep.table import Array
from dataprep.table.arrow_buffers import Strings, offsets_of, pick

_WORD = np.dtype("<u8")  # The first character is the lowest byte.
_ZEROS = int.from_bytes(b"0" * 8)
_FEW_CELLS = 1000
_DIVISORS = np.array([(-1.0) ** (at % 8) * 10 ** (at // 8) for at in range(72)])
"""By the number of bits from the decimal mark to the end of a word, plus 1 for a minus sign."""


def read_numbers(spans: Strings, places: Array, notation: Notation) -> Numbers:
    """The same as `notation.read(pick(spans, places))`, which is left to read the other cells."""
    text, offsets = np.frombuffer(spans.buffers()[2] or b"", np.uint8), offsets_of(spans)
    if len(places) < _FEW_CELLS or not _is_worthwhile(text, offsets, places[::101], notation):
        return notation.read(pick(spans, places))
    starts = offsets.take(places, mode="clip")
    lengths = offsets[1:].take(places, mode="clip") - starts
    kinds, values, short = _read_short(text, starts.astype(np.intp), lengths, notation.decimal)
    if len(others := np.flatnonzero(~short)):
        found = notation.read(pick(spans, places[others]))
        values = values.astype(np.result_type(values, found.values), copy=False)
        kinds[others], values[others] = found.kinds, found.values
    return Numbers(kinds, values)


def _is_worthwhile(text: Array, offsets: Array, sample: Array, notation: Notation) -> bool:
    """Whether most cells look short and numeric, and no option gives digits another meaning."""
    if len(text) < 16 or notation.thousands or any(map(str.isdigit, "".join(notation.missing))):
        return False
    starts = offsets[sample]
    first = text.take(starts, mode="clip")
    lengths = offsets[sample + 1] - starts - (first == ord("-"))
    likely = (lengths > 0) & (lengths <= 8) & (first <= ord("9"))
    return bool(np.count_nonzero(likely) > 0.8 * len(sample))


def _read_short(
    text: Array, starts: Array, lengths: Array, mark: str
) -> tuple[Array, Array, Array]:
    """Kinds, values, and the cells for which they hold: those that are short numbers."""
    negative = (text.take(starts, mode="clip") == ord("-")) & (lengths > 0)
    starts += negative
    short = (lengths <= np.uint8(8) + negative) & (starts <= len(text) - 16)
    lengths = lengths.astype(np.uint8) - negative
    words = _words_at(text, starts)
    words ^= _ZEROS  # Now each digit's byte holds its value.
    short &= (words.astype(np.uint16) & 0xF0FF != 0) | (lengths == 1)  # `010` may be a code.
    words <<= (8 - lengths) * 8  # What follows the cell drops out, and zeros come before it.

    characters = words.view(np.uint8)
    marks = (characters == ord(mark) ^ ord("0")).view(_WORD)
    short &= (characters > 9).view(_WORD) == marks
    mark_counts = np.bitwise_count(marks)
    short &= (mark_counts <= 1) & (mark_counts < lengths)
    kinds = mark_counts + np.uint8(Kind.WHOLE)  # `Kind.FRACTION` is the next.
    if not (short & (mark_counts > 0)).any():
        values = _value_of_digits(words)
        short &= ~(negative & (values == 0))  # Among floats, `-0` has to keep its sign.
        return kinds, values * (1 - 2 * negative.view(np.int8)), short

    characters *= marks.view(np.uint8) ^ 1
    fractions = np.negative(marks, out=marks)  # All the bits from the mark on.
    divisors = _DIVISORS.take(np.bitwise_count(fractions) + negative, mode="clip")
    # The digits after the mark move up to fill its place: `12.5` becomes 1250, to divide by 100.
    fractions &= words
    words ^= fractions
    fractions >>= 8
    words |= fractions
    return kinds, np.divide(_value_of_digits(words), divisors, out=divisors), short


def _words_at(text: Array, starts: Array) -> Array:
    """The eight bytes from each start, cut out of two aligned words, which are quicker to fetch."""
    aligned, numbers = text[: len(text) // 8 * 8].view(_WORD), starts >> 3
    words, following = aligned.take(numbers, mode="clip"), aligned[1:].take(numbers, mode="clip")
    bits = (starts.astype(np.uint8) & 7) * 8
    words >>= bits
    following <<= 64 - bits
    words |= following
    return words


def _value_of_digits(words: Array) -> Array:
    """Join neighbours, in place: eight digits become four pairs, two fours, and one number."""
    for size in (1, 2, 4):
        halves = words.view(f"<u{2 * size}")
        halves *= (10**size << 8 * size) + 1
        halves >>= 8 * size
    return words.view("<i8")
