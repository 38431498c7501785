"""The `python` step: the user's own function, of one example or of all its sources."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field as Option
from pydantic import PrivateAttr, WithJsonSchema, field_serializer, field_validator

from dataprep.errors import DataprepError
from dataprep.steps.step import Context, Outcome, TableStep
from dataprep.steps.user_code import UserFunction
from dataprep.table import Column, Mapped, Table, cast
from dataprep.table.examples import Change, Example, map_examples
from dataprep.table.rows import as_array


class Python(TableStep):
    """Call your own function on each example. It needs --allow-code."""

    shorthand = "function"
    keeps_rows = typed_rows = True

    function: Annotated[Any, WithJsonSchema({"type": "string"})] = Option()
    """FILE.py:NAME, with FILE relative to the recipe."""
    aligned: bool = False
    """True says that the sources which follow this one still line up with what it returns."""
    _loaded: UserFunction | None = PrivateAttr(None)

    @field_validator("function")
    @classmethod
    def _names_a_function(cls, given: Any) -> Any:
        file, _, name = given.rpartition(":") if isinstance(given, str) else ("", "", "")
        if not callable(given) and not (file.strip() and name.strip()):
            raise ValueError(f"write the function as FILE.py:NAME, not {given!r}")
        return given if callable(given) else f"{file.strip()}:{name.strip()}"

    @field_serializer("function")
    def _as_stored(self, function: Any) -> Any:
        return self._loaded.label if self._loaded else function

    @property
    def name(self) -> str:
        return str(self._as_stored(self.function)).rpartition(":")[2]

    def unfollowable(self) -> str | None:
        if self.aligned:
            return None
        return (
            "its function may flip, turn or cut the example. If it does, put it in the recipe's "
            "own `steps`, where it can do the same to both. If not, write "
            f"`python: {{function: {self.function}, aligned: true}}`."
        )

    @property
    def calls(self) -> Any:
        return self.function

    @property
    def parse_as(self) -> Literal["objects"]:
        return "objects"

    def with_function(self, function: UserFunction) -> Self:
        """A copy that can run. A recipe that is only loaded has imported nothing."""
        bound = self.model_copy()
        bound._loaded = function
        return bound

    def run(self, table: Table, context: Context) -> Outcome:
        if self._loaded is None:
            raise DataprepError(
                f"it needs the function {self.function}, and a dataset holds no code. Pass it in: "
                f"preprocessor(FILE, functions={{'{self.name}': ...}})"
            )
        given = {n: c for n, c in table.items() if n in context.sources or not context.sources}
        if not given:  # This split lacks the source.
            return Outcome(range(next(iter(table.values())).rows))
        call = partial(_of_one_source if context.sources else _of_all_sources, self._loaded)
        reject = context.spiller.work.reject
        made = map_examples(
            {n: as_array(c, reject) for n, c in given.items()}, call, context.spiller
        )
        self._loaded.opened.update(made.opened | self._loaded.opened)
        columns = {
            name: _described(column, given.get(name), made.changes[name])
            for name, column in made.table.items()
            if name not in given or made.changes[name] or not given[name].field.types
        }  # A typed row that was left alone follows by the origins, and so keeps its types.
        unchanged = [name for name in columns if not made.changes[name]]
        removed = given.keys() - made.table.keys()
        return Outcome(made.origins, columns, removed, made.bad, unchanged=unchanged)


def _of_one_source(function: UserFunction, example: Example) -> list[Example]:
    ((name, value),) = example.items()
    if (result := function(value)) is None:
        raise TypeError(
            f"{function.label} returned None. A function in a source's `steps` returns that "
            "source's value; to drop examples, put it in the recipe's own `steps`."
        )
    return [{name: result}]


def _of_all_sources(function: UserFunction, example: Example) -> list[Example]:
    result = function(example)
    examples = [] if result is None else result if isinstance(result, list) else [result]
    for each in examples:
        if not isinstance(each, Mapping):
            raise TypeError(
                f"{function.label} returned a {type(each).__name__}. A function in the recipe's "
                "own `steps` returns a dict of sources, a list of such dicts, or None."
            )
    return examples


def _described(column: Column, before: Column | None, changes: Change) -> Column:
    """The result, with whatever still holds of what its input meant."""
    if before is None or len(column.field.shape) != len(before.field.shape):
        return column
    old, new = before.field, column.field
    shape = old.shape if old.measured and Change.SHAPE not in changes else new.shape
    if not changes:
        field = old.replace(shape=shape, measured=True, columns=old.columns)
    else:
        keeps_classes = Change.NEW_LABELS not in changes and new.dtype.kind in "iu"
        field = new.replace(shape=shape, classes=old.classes if keeps_classes else None)
        if Change.SHAPE not in changes or shape == old.shape:
            field = field.replace(axes=old.axes, columns=old.columns)
        if shape[2:] == old.shape[2:]:  # It may have resized an image, but left its channels last.
            field = field.replace(implied_axes=old.implied_axes)
        if Change.SHAPE not in changes:
            field = field.replace(rate=old.rate)
    return Mapped(column, partial(cast, dtype=field.dtype), field)
