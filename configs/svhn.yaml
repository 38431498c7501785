description: Street View house numbers, cropped to one digit, 32x32 colour (format 2)
homepage: http://ufldl.stanford.edu/housenumbers/
license: Non-commercial use only
citation: Netzer et al. (2011)
mirrors:
  - http://ufldl.stanford.edu/housenumbers/
  - https://cseweb.ucsd.edu/~weijian/static/datasets/svhn/
files:
  train_32x32.mat:
    hash: sha256:435e94d69a87fde4fd4d7f3dd208dfc32cb6ae8af2240d066de1df7508d083b8
    size: 182040794
  test_32x32.mat:
    hash: sha256:cdce80dfb2a2c4c6160906d0bd7c68ec5a99d7ca4831afa54f09182025b6a75b
    size: 64275384
  extra_32x32.mat:
    hash: sha256:a133a4beb38a00fcdda90c9489e0c04f900b660ce8a316a5e854838379a71eb3
    size: 1329278602
from: {train: train_32x32.mat, test: test_32x32.mat, extra: extra_32x32.mat}
sources:
  features:
    format: {name: matlab, examples: last}
    select: X
    steps: [{transpose: [2, 0, 1]}]
    shape: [3, 32, 32]
    axes: [batch, channel, height, width]
  targets:
    select: y
    steps: [{map: {10: 0}}]  # The files label the digit 0 as 10.
    shape: [1]
    dtype: uint8
    axes: [batch, index]
    classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
output: svhn_format_2.hdf5
