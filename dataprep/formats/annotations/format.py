"""The base class of annotation formats."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import ClassVar

import numpy as np

from dataprep.errors import DataprepError, choices, listing
from dataprep.formats.annotations.model import Annotations, Conventions
from dataprep.formats.contract import Wants
from dataprep.formats.input import Input
from dataprep.table import Table, Workspace


class AnnotationFormat(Conventions):
    parts: ClassVar[tuple[str, ...]] = ("boxes", "labels")
    """What a source may select."""

    def parse(self, files: Sequence[Input], with_outlines: bool) -> Annotations:
        raise NotImplementedError

    def load(self, files: Sequence[Input], wants: Wants) -> Annotations:
        for name, want in wants.items():
            if want.select is None and name:  # A want with no name only counts the rows.
                raise DataprepError(f"annotations need a `select`: one of {listing(self.parts)}")
            if str(want.select).lower() == "keypoints":
                raise DataprepError(
                    "keypoints are not read, since no step would move them with their image. "
                    f"Select one of {listing(self.parts)}."
                )
            if want.select not in (None, *self.parts):
                advice = choices(str(want.select), self.parts)
                raise DataprepError(f"{files[0].name} has no part {want.select!r}. {advice}")
        return self.parse(files, any(want.select == "mask" for want in wants.values()))

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        """For a source that follows no images: a row for each entry, at its stated size."""

        from dataprep.formats.annotations.columns import columns_of
        from dataprep.formats.annotations.placing import place

        annotations = self.load(files, wants)
        placed = place(self, annotations, np.arange(len(annotations.files)), None, wants)
        table = columns_of(placed, wants, work)
        counts = Counter(annotations.files)
        spans = pairwise(accumulate((counts[file] for file in files), initial=0))
        return [{n: column.pick(range(*span)) for n, column in table.items()} for span in spans]
