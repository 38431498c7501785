"""How well near copies are found. docs/duplicates.md gives the commands and their results."""
