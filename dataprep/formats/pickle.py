"""Pickles of plain data and NumPy arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, choices, listing
from dataprep.formats.arrays import side_by_side
from dataprep.formats.contract import Format, Wants
from dataprep.formats.input import Input
from dataprep.formats.limits import require_plausible
from dataprep.formats.loaded import spilled
from dataprep.formats.select import Select, positions
from dataprep.formats.unpickler import load_plain, require_few_repeats
from dataprep.table import Column, Table, Workspace

_MOST_PARTS = 20


class Pickle(Format):
    """A `select` is a path into the pickle, such as `data`, `0/keys` or `*/label`."""

    suffixes = (".pickle", ".pkl")
    first_bytes = rb"\x80[\x02-\x05][\x95}\](c]"

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        with file.open() as stream:
            root = load_plain(stream)
        return {name: _column(root, name, want.select, work) for name, want in wants.items()}


def paths_in(file: Input) -> list[str]:
    """What could be selected from a pickle of dicts and tuples. Empty if it is one array."""

    def below(value: Any, path: str) -> list[str]:
        if not isinstance(value, dict | tuple):
            return [path]
        if len(value) > _MOST_PARTS:
            return [f"{path}/keys", f"{path}/values"] if isinstance(value, dict) else [path]
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return [leaf for key, part in parts for leaf in below(part, f"{path}/{_key_text(key)}")]

    with file.open() as stream:
        return [path[1:] for path in below(load_plain(stream), "") if path]


def _column(root: Any, source: str, select: Select, work: Workspace) -> Column:
    if isinstance(select, tuple):
        return side_by_side([(path, _column(root, source, path, work)) for path in select])
    if select is None and isinstance(root, dict):
        keys = [_key_text(key) for key in root]
        if source not in keys and len(keys) != 1:
            raise DataprepError(f"it holds a dict. Set `select` to one of: {listing(keys)}.")
        select = source if source in keys else keys[0]
    if select is None:
        return _spilled(root, work)
    with about(f"'{select}'"):
        return _spilled(_follow(root, select.split("/")), work)


def _spilled(values: Any, work: Workspace) -> Column:
    if isinstance(values, np.ndarray):
        require_plausible(values.shape, values.itemsize)
    require_few_repeats(values)
    return spilled(values, work)


def _follow(value: Any, path: Sequence[str]) -> Any:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(value, dict):
        return _follow(_entry(value, step), rest)
    if isinstance(value, list | tuple) and step == "*":
        return [_follow(item, rest) for item in value]
    if isinstance(value, list | tuple):
        if not step.isdecimal() or int(step) >= len(value):
            raise DataprepError(
                f"a list of {len(value):,} has no item '{step}'. Give a position, or * for all."
            )
        return _follow(value[int(step)], rest)
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return _follow(value[:, positions(step, (), value.shape[1])], rest)
    raise DataprepError(f"{value!r:.40} has no part '{step}'")


def _entry(entries: dict[Any, Any], step: str) -> Any:
    by_name = {_key_text(key): value for key, value in entries.items()}
    if step in by_name:
        return by_name[step]
    if step in ("keys", "values"):
        return list(entries if step == "keys" else entries.values())
    raise DataprepError(f"there is no key '{step}'. {choices(step, ['keys', 'values', *by_name])}")


def _key_text(key: Any) -> str:
    return key.decode("latin-1") if isinstance(key, bytes) else str(key)
