"""Transforms of each example."""

from dataprep.steps.map_values import MapValues
from dataprep.steps.numbers import FillMissing, Scale, Standardise
from dataprep.steps.one_hot import OneHot
from dataprep.steps.resize import Resize
from dataprep.steps.shapes import Crop, Pad, Reshape, Transpose
from dataprep.steps.step import Step
from dataprep.steps.window import Window

__all__ = ["STEPS", "MapValues", "OneHot", "Step", "Window", "name_of"]

STEPS: dict[str, type[Step]] = {
    "reshape": Reshape,
    "transpose": Transpose,
    "resize": Resize,
    "crop": Crop,
    "pad": Pad,
    "scale": Scale,
    "map": MapValues,
    "one_hot": OneHot,
    "fill_missing": FillMissing,
    "standardise": Standardise,
    "window": Window,
}


def name_of(step: Step) -> str:
    return next((name for name, kind in STEPS.items() if isinstance(step, kind)), "classes")
