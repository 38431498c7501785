"""How well near copies are found. docs/performance.md gives the commands and their results."""
