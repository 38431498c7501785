"""`append`: more rows for one split of a sharded dataset. No old shard is touched."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from dataprep.api.append_copies import deduplication_of, deduplication_to_apply, without_copies
from dataprep.api.append_deal import contents_of, deal_with
from dataprep.api.append_overlap import Dealt, OverlapCheck, RowFacts, group_of, stores_group
from dataprep.api.from_recipe import read_and_plan, workspace
from dataprep.api.input_names import cache_names
from dataprep.api.python_data import PythonData, cut
from dataprep.download import Settings
from dataprep.duplicates.record import ATTACHMENT, Deduplication
from dataprep.errors import DataprepError, about, choices, listing
from dataprep.inputs.locate import locate, require_unchanged
from dataprep.inputs.stamps import Stamps
from dataprep.origins.attachment import ORIGINS, pack_origins
from dataprep.output.claim import claim
from dataprep.output.destination import Destination
from dataprep.output.naming import output_named
from dataprep.output.provenance import provenance_of, without_private_text
from dataprep.parallel import cores
from dataprep.parallel.sharing import Sharing
from dataprep.parallel.tally import noting_counts
from dataprep.parallel.workers import Workers
from dataprep.pipeline.agreement import ALLOW_DIFFERENCES, require_final_values, require_same_steps
from dataprep.pipeline.dealing import Dealer, roles_in
from dataprep.pipeline.fitted import Like
from dataprep.pipeline.origins import input_order, moved
from dataprep.pipeline.plan import Plan
from dataprep.pipeline.recall import pipeline_of
from dataprep.pipeline.row_contents import RowContents
from dataprep.pipeline.row_keys import by_file_name
from dataprep.progress import note, stage
from dataprep.recipe import Loaded, Recipe, load_recipe
from dataprep.recipe.code import load_code
from dataprep.recipe.model import Output
from dataprep.recipe.splits import Splits as SplitsSpec
from dataprep.remote import local_dataset
from dataprep.splits.holdings import (
    NAMED_FILES,
    SERIES_ROWS,
    Holdings,
    unpack_holdings,
    with_holdings,
)
from dataprep.splits.segments import training_among
from dataprep.steps import TableStep
from dataprep.steps.classes import Classes, could_be_labels
from dataprep.steps.encode import Encode
from dataprep.steps.final_form import conform
from dataprep.store import libraries
from dataprep.store.description import Description, Record, Splits
from dataprep.store.encoded import decoded
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Field, Rows, Table, Workspace, fail
from dataprep.table.blocks import as_range, indices, rows_of
from dataprep.table.spiller import Spiller

_NO_FACTS = RowFacts()


def append(
    path: str | os.PathLike[str],
    data: Any,
    split: str,
    *,
    batched: bool | None = None,
    many_shards: bool = False,
    set: Mapping[str, Any] | None = None,
    allow_code: bool = False,
    allow_differences: bool = False,
    force: bool = False,
    **downloads: Any,
) -> Path | str:
    """Add rows to the end of a split of a sharded dataset, all or nothing.

    Rows that the dataset has already are left out, and so are those that would be a leak.

    Args:
        path: The dataset, or its `s3://` URL.
        data: A recipe's name or path, whose steps then use the dataset's classes and learnt
            parameters; or final values, in any form that `save` takes. The rows must have the
            split's sources, shapes, types and classes.
        split: The split that grows.
        batched: Whether an iterable gives batches, as in `save`.
        many_shards: Allow so many shards that h5py and Fuel may misread some.
        set: Values for any of the recipe's keys, such as `{"from": "june.csv"}`.
        allow_code: Let the recipe's `python` steps import the files that they name.
        allow_differences: Take rows that were not made by the dataset's steps and columns.
        force: Add every row, even one that the dataset has or that may be a leak. It also allows
            differences.
        **downloads: `cache`, `offline`, `mirror` and the other options of `fetch`.

    Returns:
        The dataset's path, or its URL as a `str`.

    Example:
        >>> path = dataprep.save({"x": [1, 2]}, "x.hdf5", shard_rows=100)
        >>> len(dataprep.load(dataprep.append(path, {"x": [3]}, "all")))
        3
    """
    settings, split = Settings.resolve(**downloads), str(split)
    allow_differences |= force
    if isinstance(data, str | os.PathLike):
        data = load_recipe(data, changes=set)
    elif set:
        raise DataprepError("`set` changes a recipe, but the rows are not given as one")
    if isinstance(data, Loaded):
        data = load_code(data, allow_code)
    # Open the dataset before locking it, so that a missing or foreign file gets the right error.
    Stored(local_dataset(path, settings))
    output = output_named(path)
    with (
        stage("append"),
        noting_counts(),
        claim(output, True, settings, extending=True) as destination,
        Stored(destination.path) as stored,
    ):
        old = _appendable(stored, split, output)
        assert old.record is not None
        spiller = Spiller(Workspace(destination.scratch, sharing=Sharing(Workers(cores()))))
        if isinstance(data, Loaded):
            like = _like(old, split, allow_differences, force)
            new = _from_recipe(data, like, old, settings, destination, force)
        else:
            new = _from_python(data, batched, split, old, spiller)
        if new.recipe is None and not allow_differences:
            require_final_values({n: c.field for n, c in new.table.items()}, pipeline_of(old))
        if not force:
            _require_stored_group(new.recipe, old)
        fields = {source: old.fields[source] for source in old.splits[split]}
        table = _fit(new.table, fields, allow_differences)
        examples = {source: decoded(column) for source, column in table.items()}
        overlap = OverlapCheck(examples, new.facts, split, stored.decoded())
        if not force and _was_appended(overlap.digest, split, old.record):
            if not (isinstance(data, Loaded) or deduplication_of(old)):  # Values may recur.
                raise DataprepError(
                    f"these very rows were already appended to '{split}'. To have them twice, "
                    "pass force=True."
                )
            note(f"appended nothing: these very rows were already appended to '{split}'")
            return output

        kept, attachments = overlap.share(), dict(old.record.attachments)
        if not len(kept):
            note(f"appended nothing: no new row is for '{split}'")
            return output
        if dedupe := deduplication_to_apply(deduplication_of(old), new.deduplication, old):
            share = {source: column.pick(as_range(kept)) for source, column in examples.items()}
            staying, dedupe = without_copies(share, split, dedupe, stored.decoded(), spiller)
            if not len(kept := kept[staying]):
                note(f"appended nothing to '{split}': every new row is a copy")
                return output
            attachments[ATTACHMENT] = dedupe.to_bytes()
        if not force:
            kept = overlap.rows_to_add(kept)

        gzip = any(stored.storage(source).compression for source in old.fields)
        options = Output(compression="gzip" if gzip else "none", many_shards=many_shards)
        pieces = cut(table, [as_range(kept)], _shard_rows(old))
        assert old.manifest is not None
        _, shards = destination.write_by_content(pieces, options, len(old.manifest.sizes))
        origin = new.origin(kept if len(kept) < rows_of(table) else None)
        if ORIGINS in origin.attachments:
            attachments[f"{ORIGINS}.{len(old.record.appended) + 1}"] = origin.attachments[ORIGINS]
        if new.facts.named_files is not None and len(old.splits) > 1:
            rows, hashes = new.facts.named_files
            hashes = hashes[np.isin(rows, kept)]
            attachments[NAMED_FILES] = with_holdings(attachments.get(NAMED_FILES), {split: hashes})
        # Once some rows are unknown, a list of the others would pass for the whole.
        if (held := attachments.pop(SERIES_ROWS, None)) and new.series_rows is not None:
            attachments[SERIES_ROWS] = with_holdings(held, new.series_rows)
        if libraries.ATTACHMENT in attachments:
            attachments[libraries.ATTACHMENT] = libraries.combined(attachments, origin.attachments)
        attachments |= deal_with(new.contents(kept), split, old.record)
        entry = {"split": split, "rows": len(kept), "inputs": origin.inputs}
        record = replace(
            old.record,
            appended=[*old.record.appended, entry | {"digest": overlap.digest}],
            skipped=[*old.record.skipped, *origin.skipped],
            attachments=attachments,
        )
        if isinstance(data, Loaded):
            record = without_private_text(record, data)
        order, splits = _order(old, split, list(shards)), _moved(old.splits, split, len(kept))
        destination.begin_commit()
        destination.shards.commit(old.fields, order, splits, record, old)
    note(f"appended {len(kept):,} rows to '{split}'")
    return output


@dataclass(frozen=True)
class _NewRows:
    table: Table
    """Its columns can be read in any order."""
    recipe: Recipe | None = None
    """None for final values."""
    origin: Callable[[Array | None], Record] = lambda kept: Record("")
    """Gives the record of their inputs, given which rows are kept (None for all)."""
    deduplication: Deduplication | None = None
    facts: RowFacts = _NO_FACTS
    series_rows: Holdings | None = None
    """The hashes of the rows of `series` that they were made from."""
    contents: Callable[[Array], Iterable[RowContents]] = lambda kept: ()
    """Gives what the kept rows held in their input."""


def _was_appended(digest: str, split: str, record: Record) -> bool:
    return any((each["split"], each.get("digest")) == (split, digest) for each in record.appended)


def _require_stored_group(new: Recipe | None, old: Description) -> None:
    """Refuse rows whose group cannot be compared with the stored groups.

    The same `key` as the dataset's needs no comparison: it gives a group the same split again.
    """
    recipe = (old.record and old.record.recipe) or {}
    if (group := group_of(recipe)) is None or stores_group(old):
        return
    splits = new and new.splits
    if not (splits and splits.key and splits == SplitsSpec.model_validate(recipe["splits"])):
        raise DataprepError(
            f"the dataset keeps each value of '{group}' in one split but does not store it as it "
            "was, so the new rows cannot be checked for a leak. If none of them has a value that "
            "another split has, pass --force (force=True in Python)."
        )


def _like(old: Description, split: str, allow_differences: bool, force: bool) -> Like:
    assert old.record is not None
    trains = len(old.splits) == 1 or split == training_among(old.splits)
    held = unpack_holdings(old.record.attachments.get(SERIES_ROWS))
    kept_apart = len(old.splits) > 1 and not force
    return Like(pipeline_of(old), trains, split, not allow_differences, kept_apart, force, held)


def _appendable(stored: Stored, split: str, path: Path | str) -> Description:
    old = stored.description
    if old.manifest is None:
        raise DataprepError(
            f"{path} is one file, and only a sharded dataset can grow. "
            f"Shard it first: dataprep to-h5 {path} --shard-rows N -o NEW.hdf5"
        )
    if old.manifest.folder != Path(stored.path).with_suffix(".shards").name:
        raise DataprepError(
            f"{path} was renamed: its shards are in {old.manifest.folder}. Rename it back."
        )
    if split not in old.splits:
        raise DataprepError(f"{path} has no split '{split}'. {choices(split, old.splits)}")
    for source, rows in old.splits[split].items():
        if not isinstance(rows, range):
            raise DataprepError(
                f"split '{split}' is a list of rows, as in a fold, so it cannot grow"
            )
        for name, other in old.splits.items():
            span = other.get(source)
            if isinstance(span, range) and span.start < rows.stop < span.stop:
                raise DataprepError(f"split '{split}' ends inside '{name}', so it cannot grow")
    return old


def _shard_rows(old: Description) -> int:
    assert old.manifest is not None and old.record is not None
    declared = (old.record.recipe or {}).get("output", {}).get("shard_rows", 0)
    return int(max(declared, *(n for shards in old.manifest.sources.values() for _, n in shards)))


def _from_recipe(
    loaded: Loaded,
    like: Like,
    old: Description,
    settings: Settings,
    destination: Destination,
    force: bool,
) -> _NewRows:
    """The recipe's rows: all of them, or those of the same split if it has several that are not
    random."""
    loaded.require_sources()
    located, split = locate(loaded, settings), like.split
    assert split is not None
    spiller = Spiller(workspace(loaded, destination, Sharing(Workers(cores()))))
    plan = read_and_plan(loaded, located, settings, spiller, like)
    if loaded.path and like.exact:  # NAME=PATH gives final values.
        require_same_steps(plan.pipeline, like.pipeline)
    sizes = {name: len(next(iter(sources.values()))) for name, sources in plan.splits.items()}
    taken, dealt = [split] if split in sizes else [*sizes], None
    if (shares := [n for n in _random_shares(loaded.recipe, split) if n in sizes]) and not force:
        to_split = np.repeat([name == split for name in shares], [sizes[name] for name in shares])
        taken, dealt = shares, Dealt(to_split, _are_movable(loaded.recipe, plan))
    elif len(taken) > 1:
        raise DataprepError(f"the recipe has the splits {listing(sizes)}, but no '{split}'")
    if others := [f"{size:,} of '{name}'" for name, size in sizes.items() if name not in taken]:
        note(f"the rows of the recipe's other splits are not appended: {listing(others)}")
    table = {}
    for name in plan.splits[taken[0]]:
        rows = as_range(np.concatenate([indices(plan.splits[each][name]) for each in taken]))
        column = spiller.seekable(plan.columns[name]).pick(rows)
        # They are read to be compared, to be named and to be written, but decoded only once.
        with about(f"source '{name}'"):
            table[name] = spiller.screen(column, "reading")[0] if loaded.path else column

    provenance = provenance_of(loaded, located, Stamps(settings.cache))
    files = plan.split_files
    named_files = files.hashes(taken, provenance.file_hashes, spiller.sharing) if files else None

    def origin(kept: Array | None) -> Record:
        require_unchanged(*located.values())
        names = cache_names(located, provenance, settings.cache, plan.file_names)
        start = len(next(iter(old.splits[split].values())))
        origins = pack_origins(moved(plan.origins, taken, kept, split, start), names)
        attachments = plan.pipeline.attachments() | {ORIGINS: origins}
        return replace(provenance.record, skipped=plan.skipped, attachments=attachments)

    dedupe = plan.deduplication
    if dedupe is not None and len(sizes) > 1 and split != training_among(sizes):
        dedupe = replace(dedupe, dropped=[])  # Those were not meant for this split.
    recipe = loaded.recipe if loaded.path else None
    order = input_order(plan.origins, taken)
    facts = RowFacts(
        named_files, order, dealt, bool(others), loaded.recipe.is_weighted, plan.repeated
    )
    hashes = by_file_name(provenance.file_hashes)
    dealer = Dealer(roles_in(loaded.recipe, ()), spiller.sharing, file_hashes=hashes)
    contents = partial(contents_of, plan, taken, dealer)
    return _NewRows(table, recipe, origin, dedupe, facts, plan.series_rows, contents)


def _random_shares(recipe: Recipe, split: str) -> list[str]:
    """The splits that the recipe deals its rows out to, if `split` is one and they share none."""
    splits = recipe.splits
    if splits is None or not (splits.fractions or splits.fold is not None):
        return []
    return splits.names if split in splits.names else []


def _are_movable(recipe: Recipe, plan: Plan) -> bool:
    steps = [
        *plan.pipeline.steps,
        *(s for each in plan.pipeline.sources.values() for s in each.steps),
    ]
    for_training = any(isinstance(step, TableStep) and step.training_only for step in steps)
    return not (for_training or recipe.is_weighted or recipe.series is not None)


def _from_python(
    data: Any, batched: bool | None, split: str, old: Description, spiller: Spiller
) -> _NewRows:
    fields = {name: old.fields[name].decoded for name in old.splits[split]}
    ragged = {name: {"shape": field.shape} for name, field in fields.items() if field.ragged}
    return _NewRows(PythonData(data, ragged, batched, spiller.work).whole())


def _fit(table: Table, fields: Mapping[str, Field], may_be_positions: bool) -> Table:
    if table.keys() != fields.keys():
        raise DataprepError(f"the split has the sources {listing(fields)}, not {listing(table)}")
    fitted = {}
    for name, field in fields.items():
        with about(f"source '{name}'"):
            fitted[name] = _fit_column(table[name], field, may_be_positions)
    return fitted


def _fit_column(column: Column, field: Field, may_be_positions: bool) -> Column:
    if field.encoding:
        values = _fit_column(decoded(column), field.decoded, may_be_positions)
        # Files that hold these values already are kept, so nothing is encoded twice.
        return Encode.model_validate(field.encoding.format).on(values, fail)
    new = (column := decoded(column)).field
    if new.classes not in (None, field.classes):
        raise DataprepError(
            f"the dataset's classes are {listing(field.classes or ['not named'])}, "
            f"but the new rows' are {listing(new.classes or ())}"
        )
    if field.axes and new.axes not in (None, field.axes):
        raise DataprepError(
            f"the dataset's axes are {field.axes}, but the new rows' are {new.axes}"
        )
    if field.rate and new.rate not in (None, field.rate):
        raise DataprepError(
            f"the dataset's sound is at {field.rate} Hz, but the new rows' is at {new.rate} Hz"
        )
    if _fitted_parameters(new) not in ([], _fitted_parameters(field)):
        raise DataprepError("the new rows went through other learning steps than the dataset's")
    named = new.text and field.classes is not None
    if not named and (new.dtype != field.dtype or not field.admits(new.shape)):
        raise DataprepError(
            f"the dataset has {field}, but the new rows are {new}. "
            "Convert them, as a recipe's `shape` and `dtype` do."
        )
    if field.classes is not None and new.classes is None:
        if not (named or may_be_positions) and could_be_labels(field.classes):
            raise DataprepError(
                f"the new labels could be names among {listing(field.classes)}, or positions. "
                f"Give names as text or, for positions, {ALLOW_DIFFERENCES}."
            )
        column = Classes(names=list(field.classes), numbered=not named).on(column, fail)
    return conform(column, field, fail)


def _fitted_parameters(field: Field) -> list[Any]:
    """What the field's steps learnt. one_hot's `unknown` decides only what is an error."""
    return [{n: o | {"unknown": None} for n, o in step.items()} for step in field.learned]


def _order(old: Description, split: str, new: list[str]) -> dict[str, list[str]]:
    assert old.manifest is not None
    order = {}
    for source, shards in old.manifest.sources.items():
        order[source] = [name for name, _ in shards]
        if (rows := old.splits[split].get(source)) is not None:
            place = [*accumulate((count for _, count in shards), initial=0)].index(rows[-1] + 1)
            order[source][place:place] = new
    return order


def _moved(splits: Splits, split: str, added: int) -> Splits:
    """The splits, once `added` rows have been put in at the end of one of them."""

    def move(name: str, source: str, rows: Rows) -> Rows:
        if source not in splits[split]:
            return rows
        end = splits[split][source][-1] + 1
        if not isinstance(rows, range):
            return np.where(rows < end, rows, rows + added)
        if name == split:
            return range(rows.start, rows.stop + added)
        return range(rows.start + added, rows.stop + added) if rows.start >= end else rows

    return {
        n: {s: move(n, s, rows) for s, rows in sources.items()} for n, sources in splits.items()
    }
