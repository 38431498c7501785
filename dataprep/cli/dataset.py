"""What the commands that read a dataset share."""

from pathlib import Path

from dataprep.errors import DataprepError


def dataset_path(argument: str) -> Path:
    """The dataset that an argument names. A recipe stands for its output.

    For a URL, that is its copy in the cache.
    """
    from dataprep.remote import local_dataset

    return Path(local_dataset(dataset_place(argument)))


def dataset_place(argument: str) -> Path | str:
    """As `dataset_path`, but a URL stays one, and nothing is downloaded."""
    if "://" in argument:
        return argument
    path = Path(argument)
    if path.suffix not in (".yaml", ".yml"):
        if path.is_file():
            return path
        from dataprep import bundled

        if argument not in bundled.names():
            return path
    from dataprep.recipe import load_recipe

    output = load_recipe(argument).output
    if isinstance(output, Path) and not output.exists():
        raise DataprepError(f"{output} is not built yet. Run: dataprep to-h5 {argument}")
    return output
