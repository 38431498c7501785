"""Datasets in an object store, which are read and written through a copy in the cache."""

from dataprep.remote.opening import dataset_on_demand, is_remote, local_dataset
from dataprep.remote.places import SCHEMES, Place

__all__ = ["SCHEMES", "Place", "dataset_on_demand", "is_remote", "local_dataset"]
