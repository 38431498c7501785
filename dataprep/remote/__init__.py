"""Datasets in an object store, which are read and written through a copy in the cache."""

from dataprep.remote.opening import SCHEMES, Place, dataset_on_demand, is_remote, local_dataset

__all__ = ["SCHEMES", "Place", "dataset_on_demand", "is_remote", "local_dataset"]
