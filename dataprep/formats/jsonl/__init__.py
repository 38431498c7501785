"""JSON Lines, and JSON documents that hold a table.

Python's parser does the work, since Arrow's rounds large integers and rewrites text like dates.
"""

from dataprep.formats.jsonl.reader import JsonLines

__all__ = ["JsonLines"]
