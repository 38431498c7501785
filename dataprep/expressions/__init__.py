"""Expressions: Python's syntax and SQL's missing values, computed on whole blocks of rows.

They are parsed and never run as Python. docs/expressions.md describes the language.
"""

from dataprep.expressions.column import computed, verdicts
from dataprep.expressions.evaluation import check_constants
from dataprep.expressions.syntax import Expression, ExpressionError

__all__ = ["Expression", "ExpressionError", "check_constants", "computed", "verdicts"]
