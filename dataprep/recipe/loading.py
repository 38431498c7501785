"""From a name, a path or a dict to a checked recipe, or to errors with line numbers."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from dataprep import bundled, compression
from dataprep.download import Remote, is_url
from dataprep.download.urls import scheme_of, url_under
from dataprep.errors import DataprepError, about, cause_of, listing, printable
from dataprep.formats.detection import with_suffix
from dataprep.options import Options, as_list, tidy_key
from dataprep.patterns import is_glob
from dataprep.plain import plain
from dataprep.recipe import document
from dataprep.recipe.combinations import CheckedRecipe
from dataprep.recipe.model import Output, Recipe
from dataprep.recipe.overrides import override
from dataprep.recipe.sources import SourceSpec
from dataprep.recipe.splits import Splits
from dataprep.recipe.urls import remote_at, url_parts
from dataprep.remote import SCHEMES
from dataprep.splits.segments import are_fractions
from dataprep.steps.user_code import UserFunction

_SECTIONS: dict[str, type[Options]] = {
    "at the top": Recipe,
    "in a source": SourceSpec,
    "in `splits`": Splits,
    "in `output`": Output,
}
_RECIPE_SUFFIXES = (".yaml", ".yml", ".json", ".txt")
_MOST_ERRORS = 5

Model = TypeVar("Model", bound=Options)


@dataclass(frozen=True)
class Loaded:
    recipe: Recipe
    path: Path | None
    """None for a recipe that was given as a dict."""
    data: Any = None
    """The parsed YAML, which knows the line of each key."""
    code: tuple[UserFunction, ...] = ()
    """The functions of its `python` steps, once they are loaded."""

    @property
    def origin(self) -> str:
        return str(self.path or "the recipe")

    @contextmanager
    def placing_expressions(self) -> Iterator[None]:
        """Add the recipe's line to an error in an expression that only the data reveals."""
        try:
            yield
        except DataprepError as error:
            from dataprep.expressions import ExpressionError

            if (cause := cause_of(error, ExpressionError)) is None:
                raise
            keys = next(_keys_of_expression(self.data, cause.text), ())
            raise DataprepError(f"{_place(self.data, keys, self.origin)}: {cause}") from error

    @property
    def bundled(self) -> bool:
        return self.path is not None and self.path.resolve().parent == bundled.FOLDER

    @property
    def folder(self) -> Path:
        """What the recipe's paths are relative to."""
        return Path(os.path.abspath(self.path.parent if self.path else "."))

    @property
    def output(self) -> Path | str:
        """A `str` is a store's URL."""
        if (path := self.recipe.output.path) is not None:
            if scheme_of(path) in SCHEMES:
                return path
            beside = self.path.parent if self.path and not self.bundled else Path()
            return beside / os.path.expanduser(path)
        if self.recipe.name is None:
            raise DataprepError("say where to write, with `-o FILE` or `output`")
        return Path(f"{self.recipe.name.replace('/', '_')}.hdf5")

    def require_sources(self) -> None:
        if not self.recipe.sources:
            raise DataprepError(f"{self.origin} has no `sources`: nothing to convert")

    def files(self) -> list[Remote]:
        remotes = []
        for name, file in self.recipe.files.items():
            under = [url_under(mirror, name) for mirror in self.recipe.mirrors]
            urls = tuple(map(self._absolute, file.url or under))
            if file.hash and not self.bundled:  # So that a copy of a bundled recipe builds.
                shipped = (bundled.FOLDER / url for url in file.url if url.startswith("data/"))
                urls += tuple(str(path) for path in shipped if path.is_file())
            remotes.append(Remote(name, urls, file.hash, file.manual, file.size))
        return remotes

    def remotes(self) -> list[Remote]:
        """`files`, and the single URLs that `from` names."""
        needed = (p for p in self.recipe.patterns if self.recipe.step_files.get(p, True))
        urls = (url_parts(pattern)[0] for pattern in needed if is_url(pattern))
        single = (url for url in dict.fromkeys(urls) if url.startswith("http") or not is_glob(url))
        return [*self.files(), *map(remote_at, single)]

    def _absolute(self, place: str) -> str:
        return place if is_url(place) else str(self.folder / os.path.expanduser(place))


