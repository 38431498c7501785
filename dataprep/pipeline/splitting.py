"""The order of `dedupe` and the splits, which depends on the kind of split."""

from dataclasses import replace

from dataprep.duplicates.chance import content_of
from dataprep.duplicates.record import Deduplication
from dataprep.pipeline.choose import unsplittable
from dataprep.pipeline.dealing import Dealer, History, roles_in
from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.shared_files import leave_out_copied_files
from dataprep.recipe import Recipe
from dataprep.table import Array, Column
from dataprep.table.blocks import fail_or_skip
from dataprep.table.spiller import Spiller


def dedupe_and_split(
    recipe: Recipe,
    fitting: Fitting,
    spiller: Spiller,
    history: History | None,
    against: Column | None,
) -> Deduplication | None:
    """Random splits are dealt out of what `dedupe` leaves. Other splits are made first, since
    `dedupe` has to know which rows are for training."""
    dedupe, splits = recipe.dedupe, recipe.splits
    texts = _changed_texts(recipe, fitting)
    compared = [*dict.fromkeys([*(dedupe.by if dedupe else ()), *texts])]
    if compared and recipe.on_error == "fail":  # They are read again to be written: do it once.
        if splits and recipe.divided:  # `find_bad_examples` would leave these out.
            for reason in unsplittable(splits, fitting.parts[recipe.divided]).values():
                fail_or_skip(f"splits: {reason}")
        fitting.find_bad_examples(compared)
    heeds_copies = recipe.copies == "together"
    dealer = Dealer(roles_in(recipe, texts), spiller.sharing, history, None, heeds_copies)
    if splits is not None and not splits.random:
        fitting.split()
        _, done = _deduplicate(recipe, fitting, spiller, against)
    else:
        if dedupe is not None:
            fitting.leave_out_bad_examples()  # A bad example must not be the copy that stays.
        groups, done = _deduplicate(recipe, fitting, spiller, against)
        fitting.split(replace(dealer, groups=groups))
    if heeds_copies:
        leave_out_copied_files(recipe, fitting, dealer)
    return done


def _deduplicate(
    recipe: Recipe, fitting: Fitting, spiller: Spiller, against: Column | None
) -> tuple[Array | None, Deduplication | None]:
    """The groups that a random split has to keep together, if any, and what was done."""
    if (dedupe := recipe.dedupe) is None:
        return None, None
    from dataprep.pipeline.against import drop_overlaps
    from dataprep.pipeline.dedupe import drop_copies, group_copies

    overlaps = [] if against is None else drop_overlaps(recipe, dedupe, against, fitting)
    if dedupe.keep == "together" and not fitting.segments:
        groups, done = group_copies(recipe, dedupe, fitting, spiller)
        return groups, done.with_more(overlaps)
    return None, drop_copies(recipe, dedupe, fitting, spiller).with_more(overlaps)


def _changed_texts(recipe: Recipe, fitting: Fitting) -> list[str]:
    """The texts that a random split has to compare after their steps too: a tokenizer that ignores
    letter case, or cuts long texts short, makes copies of texts that differ."""
    splits = recipe.splits
    if splits is None or splits.rule is None or recipe.copies == "ignore":
        return []
    part = fitting.parts[recipe.divided or ""]
    examples, read = roles_in(recipe, []).examples(part), part.input.sources
    return [
        name
        for name, source in recipe.sources.items()
        if name in examples and name in read and name in part.table
        if read[name].field.text and (source.steps or recipe.steps)
        if content_of(read[name], alone=len(examples) == 1).can_be_copied
    ]
