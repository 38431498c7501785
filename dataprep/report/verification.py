"""`verify`: look for damage, and take the content digest in the same pass."""

import json
import os
from dataclasses import dataclass

from xxhash import xxh3_128

from dataprep.errors import DataprepError
from dataprep.parallel import cores
from dataprep.remote import local_dataset
from dataprep.report.searching import pick, within_span
from dataprep.store.description import Description, feed
from dataprep.store.handle import COPY_OR_BUILD
from dataprep.store.reader import Stored
from dataprep.store.verify import find_damage
from dataprep.table import Array

_MOST_FAULTS_SHOWN = 20


@dataclass(frozen=True)
class Verification:
    digest: str
    """The same for datasets with the same examples in the same splits, however they are stored."""
    checked: list[str]
    unchecked: list[str]


def verify(path: str | os.PathLike[str]) -> Verification:
    """Read all of a Fuel file, and check that none of it is damaged.

    Args:
        path: The HDF5 file, or its `s3://` URL. Its shards, if it has any, are read too.

    Returns:
        A `Verification`. Its `digest` is the same for datasets with the same examples in the same
        splits, however they are stored. `checked` and `unchecked` say what was and could not be
        checked: only files that dataprep wrote have checksums.

    Raises:
        DataprepError: The file is damaged. The message gives the source and rows of each fault.

    Example:
        same = dataprep.verify("digits.hdf5").digest == dataprep.verify("copy.hdf5").digest
    """
    return verification_of(Stored(local_dataset(path), check=False), path)


def verification_of(stored: Stored, path: str | os.PathLike[str]) -> Verification:
    """`path` names the dataset in messages."""
    with stored:
        description = stored.description
        digest = _Digest(description)
        damage = find_damage(stored, cores(), digest.update)
    if damage:
        more = len(damage) - _MOST_FAULTS_SHOWN
        lines = damage[:_MOST_FAULTS_SHOWN] + [f"and {more:,} more faults"] * (more > 0)
        faults = "".join(f"  {line}\n" for line in lines)
        raise DataprepError(f"{path} is damaged:\n{faults}{COPY_OR_BUILD}")
    checked = ["the split table, with its ranges and index lists"]
    if any(field.ragged for field in description.fields.values()):
        checked.append("the shapes of ragged rows")
    if description.manifest:
        checked.append(f"{len(description.manifest.sizes):,} shards, and the links to them")
    if description.record:
        checked.append("the checksums of the metadata and of every row")
        return Verification(digest.finish(), checked, [])
    checked.append("that every row can be read")
    unchecked = ["whether the values are the ones first written: the file has no checksums"]
    return Verification(digest.finish(), checked, unchecked)


class _Digest:
    """The content digest, which docs/inspecting.md defines."""

    def __init__(self, description: Description) -> None:
        self._fields, self._splits = description.fields, description.splits
        self._parts = {
            (split, source): xxh3_128() for split in self._splits for source in self._splits[split]
        }

    def update(self, source: str, span: range, block: Array) -> None:
        for split, rows in self._splits.items():
            if source in rows:
                examples = pick(block, within_span(rows[source], span))
                feed(self._parts[split, source], examples, self._fields[source])

    def finish(self) -> str:
        entries = []
        for split, source in sorted(self._parts):
            field, values = self._fields[source], self._parts[split, source].hexdigest()
            shape = None if field.ragged else field.shape
            rows = len(self._splits[split][source])
            entries.append([split, source, field.type_name, shape, rows, values])
        return xxh3_128(json.dumps(entries).encode()).hexdigest()
