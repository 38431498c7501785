description: Film reviews as text, positive or negative; the unsup split has no labels
homepage: https://ai.stanford.edu/~amaas/data/sentiment/
citation: Maas et al. (2011)
mirrors: https://ai.stanford.edu/~amaas/data/sentiment/
files:
  aclImdb_v1.tar.gz:
    hash: sha256:c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe
    size: 84125825
format: text_file
sources:
  features:
    from:
      train: &train aclImdb_v1.tar.gz/aclImdb/train/{neg,pos}/*.txt
      test: &test aclImdb_v1.tar.gz/aclImdb/test/{neg,pos}/*.txt
      unsup: aclImdb_v1.tar.gz/aclImdb/train/unsup/*.txt
  targets:
    from: {train: *train, test: *test}
    select: folder
    shape: [1]
    dtype: uint8
    axes: [batch, index]
    classes: [neg, pos]
copies: ignore  # The splits stay as they were published.
