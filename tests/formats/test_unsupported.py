"""Kinds of file that no format decodes are refused by name."""

import pytest

from tests.support.media import write
from tests.support.recipes import build, refusal


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("a.MP4", b"\0\0\0\x08free", "a video"),
        ("clip", b"\0\0\0\x18ftypisom", "a video"),
        ("a.mp3", b"\0\0\0\x18ftypM4A ", "AAC"),
        ("a.rec", b"0".ljust(168) + b"01.02.03", "EDF"),
        ("a.ply", b"ply\nformat ascii 1.0\n", "a point cloud"),
    ],
)
def test_the_error_names_the_kind_and_a_way_to_store_it(name, data, kind):
    write(name, data)
    message = refusal(f"sources: {{x: {{from: {name}}}}}")
    assert kind in message
    assert "`format: bytes`" in message
    (row,) = build(f"sources: {{x: {{from: {name}, format: bytes}}}}")["all"]["x"]
    assert row.tobytes() == data
