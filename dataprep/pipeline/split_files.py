"""Which files the rows of each split name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dataprep.inputs.hashes import hashes_of_inputs
from dataprep.parallel.sharing import Sharing
from dataprep.pipeline.part import Part
from dataprep.pipeline.row_keys import FileHashes
from dataprep.splits.segments import Segment
from dataprep.table import Array
from dataprep.table.blocks import indices, narrow
from dataprep.table.equality import hash_texts


@dataclass(frozen=True)
class SplitFiles:
    parts: Mapping[str, Part]
    segments: Sequence[Segment]
    """In the order that they are stored."""

    def hashes(self, split: str, known: FileHashes, sharing: Sharing) -> tuple[Array, Array]:
        """A pair for each file that a row names: the row of the split, and the content's hash."""
        by_name = {name: hash for files in known.values() for name, hash in files}
        rows, hashes, start = [np.empty(0, np.int64)], [np.empty(0, np.uint64)], 0
        for segment in (each for each in self.segments if split in each.splits):
            part = self.parts[segment.part]
            for source, reading in part.input.readings.items():
                if reading.file_numbers is None:
                    continue
                numbers = reading.file_numbers[indices(narrow(part.origins, segment.rows))]
                used, places = np.unique(numbers, return_inverse=True)
                files = [reading.numbered_files[number] for number in used.tolist()]
                shared = sharing.about("named files", split, source, start, used)
                hashes.append(hash_texts(hashes_of_inputs(files, by_name, shared))[places])
                rows.append(start + np.arange(len(places)))
            start += len(segment.rows)
        return np.concatenate(rows), np.concatenate(hashes)
