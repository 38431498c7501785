"""Formats turn files into tables. docs/formats.md describes them, and how to add one."""

from dataprep.formats.contract import ExampleFormat, Format, Want, Wants
from dataprep.formats.detection import detect
from dataprep.formats.each_file import EachFile
from dataprep.formats.input import Input
from dataprep.formats.reading import one_example, read_table, read_together
from dataprep.formats.registry import lookup, names

# What the manual shows. The other names above are for dataprep's own modules, and may change.
__all__ = ["EachFile", "ExampleFormat", "Format"]
