"""The base of everything that a recipe can describe: its sections, formats and steps.

A recipe's scalars arrive as the text that was typed, and get their type from these models.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, get_args, get_origin

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from dataprep.errors import choices

T = TypeVar("T")


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        ser_json_inf_nan="strings",
    )
    shorthand: ClassVar[str | None] = None
    """The key that a bare value stands for, as `size` in `resize: [64, 64]`."""

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Without what was cached, since that came from the old options."""
        copy = super().model_copy(update=update, deep=deep)
        for cached in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[cached]
        return copy

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        """Forgive letter case, `-` for `_` and empty values; name a key that is unknown."""
        if isinstance(given, cls):
            return given
        if not isinstance(given, Mapping):
            if given is not None and cls.shorthand is None:
                return given
            given = {} if given is None else {cls.shorthand: given}
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        tidy = {}
        for typed, value in given.items():
            key = tidy_key(typed)
            if key in tidy:
                raise key_error(typed, f"the key '{key}' is repeated")
            if key not in fields and cls.model_config.get("extra") != "allow":
                advice = choices(key, fields) if fields else "This takes no options."
                raise key_error(typed, f"unknown key '{typed}'. {advice}", "unknown")
            if key in fields and isinstance(value, str) and _is_literal(fields[key].annotation):
                value = value.lower()
            tidy[key] = value
        return {key: value for key, value in tidy.items() if value is not None}


def tidy_key(typed: object) -> str:
    return str(typed).lower().replace("-", "_")


def key_error(key: object, message: str, kind: Any = "key") -> PydanticCustomError:
    """An error that is reported on the line of `key`, rather than where its section starts."""
    return PydanticCustomError(kind, "{message}", {"key": key, "message": message})


def _is_literal(annotation: Any) -> bool:
    return any(get_origin(each) is Literal for each in (annotation, *get_args(annotation)))


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def as_null(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() in ("null", "none", "~") else value


def _dtype_name(value: Any) -> Any:
    return value if isinstance(value, str) else str(np.dtype(value))


def _storable(name: str) -> str:
    if name.lower() in ("str", "string", "text"):
        return "str"
    for spelling in (name, name.lower()):
        try:
            dtype = np.dtype(spelling)
        except (TypeError, ValueError, SyntaxError):
            continue
        if dtype.kind in "biufcS" and dtype.itemsize:
            return spelling
    raise ValueError(f"'{name}' is not a type. Write one such as uint8, int64, float32 or str.")


Many = Annotated[list[T], BeforeValidator(as_list)]
"""A list, which may be written as its only item."""

Positive = Annotated[int, Field(gt=0)]
Count = Annotated[int, Field(ge=0)]
Length = Annotated[Positive | None, BeforeValidator(as_null)]
DType = Annotated[str, BeforeValidator(_dtype_name), AfterValidator(_storable)]
