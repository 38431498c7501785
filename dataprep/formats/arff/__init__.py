"""ARFF, the tables of Weka and OpenML. See docs/other-tables.md."""

from dataprep.formats.arff.reader import Arff

__all__ = ["Arff"]
