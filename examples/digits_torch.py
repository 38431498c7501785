"""Train on the digits through PyTorch's DataLoader.

dataprep to-h5 digits
python examples/digits_torch.py digits.hdf5
"""

import sys

import torch
from torch import nn
from torch.utils.data import DataLoader

import dataprep


def main(path):
    torch.manual_seed(0)
    train, test = dataprep.load(path, "train"), dataprep.load(path, "test")
    loader = DataLoader(train, batch_size=32, shuffle=True, num_workers=2, persistent_workers=True)

    model = nn.Sequential(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Flatten(), nn.Linear(32 * 6 * 6, 10))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(8):
        for batch in loader:
            scores = model(batch["features"] / 16)
            loss = nn.functional.cross_entropy(scores, batch["targets"][:, 0].long())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    rows = test[:]
    guesses = model(torch.from_numpy(rows["features"]) / 16).argmax(dim=1).numpy()
    print(f"test accuracy: {(guesses == rows['targets'][:, 0]).mean():.3f}")


if __name__ == "__main__":
    main(sys.argv[1])
