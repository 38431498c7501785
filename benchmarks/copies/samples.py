"""Real photographs and prose from unpacked Debian packages, and the edits that make copies."""

import gzip
import io
import random
import re
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

from PIL import Image, ImageEnhance, ImageOps

_PHOTOGRAPHS = (
    "backgrounds/*_by_*.jpg",
    "backgrounds/mate/nature/*.jpg",
    "palapeli/collection/*.jpg",
    "wallpapers/*/contents/images/2560x1600.jpg",
)
_DRAWINGS = ("Autumn", "Fossa", "Infinite-Sea", "Painting-Colors", "umang")
_SIDE = 256
_FOOTER = "Subscribe to our newsletter for more. All rights reserved."


def photographs(share: Path, across: int) -> list[Image.Image]:
    """Each photograph cut into `across` x `across` pieces, 256 pixels on their long side."""
    paths = sorted(path for pattern in _PHOTOGRAPHS for path in share.glob(pattern))
    pieces = []
    for path in paths:
        if not any(name in str(path.relative_to(share)) for name in _DRAWINGS):
            with Image.open(path) as photo:
                photo.thumbnail((_SIDE * across,) * 2)
                width, height = photo.width // across, photo.height // across
                for x, y in product(range(across), repeat=2):
                    box = x * width, y * height, (x + 1) * width, (y + 1) * height
                    pieces.append(photo.crop(box).convert("RGB"))
    return pieces


def _jpeg(image: Image.Image) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=40)
    return Image.open(file).convert("RGB")


def _cropped(image: Image.Image) -> Image.Image:
    return ImageOps.crop(image, (round(image.width * 0.02), round(image.height * 0.02)))


IMAGE_EDITS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "JPEG": _jpeg,
    "half size": lambda image: image.resize((image.width // 2, image.height // 2)),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.15),
    "grey": lambda image: image.convert("L").convert("RGB"),
    "cropped": _cropped,
}


def paragraphs(share: Path) -> list[str]:
    """Those of 50 words or more in sections A to D of An Anarchist FAQ."""
    paths = sorted(share.glob("doc/anarchism/markdown/sec[A-D][0-9]*.md.gz"))
    texts = (gzip.decompress(path.read_bytes()).decode() for path in paths)
    return _distinct((each for text in texts for each in re.split(r"\n\s*\n", text)), 50, 10**6)


def sayings(share: Path, fewest_words: int, most_words: int) -> list[str]:
    paths = sorted(share.glob("games/fortunes/*.u8"))
    texts = (path.read_text() for path in paths if path.stem != "ascii-art")
    return _distinct((s for text in texts for s in text.split("\n%\n")), fewest_words, most_words)


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _distinct(texts: Iterable[str], fewest: int, most: int) -> list[str]:
    """Only texts with just the same words are left out. Some that stay are real near copies."""
    by_words = {tuple(words_of(text)): text for text in texts}
    return [text for words, text in by_words.items() if fewest <= len(words) <= most]


def _three_words_changed(text: str) -> str:
    words, chance = text.split(), random.Random(text)
    for place in chance.sample(range(len(words)), min(3, len(words))):
        words[place] = chance.choice(["apple", "slowly", "green", "under", "wrote", "seven"])
    return " ".join(words)


TEXT_EDITS: dict[str, Callable[[str], str]] = {
    "3 words": _three_words_changed,
    "footer": lambda text: f"{text}\n\n{_FOOTER}",
    "case, spacing": lambda text: "  ".join(text.upper().split()),
}
