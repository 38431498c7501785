"""Claims an output, wherever it is to lie."""

from contextlib import AbstractContextManager
from pathlib import Path

from dataprep.download import Settings
from dataprep.output.destination import Destination, claim_path


def claim(
    output: Path | str, force: bool, settings: Settings | None = None, extending: bool = False
) -> AbstractContextManager[Destination]:
    """`output` is as `output_named` gives it. With `extending`, the dataset's rows are to stay."""
    if isinstance(output, Path):
        return claim_path(output, force)
    from dataprep.output.upload import claim_in_store

    return claim_in_store(output, force, settings or Settings.resolve(), extending)
