"""Which files the rows of each split name, or are cut from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dataprep.inputs.hashes import hashes_of_inputs, hashes_of_recordings
from dataprep.parallel.sharing import Sharing
from dataprep.pipeline.part import Part
from dataprep.pipeline.row_keys import FileHashes, by_file_name
from dataprep.splits.segments import Segment
from dataprep.table import Array
from dataprep.table.blocks import indices, narrow
from dataprep.table.equality import hash_texts


@dataclass(frozen=True)
class SplitFiles:
    parts: Mapping[str, Part]
    segments: Sequence[Segment]
    """In the order that they are stored."""
    cut: Collection[str]
    """The sources whose rows are parts of recordings."""

    def hashes(
        self, splits: Sequence[str], known: FileHashes, sharing: Sharing
    ) -> tuple[Array, Array]:
        """A pair for each file of each row: the row of the splits, and the content's hash."""
        by_name = by_file_name(known)
        rows, hashes, start = [np.empty(0, np.int64)], [np.empty(0, np.uint64)], 0
        for segment in (each for split in splits for each in self.segments if split in each.splits):
            part = self.parts[segment.part]
            for source, reading in part.input.readings.items():
                numbers = indices(narrow(part.origins, segment.rows))
                if reading.file_numbers is not None:
                    files, numbers = reading.numbered_files, reading.file_numbers[numbers]
                elif source not in self.cut or not (files := reading.files):
                    continue
                used, places = np.unique(numbers, return_inverse=True)
                hashes_of = hashes_of_recordings if source in self.cut else hashes_of_inputs
                shared = sharing.about("named files", splits, source, start, used)
                of_files = hashes_of([files[number] for number in used.tolist()], by_name, shared)
                hashes.append(hash_texts(of_files)[places])
                rows.append(start + np.arange(len(places)))
            start += len(segment.rows)
        return np.concatenate(rows), np.concatenate(hashes)
