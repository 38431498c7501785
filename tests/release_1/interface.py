"""The public interface of whichever dataprep is imported, as plain data."""

import dataclasses
import inspect
import json
from functools import cached_property
from importlib import import_module

import click
import numpy as np

import dataprep
from dataprep.cli import main
from tests.support.commands import run

MODULES = ["dataprep", "dataprep.compat", "dataprep.formats", "dataprep.table"]
REQUIRED = "required"


def python_names():
    """Each public name, with its parameters if it is a function, a method or a class."""
    things = {
        f"{module}.{name}": getattr(import_module(module), name)
        for module in MODULES
        for name in import_module(module).__all__
    }
    found = {name: _parameters(thing) for name, thing in things.items()}
    for name, thing in things.items():
        if _is_ours(thing) and inspect.isclass(thing):
            found |= _members(name, thing)

    path = dataprep.save({"x": np.arange(3)}, "interface.hdf5")
    results = {
        "load()": dataprep.load(path),
        "load().batches()": dataprep.load(path).batches(2),
        "inspect()": dataprep.inspect(path),
        "verify()": dataprep.verify(path),
    }
    for name, result in results.items():
        found |= {f"{name}.{key}": [] for key in dir(result) if not key.startswith("_")}
        found |= _members(name, type(result))
    return found


def _is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("dataprep")


def _members(owner, kind):
    names = (
        [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )
    found = {f"{owner}.{name}": [] for name in names}
    for base in filter(_is_ours, reversed(kind.__mro__)):
        for name, member in vars(base).items():
            if not name.startswith(("_", "model_")):
                method = not isinstance(member, property | cached_property)
                found[f"{owner}.{name}"] = _parameters(getattr(kind, name)) if method else []
    return found


def _parameters(thing):
    """The name, kind and default of each."""
    if not _is_ours(thing) or not callable(thing):
        return []
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return []
    parameters = inspect.signature(thing).parameters.values()
    return [[each.name, each.kind.name, _default(each)] for each in parameters]


def _default(parameter):
    if parameter.default is parameter.empty:
        return None if parameter.kind.name.startswith("VAR_") else REQUIRED
    return getattr(parameter.default, "__name__", repr(parameter.default))


def flags(command=main, path="dataprep"):
    """Each command and each spelling of its options, as in `dataprep to-h5 --output VALUE`."""
    found, context = [path], click.Context(command)
    for option in command.params:
        if isinstance(option, click.Option):
            value = "" if option.is_flag else " VALUE"
            found += [f"{path} {flag}{value}" for flag in option.opts + option.secondary_opts]
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        found += flags(command.get_command(context, name), f"{path} {name}")
    return found


def recipe_keys():
    """Each key and keyword that the recipe's schema admits, as in `output.compression=gzip`."""
    schema = json.loads(run("recipes --schema").stdout)

    def walk(node, path):
        if not isinstance(node, dict):
            return
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        properties = node.get("properties", {})
        if format_name := properties.get("name", {}).get("const"):
            path = f"{path}({format_name})"
        yield path
        for word in node.get("enum", [node["const"]] if "const" in node else []):
            yield f"{path}={word}"
        for key, inner in properties.items():
            # A format's options are the same wherever it is named.
            yield f"{path}.{key}"
            if path == "recipe" or key != "format":
                yield from walk(inner, f"{path}.{key}")
        for inner in [*node.get("anyOf", []), *node.get("oneOf", []), node.get("items")]:
            yield from walk(inner, path)
        yield from walk(node.get("additionalProperties"), f"{path}.*")

    return sorted(set(walk(schema, "recipe")))
