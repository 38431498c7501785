"""ARFF, the tables of Weka and OpenML. See docs/tables.md."""

from dataprep.formats.arff.reader import Arff

__all__ = ["Arff"]
