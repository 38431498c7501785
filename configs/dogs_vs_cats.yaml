description: Photographs of cats and dogs, of many sizes; the test split has no labels
homepage: https://www.kaggle.com/c/dogs-vs-cats
citation: Elson, Douceur, Howell and Saul (2007)
files:  # No hashes are published. `dataprep fetch --pin` adds yours to a copy of this recipe.
  train.zip:
    url: https://www.dropbox.com/s/s3u30quvpxqdbz6/train.zip?dl=1
    manual: log in at https://www.kaggle.com/c/dogs-vs-cats and download the competition's data
  test1.zip:
    url: https://www.dropbox.com/s/21rwu6drnplsbkb/test1.zip?dl=1
    manual: log in at https://www.kaggle.com/c/dogs-vs-cats and download the competition's data
sources:
  image_features:
    from: {train: train.zip/train/*.jpg, test: test1.zip/test1/*.jpg}
    format: {name: image, mode: rgb}
    steps: [{transpose: [2, 0, 1]}]
    shape: [3, null, null]
    axes: [batch, channel, height, width]
  targets:
    from: {train: train.zip/train/*.jpg}
    select: {pattern: "^(cat|dog)"}
    shape: [1]
    dtype: uint8
    axes: [batch, index]
    classes: [cat, dog]
copies: ignore  # The splits stay as they were published.
