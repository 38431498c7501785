"""Gives each step that names a file, such as a tokenizer, that file's content."""

from collections.abc import Mapping

from dataprep.errors import DataprepError, about
from dataprep.files import human_size
from dataprep.formats import Input
from dataprep.recipe import Recipe
from dataprep.steps import AnyStep, name_of
from dataprep.steps.file_step import FileStep

_MOST_BYTES = 256 * 10**6


def with_step_files(recipe: Recipe, files: Mapping[str, list[Input]]) -> Recipe:
    def bind(step: AnyStep) -> AnyStep:
        if not isinstance(step, FileStep):
            return step
        with about(f"{name_of(step)}: {files[step.file][0].name}"):
            beside = {name: files[step.path_beside(name)] for name in step.files_beside}
            contents = {name: _content(matches) for name, matches in beside.items() if matches}
            bound = step.with_content(_content(files[step.file])).with_files_beside(contents)
            bound.check()
        return bound

    return recipe.with_steps(bind) if recipe.step_files else recipe


def _content(files: list[Input]) -> bytes:
    if len(files) > 1:
        raise DataprepError(f"it needs one file, but {len(files):,} match")
    with files[0].open() as stream:
        content = stream.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise DataprepError(f"a step's file may have up to {human_size(_MOST_BYTES)}")
    return content
