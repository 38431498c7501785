description: Four measurements of 150 irises of three species
homepage: https://archive.ics.uci.edu/dataset/53/iris
license: CC BY 4.0
citation: Fisher (1936)
mirrors: https://archive.ics.uci.edu/ml/machine-learning-databases/iris/
files:
  iris.data: sha256:6f608b71a7317216319b4d27b4d9bc84e6abd734eda7872b71a458569e2656c0
from: iris.data
format: {name: csv, header: false}
sources:
  features:
    select: "0:4"
    dtype: float32
    axes: [batch, feature]
  targets:
    select: 4
    shape: [1]
    dtype: uint8
    axes: [batch, index]
    classes: [Iris-setosa, Iris-versicolor, Iris-virginica]
