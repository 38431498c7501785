description: ImageNet 2012 as encoded files, in 1000 classes; the test split has no labels
homepage: https://image-net.org/
license: Non-commercial research only
citation: Russakovsky et al. (2015)
files:
  ILSVRC2012_img_train.tar:
    hash: sha256:b08200a27a8e34218a0e58fde36b0fe8f73bc377f4acea2d91602057c3ca45bb
    size: 147897477120
    manual: register at https://image-net.org/ and open the ILSVRC2012 downloads
  ILSVRC2012_img_val.tar:
    hash: sha256:c7e06a6c0baccf06d8dbeb6577d71efff84673a5dbdd50633ab44f8ea0456ae0
    size: 6744924160
    manual: register at https://image-net.org/ and open the ILSVRC2012 downloads
  ILSVRC2012_img_test_v10102019.tar:
    hash: sha256:9cf7f8249639510f17d3d8a0deb47cd22a435886ba8e29e2b3223e65a4079eb4
    manual: register at https://image-net.org/ and open the ILSVRC2012 downloads
  ILSVRC2012_devkit_t12.tar.gz:
    hash: sha256:b59243268c0d266621fd587d2018f69e906fb22875aca0e295b48cafaa927953
    manual: register at https://image-net.org/ and open the ILSVRC2012 downloads
from:
  train: ILSVRC2012_img_train.tar/*.tar/*.JPEG
  valid: ILSVRC2012_img_val.tar/*.JPEG
  test: ILSVRC2012_img_test_v10102019.tar/**/*.JPEG
sources:
  encoded_images:
    select: bytes
  targets:
    from:
      train:
        from: ILSVRC2012_devkit_t12.tar.gz/*/data/meta.mat
        select: synsets/ILSVRC2012_ID
        join: {column: synsets/WNID, pattern: "^(n[0-9]+)_"}
      valid:
        from: ILSVRC2012_devkit_t12.tar.gz/*/data/ILSVRC2012_validation_ground_truth.txt
        format: {name: csv, header: false}
    steps: [{scale: {add: -1}}]  # The devkit counts from 1.
    shape: [1]
    dtype: int16
  filenames:
    select: filename
    shape: [1]
    dtype: S32
copies: ignore  # The splits stay as they were published.
output: {shuffle: 1}
