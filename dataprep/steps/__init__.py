"""Steps transform examples. docs/steps.md describes them, and docs/extending.md how to add one."""

from dataprep.steps.registry import STEPS, lookup, name_of, names
from dataprep.steps.step import AnyStep, Context, Outcome, Step, TableStep

# What the manual shows. The other names above are for dataprep's own modules, and may change.
__all__ = ["Outcome", "Step", "TableStep"]
