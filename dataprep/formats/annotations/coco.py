"""COCO's JSON. A box is left, top, width and height, in pixels from 0."""

import json
import marshal
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any, Literal

import numpy as np

from dataprep.errors import DataprepError, needs_extra, warn
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.formats.annotations.model import Annotations, around_rotated
from dataprep.formats.annotations.outlines import box_of, draw
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.input import Input
from dataprep.patterns import composed
from dataprep.table import Array

_NO_BOX = [np.nan] * 4
_COMPARED = 200
"""How many of a file's first boxes are compared with their polygons."""


class Coco(AnnotationFormat):
    """COCO's instances: one JSON file with `images`, `annotations` and `categories`."""

    parts = ("boxes", "labels", "mask")
    libraries = ("pycocotools",)

    crowds: bool = False
    """Keep the objects with `iscrowd`, each of which covers many."""
    moved: bool = False
    """True says that a `file_name` in the folder of another split still means the same image."""
    boxes: Literal["bbox", "segmentation"] | None = None
    """Where boxes come from. It is needed only if most of them do not fit their polygons."""

    @property
    def trusts_names(self) -> bool:
        return self.moved

    def parse(self, files: Sequence[Input], with_outlines: bool) -> Annotations:
        if with_outlines:
            with needs_extra("coco", "a COCO mask"):
                import pycocotools  # noqa: F401
        documents = [_CocoFile(file, self, with_outlines) for file in files]
        categories = sorted({pair for each in documents for pair in each.categories.items()})
        classes = tuple(dict.fromkeys(name for _, name in categories))
        firsts = np.cumsum([0, *(len(each.names) for each in documents)]).tolist()
        placed = list(zip(firsts, documents, strict=False))
        return Annotations(
            files=[each.file for each in documents for _ in each.names],
            sizes=np.concatenate([each.sizes for each in documents]),
            owners=np.concatenate([first + each.owners for first, each in placed]),
            boxes=np.concatenate([each.boxes() for each in documents]),
            labels=np.concatenate([each.labels(classes) for each in documents]),
            classes=classes,
            image_names=[name for each in documents for name in each.names],
            problems={first + at: why for first, d in placed for at, why in d.problems.items()},
            outlines=[o for each in documents for o in each.outlines] if with_outlines else None,
            draw=draw,
            ambiguity=next(filter(None, (each.doubt_of_boxes() for each in documents)), None),
        )


