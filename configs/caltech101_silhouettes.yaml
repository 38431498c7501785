description: Outlines of the Caltech 101 objects, 28x28 black and white
homepage: https://people.cs.umass.edu/~marlin/data.shtml
citation: Marlin, Swersky, Chen and de Freitas (2010)
mirrors: https://people.cs.umass.edu/~marlin/data/
files:
  caltech101_silhouettes_28_split1.mat: md5:4483e9c14b188fd09937f9ea6f9ea777
from: caltech101_silhouettes_28_split1.mat
sources:
  features:  # Transposed, as in Fuel. To stand them up, reshape and then transpose: [0, 2, 1].
    from: {train: {select: train_data}, valid: {select: val_data}, test: {select: test_data}}
    shape: [1, 28, 28]
    dtype: uint8
    axes: [batch, channel, height, width]
  targets:  # From 1 to 101, as in Fuel.
    from: {train: {select: train_labels}, valid: {select: val_labels}, test: {select: test_labels}}
    shape: [1]
    dtype: uint8
    axes: [batch, index]
output: caltech101_silhouettes28.hdf5
