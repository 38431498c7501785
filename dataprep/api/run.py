"""Builds a recipe: locate, read, plan, write."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dataprep.api.options import BuildOptions, RecipeLike
from dataprep.download import Settings
from dataprep.errors import DataprepError, about
from dataprep.inputs.locate import Located, locate, require_unchanged
from dataprep.inputs.read import read_parts
from dataprep.inputs.slots import slots_of
from dataprep.inputs.stamps import Stamps
from dataprep.inputs.unpack import unpack
from dataprep.output.destination import Destination, claim
from dataprep.output.freshness import is_fresh, mark_fresh, remember_request
from dataprep.output.provenance import record_of
from dataprep.parallel.threads import detached
from dataprep.parallel.workers import start_workers
from dataprep.pipeline.plan import Plan, plan
from dataprep.pipeline.spiller import Spiller
from dataprep.progress import note
from dataprep.recipe import Recipe, load_recipe
from dataprep.store.description import Record
from dataprep.table import Bad, Field, Workspace
from dataprep.table.blocks import fail_or_skip


def run(
    given: RecipeLike,
    output: Path | None,
    splits: Mapping[str, Any] | None,
    options: Mapping[str, Any],
    means: BuildOptions,
    request: Any,
) -> Path:
    loaded = load_recipe(given, splits, options)
    recipe, output = loaded.recipe, output or loaded.output
    loaded.require_sources()
    stamps = Stamps(means.settings.cache)
    with claim(output, means.force) as destination:
        located = locate(loaded, means.settings)
        _protect_inputs(located, destination)
        # Inputs are hashed while they are converted, unless the hash is needed first.
        record = detached(record_of, recipe, located, stamps).result
        if means.force or not is_fresh(output, lambda: record().fingerprint, stamps):
            destination.protect_appended()
            _build(recipe, located, record, destination, means)
        if recipe.output.limit:
            note(f"{output} is a trial build, with at most {recipe.output.limit:,} rows a split")
        fingerprint = record().fingerprint or ""
        mark_fresh(destination.path, fingerprint, stamps)
    if (watched := _watched(located)) is not None:
        remember_request(request, output, fingerprint, watched, stamps)
    return output


def _build(
    recipe: Recipe,
    located: Mapping[str, Located],
    record: Callable[[], Record],
    destination: Destination,
    means: BuildOptions,
) -> None:
    shard_rows = recipe.output.shard_rows
    with start_workers(means.jobs, means.scheduler, bool(shard_rows)) as workers:
        kept = destination.shards.spills(record().fingerprint or "") if shard_rows else None
        spiller = Spiller(workspace(recipe, destination), workers, shard_rows, kept)
        planned = open_recipe(recipe, located, means.settings, spiller)

        def final_record() -> Record:
            found = record()
            require_unchanged(*located.values())
            return replace(found, skipped=planned.skipped)

        destination.write(planned.columns, planned.splits, final_record, recipe.output, workers)


def workspace(recipe: Recipe, destination: Destination) -> Workspace:
    return Workspace(destination.scratch, Bad if recipe.on_error == "skip" else fail_or_skip)


def open_recipe(
    recipe: Recipe,
    located: Mapping[str, Located],
    settings: Settings,
    spiller: Spiller,
    known: Mapping[str, Field] | None = None,
) -> Plan:
    files = {pattern: each.files for pattern, each in located.items()}
    slots = slots_of(recipe, unpack(files, settings.limits, spiller.work))
    parts = read_parts(slots, spiller.work)
    for slot in slots:
        table = parts[slot.part]
        with about(f"source '{slot.source}'"):
            for step in slot.reading.steps:
                table[slot.source] = step.on(table[slot.source], spiller.work.reject)
    return plan(recipe, parts, spiller, known)


def _protect_inputs(located: Mapping[str, Located], destination: Destination) -> None:
    if destination.path.exists():
        output = destination.path.stat()
        for file in (file for each in located.values() for file in each.files):
            if os.path.samestat(output, os.stat(file.path)):
                raise DataprepError(f"{file.name} is both an input and the output. Pass -o FILE.")


def _watched(located: Mapping[str, Located]) -> list[tuple[str, str, str]] | None:
    watched = []
    for each in located.values():
        if each.local and each.stamp and each.stamp.settled:
            watched.append((*each.local, each.stamp.digest))
        elif not each.pinned:
            return None
    return watched
