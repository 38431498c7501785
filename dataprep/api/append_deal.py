"""Adds appended rows to the dataset's deal, so that a later rebuild keeps them in their split."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from dataprep.pipeline.dealing import Dealer
from dataprep.pipeline.plan import Plan
from dataprep.pipeline.row_contents import RowContents
from dataprep.recipe.splits import Splits
from dataprep.splits.history import ATTACHMENT, Deal
from dataprep.store.description import Record
from dataprep.table import Array
from dataprep.table.blocks import indices


def contents_of(
    plan: Plan, taken: Sequence[str], dealer: Dealer, kept: Array
) -> Iterator[RowContents]:
    """`kept` counts through the rows of the `taken` splits."""
    start = 0
    for segment in (each for split in taken for each in plan.segments if split in each.splits):
        stop = start + len(segment.rows)
        if len(chosen := kept[(start <= kept) & (kept < stop)] - start):
            yield dealer.contents(plan.parts[segment.part], indices(segment.rows)[chosen])
        start = stop


def deal_with(new: Iterable[RowContents], split: str, record: Record) -> dict[str, bytes]:
    """The attachment that changes. There is none unless the split is a random one."""
    if ATTACHMENT not in record.attachments or not record.recipe:
        return {}
    splits = Splits.model_validate(record.recipe["splits"])
    if split not in splits.names:
        return {}
    if splits.fold is None:
        shares = [splits.names.index(split)]
    else:
        folds = range(len(splits.shares))
        shares = [fold for fold in folds if (fold == splits.fold) == (split == "valid")]
    deal = Deal.from_bytes(record.attachments[ATTACHMENT])
    for contents in new if len(deal.shares) else ():  # A trial records no rows.
        if contents.has([*deal.content, *deal.detail]):
            ids = contents.ids(deal.content, deal.detail)
            if not len(deal.ids.name):
                ids = replace(ids, name=deal.ids.name)
            elif not len(ids.name):  # Values for a dataset of files. No file's name has this hash.
                ids = replace(ids, name=np.zeros_like(ids.content))
            deal = deal.with_rows(ids, np.resize(shares, len(ids.content)))
    return {ATTACHMENT: deal.to_bytes()}
