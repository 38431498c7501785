"""Steps by name: ours, and those of other packages."""

from pkgutil import resolve_name

from dataprep.errors import DataprepError
from dataprep.plugins import plugins
from dataprep.steps.classes import Classes, RequireLabel
from dataprep.steps.decode import Decode
from dataprep.steps.fill_missing import FillMissing
from dataprep.steps.final_form import FinalForm
from dataprep.steps.geometry.follow import Follow
from dataprep.steps.geometry.mask import Mask
from dataprep.steps.geometry.objects import FromObjects, Renumber
from dataprep.steps.geometry.patches import Patches
from dataprep.steps.log_mel import LogMel
from dataprep.steps.map_values import MapValues
from dataprep.steps.multi_hot import MultiHot
from dataprep.steps.numbers import Clip, Scale
from dataprep.steps.one_hot import OneHot
from dataprep.steps.pack import Pack
from dataprep.steps.python import Python
from dataprep.steps.resize import Resize
from dataprep.steps.restore import Restore
from dataprep.steps.shapes import Crop, Pad, Reshape, Transpose
from dataprep.steps.sort import Sort
from dataprep.steps.sound import Mono, Resample
from dataprep.steps.standardise import Standardise
from dataprep.steps.step import AnyStep, Step, TableStep
from dataprep.steps.tokenise import Tokenise
from dataprep.steps.where import RejectBad, Where
from dataprep.steps.window import Window

STEPS: dict[str, type[AnyStep]] = {
    "reshape": Reshape,
    "transpose": Transpose,
    "resize": Resize,
    "crop": Crop,
    "pad": Pad,
    "patches": Patches,
    "scale": Scale,
    "clip": Clip,
    "map": MapValues,
    "one_hot": OneHot,
    "multi_hot": MultiHot,
    "fill_missing": FillMissing,
    "standardise": Standardise,
    "decode": Decode,
    "resample": Resample,
    "mono": Mono,
    "log_mel": LogMel,
    "window": Window,
    "tokenise": Tokenise,
    "pack": Pack,
    "restore": Restore,
    "python": Python,
}
# The steps behind a recipe's other keys. Only a stored pipeline names them.
IMPLIED: dict[str, type[AnyStep]] = {
    "classes": Classes,
    "require_label": RequireLabel,
    "final_form": FinalForm,
    "where": Where,
    "reject_bad": RejectBad,
    "sort": Sort,
    "follows": Follow,
    "mask": Mask,
    "from_objects": FromObjects,
    "labels": Renumber,
}
_GROUP = "dataprep.steps"


def names() -> list[str]:
    return list(dict.fromkeys([*STEPS, *plugins(_GROUP)]))


def lookup(name: str) -> type[AnyStep] | None:
    if name in STEPS:
        return STEPS[name]
    if (target := plugins(_GROUP).get(name)) is None:
        return None
    found = resolve_name(target)
    if not (isinstance(found, type) and issubclass(found, Step | TableStep)):
        raise DataprepError(f"the step '{name}' is {target}, which is no Step or TableStep")
    return found


def name_of(step: AnyStep) -> str:
    for name, kind in (STEPS | IMPLIED).items():
        if type(step) is kind:
            return name
    # By its class's name, so that no other package has to be imported.
    for name, target in plugins(_GROUP).items():
        if target.endswith(type(step).__name__) and lookup(name) is type(step):
            return name
    return type(step).__name__
