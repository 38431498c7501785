"""`preprocessor`: prepares new examples as a dataset's were prepared, for serving a model."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dataprep.errors import DataprepError, about
from dataprep.inputs.read import require_equal_lengths
from dataprep.pipeline.fitted import Pipeline
from dataprep.pipeline.new_items import Choices, items_like, reading_as
from dataprep.pipeline.new_rows import BatchReader, by_name
from dataprep.pipeline.recall import pipeline_of
from dataprep.pipeline.serving import served, with_functions
from dataprep.remote import dataset_on_demand
from dataprep.store.reader import Stored
from dataprep.table import Array, Workspace

Function = Callable[[Any], Any]


def preprocessor(
    path: str | os.PathLike[str],
    functions: Function | Iterable[Function] | Mapping[str, Function] = (),
) -> "Preprocessor":
    """Make a function that prepares new examples exactly as a dataset's were prepared.

    It uses the dataset's classes and fitted parameters, never filters, and can be pickled.

    Args:
        path: A dataset that `to_h5` built. Neither its recipe nor its inputs are needed.
        functions: The functions of its `python` steps, which a dataset does not hold: one, a list,
            or a dict by the names that the recipe used.

    Returns:
        A function from a batch to `{source: batch as stored}`. A batch is `{source: batch as
        read}`, or a table's named columns as a dict or a data frame. A source that was read from
        files of one example also takes paths or bytes. Any subset of the sources will do.

    Example:
        >>> prepare = dataprep.preprocessor(dataprep.to_h5("digits"))
        >>> prepare({"features": [[0] * 64]})["features"].shape
        (1, 1, 8, 8)
    """
    pipeline = pipeline_of(Stored(dataset_on_demand(path)).description)
    with about(path):
        if not pipeline.from_recipe:
            raise DataprepError("it was not built from a recipe, so it holds no steps to repeat")
        return Preprocessor(with_functions(pipeline, functions))


@dataclass(frozen=True, repr=False)
class Preprocessor:
    """What `preprocessor` returns."""

    _pipeline: Pipeline

    @cached_property
    def _readers(self) -> dict[Choices, tuple[Pipeline, BatchReader]]:
        return {}

    def __call__(self, batch: Any) -> dict[str, Array]:
        batch = by_name(batch)
        if (items := items_like(batch, self._pipeline)) not in self._readers:
            pipeline = reading_as(items, self._pipeline)
            self._readers[items] = pipeline, BatchReader(pipeline)
        pipeline, reader = self._readers[items]
        with ExitStack() as stack:

            @cache
            def workspace() -> Workspace:
                """Most calls need no temporary files."""
                return Workspace(Path(stack.enter_context(TemporaryDirectory())), bars=False)

            table = reader.read(batch, workspace)
            require_equal_lengths(table)
            stored = served(pipeline, table, workspace)
            return {name: column.take(range(column.rows)) for name, column in stored.items()}
