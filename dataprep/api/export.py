"""`export`: verify, describe the sources, write Parquet, then the card and Croissant."""

import os
from pathlib import Path

from dataprep.errors import DataprepError, about
from dataprep.exporting.card import render_card
from dataprep.exporting.columns import describe
from dataprep.exporting.croissant import render_croissant
from dataprep.exporting.folder import new_folder
from dataprep.exporting.manifest import CARD, CROISSANT, About, ExportedSplit, ExportManifest
from dataprep.exporting.names import split_names
from dataprep.exporting.parquet import write_splits
from dataprep.output.naming import refuse_url
from dataprep.progress import note, stage
from dataprep.remote import local_dataset
from dataprep.report.verification import verification_of
from dataprep.store.pipeline_facts import column_names, roles_in, stored_pipeline
from dataprep.store.reader import Stored
from dataprep.store.utf8 import StoredWithUtf8
from dataprep.table.blocks import rows_of


def export(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    file_size: int = 256_000_000,
    force: bool = False,
) -> Path:
    """Write a dataset as Parquet, with a dataset card and Croissant, whole or not at all.

    Args:
        path: Any Fuel file, or its `s3://` URL.
        output: A new or empty folder, or an earlier export to replace.
        file_size: About how many bytes of examples go into one file, before compression.
        force: Replace an earlier export even if its card has been edited.

    Returns:
        The folder. `datasets.load_dataset` reads it, and `dataprep init` drafts a recipe for it.

    Example:
        >>> folder = dataprep.export(dataprep.to_h5("digits"), "digits-export")
        >>> sorted(path.name for path in folder.iterdir())
        ['README.md', 'croissant.json', 'data']
    """
    refuse_url(output := Path(output))
    if file_size < 1:
        raise DataprepError(f"file_size must be 1 or more, not {file_size}")
    stored = StoredWithUtf8(local_dataset(path))
    recipe = (record.recipe if (record := stored.description.record) else None) or {}
    credits = About.model_validate({"name": Path(stored.path).stem, **recipe})
    with stage("export"), new_folder(output, force) as folder:
        digest = verification_of(StoredWithUtf8(stored.path, check=False), stored.path).digest
        with stored:  # This fails if the file that was verified is no longer the one first opened.
            manifest = _write_data(stored, credits, digest, folder, file_size)
        (folder / CARD).write_text(render_card(manifest, recipe), "utf-8")
        (folder / CROISSANT).write_text(render_croissant(manifest), "utf-8")
    for exported, split in manifest.splits.items():
        if exported != split.name:
            note(
                f"the split '{split.name}' is '{exported}' in the export, "
                "to suit the datasets library"
            )
    return output


def _write_data(
    stored: Stored, credits: About, digest: str, folder: Path, file_size: int
) -> ExportManifest:
    description = stored.description
    used = [
        n
        for n in description.fields
        if any(n in split_rows for split_rows in description.splits.values())
    ]
    columns = {name: stored.unchecked_column(name) for name in used}  # They were just verified.
    named_columns = column_names(stored_pipeline(description), description.fields)
    sources, roles = {}, roles_in(stored_pipeline(description))
    for name, column in columns.items():
        with about(f"source '{name}'"):
            has_nulls = any(name not in split_rows for split_rows in description.splits.values())
            source = describe(column, named_columns.get(name), has_nulls)
            sources[name] = source.model_copy(update=roles.get(name))
    exported_names = split_names(description.splits)
    tables = {
        exported_names[split]: {
            name: columns[name].pick(rows[name]) for name in used if name in rows
        }
        for split, rows in description.splits.items()
    }
    files = write_splits(folder, tables, sources, file_size)
    splits = {
        new: ExportedSplit(
            name=old, rows=rows_of(tables[new]), sources=list(tables[new]), files=files[new]
        )
        for old, new in exported_names.items()
    }
    return ExportManifest(format=1, digest=digest, about=credits, sources=sources, splits=splits)
