"""Lists of text whose lengths vary, stored as one JSON text for each example.

HDF5 can nest variable-length types, but the h5py of Fuel's time crashes on reading them. The text
is the only member of a compound type so that no reader takes it for a source of plain text.
"""

import json
from typing import Any

import h5py
import numpy as np

from dataprep.table import TEXT, Array, Field, objects

_MEMBER = "json"
DTYPE = np.dtype([(_MEMBER, h5py.string_dtype())])

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def holds_text_lists(field: Field) -> bool:
    return field.ragged and field.text


def is_stored_type(dtype: np.dtype[Any]) -> bool:
    return dtype.names == DTYPE.names and h5py.check_vlen_dtype(dtype[_MEMBER]) is str


def as_json(block: Array) -> list[str]:
    return [_to_json(example.tolist()) for example in block]


def encode(block: Array) -> Array:
    stored = np.empty(len(block), DTYPE)
    stored[_MEMBER] = as_json(block)
    return stored


def decode(stored: Array, field: Field) -> Array:
    return objects([_example(text, field) for text in stored[_MEMBER]])


def _example(text: bytes, field: Field) -> Array:
    example = np.array(json.loads(text), TEXT)
    if not example.size:  # `[]` does not show the axes below the empty one.
        example = example.reshape(example.shape + field.fixed_shape[example.ndim :])
    if not field.admits(example.shape):
        raise ValueError(f"it holds an example of shape {example.shape} in a source of {field}")
    return example
