"""Whether a trial build can stop reading a table after the rows that it keeps."""

from dataprep.recipe import Recipe
from dataprep.steps import Step

_KEYS_THAT_KEEP_ROWS = {
    "name",
    "description",
    "homepage",
    "license",
    "citation",
    "mirrors",
    "files",
}
_KEYS_THAT_KEEP_ROWS |= {"from_", "format", "sources", "output", "on_error", "copies"}


def rows_needed(recipe: Recipe) -> int | None:
    """The `limit`, unless later rows could change the first ones, their types or their order."""
    output = recipe.output
    other_keys = (key for key, value in recipe if key not in _KEYS_THAT_KEEP_ROWS and value)
    if recipe.is_weighted:
        return None
    if any(other_keys) or output.shuffle is not None or recipe.on_error == "skip":
        return None
    origins = set()
    for name, source in recipe.sources.items():
        typed = isinstance(source.classes, list) or (source.dtype and source.classes is None)
        if not typed or not all(isinstance(s, Step) and not s.must_learn for s in source.steps):
            return None
        readings = recipe.readings(name)
        if any(reading.join for reading in readings.values()):
            return None
        origins.add(repr({part: reading.from_ for part, reading in readings.items()}))
    return output.limit if len(origins) == 1 else None  # Other files' lengths have to agree.
