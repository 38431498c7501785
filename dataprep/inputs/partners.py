"""Finds the files of one list that belong to those of another, such as each image's mask."""

import posixpath
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import takewhile

from dataprep.patterns import composed

Words = tuple[str, ...]
"""The words and numbers of a name. `img_007` has `img` and `7`."""

_WORD = re.compile(r"[^\W\d_]+|\d+|[^\w\x00-\x7f]")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


def partners(names: Sequence[str], others: Sequence[str]) -> list[int | None]:
    """For each file name, the position of the one in `others` that corresponds to it, or None.

    Names correspond through what sets them apart within their own list, so `images/img_7.jpg` finds
    `masks/007_mask.png`. No two names get the same partner.
    """
    best: list[int | None] = [None] * len(names)
    if not names or not others:
        return best
    stems, other_stems = _stems(names), _stems(others)
    named_alike = not set(_last_parts(stems)).isdisjoint(_last_parts(other_stems))
    for matches in _pairings(stems, other_stems, named_alike):
        if named_alike:  # Then a number is never a mere prefix, and `1_2` is not `2_1`.
            matches = [
                at if at is not None and _same_numbers(stem, other_stems[at]) else None
                for stem, at in zip(stems, matches, strict=True)
            ]
        if matches.count(None) < best.count(None):
            best = matches
        if len(names) - best.count(None) == min(len(names), len(others)):
            break
    return best


def partners_of_files(
    names: Sequence[str], others: Sequence[str], exactly: bool = False
) -> list[int | None]:
    """`partners`, for a source that `follows`. A name may be repeated, as in two splits.

    With `exactly`, partners differ only in their folders and extensions. That is for lists where
    many names have no partner, so that a likeness could be chance.
    """
    distinct = list(dict.fromkeys(names))
    ours, theirs = (_last_parts(_stems(side)) for side in (distinct, others))
    if exactly and len(set(ours)) == len(ours) and len(set(theirs)) == len(theirs):
        matches = _by_key(ours, theirs)
    elif len(distinct) == len(others) == 1:  # Nothing sets a lone name apart.
        matches = [0 if _numbers(ours[0]) == _numbers(theirs[0]) else None]
    else:
        matches = partners(distinct, others)
    by_name = {
        name: None if at is None or (exactly and stem != theirs[at]) else at
        for name, stem, at in zip(distinct, ours, matches, strict=True)
    }
    return [by_name[name] for name in names]


def numbers_in(name: str) -> list[str]:
    """The numbers in a file's own name, without their padding."""
    return _numbers(*_last_parts(_stems([name])))


def _pairings(stems: list[str], others: list[str], named_alike: bool) -> Iterator[list[int | None]]:
    """The result of each way to compare the names, from the strictest to the loosest."""
    yield _by_key(_without_shared_ends(stems), _without_shared_ends(others))
    choices = [(stems, others)]
    if any(len({stem.rpartition("/")[0] for stem in side}) == 1 for side in (stems, others)):
        # One side lies in a single folder, so the other's folders cannot matter.
        choices.append((_last_parts(stems), _last_parts(others)))
        yield _by_key(*choices[-1])
    for sides in choices:
        for normalise in (str, str.casefold):
            ours, theirs = ([_words(normalise(stem)) for stem in side] for side in sides)
            yield _by_key(ours, theirs)
            ours, theirs = _without_shared_words(ours, theirs), _without_shared_words(theirs, ours)
            yield _by_key(ours, theirs)
            ours, theirs = _without_shared_places(ours), _without_shared_places(theirs)
            yield _by_key(ours, theirs)
        # Where some names are equal and others have no partner, `1` is like `photo1` by chance.
        if None not in (matches := _by_containment(ours, theirs)) or not named_alike:
            yield matches


def _by_key(keys: Sequence[Hashable], others: Sequence[Hashable]) -> list[int | None]:
    """Pair equal keys. A key that occurs twice on one side is left unpaired."""
    if keys == others and len(set(keys)) > 1:
        return list(range(len(keys)))
    counts, other_counts = Counter(keys), Counter(others)
    places = {key: at for at, key in enumerate(others) if other_counts[key] == 1}
    if counts != other_counts or len(keys) == 1:
        # `cat` beside `cat_2` has an empty key, which says nothing unless all the others agree.
        places = {key: at for key, at in places.items() if key}
    return [places.get(key) if counts[key] == 1 else None for key in keys]


def _by_containment(names: list[Words], other_names: list[Words]) -> list[int | None]:
    """Pairs `7_cat` with `7`, but not with `7_dog`: only one of the two may have extra words."""
    known = set().union(*names) & set().union(*other_names)
    keys, others = (
        [tuple(word for word in name if word in known or word.isdigit()) for name in side]
        for side in (names, other_names)
    )
    return [
        at if at is not None and key in (name, other_names[at]) else None
        for name, key, at in zip(names, keys, _by_key(keys, others), strict=True)
    ]


def _stems(names: Iterable[str]) -> list[str]:
    return [posixpath.splitext(composed(name))[0] for name in names]


def _last_parts(stems: Iterable[str]) -> list[str]:
    return [stem.rpartition("/")[2] for stem in stems]


def _words(stem: str) -> Words:
    return tuple(_WORD.findall(_LEADING_ZEROS.sub("", stem)))


def _same_numbers(stem: str, other: str) -> bool:
    first, second = _last_parts([stem, other])
    return first == second or _numbers(first) == _numbers(second)


def _numbers(stem: str) -> list[str]:
    return [word for word in _words(stem) if word.isdigit()]


def _without_shared_ends(stems: list[str]) -> list[str]:
    """Cuts off the start and the end that all have, in whole words and numbers."""

    def shared(texts: list[str]) -> int:
        ends = (re.findall(r"[^\W\d_]+|\d+|.", t, re.DOTALL) for t in (min(texts), max(texts)))
        same = takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False))
        return sum(len(word) for word, _ in same)

    start, end = shared(stems), shared([stem[::-1] for stem in stems])
    return [stem[start : len(stem) - end].strip("_-. ") for stem in stems]


def _without_shared_words(names: list[Words], others: list[Words]) -> list[Words]:
    """Leaves out the words that all have, such as `masks` in `a/masks/1` and `b/masks/1`.

    A word stays if it tells the other side's names apart.
    """
    telling = set().union(*others) - set(others[0]).intersection(*others)
    shared = {word for word in set(names[0]).intersection(*names) if not word.isdigit()} - telling
    return [tuple([word for word in name if word not in shared]) for name in names]


def _without_shared_places(names: list[Words]) -> list[Words]:
    """Leaves out the words and numbers that all have in one place, counted from either end."""
    for _ in ("from the start", "from the end"):
        columns = enumerate(zip(*names, strict=False))
        shared = {at for at, column in columns if len(set(column)) == 1}
        names = [
            tuple([w for at, w in enumerate(name) if at not in shared][::-1]) for name in names
        ]
    return names
