"""What `dedupe` did to a dataset. It is stored beside the record, as an attachment."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from dataprep.errors import listing, warn
from dataprep.progress import note

ATTACHMENT = "duplicates"


class Dropped(NamedTuple):
    """A dropped row. Both rows are named by their place in the input, such as a file's name."""

    row: str
    copy_of: str
    similarity: float
    different_labels: bool


@dataclass(frozen=True)
class Deduplication:
    by: list[str]
    threshold: float | None
    """None if only equal examples were copies."""
    keep: str
    dropped: list[Dropped]

    def with_more(self, dropped: list[Dropped]) -> "Deduplication":
        return replace(self, dropped=[*self.dropped, *dropped])

    def to_bytes(self) -> bytes:
        return json.dumps(vars(self), separators=(",", ":")).encode()

    @classmethod
    def among(cls, attachments: Mapping[str, bytes]) -> "Deduplication | None":
        return cls.from_bytes(attachments[ATTACHMENT]) if ATTACHMENT in attachments else None

    @classmethod
    def from_bytes(cls, data: bytes) -> "Deduplication":
        stored = json.loads(data)
        return cls(**stored | {"dropped": [Dropped(*each) for each in stored["dropped"]]})


def announce(dropped: list[Dropped], among: str) -> None:
    """`among` names the rows that were checked, as in 'the 100 rows of train'."""
    if dropped:
        note(f"dedupe dropped {len(dropped):,} of {among}")
    warn_of_labels([(each.row, each.copy_of) for each in dropped if each.different_labels])


def warn_of_labels(pairs: list[tuple[str, str]]) -> None:
    if count := len(pairs):
        shown = listing((f"{row} (a copy of {other})" for row, other in pairs), most=3)
        copies = "1 copy has" if count == 1 else f"{count:,} copies have"
        warn(f"{copies} a different label from the original: {shown}")
