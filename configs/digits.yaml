description: 1,797 handwritten digits of 8x8 pixels; ships with dataprep
homepage: https://archive.ics.uci.edu/dataset/80/optical+recognition+of+handwritten+digits
license: CC BY 4.0
citation: >-
  E. Alpaydin and C. Kaynak, Optical Recognition of Handwritten Digits, UCI Machine Learning
  Repository (1998), as shipped by scikit-learn

files:
  digits.csv.gz:
    url: data/digits.csv.gz
    hash: sha256:09f66e6debdee2cd2b5ae59e0d6abbb73fc2b0e0185d2e1957e9ebb51e23aa22

from: digits.csv.gz
format: {name: csv, header: false}
sources:
  features:
    select: "0:64"
    shape: [1, 8, 8]
    dtype: uint8
    axes: [batch, channel, height, width]
  targets:
    select: 64
    shape: [1]
    dtype: uint8
    axes: [batch, index]
    classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]

splits: {fractions: {train: 0.8, test: 0.2}, stratify: targets, seed: 0}
