description: Aligned faces with 40 attributes, 218x178 colour
homepage: https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html
license: Non-commercial research only
citation: Liu, Luo, Wang and Tang (2015)
files:
  img_align_celeba.zip:
    hash: sha256:46fb89443c578308acf364d7d379fe1b9efb793042c0af734b6112e4fd3a8c74
    size: 1443490838
    url:
      - https://drive.google.com/uc?export=download&id=0B7EVK8r0v71pZjFTYXZWM3FlRnM
      - https://s3.amazonaws.com/pytorch-tutorial-assets/img_align_celeba.zip
    manual: follow the links at https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html
  list_attr_celeba.txt:
    hash: sha256:f0e5da289d5ccf75ffe8811132694922b60f2af59256ed362afa03fefba324d0
    url: https://drive.google.com/uc?export=download&id=0B7EVK8r0v71pblRyaVFSWGxPY0U
    manual: follow the links at https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html
sources:
  features:
    from: img_align_celeba.zip/img_align_celeba/*.jpg
    steps: [{transpose: [2, 0, 1]}]
    shape: [3, 218, 178]
    axes: [batch, channel, height, width]
  targets:
    from: list_attr_celeba.txt
    format: {name: csv, skip_rows: 2, header: false, delimiter: whitespace}
    select: "1:41"
    join: 0
    steps: [{map: {-1: 0}}]
    dtype: uint8
    axes: [batch, target]
splits:
  rows: {train: "0:162770", valid: "162770:182637", test: "182637:"}
copies: ignore  # The splits stay as they were published.
output: celeba_aligned_cropped.hdf5
