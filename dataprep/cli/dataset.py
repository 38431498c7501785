"""What the commands that read a dataset share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dataprep.errors import DataprepError


def dataset_path(argument: str) -> Path:
    """The file that an argument names: itself, or the output of the recipe that it is."""
    path = Path(argument)
    if path.suffix not in (".yaml", ".yml"):
        if path.is_file():
            return path
        from dataprep import bundled

        if argument not in bundled.names():
            return path
    from dataprep.recipe import load_recipe

    output = load_recipe(argument).output
    if not output.exists():
        raise DataprepError(f"{output} is not built yet. Run: dataprep to-h5 {argument}")
    return output


def printable(text: str) -> str:
    """Text from a file, with anything that could steer a terminal spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@contextmanager
def printable_errors() -> Iterator[None]:
    """Messages quote names from the file too."""
    try:
        yield
    except DataprepError as error:
        raise DataprepError("\n".join(map(printable, str(error).split("\n")))) from error
