"""The user's functions: loaded from a file, sent to workers, and blamed in their own terms."""

import linecache
import os
import sys
import traceback
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import xxhash

from dataprep.errors import DataprepError, choices, listing
from dataprep.opened_files import Opened, recording
from dataprep.steps.user_modules import Module, PrivateImports, imported_modules, users_folders

_PACKAGE = str(Path(__file__).parents[1]) + os.sep
_builds: dict[str, str] = {}
"""For each file that this process has imported, the build that it was last imported for."""


class UserFunction:
    label: str
    """FILE.py:NAME, without any folder of this machine."""

    @cached_property
    def opened(self) -> Opened:
        """The data files that it is known to have read."""
        return {}

    def resolve(self) -> Callable[[Any], Any]:
        raise NotImplementedError

    def hash(self) -> str:
        """Changes whenever the function does, as far as we can see."""
        raise NotImplementedError

    def __call__(self, example: Any) -> Any:
        function = self.resolve()
        try:
            result = function(example)
            return list(result) if isinstance(result, Generator) else result
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            lacks = isinstance(error, KeyError) and isinstance(example, dict)
            sources = f"\nThe example has the sources: {listing(example)}." if lacks else ""
            raise DataprepError(f"{self.label} raised {_user_traceback(error)}{sources}") from error


@dataclass(frozen=True)
class FromFile(UserFunction):
    """It carries the text of the file and of the modules beside it that it imports, so that workers
    run the very code that was hashed."""

    label: str
    path: str
    code: bytes
    build: str
    """Stands for one build. Each imports the file anew, as the data that it loads may change."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: each for name, each in vars(self).items() if name not in ("_module", "opened")
        }

    @cached_property
    def _module(self) -> ModuleType:
        with recording(self.opened):
            return _import(self.path, self.code, self._helpers, self.build)

    @cached_property
    def _helpers(self) -> tuple[tuple[str, Module], ...]:
        return tuple(imported_modules(self.code, [os.path.dirname(self.path)]).items())

    @cached_property
    def modules(self) -> dict[str, Module]:
        """All the user's modules that it imports."""
        self.resolve()  # Running the file may add to the path.
        folders = [os.path.dirname(self.path), *users_folders()]
        return imported_modules(self.code, folders) | dict(self._helpers)

    def resolve(self) -> Callable[[Any], Any]:
        module, name = self._module, self.label.rpartition(":")[2]
        if not callable(function := getattr(module, name, None)):
            functions = [n for n, each in vars(module).items() if isinstance(each, FunctionType)]
            raise DataprepError(
                f"{self.label}: the file has no such function. {choices(name, functions)}"
            )
        return function  # type: ignore[no-any-return]

    def hash(self) -> str:
        return _hash_with(self.code, self.modules)


@dataclass(frozen=True)
class Given(UserFunction):
    """A function that a program passed to us."""

    label: str
    function: Callable[[Any], Any]

    def resolve(self) -> Callable[[Any], Any]:
        return self.function

    def hash(self) -> str:
        """Of its code, the values that it refers to, its file, and the user's modules in that."""
        function = self.function
        path = getattr(sys.modules.get(function.__module__ or ""), "__file__", None)
        try:
            if isinstance(function, FunctionType):  # A copy has no name to be pickled by.
                code, defaults = function.__code__, function.__defaults__
                function = FunctionType(
                    code, function.__globals__, "", defaults, function.__closure__
                )
                function.__kwdefaults__ = self.function.__kwdefaults__
            text = Path(path).read_bytes() if path else b""
            return _hash_with(
                cloudpickle.dumps(function) + text, imported_modules(text, users_folders())
            )
        except Exception:  # Nothing would show a change, so assume one.
            return os.urandom(16).hex()

    def __reduce__(self) -> tuple[Any, ...]:
        """Plain pickle, as of a preprocessor, cannot send a lambda."""
        return _given, (self.label, cloudpickle.dumps(self.function))


def _given(label: str, pickled: bytes) -> Given:
    return Given(label, cloudpickle.loads(pickled))


def _hash_with(data: bytes, modules: Mapping[str, Module]) -> str:
    """`HASH+HASH_OF_MODULES`. Release 2 stored the first part alone."""
    texts = [(name, module.code) for name, module in sorted(modules.items())]
    parts = [data, repr(texts).encode()] if modules else [data]
    return "+".join(map(xxhash.xxh3_128_hexdigest, parts))


def _import(
    path: str, code: bytes, helpers: tuple[tuple[str, Module], ...], build: str
) -> ModuleType:
    """As Python runs a script: the modules beside it can be imported."""
    key = xxhash.xxh3_64_hexdigest(ascii([path, code, helpers]).encode())
    if _builds.get(key) == build:
        return sys.modules[f"dataprep_user_{key}"]
    module = ModuleType(f"dataprep_user_{key}")
    module.__file__ = path
    vars(module)["__builtins__"] = PrivateImports(f"dataprep_helpers_{key}", dict(helpers)).builtins
    sys.modules[module.__name__] = module  # Dataclasses and pickle look it up.
    if (folder := os.path.dirname(path)) not in sys.path:
        sys.path.append(folder)  # For compiled modules, and for names in a pickle.
    linecache.checkcache()
    try:
        exec(compile(code, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        name = os.path.basename(path)
        raise DataprepError(f"importing {name} raised {_user_traceback(error)}") from error
    _builds[key] = build
    return module


def _user_traceback(error: BaseException) -> str:
    """The error and its traceback, without dataprep's frames."""
    frames = traceback.extract_tb(error.__traceback__)
    hidden = (_PACKAGE, "<frozen importlib")
    lines = traceback.format_list([f for f in frames if not f.filename.startswith(hidden)])
    return f"{type(error).__name__}: {error}\n{''.join(lines)}".rstrip()
