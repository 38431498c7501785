"""Which split each row was dealt to, so that it stays there when the data changes.

A dataset holds the deal that it was built with. Once a rebuild needs that to keep rows in place, it
goes into the recipe's lock file, which later builds read like any other input.
"""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from dataprep.errors import DataprepError
from dataprep.files import drafting, locked
from dataprep.progress import note
from dataprep.table import Array
from dataprep.table.equality import UNPAIRED, Hashes, combined, pair_the_rest, pair_up

ATTACHMENT = "deal"
LOCK_SUFFIX = ".splits.lock"
_HASH_BYTES = 5
"""Rows that share so short a hash by chance are still told apart by their detail and order."""
_CONTEXTS = (range(-8, 9), range(-8, 1), range(9), range(-1, 2), range(-1, 1), range(2), range(1))
"""Offsets of the neighbours that equal rows are told apart by, in the order they are tried."""
_ABOUT = "The split that dataprep keeps each row in. Commit this file with its recipe."


@dataclass(frozen=True)
class RowIds:
    """What rows are known by. It is all hashes, so it gives away no name and no value."""

    content: Hashes
    """Of a row's file, text or array; or else of its cells, without its label."""
    detail: Hashes
    """One byte, of its other cells. It chooses among rows of equal content."""
    name: Hashes
    """Of its file's name. Empty unless each row is a file."""

    @classmethod
    def of(cls, content: Hashes, detail: Hashes, name: Hashes) -> "RowIds":
        spare = np.uint64(64 - 8 * _HASH_BYTES)
        return cls(content >> spare, detail >> np.uint64(56), name >> spare)

    def among(self, others: "RowIds") -> Array:
        """Which of the others each row is, or `UNPAIRED`. Its file may be renamed or edited."""
        first, second = (combined([ids.content, ids.detail]) for ids in (self, others))
        if not (len(self.name) and len(others.name)):
            partners = _pair_in_context(first, second)
        else:
            partners = pair_up(combined([first, self.name]), combined([second, others.name]))
            pair_the_rest(partners, first, second)
        pair_the_rest(partners, self.content, others.content)
        if len(self.name):
            pair_the_rest(partners, self.name, others.name)
        return partners


def _pair_in_context(rows: Hashes, others: Hashes) -> Array:
    """As `pair_up`, but equal rows are told apart by what lies around them, as `diff` does."""
    partners, shared = np.full(len(rows), UNPAIRED), min(len(rows), len(others))
    head = int(np.append(rows[:shared] != others[:shared], True).argmax())
    partners[:head] = np.arange(head)
    if head < shared:
        for context in _CONTEXTS:
            ours, theirs = (combined(np.roll(x, -at) for at in context) for x in (rows, others))
            pair_the_rest(partners, ours, theirs)
    return partners


