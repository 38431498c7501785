"""An export's description, under the key `dataprep` of its card's metadata.

A card may come from anyone, so the manifest holds only names and values, never a recipe's keys.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from dataprep.errors import DataprepError
from dataprep.options import Count, DType, Positive
from dataprep.table.field import EncodedFormat

CARD = "README.md"
CROISSANT = "croissant.json"
KEY = "dataprep"

FileName = Annotated[str, Field(pattern=r"^data/[^/\\*?\[\]{}\x00]+-\d{5,}-of-\d{5,}\.parquet$")]


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class About(_FrozenModel):
    name: str
    description: str | None = None
    homepage: str | None = None
    license: str | None = None
    citation: str | None = None


class ExportedFile(_FrozenModel):
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    size: Count


class ExportedSplit(_FrozenModel):
    name: str
    """Its name in the dataset, which the datasets library may refuse."""
    rows: Count
    sources: list[str]
    """The columns of the other sources are null."""
    files: dict[FileName, ExportedFile] = Field(min_length=1)


class ExportedSource(_FrozenModel):
    dtype: DType
    shape: list[Count | None]
    written_as: Literal["values", "labels", "text", "parts"] = "values"
    """`labels` are indices of the classes. `text` stands for fixed-width bytes. `parts` adds a last
    axis, for types that Parquet lacks: a complex number's two floats, or else a value's bytes."""
    has_nulls: bool = False
    """Whether some split lacks it."""
    axes: list[str] | None = None
    classes: list[str] | None = None
    columns: list[str] | None = None
    rate: Positive | None = None
    kind: Literal["mask", "boxes", "labels"] | None = None
    follows: str | None = None
    ignore: int | None = None
    """These three tell `batches` how the source moves with another, and what to pad it with."""
    encoded: EncodedFormat | None = None
    """The format, if each example is a file. The other fields then describe its decoded content."""


class ExportManifest(_FrozenModel):
    format: Literal[1]
    digest: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    about: About
    sources: dict[str, ExportedSource] = Field(min_length=1)
    splits: dict[str, ExportedSplit] = Field(min_length=1)
    """By their exported names."""

    @property
    def files(self) -> dict[str, ExportedFile]:
        return {name: file for split in self.splits.values() for name, file in split.files.items()}

    @classmethod
    def of_card(cls, metadata: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(metadata.get(KEY))
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            place = ".".join(map(str, (KEY, *first["loc"])))
            raise DataprepError(
                f"{CARD} was changed, or is from a later dataprep: {place}: {first['msg']}"
            ) from None
