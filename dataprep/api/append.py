"""`append`: more rows for one split of a sharded dataset. No old shard is touched."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from dataprep.api.append_copies import deduplication_of, with_recipes_own, without_copies
from dataprep.api.from_recipe import read_and_plan, workspace
from dataprep.api.input_names import cache_names
from dataprep.api.python_data import PythonData, cut, sizes_between
from dataprep.download import Settings
from dataprep.duplicates.record import ATTACHMENT, Deduplication
from dataprep.errors import DataprepError, about, choices, listing, warn
from dataprep.inputs.locate import locate, require_unchanged
from dataprep.inputs.stamps import Stamps
from dataprep.origins.writing import ORIGINS, pack_origins
from dataprep.output.claim import claim
from dataprep.output.destination import Destination
from dataprep.output.naming import output_named
from dataprep.output.provenance import provenance_of, without_private_text
from dataprep.parallel import cores
from dataprep.parallel.tally import noting_counts
from dataprep.parallel.workers import Workers
from dataprep.pipeline.agreement import require_same_values
from dataprep.pipeline.fitted import Like, Pipeline
from dataprep.pipeline.origins import moved
from dataprep.pipeline.recall import pipeline_of
from dataprep.progress import note, stage
from dataprep.recipe import Loaded, load_recipe
from dataprep.recipe.code import load_code
from dataprep.recipe.model import Output
from dataprep.remote import local_dataset
from dataprep.splits.segments import training_among
from dataprep.steps.classes import Classes, could_be_labels
from dataprep.steps.final_form import conform
from dataprep.store.description import Description, Record, Splits
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Field, Rows, Table, Workspace, fail
from dataprep.table.blocks import rows_of
from dataprep.table.spiller import Spiller


def append(
    path: str | os.PathLike[str],
    data: Any,
    split: str,
    *,
    batched: bool | None = None,
    many_shards: bool = False,
    set: Mapping[str, Any] | None = None,
    allow_code: bool = False,
    force: bool = False,
    **downloads: Any,
) -> Path | str:
    """Add rows to the end of a split of a sharded dataset, all or nothing.

    Args:
        path: The dataset, or its `s3://` URL.
        data: A recipe's name or path, whose steps then use the dataset's classes and learnt
            figures; or final values, in any form that `save` takes. The rows must have the
            split's sources, shapes, types and classes.
        split: The split that grows.
        batched: Whether an iterable gives batches, as in `save`.
        many_shards: Allow so many shards that h5py and Fuel may read zeros.
        set: Values for any of the recipe's keys, such as `{"from": "june.csv"}`.
        allow_code: Let the recipe's `python` steps import the files that they name.
        force: Take a recipe whose steps change values otherwise than the dataset's did.
        **downloads: `cache`, `offline`, `mirror` and the other options of `fetch`.

    Returns:
        The dataset's path, or its URL as a `str`.

    Example:
        >>> path = dataprep.save({"x": [1, 2]}, "x.hdf5", shard_rows=100)
        >>> len(dataprep.load(dataprep.append(path, {"x": [3]}, "all")))
        3
    """
    settings, split = Settings.resolve(**downloads), str(split)
    if isinstance(data, str | os.PathLike):
        data = load_recipe(data, changes=set)
    elif set:
        raise DataprepError("`set` changes a recipe, but the rows are not given as one")
    if isinstance(data, Loaded):
        data = load_code(data, allow_code)
    # Say that it is missing or foreign before claiming it would say something else.
    Stored(local_dataset(path, settings))
    output = output_named(path)
    with (
        stage("append"),
        noting_counts(),
        claim(output, True, settings, extending=True) as destination,
    ):
        with Stored(destination.path) as stored:
            old = _appendable(stored, split, output)
            gzip = any(stored.storage(source).compression for source in old.fields)
        assert old.manifest is not None and old.record is not None
        fields = {source: old.fields[source] for source in old.splits[split]}
        size, dedupe, origin = _shard_rows(old), deduplication_of(old), None
        kept = None
        new: Table | Iterator[Table]
        if isinstance(data, Loaded):
            trains = len(old.splits) == 1 or split == training_among(old.splits)
            new, origin, own = _from_recipe(
                data, split, pipeline_of(old), trains, force, settings, destination
            )
            dedupe = with_recipes_own(dedupe, own, old)
        else:
            rows = _python_data(data, batched, fields, destination)
            streams = rows.streams and dedupe is None
            new = rows.pieces(sizes_between([], size)) if streams else rows.whole()
        attachments = dict(old.record.attachments)
        if dedupe is not None and isinstance(new, Mapping):
            spiller = Spiller(Workspace(destination.scratch), Workers(cores()))
            with Stored(destination.path) as stored:
                new, kept, dedupe = without_copies(
                    _fit(new, fields), split, dedupe, stored, spiller
                )
            if not rows_of(new):
                note(f"appended nothing to '{split}': every new row is a copy")
                return output
            attachments[ATTACHMENT] = dedupe.to_bytes()
        pieces = cut(new, [range(rows_of(new))], size) if isinstance(new, Mapping) else new
        options = Output(compression="gzip" if gzip else "none", many_shards=many_shards)
        fitted = (_fit(piece, fields) for piece in pieces)
        _, shards = destination.write_by_content(fitted, options, len(old.manifest.sizes))
        added = sum(shards.values())
        found = Record("")
        if origin:
            found = origin(kept, len(next(iter(old.splits[split].values()))))
            attachments[f"{ORIGINS}.{len(old.record.appended) + 1}"] = found.attachments[ORIGINS]
        record = replace(
            old.record,
            appended=[
                *old.record.appended,
                {"split": split, "rows": added, "inputs": found.inputs},
            ],
            skipped=[*old.record.skipped, *found.skipped],
            attachments=attachments,
        )
        if isinstance(data, Loaded):
            record = without_private_text(record, data)
        order = _order(old, split, list(shards))
        destination.shards.commit(old.fields, order, _moved(old.splits, split, added), record, old)
    note(f"appended {added:,} rows to '{split}'")
    return output


def _appendable(stored: Stored, split: str, path: Path | str) -> Description:
    old = stored.description
    if old.manifest is None:
        raise DataprepError(
            f"{path} is one file, and only a sharded dataset can grow. "
            f"Shard it first: dataprep to-h5 {path} --shard-rows N -o NEW.hdf5"
        )
    if old.manifest.folder != stored.path.with_suffix(".shards").name:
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
    split: str,
    known: Pipeline,
    trains: bool,
    force: bool,
    settings: Settings,
    destination: Destination,
) -> tuple[Table, Callable[[Array | None, int], Record], Deduplication | None]:
    """The recipe's rows: all of them, or those of the same split if it has several."""
    loaded.require_sources()
    located = locate(loaded, settings)
    spiller = Spiller(workspace(loaded, destination), Workers(cores()))
    plan = read_and_plan(loaded, located, settings, spiller, Like(known, trains))
    if loaded.path and not force:  # NAME=PATH gives final values.
        require_same_values(plan.pipeline, known)
    if len(plan.splits) > 1 and split not in plan.splits:
        raise DataprepError(f"the recipe has the splits {listing(plan.splits)}, but no '{split}'")
    taken = split if split in plan.splits else next(iter(plan.splits))
    places = plan.splits[taken]
    table = {name: spiller.seekable(plan.columns[name]).pick(rows) for name, rows in places.items()}

    def origin(kept: Array | None, start: int) -> Record:
        """Once the `kept` rows, or else all, have become the split's rows from `start` on."""
        require_unchanged(*located.values())
        provenance = provenance_of(loaded, located, Stamps(settings.cache))
        names = cache_names(located, provenance, settings.cache, plan.file_names)
        origins = pack_origins(moved(plan.origins, taken, kept, split, start), names)
        return replace(provenance.record, skipped=plan.skipped, attachments={ORIGINS: origins})

    own = plan.deduplication
    if own is not None and len(plan.splits) > 1 and split != training_among(plan.splits):
        own = replace(own, dropped=[])  # Those were not meant for this split.
    return table, origin, own


