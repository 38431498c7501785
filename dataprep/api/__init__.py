"""The public functions that write datasets. Each reads as the list of its stages."""
