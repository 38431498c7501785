"""Draw discs and squares, with their masks, as data for segmentation_torch.py.

python examples/draw_shapes.py shapes
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

PICTURES = 120
CLASSES = ["background", "disc", "square"]
COLOURS = np.array([(90, 110, 90), (190, 90, 70), (70, 110, 190)])


def draw_mask(random):
    size = random.integers(80, 128, 2)  # Pictures differ in size, as photographs do.
    mask = Image.new("L", tuple(size))
    pen = ImageDraw.Draw(mask)
    for label, draw in ((1, pen.ellipse), (2, pen.rectangle)):
        side = random.integers(20, 45)
        left, top = random.integers(size - side)
        draw((left, top, left + side, top + side), fill=label)
    return mask


def main(folder):
    random = np.random.default_rng(0)
    images, masks = folder / "JPEGImages", folder / "SegmentationClass"
    images.mkdir(parents=True)
    masks.mkdir()
    (folder / "class_names.txt").write_text("\n".join(CLASSES))
    for number in range(PICTURES):
        mask = draw_mask(random)
        pixels = random.normal(random.normal(COLOURS, 15)[np.asarray(mask)], 30)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(images / f"{number:03}.jpg")
        mask.save(masks / f"{number:03}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
