"""The user's functions in a recipe. Nothing is imported without `allow_code`."""

import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from dataprep.errors import DataprepError
from dataprep.recipe.loading import Loaded
from dataprep.steps import AnyStep
from dataprep.steps.user_code import FromFile, Given, UserFunction


def load_code(loaded: Loaded, allow_code: bool) -> Loaded:
    """The recipe with its `python` steps ready to run."""
    recipe = loaded.recipe
    lists = [*(source.steps for source in recipe.sources.values()), recipe.steps]
    wanted = [step.calls for steps in lists for step in steps if step.calls is not None]
    if not wanted:
        return loaded
    if not allow_code and (named := next((f for f in wanted if isinstance(f, str)), None)):
        raise DataprepError(
            f"{loaded.origin} runs the Python code {named}, which can do whatever you can. If you "
            "trust it, pass --allow-code (allow_code=True in Python)."
        )
    functions: list[tuple[Any, UserFunction]] = []
    build = os.urandom(8).hex()
    for each in wanted:
        if all(each != seen for seen, _ in functions):
            taken = {function.label for _, function in functions}
            if isinstance(each, str):
                functions.append((each, _from_file(each, loaded.folder, build)))
            else:
                functions.append((each, _given(each, taken)))
    recipe = recipe.with_steps(lambda step: _bind(step, functions))
    return replace(loaded, recipe=recipe, code=tuple(function for _, function in functions))


def _bind(step: AnyStep, functions: list[tuple[Any, UserFunction]]) -> AnyStep:
    if step.calls is None:
        return step
    return step.with_function(next(made for given, made in functions if given == step.calls))


def _from_file(target: str, folder: Path, build: str) -> FromFile:
    file, _, name = target.rpartition(":")
    path = folder / os.path.expanduser(file)
    if not path.is_file():
        raise DataprepError(f"{target}: there is no file {file}. It is relative to the recipe.")
    stored = path.name if file.startswith(("/", "~", "../")) else file
    function = FromFile(f"{stored}:{name}", os.path.abspath(path), path.read_bytes(), build)
    function.resolve()  # Import it now, so that an error comes before any download.
    return function


def _given(function: Callable[[Any], Any], taken: set[str]) -> Given:
    file = inspect.getfile(function) if inspect.isfunction(function) else ""
    stem = Path(file).stem if file.endswith(".py") else "script"
    label = first = f"{stem}.py:{name_of_function(function)}"
    while label in taken:  # Lambdas all have the same name.
        label = f"{first}{len(taken) + 1}"
    return Given(label, function)


def name_of_function(function: Callable[[Any], Any]) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
