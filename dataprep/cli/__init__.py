"""The command line. A command parses, calls and renders; it imports the library when run."""

import click

from dataprep.cli.shell import Shell
from dataprep.version import __version__


@click.group(cls=Shell, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="dataprep")
def main() -> None:
    """Prepare datasets for machine learning: one recipe, one verified Fuel HDF5 file.

    \b
    Example:
      dataprep to-h5 digits
      dataprep inspect digits.hdf5 --batch-size 128
    """
