# Photographs and their masks, laid out as in Pascal VOC. Copy this file into the folder that holds
# them, or let segmentation_torch.py point it there.
name: segmentation
sources:
  image:
    from: JPEGImages/*.jpg
    format: {name: image, mode: RGB}
    steps: [{resize: {longer: 64}}, {pad: [64, 64]}, {transpose: [2, 0, 1]}]
  mask:
    from: SegmentationClass/*.png
    kind: mask
    follows: image  # So it is resized and padded as its image is.
    ignore: 255  # The label of the padding, and in VOC of the outlines of objects.
splits: {fractions: {train: 0.7, test: 0.3}}
