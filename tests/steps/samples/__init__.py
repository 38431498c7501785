"""A sample for each step, for the conformance test. Every module here has a dict `SAMPLES`."""

import pkgutil
from dataclasses import dataclass, field
from importlib import import_module


@dataclass
class Sample:
    options: object
    """As a recipe gives them."""
    rows: list
    """At least six examples of the source."""
    source: dict = field(default_factory=dict)
    """The source's other keys."""
    files: dict = field(default_factory=dict)
    """What else has to be in the folder: bytes by name, or a function that gives them."""
    others: dict = field(default_factory=dict)
    """The rows of other sources that the step needs."""


def all_samples():
    modules = (import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    return {name: sample for module in modules for name, sample in module.SAMPLES.items()}
