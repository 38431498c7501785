"""The recipes that ship with dataprep."""

from pathlib import Path

from dataprep.errors import DataprepError, choices

MOST_RECIPE_BYTES = 10_000_000

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds configs/ inside the package; a checkout, beside it.
FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def find(recipe: str | Path) -> Path:
    """The file of a recipe that is given by its path or, failing that, by a bundled name."""
    path = Path(recipe)
    if path.is_file():
        return path
    if (name := str(recipe).lower().replace("-", "_")) in names():
        return FOLDER / f"{name}.yaml"
    if path.is_dir():
        raise DataprepError(f"{path} is a folder, not a recipe. Draft one: dataprep init {path}")
    if path.suffix or len(path.parts) > 1:
        raise DataprepError(f"{path}: no such file")
    raise DataprepError(f"'{recipe}' is not a file or a bundled recipe. {choices(name, names())}")
