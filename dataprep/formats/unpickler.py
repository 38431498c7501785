"""An unpickler that builds plain data and NumPy arrays, and can call nothing else.

NumPy's own constructors trust their arguments, so a pickle gets stand-ins that check them.
"""

import math
import pickle
import re
from collections import OrderedDict
from collections.abc import Iterable
from typing import IO, Any

import numpy as np

from dataprep.errors import DataprepError

_MOST_REPEATS = 100_000_000


def load_plain(stream: IO[bytes]) -> Any:
    try:
        # Python 2 wrote arrays as `str`, and Latin-1 maps each byte to a character and back.
        value = _Unpickler(stream, encoding="latin-1").load()
    except DataprepError:
        raise
    except MemoryError as error:
        raise DataprepError(
            "loading it needs more memory than there is. A pickle is loaded whole, so either it "
            "is too large for this machine or a length in it is false."
        ) from error
    except Exception as error:
        if re.search("unsupported pickle protocol|persistent id|out-of-band", str(error)):
            raise DataprepError(
                f"it uses a part of pickle that dataprep does not read ({error}). "
                "If you trust the file, load it in Python and use dataprep.save."
            ) from error
        raise DataprepError(f"it is truncated, damaged or not a pickle ({error})") from error
    if stream.read(1):
        raise DataprepError("it goes on after its first pickle. Save one pickle to a file.")
    return value


class _Type:
    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "biufcSUO":
            raise DataprepError(f"it holds an array of {self.dtype}; use numbers or text")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _UnpickledArray(np.ndarray[Any, Any]):
    def __setstate__(self, state: Any) -> None:
        shape, kind, fortran, data = state[-4:]
        if kind.dtype.hasobject and len(data) != math.prod(shape):
            raise ValueError("an array's items do not fill its shape")
        super().__setstate__((1, shape, kind.dtype, fortran, data))


def _from_buffer(data: Any, kind: _Type, shape: Any, order: Any, axes: Any = None) -> Any:
    if not isinstance(data, bytes | bytearray):  # An array could later free what it lent.
        raise ValueError("an array's data is not bytes")
    values = np.frombuffer(data, kind.dtype)
    return values.reshape(shape).transpose(axes) if axes else values.reshape(shape, order=order)


def _scalar(kind: _Type, data: bytes | str) -> Any:
    raw = data.encode("latin-1") if isinstance(data, str) else data
    return np.frombuffer(raw, kind.dtype)[0] if raw else kind.dtype.type()


_ALLOWED: dict[str, Any] = {
    "numpy.dtype": _Type,
    "numpy.ndarray": None,
    "numpy._core.multiarray._reconstruct": lambda *_: _UnpickledArray((0,), np.uint8),
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "builtins.bytes": lambda: b"",
    "builtins.complex": complex,
    "builtins.set": set,
    "collections.OrderedDict": OrderedDict,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        modern = module.replace("numpy.core", "numpy._core").replace("__builtin__", "builtins")
        if f"{modern}.{name}" not in _ALLOWED:
            raise DataprepError(
                f"loading it would call {module}.{name}, and only plain data and NumPy arrays are "
                "allowed. If you trust the file, load it in Python and use dataprep.save."
            )
        return _ALLOWED[f"{modern}.{name}"]


def require_few_repeats(examples: Any) -> None:
    """Refuse a list of examples that would grow past the limit if its repeats were written out.

    A pickle stores a list once however often it occurs, so 8 kB can nest 10**12 values.
    """
    counts: dict[int, int] = {}
    repeats = 0

    def count(value: Any) -> int:
        nonlocal repeats
        if id(value) in counts:
            repeats += counts[id(value)]
        elif _is_nested(value):
            counts[id(value)] = sum(map(count, _items(value)))
        else:
            counts[id(value)] = len(value) if isinstance(value, list | tuple) else np.size(value)
        return counts[id(value)]

    try:
        for example in _items(examples) if _is_nested(examples) else ():
            if not isinstance(example, np.ndarray) or example.dtype == object:  # Else never copied.
                count(example)
    except RecursionError as error:
        raise DataprepError("its lists contain themselves, or are nested too deeply") from error
    if repeats > _MOST_REPEATS:
        raise DataprepError(
            f"it refers to the same lists again and again, which repeats {repeats:,} values. "
            f"The limit is {_MOST_REPEATS:,}."
        )


def _is_nested(value: Any) -> bool:
    """Whether it is a list of lists, going by its first item: a mixture is refused later."""
    return isinstance(next(iter(_items(value)), None), list | tuple | np.ndarray)


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.flat
    return value if isinstance(value, list | tuple) else ()
