"""Annotation files, written as each format defines them. A box is left, top, right and bottom."""

import json


def coco(images, categories):
    """`images` maps a file name to its height, width and objects: a category id, a box, and any
    further keys. `categories` maps ids to names."""
    entries, objects = [], []
    for number, (name, (height, width, own)) in enumerate(images.items()):
        entries.append({"id": 10 * number, "file_name": name, "height": height, "width": width})
        for category, (left, top, right, bottom), *more in own:
            bbox = [left, top, right - left, bottom - top]
            ids = {"id": len(objects), "image_id": 10 * number, "category_id": category}
            objects.append(ids | {"bbox": bbox, "iscrowd": 0} | dict(*more))
    names = [{"id": id, "name": name} for id, name in categories.items()]
    return json.dumps({"images": entries, "annotations": objects, "categories": names}).encode()


def voc(height, width, objects):
    parts = [f"<size><width>{width}</width><height>{height}</height></size>"]
    for name, (left, top, right, bottom) in objects:
        edges = {"xmin": left + 1, "ymin": top + 1, "xmax": right, "ymax": bottom}
        box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in edges.items())
        parts.append(f"<object><name>{name}</name><bndbox>{box}</bndbox></object>")
    return f"<annotation>{''.join(parts)}</annotation>".encode()


def yolo(height, width, objects):
    return "".join(
        f"{label} {(left + right) / 2 / width} {(top + bottom) / 2 / height} "
        f"{(right - left) / width} {(bottom - top) / height}\n"
        for label, (left, top, right, bottom) in objects
    ).encode()


def _boxed(labels):
    return [(label, (1, 1, 3, 3)) for label in labels.tolist()]


def coco_of_labels(rows):
    images = {f"{number}.jpg": (4, 4, _boxed(row)) for number, row in enumerate(rows)}
    return coco(images, dict(enumerate("abcde")))


def voc_of_labels(labels):
    return voc(4, 4, _boxed(labels))


def yolo_of_labels(labels):
    return yolo(4, 4, _boxed(labels))
