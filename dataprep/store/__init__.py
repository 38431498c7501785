"""Fuel's HDF5 format: the only package that imports h5py."""
