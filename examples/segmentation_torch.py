"""Build segmentation.yaml, and train a small U-Net on it with PyTorch.

python examples/draw_shapes.py shapes
python examples/segmentation_torch.py shapes

Your own folder will do in place of `shapes`. It needs JPEGImages/*.jpg, a mask of the same name for
each in SegmentationClass/*.png, and class_names.txt, with the name of each label on a line.
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader

import dataprep

RECIPE = Path(__file__).with_name("segmentation.yaml")
IGNORE = 255
EPOCHS = 6


def build(folder):
    """Writes segmentation.hdf5 in the current folder, unless it is up to date."""
    changes = {
        "sources.image.from": f"{folder}/JPEGImages/*.jpg",
        "sources.mask.from": f"{folder}/SegmentationClass/*.png",
        "sources.mask.classes": (folder / "class_names.txt").read_text("utf-8").splitlines(),
    }
    return dataprep.to_h5(RECIPE, "segmentation.hdf5", set=changes)


def layer(inputs, outputs, stride=1):
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class UNet(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.fine = layer(3, 8)
        self.coarse = nn.Sequential(layer(8, 16, 2), layer(16, 8), nn.Upsample(scale_factor=2))
        self.scores = nn.Conv2d(16, classes, 1)

    def forward(self, images):
        fine = self.fine(images / 255)
        return self.scores(torch.cat([fine, self.coarse(fine)], dim=1))


@torch.no_grad()
def intersection_over_union(model, dataset, classes):
    """For each class. It is NaN for one that is neither in the masks nor guessed."""
    confusion = torch.zeros(classes, classes)
    for batch in DataLoader(dataset, batch_size=32):
        counted = batch["mask"] != IGNORE
        truth, guesses = batch["mask"][counted].long(), model(batch["image"]).argmax(dim=1)[counted]
        confusion += (truth * classes + guesses).bincount(minlength=classes**2).view(classes, -1)
    return confusion.diag() / (confusion.sum(dim=0) + confusion.sum(dim=1) - confusion.diag())


def main(folder):
    torch.manual_seed(0)
    path = build(folder.resolve())
    train, test = dataprep.load(path, "train"), dataprep.load(path, "test")
    names = train.classes["mask"]

    model = UNet(len(names))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for epoch in range(EPOCHS):
        for batch in DataLoader(train, batch_size=8, shuffle=True):
            scores = model(batch["image"])
            loss = nn.functional.cross_entropy(scores, batch["mask"].long(), ignore_index=IGNORE)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")

    overlaps = intersection_over_union(model.eval(), test, len(names))
    for name, overlap in zip(names, overlaps, strict=True):
        if not overlap.isnan():
            print(f"{name}: {overlap:.3f}")
    print(f"mean intersection over union: {overlaps.nanmean():.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
