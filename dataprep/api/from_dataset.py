"""`to_h5` of a dataset: to merge its shards, to shard it, or to change its compression."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dataprep.api.options import BuildOptions, Request
from dataprep.errors import DataprepError
from dataprep.inputs.hashes import identify
from dataprep.inputs.locate import locate_local, require_unchanged
from dataprep.inputs.stamps import Stamps, digest_of
from dataprep.output.claim import claim
from dataprep.parallel.workers import start_workers
from dataprep.recipe.loading import check
from dataprep.recipe.model import Output
from dataprep.remote import local_dataset
from dataprep.store.description import Record
from dataprep.store.reader import Stored
from dataprep.version import __version__


def write_again(request: Request, options: BuildOptions) -> Path | str:
    assert not isinstance(request.recipe, Mapping)
    source, output, given = request.recipe, request.output, request.output_options
    if output is None:
        raise DataprepError(f"{source} is a dataset already. To write it again, pass -o FILE.")
    if request.splits or request.changes or request.like or "limit" in given:
        raise DataprepError("a dataset is written again whole. To pick rows, read it in a recipe.")
    stamps = Stamps(options.settings.cache)
    source = Path(local_dataset(source, options.settings))
    with claim(output, options.force, options.settings) as destination, Stored(source) as stored:
        old = stored.description
        gzip = any(stored.storage(name).compression for name in old.fields)
        layout = check(Output, {"compression": "gzip" if gzip else "none", **given}, "to-h5")
        located = locate_local(str(source.absolute()), "/")
        record = old.record or Record(__version__, inputs=[identify(located, stamps)[0]])
        fingerprint = digest_of(
            [__version__, stored.seal or record.inputs, layout.compression, layout.shard_rows]
        )
        record = replace(record, writer=__version__, fingerprint=fingerprint)
        if destination.needs_writing(lambda: fingerprint, stamps):
            destination.protect_appended(kept=record.appended)

            def final_record() -> Record:
                require_unchanged(located)
                return record

            columns = {name: stored.column(name) for name in old.fields}
            with start_workers(options.jobs, options.scheduler, bool(layout.shard_rows)) as workers:
                destination.write(columns, old.splits, final_record, layout, workers)
        destination.mark_fresh(fingerprint, stamps)
    return output
