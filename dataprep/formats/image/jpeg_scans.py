"""Whether a JPEG is cut short. At an early end marker, libjpeg makes up the rest."""

import re
from dataclasses import dataclass

END = b"\xff\xd9"
PADDING = b"\xf7" * 8
"""Replaces the end marker. libjpeg reads up to eight bytes ahead, and fails if it needs more.

These bits read as long Huffman codes that seldom end a block, so an unfinished block uses them up.
"""

_MARKER = re.compile(rb"\xff[^\0\x01\xd0-\xd8\xff]")
"""Any that starts a segment or ends the image."""
_START_OF_SCAN = 0xDA
_SEQUENTIAL, _PROGRESSIVE = (0xC0, 0xC1), 0xC2
_RESTARTS = [bytes([0xFF, marker]) for marker in range(0xD0, 0xD8)]


@dataclass(frozen=True)
class Scans:
    to_decode: bytes
    to_compare: bytes | None = None
    """The file with more bytes in its last scan. A whole image has no use for them."""
    complete: bool = True
    """False if whole scans are missing."""


def examine(data: bytes) -> Scans:
    position, frame, scans, last_scan = 2, None, 0, 0
    unfinished: set[tuple[int, int]] = set()  # Pairs of a component and a coefficient.
    while (match := _MARKER.search(data, position)) and match[0] != END:
        marker, start = match[0][1], match.end()
        position = start + max(2, int.from_bytes(data[start : start + 2]))
        body = data[start + 2 : position]
        if marker in (*_SEQUENTIAL, _PROGRESSIVE):
            frame = marker
            unfinished = {(component, at) for component in body[6::3] for at in range(64)}
        elif marker == _START_OF_SCAN and len(body) > 3:
            scans, last_scan = scans + 1, position
            first, last, low_bit = body[-3:] if frame == _PROGRESSIVE else (0, 63, 0)
            if not low_bit & 15:
                unfinished -= {(each, at) for each in body[1:-3:2] for at in range(first, last + 1)}
    if match is None:
        # A download that set its space aside ends in zeros, which would decode as pixels.
        return Scans(data.rstrip(b"\0"))
    if frame is None:  # Arithmetic coding may leave out trailing bytes by design.
        return Scans(data)
    body = data[: match.start()].rstrip(b"\xff")
    if frame != _PROGRESSIVE and scans == 1:
        return Scans(body + PADDING, complete=not unfinished)
    # With several scans, libjpeg gives no pixels before the end marker.
    restart = _RESTARTS[sum(body.count(each, last_scan) for each in _RESTARTS) % 8]
    more = bytes(range(64))
    return Scans(body + END, body + more + restart + more + END, not unfinished)
