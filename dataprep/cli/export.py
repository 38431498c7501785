import click

from dataprep.cli.dataset import dataset_path
from dataprep.cli.shell import print_result


@click.command(short_help="Write a dataset as Parquet, with a card and Croissant.")
@click.argument("dataset", metavar="FILE|RECIPE", type=click.Path())
@click.option(
    "-o", "--output", required=True, type=click.Path(), metavar="FOLDER", help="Where to write."
)
@click.option(
    "--file-size",
    type=click.IntRange(1),
    default=256,
    metavar="MB",
    help="The size of a file, before compression.  [default: 256]",
)
@click.option("--force", is_flag=True, help="Replace an export even if its card has been edited.")
def export(dataset: str, output: str, file_size: int, force: bool) -> None:
    """Write a dataset as Parquet, with a dataset card and Croissant, and print the folder.

    The datasets library and mlcroissant read the folder, and `dataprep init` drafts a recipe that
    builds the dataset again from it. Only an earlier export is ever replaced.

    \b
    Example:
      dataprep export digits.hdf5 -o digits-export
    """
    from dataprep.api.export import export

    print_result(export(dataset_path(dataset), output, file_size=file_size * 10**6, force=force))