def _python_data(
    data: Any, batched: bool | None, fields: Mapping[str, Field], destination: Destination
) -> PythonData:
    ragged = {name: {"shape": field.shape} for name, field in fields.items() if field.ragged}
    return PythonData(data, ragged, batched, Workspace(destination.scratch))


def _fit(table: Table, fields: Mapping[str, Field]) -> Table:
    if table.keys() != fields.keys():
        raise DataprepError(f"the split has the sources {listing(fields)}, not {listing(table)}")
    fitted = {}
    for name, field in fields.items():
        with about(f"source '{name}'"):
            fitted[name] = _fit_column(table[name], field)
    return fitted


def _fit_column(column: Column, field: Field) -> Column:
    new = column.field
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
    if _figures(new) not in ([], _figures(field)):
        raise DataprepError("the new rows went through other learning steps than the dataset's")
    named = new.text and field.classes is not None
    if not named and (new.dtype != field.dtype or not field.admits(new.shape)):
        raise DataprepError(
            f"the dataset has {field}, but the new rows are {new}. "
            "Convert them, as a recipe's `shape` and `dtype` do."
        )
    if field.classes is not None and new.classes is None:
        if not named and could_be_labels(field.classes):
            warn(f"the new labels are taken as positions among {listing(field.classes)}, not names")
        column = Classes(names=list(field.classes), numbered=not named).on(column, fail)
    return conform(column, field, fail)


def _figures(field: Field) -> list[Any]:
    """What its steps learnt. one_hot's `unknown` decides only what is an error."""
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

    return {n: {s: move(n, s, rows) for s, rows in own.items()} for n, own in splits.items()}
