"""What the start of a file shows: whether it is text, and how its lines are built."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from dataprep.formats import Input, lookup
from dataprep.formats.detection import starts_like

_LEADING_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*#.*\n)+")
_NUMBER = re.compile(rb"[-+]?[\d.]+([eE][-+]?\d+)?")
_JSON_OBJECT = re.compile(rb'\{\s*".*\}\s*')
HEAD_BYTES = 2**16
_FEWEST_LINES = 10
_MOST_TABLES = 20


def start_of(file: Input, size: int = 4096) -> bytes:
    with file.open() as stream:
        return stream.read(size)


def is_libsvm(file: Input) -> bool:
    return starts_like(lookup("libsvm"), start_of(file))


def delimiters_of(file: Input) -> list[bytes | None]:
    """Those that cut its lines, below any header, into equally many cells. None is for spaces."""
    lines = [line for line in _below_comments(file).splitlines()[1:-1] if line.strip()]
    marks: list[bytes | None] = [b"\t", b",", b";", b"|"]
    # Short sentences may be equally long too, but have no column of numbers.
    if any(
        all(map(_NUMBER.fullmatch, cells)) for cells in zip(*map(bytes.split, lines), strict=False)
    ):
        marks.append(None)
    widths = {mark: {len(line.split(mark)) for line in lines} for mark in marks}
    even = [mark for mark, each in widths.items() if len(each) == 1 and each != {1}]
    return even if len(lines) >= _FEWEST_LINES else []


def holds_json_lines(file: Input) -> bool:
    lines = start_of(file, HEAD_BYTES).splitlines()[:-1]
    return bool(lines) and all(map(_JSON_OBJECT.fullmatch, filter(None, lines)))


def holds_only_sentences(file: Input) -> bool:
    """Whether it has neither delimiters nor a header, whatever its suffix says."""
    start = start_of(file, HEAD_BYTES)
    is_plain = not re.search(rb'[\0\x01\t,;|"]|::', start) and not holds_numbers(file)
    first_words = start.partition(b"\n")[0].split()
    return (
        is_plain
        and len(first_words) > 3
        and start.count(b"\n") > _FEWEST_LINES
        and not delimiters_of(file)
    )


def leading_comments(file: Input) -> bytes:
    """The lines at its top that start with `#`."""
    match = _LEADING_COMMENTS.match(start_of(file, HEAD_BYTES))
    return match[0] if match else b""


def _below_comments(file: Input, size: int = 16384) -> bytes:
    skipped = len(leading_comments(file))
    return start_of(file, skipped + size)[skipped:]


def is_text(file: Input) -> bool:
    return b"\n" in (start := start_of(file)) and b"\0" not in start


def is_conll(file: Input) -> bool:
    """Whether blank lines divide it into runs of lines that each have a word and some tags."""
    lines = [line.strip() for line in start_of(file, 16384).splitlines()[:-1]]
    rows = [line.split() for line in lines if line and not line.startswith((b"#", b"-DOCSTART-"))]
    sentences = sum(bool(line) and not following for line, following in pairwise(lines))
    if not 2 <= sentences <= len(rows) / 2:
        return False
    ((width, count),) = Counter(map(len, rows)).most_common(1)
    return width >= 2 and count >= 0.95 * len(rows) and not holds_numbers(file)


def holds_numbers(file: Input) -> bool:
    return re.fullmatch(rb"[-+.,;eE\d\s]+", _below_comments(file, 4096)) is not None


def is_table_of_numbers(file: Input) -> bool:
    return holds_numbers(file) and b"\n" in start_of(file, HEAD_BYTES)


def are_tables_of_text(files: Sequence[Input]) -> bool:
    """Whether most of a few files have columns. A file of numbers may be one signal."""
    tables = (file for file in files if delimiters_of(file) and not holds_numbers(file))
    return len(files) <= _MOST_TABLES and 2 * len([*tables]) > len(files)
