"""PASCAL VOC's XML. A box names its first and last pixels, and the first of an image is 1."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated
from xml.etree import ElementTree

import numpy as np
import pydantic

from dataprep.errors import DataprepError, listing, warn
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.formats.annotations.model import (
    Annotations,
    Object,
    around_rotated,
    of_each_file,
)
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.input import Input
from dataprep.formats.whole import contents
from dataprep.patterns import composed


class Voc(AnnotationFormat):
    """PASCAL VOC: an XML file for each image. The classes are the names found, sorted."""

    origin: Annotated[int, pydantic.Field(ge=0, le=1)] | None = None
    """What `xmin` and `ymin` are for a box at the top left: 1 by default, or 0 for some tools."""
    difficult: bool = True
    """False leaves out the objects that are marked as difficult."""

    def parse(self, files: Sequence[Input], with_outlines: bool) -> Annotations:
        annotations, names = of_each_file(files, self._parse_one)
        places = {name: at for at, name in enumerate(sorted(set(names)))}
        points = (annotations.boxes[:, :2] == annotations.boxes[:, 2:]).any(axis=1)
        origin = 1 if self.origin is None else self.origin
        annotations.ambiguity = self._doubt_of_origin(annotations)
        if origin and points.any():
            origins = listing(
                map(annotations.origin, np.unique(annotations.owners[points])), most=3
            )
            warn(
                f"{points.sum():,} boxes end where they start. VOC counts the last pixel in, so "
                f"they are kept, one pixel wide or high: {origins}"
            )
        backwards = (
            annotations.boxes[:, :2] > annotations.boxes[:, 2:]
        )  # Kept, to be refused later.
        annotations.boxes[:, :2] -= origin * ~backwards
        labels = np.array([places[name] for name in names], np.int64)
        return replace(annotations, labels=labels, classes=tuple(places))

    def _doubt_of_origin(self, annotations: Annotations) -> AmbiguousError | None:
        """An error if more boxes start at 0 than at 1, which suggests that pixels count from 0."""
        at_zero, at_one = ((annotations.boxes[:, :2] == first).any(axis=1) for first in (0, 1))
        if self.origin is not None or at_zero.sum() <= at_one.sum():
            return None
        first = annotations.origin(annotations.owners[at_zero][0])
        return AmbiguousError(
            f"{at_zero.sum():,} boxes start at 0, first in {first}, "
            "but VOC counts pixels from 1. Set the format's `origin: 0` if these files count "
            "from 0, or `origin: 1` to cut those boxes at the edge.",
            {"origin": 0},
        )

    def _parse_one(self, file: Input) -> tuple[tuple[int, int], list[Object]]:
        try:
            root = ElementTree.fromstring(contents(file).lstrip(b" \t\r\n"))
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise DataprepError(f"it is not valid XML: {error}") from error
        if root.tag != "annotation":
            raise DataprepError(f"it is not VOC's format: it holds <{root.tag}>, not <annotation>")
        objects: list[Object] = []
        for each in root.iterfind("object"):  # Not `iter`: a person's <part>s have boxes too.
            if not (name := composed(each.findtext("name", "").strip())):
                raise DataprepError("an <object> has no <name>")
            # Some tools put all the boxes of a class in one <object>.
            if not (bounds := each.findall("bndbox")):
                raise DataprepError("an <object> has no <bndbox>")
            for bound in bounds:
                box = [_number(bound, edge) for edge in ("xmin", "ymin", "xmax", "ymax")]
                for attribute in each.iterfind("attributes/attribute[name='rotation']"):
                    box = around_rotated(box, _number(attribute, "value"))
                if self.difficult or each.findtext("difficult", "").strip() != "1":
                    objects.append((name, box))
        sides = ("size/height", "size/width")
        height, width = (
            int(_number(root, s)) if root.findtext(s, "").strip() else 0 for s in sides
        )
        return (height, width), objects


def _number(element: ElementTree.Element, path: str) -> float:
    text = element.findtext(path, "").strip()
    try:
        if abs(number := float(text)) < 2**31:
            return number
    except ValueError:
        pass
    raise DataprepError(f"the {path} in <{element.tag}> is {text!r:.40}, not a number")
