description: MNIST with each pixel sampled to 0 or 1, without labels
license: CC BY-SA 3.0
citation: Salakhutdinov and Murray (2008)
mirrors: http://www.cs.toronto.edu/~larocheh/public/datasets/binarized_mnist/
files:
  binarized_mnist_train.amat:
    hash: sha256:ad693b29f94c14277b095f5238ddefbbdaaae0939789dd2f4f0205278cee3e4d
    size: 78400000
  binarized_mnist_valid.amat: sha256:1de3d397c40fe8eeb33dafd4099a1f665ec01e96d9be234aaeeac8a34930e2e2
  binarized_mnist_test.amat: sha256:e6687bfea3f820c174f33b7865140b2a2dd2930ef786f35d45795fc193b5ab2c
from:
  train: binarized_mnist_train.amat
  valid: binarized_mnist_valid.amat
  test: binarized_mnist_test.amat
format: {name: csv, header: false, delimiter: whitespace}
sources:
  features:
    shape: [1, 28, 28]
    dtype: uint8
    axes: [batch, channel, height, width]