def load_recipe(
    recipe: str | os.PathLike[str] | Mapping[str, Any],
    splits: Mapping[str, Any] | None = None,
    output: Mapping[str, Any] | None = None,
    changes: Mapping[str, Any] | None = None,
) -> Loaded:
    """`changes` are those of `--set`. Then `splits` (rows or fractions) replaces the recipe's, and
    `output` overrides keys of that section."""
    path = None if isinstance(recipe, Mapping) else bundled.find(os.fspath(recipe))
    data = override(_read(path) if path else plain(recipe), plain(changes or {}))
    _require_settled(data, str(path or "the recipe"))
    checked = check(CheckedRecipe, data, str(path or "the recipe"))
    if splits:
        others = {key: value for key, value in data.items() if key.lower() != "splits"}
        kind = "fractions" if are_fractions(splits) else "rows"
        checked = check(CheckedRecipe, others | {"splits": {kind: splits}}, "--split")
    options = check(Output, checked.output.model_dump() | dict(output or {}), "the options")
    name = checked.name or (path and path.stem)
    return Loaded(checked.model_copy(update={"name": name, "output": options}), path, data)


def _require_settled(data: Mapping[str, Any], recipe_name: str) -> None:
    """`init` writes the key `choose` where only the user can decide."""
    if not (unsettled := data.get("choose")):
        return
    lines = [f"{_place(data, ['choose'], recipe_name)}: this draft has choices to settle."]
    for topic, choice in unsettled.items() if isinstance(unsettled, Mapping) else ():
        if isinstance(choice, Mapping):
            options = listing(as_list(choice.get("options")), most=40)
            lines.append(printable(f"{topic}: {choice.get('question')} Options: {options}"))
    lines.append(
        "To take the first option of each, delete `choose` from the recipe. "
        "For others, run `dataprep init` again with --pick CHOICE=OPTION."
    )
    raise DataprepError("\n".join(lines))


def _is_data(suffix: str) -> bool:
    is_packed = suffix in (".zip", ".tar", *compression.SUFFIXES)
    return is_packed or (suffix not in _RECIPE_SUFFIXES and with_suffix(suffix[1:]) is not None)


def _read(path: Path) -> dict[str, Any]:
    with about(path), path.open("rb") as file:
        if not _is_data(path.suffix.lower()):
            data = document.parse(file.read(bundled.MOST_RECIPE_BYTES + 1))
            if isinstance(data, dict):
                return data
            if not data:
                raise DataprepError("the recipe is empty")
        raise DataprepError(
            "a recipe is a YAML map with `sources`. For a data file, draft a recipe with "
            f"`dataprep init {path}`, or name the source, as in features={path}"
        )


def check(model: type[Model], data: Any, recipe_name: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = {
            _place(data, _keys_of(each), recipe_name): _reason(each) for each in error.errors()
        }
        lines = [f"{place}: {reason}" for place, reason in problems.items()]
        raise DataprepError("\n".join(lines[:_MOST_ERRORS])) from None


def _keys_of(error: Any) -> tuple[Any, ...]:
    key = error.get("ctx", {}).get("key")
    return (*error["loc"], *(key if isinstance(key, tuple) else [key]))


def _keys_of_expression(data: Any, text: str) -> Iterator[tuple[Any, ...]]:
    from dataprep.expressions.syntax import one_line

    if isinstance(data, Mapping | list | tuple):
        for key, value in data.items() if isinstance(data, Mapping) else enumerate(data):
            if tidy_key(key) in ("where", "expr") and one_line(str(value)) == text:
                yield (key,)
            yield from ((key, *rest) for rest in _keys_of_expression(value, text))


def _place(data: Any, keys: Sequence[Any], recipe_name: str) -> str:
    line, path = document.locate(data, keys)
    if line == document.SET_BY_FLAG:
        return f"--set {path}"
    return ": ".join(filter(None, [recipe_name, f"line {line}" if line else "", path]))


def _reason(error: Any) -> str:
    kind, message, given = error["type"], str(error["msg"]), error["input"]
    if kind == "unknown":
        key = error["ctx"]["key"]
        for section, model in _SECTIONS.items():
            if key in (field.alias or name for name, field in model.model_fields.items()):
                return f"unknown key '{key}' here. It belongs {section}; check the indentation."
    if kind in ("key", "unknown", "value_error"):
        return message.removeprefix("Value error, ")
    if kind == "missing":
        return f"it needs `{error['loc'][-1]}`"
    if kind in ("model_type", "dict_type"):
        message = "expected a map of `key: value`"
    message = message.replace("Input should be", "expected").partition(", unable")[0]
    shown: dict[type, str] = {dict: "a map", list: "a list", type(None): "nothing"}
    return f"{message}, but found " + next(
        (words for kind, words in shown.items() if isinstance(given, kind)), f"'{given}'"
    )
