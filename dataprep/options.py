"""The base of everything that a recipe can spell out: its sections, formats and steps.

A recipe's scalars arrive as the text that was typed, and get their type from these models.
"""

from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_null(value: Any) -> Any:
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


Many = Annotated[list[T], BeforeValidator(_as_list)]
"""A list, which may be written as its only item."""

Positive = Annotated[int, Field(gt=0)]
Count = Annotated[int, Field(ge=0)]
Length = Annotated[Positive | None, BeforeValidator(_as_null)]
DType = Annotated[str, BeforeValidator(_dtype_name), AfterValidator(_storable)]
