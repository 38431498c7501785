"""Every name, argument, flag and recipe key of release 1 is still accepted."""

import json

from tests.release_1 import interface
from tests.release_1.cases import FROZEN

NAMES = json.loads((FROZEN / "python-names.json").read_text())
WORDS = json.loads((FROZEN / "flags-and-keys.json").read_text())


def broken_calls(old, new):
    """How a call that suited the `old` parameters could fail, or mean something else, today."""
    positional = [name for name, kind, _ in old if "POSITIONAL" in kind]
    if [name for name, kind, _ in new if "POSITIONAL" in kind][: len(positional)] != positional:
        yield f"the first parameters are no longer {positional}"
    before, now = ({name: default for name, _, default in each} for each in (old, new))
    for name, default in before.items():
        if name not in now:
            yield f"{name} is gone"
        elif default not in (interface.REQUIRED, now[name]):
            yield f"the default of {name} was {default}, and is {now[name]}"
    for name in now.keys() - before.keys():
        if now[name] == interface.REQUIRED:
            yield f"{name} is new, and has no default"


def test_python_names_remain_and_take_the_same_arguments():
    now = interface.python_names()
    assert [name for name in NAMES if name not in now] == []
    faults = [
        f"{name}: {fault}"
        for name, parameters in NAMES.items()
        if parameters
        for fault in broken_calls(parameters, now[name])
    ]
    assert faults == []


def test_commands_and_flags_remain():
    assert set(WORDS["flags"]) - set(interface.flags()) == set()


def test_recipe_keys_remain():
    assert set(WORDS["recipe keys"]) - set(interface.recipe_keys()) == set()
