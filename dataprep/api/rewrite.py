"""Writes a dataset again: to merge its shards, to shard it, or to change its compression."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dataprep.api.options import BuildOptions
from dataprep.errors import DataprepError
from dataprep.inputs.locate import identify, locate_local, require_unchanged
from dataprep.inputs.stamps import Stamps, digest_of
from dataprep.output.destination import claim
from dataprep.output.freshness import is_fresh, mark_fresh
from dataprep.parallel import cores
from dataprep.parallel.workers import start_workers
from dataprep.recipe.loading import check
from dataprep.recipe.model import Output
from dataprep.store.description import Record
from dataprep.store.reader import Stored
from dataprep.store.verify import find_damage
from dataprep.version import __version__


def rewrite(
    source: Path,
    output: Path | None,
    splits: Mapping[str, Any] | None,
    given: Mapping[str, Any],
    means: BuildOptions,
) -> Path:
    if output is None:
        raise DataprepError(f"{source} is a dataset already. To write it again, pass -o FILE.")
    if splits or "limit" in given:
        raise DataprepError("a dataset is written again whole. To pick rows, read it in a recipe.")
    stamps = Stamps(means.settings.cache)
    with claim(output, means.force) as destination, Stored(source) as stored:
        old = stored.description
        gzip = any(stored.storage(name).compression for name in old.fields)
        options = check(Output, {"compression": "gzip" if gzip else "none", **given}, "to-h5")
        located = locate_local(str(source.absolute()), "/")
        record = old.record or Record(__version__, inputs=[identify(located, stamps)])
        layout = [options.compression, options.shard_rows]
        fingerprint = digest_of([__version__, stored.seal or record.inputs, layout])
        record = replace(record, writer=__version__, fingerprint=fingerprint)
        if means.force or not is_fresh(output, lambda: fingerprint, stamps):
            destination.protect_appended(kept=record.appended)
            # New checksums must not vouch for rows that were already damaged.
            if old.record and (damage := find_damage(stored, cores())):
                raise DataprepError(f"{source} is damaged: {damage[0]}")

            def final_record() -> Record:
                require_unchanged(located)
                return record

            columns = {name: stored.column(name) for name in old.fields}
            with start_workers(means.jobs, means.scheduler, bool(options.shard_rows)) as workers:
                destination.write(columns, old.splits, final_record, options, workers)
        mark_fresh(destination.path, fingerprint, stamps)
    return output
