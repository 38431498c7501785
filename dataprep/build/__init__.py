"""From a recipe, arrays or an iterable to a written dataset."""