class _CocoFile:
    """Packs each annotation as it is parsed. As dicts, COCO's training set would take gigabytes."""

    def __init__(self, file: Input, options: Coco, with_outlines: bool) -> None:
        self.file, self._options, self._with_outlines = file, options, with_outlines
        self._compared = 0
        self._misfits: list[tuple[list[float], list[float]]] = []
        self._image_ids: list[Any] = []
        self._category_ids: list[Any] = []
        self._boxes = array("d")
        self._faults: dict[int, str] = {}
        self.outlines: list[bytes] = []
        try:
            self._read()
        except DataprepError as error:
            raise DataprepError(file.blame(error)) from error
        except KeyError as error:
            raise DataprepError(f"{file.name} is not COCO's format: it lacks {error}") from error
        except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise DataprepError(f"{file.name} is not JSON in COCO's format: {error}") from error

    def _read(self) -> None:
        with self.file.open() as stream:
            data = stream.read()
        text = data.decode(json.detect_encoding(data))
        del data  # `json.loads` would hold the bytes beside the text while it parses.
        document = json.loads(text, object_hook=self._pack)
        del text
        if not isinstance(document, dict):
            raise DataprepError("it is a list, as a model's results are, and names no images")
        if any(document.get("annotations") or ()):
            raise DataprepError(
                "its annotations lack `image_id` or `category_id`. Only COCO's instances can be "
                "read, and not its captions or panoptic segments."
            )
        images = document["images"]
        self.names = [str(image["file_name"]) for image in images]
        sizes = [image.get(side) or 0 for image in images for side in ("height", "width")]
        self.sizes = np.array([int(float(length)) for length in sizes], np.int64).reshape(-1, 2)
        categories = document["categories"]
        self.categories = {int(each["id"]): _name_of(each) for each in categories}
        if len(self.categories) < len({(each["id"], each["name"]) for each in categories}):
            raise DataprepError("two of its categories have the same id")
        self._tell_namesakes_apart(categories)
        self.owners = self._owners([image["id"] for image in images])
        self.problems: dict[int, str] = {}
        for at, fault in self._faults.items():
            self._blame(at, fault)

    def _tell_namesakes_apart(self, categories: list[dict[str, Any]]) -> None:
        """Categories go by id, so a crane that is a bird and one that is a machine stay two."""
        by_name: dict[str, dict[int, str]] = defaultdict(dict)
        for each in categories:
            parent = each.get("supercategory") or ""
            by_name[_name_of(each)][int(each["id"])] = composed(str(parent).strip())
        for name, parents in by_name.items():
            # Roboflow lists a root category, with no objects, that may have its child's name.
            if name in parents.values():
                parents = {id: parent for id, parent in parents.items() if parent != "none"}
            if len(parents) > 1:
                telling = len(set(parents.values()) - {""}) == len(parents)
                for id, parent in parents.items():
                    self.categories[id] = f"{name} ({parent if telling else id})"

    def _pack(self, item: dict[str, Any]) -> dict[str, Any] | None:
        if "category_id" not in item or "image_id" not in item:
            return item
        if item.get("iscrowd") in (1, "1") and not self._options.crowds:
            return None
        if self._options.boxes == "segmentation" and _polygon_box(item):
            item = item | {"bbox": None, "attributes": None}
        box, count = item.get("bbox"), len(self._image_ids)
        try:
            self._boxes.fromlist(box if len(box) == 4 else None)  # type: ignore[arg-type]
        except TypeError:
            self._boxes.fromlist(self._unusual_box(item, count))
        attributes = item.get("attributes")
        if rotation := isinstance(attributes, dict) and attributes.get("rotation"):
            self._rotate_last(rotation, count)
        if self._options.boxes is None and count < _COMPARED and (outline := _polygon_box(item)):
            self._compared += 1
            if _overlap(stated := self._boxes[-4:].tolist(), outline) < 0.5:
                self._misfits.append((stated, outline))
        self._image_ids.append(item["image_id"])
        self._category_ids.append(item["category_id"])
        if self._with_outlines:
            self.outlines.append(marshal.dumps(item.get("segmentation")))
        return None

    def doubt_of_boxes(self) -> AmbiguousError | None:
        """Some converters write corners or fractions in `bbox`, or count it from the bottom."""
        if 2 * len(self._misfits) <= self._compared:
            return None
        stated, outline = ([round(side, 2) for side in box] for box in self._misfits[0])
        return AmbiguousError(
            f"{self.file.name}: most boxes do not fit their polygons. The first `bbox` of those is "
            f"{stated}, but its polygon's left, top, width and height are {outline}. Set the "
            "format's `boxes` to `segmentation` for the polygons' boxes, or to `bbox`.",
            likely={"boxes": "segmentation"},
        )

    def _rotate_last(self, rotation: Any, at: int) -> None:
        """CVAT writes a rotated box as it was before the rotation, with the angle beside it."""
        left, top, width, height = self._boxes[-4:]
        try:
            box = around_rotated([left, top, left + width, top + height], float(rotation))
        except (TypeError, ValueError):
            self._faults[at] = f"the `rotation` {rotation!s:.60} is not a number of degrees"
            return
        self._boxes[-4:] = array("d", [*box[:2], box[2] - box[0], box[3] - box[1]])

    def _unusual_box(self, item: dict[str, Any], at: int) -> list[float]:
        """Numbers written as text, or an outline with no box."""
        try:
            left, top, width, height = map(float, item.get("bbox") or box_of(item["segmentation"]))
        except (TypeError, ValueError, KeyError, IndexError):
            self._faults[at] = f"the `bbox` {item.get('bbox')!s:.60} is not four numbers"
            return _NO_BOX
        return [left, top, width, height]

    def _owners(self, ids: list[Any]) -> Array:
        """Each annotation's image entry. Annotations of images that are not listed are left out."""
        places = {str(id): at for at, id in enumerate(ids)}
        if len(places) < len(ids):
            twice = next(id for at, id in enumerate(ids) if places[str(id)] != at)
            raise DataprepError(f"two of its images have the id {twice}")
        owners = _look_up(self._image_ids, dict(zip(ids, places.values(), strict=True)))
        if len(strays := np.flatnonzero(owners < 0)):
            warn(
                f"{self.file.name}: left out {len(strays):,} annotations of images that it does "
                f"not list, first the `image_id` {self._image_ids[strays[0]]}"
            )
        self._kept = owners >= 0
        self._all_owners = owners
        if self._with_outlines:
            self.outlines = list(compress(self.outlines, self._kept))
        return owners[self._kept]

    def _blame(self, annotation: int, fault: str) -> None:
        if (entry := int(self._all_owners[annotation])) >= 0:
            self.problems.setdefault(entry, f"{self.file.name}, {self.names[entry]}: {fault}")

    def boxes(self) -> Array:
        boxes = np.array(self._boxes).reshape(-1, 4)[self._kept]
        boxes[:, 2:] += boxes[:, :2]
        return boxes

    def labels(self, classes: Sequence[str]) -> Array:
        places = {name: at for at, name in enumerate(classes)}
        by_id = {id: places[name] for id, name in self.categories.items()}
        labels = _look_up(self._category_ids, by_id)
        for at in np.flatnonzero(labels < 0).tolist():
            self._blame(at, f"no category has the id {self._category_ids[at]}")
        return labels[self._kept]


def _polygon_box(item: dict[str, Any]) -> list[float] | None:
    """The box around an annotation's polygons, if it has any that cover an area."""
    try:
        box = [*map(float, box_of(item["segmentation"]))]
    except (TypeError, ValueError, KeyError, IndexError):
        return None
    return box if min(box[2:]) > 0 else None


def _overlap(one: list[float], other: list[float]) -> float:
    """The intersection over the union of two boxes of left, top, width and height."""
    boxes = np.array([one, other])
    sides = (boxes[:, :2] + boxes[:, 2:]).min(axis=0) - boxes[:, :2].max(axis=0)
    shared = sides.clip(0).prod()
    return float(shared / (abs(boxes[:, 2:].prod(axis=1)).sum() - shared))


def _name_of(category: dict[str, Any]) -> str:
    name = "" if category["name"] is None else composed(str(category["name"]).strip())
    if not name:
        raise DataprepError(f"the category {category['id']} has no name")
    return name


def _look_up(ids: list[Any], places: dict[Any, int]) -> Array:
    """The place of each id, or -1. Tools write one id as 3, 3.0 or "3", even in the same file."""
    known = {str(id).removesuffix(".0"): at for id, at in places.items()}
    return np.array([known.get(str(id).removesuffix(".0"), -1) for id in ids], np.int64)
