"""The user's own modules that a function's file imports: found, and kept apart from others'.

Two recipes may each have a helper.py, and a program may build again after editing one. So helpers
are imported under a name that is made from their text.
"""

import ast
import builtins
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

_INSTALLED = [*site.getsitepackages(), site.getusersitepackages()]


class Module(NamedTuple):
    path: str
    """Of its file. A package without `__init__.py` has that of its folder, and no code."""
    code: bytes

    @property
    def is_package(self) -> bool:
        return self.path.endswith("__init__.py") or not self.path.endswith(".py")


def imported_modules(code: bytes, folders: Sequence[str]) -> dict[str, Module]:
    """By name, the modules in `folders` that the code imports, even indirectly or in a function.

    As for any program, an installed package goes before a module of the same name.
    """
    modules: dict[str, Module] = {}
    waiting = list(_names_in(code, package=""))
    while waiting:
        name = waiting.pop()
        if name not in modules and (module := _find(name, folders)):
            modules[name] = module
            parent = name.rpartition(".")[0]
            waiting += [parent, *_names_in(module.code, name if module.is_package else parent)]
    return dict(sorted(modules.items()))


def users_folders() -> list[str]:
    """Where Python looks for modules, apart from its own folders and those of pip."""
    others = (sysconfig.get_path("stdlib"), *_INSTALLED)
    return [path for path in map(os.path.abspath, sys.path) if not path.startswith(others)]


def _names_in(code: bytes, package: str) -> Iterator[str]:
    """Every name that may be a module's."""
    with suppress(SyntaxError, ValueError):  # Importing it will say what is wrong.
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                above = package.rsplit(".", node.level - 1)[0] if node.level else ""
                yield (module := ".".join(filter(None, [above, node.module])))
                yield from (f"{module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
                yield from (str(each.value) for each in node.args if isinstance(each, ast.Constant))


def _find(name: str, folders: Sequence[str]) -> Module | None:
    top = name.partition(".")[0]
    if not top or top in (*sys.stdlib_module_names, "dataprep"):
        return None
    if PathFinder.find_spec(top, _INSTALLED):
        return None
    for place in (Path(folder, *name.split(".")) for folder in folders):
        for path in (place / "__init__.py", place.with_suffix(".py")):
            if path.is_file():
                return Module(str(path), path.read_bytes())
        # A folder of data may have the name of a package that lies elsewhere.
        if any(place.glob("*.py")) or ("." in name and place.is_dir()):
            return Module(str(place), b"")
    return None


class PrivateImports(MetaPathFinder, Loader):
    """Serves `modules` below the package `name`, to code that runs with these `builtins`."""

    def __init__(self, name: str, modules: Mapping[str, Module]) -> None:
        self._name, self._modules = name, {f"{name}.{n}": each for n, each in modules.items()}
        self.builtins = vars(builtins) | {"__import__": self._import}
        for imported in self._modules:  # By an earlier build.
            sys.modules.pop(imported, None)
        sys.modules[name] = package = ModuleType(name)
        package.__path__ = []
        sys.meta_path.insert(0, self)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = f"{self._name}.{name.partition('.')[0]}"
        if level or top not in self._modules:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self._name}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[top]

    def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
        if (module := self._modules.get(fullname)) is None:
            return None
        spec = ModuleSpec(fullname, self, origin=module.path)
        spec.has_location = True
        if module.is_package:
            spec.submodule_search_locations = [module.path.removesuffix(f"{os.sep}__init__.py")]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        path, code = self._modules[module.__name__]
        vars(module)["__builtins__"] = self.builtins
        exec(compile(code, path, "exec"), vars(module))
