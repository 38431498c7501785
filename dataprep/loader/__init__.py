"""Reading a Fuel file back: rows by index, and minibatches for training."""

from dataprep.loader.batches import Batches
from dataprep.loader.dataset import Dataset, load

__all__ = ["Batches", "Dataset", "load"]
