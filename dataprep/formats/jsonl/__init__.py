"""JSON Lines, and JSON documents that hold a table.

Python's parser says what a file means. Arrow's takes over where it is certain to agree.
"""

from dataprep.formats.jsonl.reader import JsonLines

__all__ = ["JsonLines"]