@dataclass(frozen=True)
class Deal:
    rule: dict[str, Any]
    """The keys of `splits` that decide a deal. Under any others, rows are dealt anew."""
    content: list[str]
    detail: list[str]
    """The columns and sources that those parts of the `ids` were made of."""
    by_chance: list[str]
    """The sources whose equal examples were not taken for copies."""
    inputs: list[str]
    """A hash for each path in the recipe, of the files that it named."""
    dealt: Array
    """For each row of the input, whether it was dealt."""
    ids: RowIds
    shares: Array
    """The number of the share of each of those rows, and then of rows that are not in the input:
    they have left it, or were appended."""

    def with_rows_of(self, earlier: "Deal | None") -> "Deal":
        """With the rows that have left the input too, since they may come back."""
        if earlier is None or (earlier.content, earlier.detail) != (self.content, self.detail):
            return self
        if (named := bool(len(self.ids.name))) != bool(len(earlier.ids.name)):
            return self
        gone = earlier.ids.among(self.ids) == UNPAIRED
        old = earlier.ids
        ids = RowIds(old.content[gone], old.detail[gone], old.name[gone] if named else old.name)
        return self.with_rows(ids, earlier.shares[gone])

    def with_rows(self, more: RowIds, shares: Array) -> "Deal":
        """With further rows, which are not in the input."""
        ids = RowIds(
            np.append(self.ids.content, more.content),
            np.append(self.ids.detail, more.detail),
            np.append(self.ids.name, more.name),
        )
        return replace(self, ids=ids, shares=np.append(self.shares, shares))

    def header(self) -> dict[str, Any]:
        return {
            "splits": self.rule,
            "content": self.content,
            "detail": self.detail,
            "by_chance": self.by_chance,
            "inputs": self.inputs,
            "input_rows": len(self.dealt),
            "rows": len(self.shares),
            "named": bool(len(self.ids.name)),
            "share_bytes": 1 + int(self.shares.max(initial=0) > 255),
        }

    def packed(self) -> bytes:
        ids, header = self.ids, self.header()
        arrays = zip((ids.content, ids.detail, ids.name, self.shares), _widths(header), strict=True)
        low_bytes = (np.asarray(a, "<u8").view(np.uint8).reshape(-1, 8)[:, :n] for a, n in arrays)
        return b"".join(each.tobytes() for each in (*low_bytes, np.packbits(self.dealt)))

    @classmethod
    def unpacked(cls, header: Mapping[str, Any], packed: bytes) -> "Deal":
        data, arrays = np.frombuffer(packed, np.uint8), []
        for width in _widths(header):
            rows = header["rows"] if width else 0
            padded = np.zeros((rows, 8), np.uint8)
            padded[:, :width], data = (
                data[: rows * width].reshape(rows, width),
                data[rows * width :],
            )
            arrays.append(padded.view("<u8").ravel())
        dealt = np.unpackbits(data, count=header["input_rows"]).astype(bool)
        lists = (header[key] for key in ("content", "detail", "by_chance", "inputs"))
        content, detail, by_chance, inputs = lists
        ids, shares = RowIds(*arrays[:3]), arrays[3].astype(np.int16)
        return cls(header["splits"], content, detail, by_chance, inputs, dealt, ids, shares)

    def to_bytes(self) -> bytes:
        return f"{json.dumps(self.header())}\n".encode() + self.packed()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Deal":
        header, _, packed = data.partition(b"\n")
        return cls.unpacked(json.loads(header), packed)


def _widths(header: Mapping[str, Any]) -> tuple[int, ...]:
    return _HASH_BYTES, 1, _HASH_BYTES * header["named"], header["share_bytes"]


def equal_by_chance(attachments: Mapping[str, bytes]) -> list[str]:
    """The sources in which a dataset's random splits saw no copies to keep together."""
    data = attachments.get(ATTACHMENT)
    return json.loads(data[: data.index(b"\n")])["by_chance"] if data else []


@dataclass
class Lock:
    """NAME.splits.lock. It has a deal for each `rule`, so trying another seed loses nothing."""

    path: Path
    rule: dict[str, Any]
    _entry: dict[str, Any] | None = field(init=False)

    def __post_init__(self) -> None:
        self._entry = next((each for each in self._read() if each["splits"] == self.rule), None)

    @property
    def hash(self) -> str | None:
        return self._entry["hash"] if self._entry else None

    @property
    def deal(self) -> Deal | None:
        entry = self._entry
        return Deal.unpacked(entry, base64.b64decode(entry["data"])) if entry else None

    def write(self, deal: Deal) -> None:
        entry = deal.header() | {"data": base64.b64encode(deal.packed()).decode()}
        self._entry = entry = {"hash": _hash_of(entry)} | entry
        try:
            with locked(self.path), drafting(self.path) as draft:
                deals = [each for each in self._read() if each["splits"] != self.rule]
                text = json.dumps({"about": _ABOUT, "deals": [*deals, entry]}, indent=1)
                draft.write_text(f"{text}\n")
        except OSError as error:
            raise DataprepError(
                f"the rows would move to other splits unless {self.path} is written, which "
                f"failed: {error.strerror}. Copy the recipe to a folder that you may write in."
            ) from error
        note(f"wrote {self.path}, which keeps each row in its split. Commit it with the recipe.")

    def _read(self) -> list[dict[str, Any]]:
        try:
            deals: list[dict[str, Any]] = json.loads(self.path.read_bytes())["deals"]
            if all(each["hash"] == _hash_of(each) for each in deals):
                return deals
        except FileNotFoundError:
            return []
        except (ValueError, KeyError, TypeError):
            pass
        raise DataprepError(
            f"{self.path} is damaged, as by an edit or a merge. Restore a committed version. Or "
            "delete it, and it is written again from the dataset, if that is still there."
        )


def _hash_of(entry: Mapping[str, Any]) -> str:
    content = {key: value for key, value in entry.items() if key != "hash"}
    return xxhash.xxh3_128_hexdigest(json.dumps(content).encode())
