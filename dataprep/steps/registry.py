"""Steps by name: ours, and those of other packages. A step's module is imported on use."""

from pkgutil import resolve_name

from dataprep.errors import DataprepError
from dataprep.plugins import plugins
from dataprep.steps.step import AnyStep, Step, TableStep

# Each is `module:class`, within this package.
STEPS = {
    "reshape": "shapes:Reshape",
    "transpose": "shapes:Transpose",
    "resize": "resize:Resize",
    "crop": "shapes:Crop",
    "pad": "shapes:Pad",
    "patches": "geometry.patches:Patches",
    "stack": "stack:Stack",
    "scale": "numbers:Scale",
    "clip": "numbers:Clip",
    "map": "map_values:MapValues",
    "one_hot": "one_hot:OneHot",
    "multi_hot": "multi_hot:MultiHot",
    "vocabulary": "vocabulary:Vocabulary",
    "fill_missing": "fill_missing:FillMissing",
    "standardise": "standardise:Standardise",
    "decode": "decode:Decode",
    "encode": "encode:Encode",
    "cut": "cut:Cut",
    "resample": "sound:Resample",
    "mono": "sound:Mono",
    "log_mel": "log_mel:LogMel",
    "window": "window:Window",
    "tokenise": "tokenise:Tokenise",
    "pack": "pack:Pack",
    "restore": "restore:Restore",
    "python": "python:Python",
    "where": "where:Where",
}
# These draw anew in each epoch, so only `batches` takes them.
AT_LOAD = {
    "random_crop": "geometry.random:RandomCrop",
    "random_resized_crop": "geometry.random:RandomResizedCrop",
    "flip": "geometry.random:Flip",
}
# The steps behind a recipe's other keys. Only a stored pipeline names them.
IMPLIED = {
    "classes": "classes:Classes",
    "require_label": "classes:RequireLabel",
    "final_form": "final_form:FinalForm",
    "reject_bad": "where:RejectBad",
    "join": "where:RequireFiles",
    "sort": "sort:Sort",
    "follows": "geometry.follow:Follow",
    "tokenise_parts": "token_parts:TokeniseParts",
    "follows_tokens": "follow_tokens:FollowTokens",
    "require_fit": "pack:RequireFit",
    "mask": "geometry.mask:Mask",
    "from_objects": "geometry.objects:FromObjects",
    "labels": "geometry.objects:Renumber",
}
_BUILT_IN = {
    name: f"dataprep.steps.{target}" for name, target in (STEPS | AT_LOAD | IMPLIED).items()
}
_NAMES = {target: name for name, target in _BUILT_IN.items()}
_GROUP = "dataprep.steps"


def names(at_load: bool = False) -> list[str]:
    return list(dict.fromkeys([*STEPS, *(AT_LOAD if at_load else ()), *plugins(_GROUP)]))


def built_in(name: str) -> type[AnyStep]:
    """One of `STEPS`, `AT_LOAD` or `IMPLIED`."""
    step: type[AnyStep] = resolve_name(_BUILT_IN[name])
    return step


def lookup(name: str, at_load: bool = False) -> type[AnyStep] | None:
    if name in STEPS or (at_load and name in AT_LOAD):
        return built_in(name)
    if (target := plugins(_GROUP).get(name)) is None:
        return None
    step = resolve_name(target)
    if not (isinstance(step, type) and issubclass(step, Step | TableStep)):
        raise DataprepError(f"the step '{name}' is {target}, which is no Step or TableStep")
    return step


def name_of(step: AnyStep) -> str:
    if name := _NAMES.get(f"{type(step).__module__}:{type(step).__qualname__}"):
        return name
    # By its class's name, so that no other package has to be imported.
    for name, target in plugins(_GROUP).items():
        if target.endswith(type(step).__name__) and lookup(name) is type(step):
            return name
    return type(step).__name__
