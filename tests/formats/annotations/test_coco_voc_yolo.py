"""COCO, VOC and YOLO."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as runs
from pycocotools.coco import COCO

import dataprep
from tests.support import annotations
from tests.support.commands import run
from tests.support.media import write
from tests.support.recipes import attribute, build, contents, lists, picture, recipe, refusal

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # In pycocotools.

FROM = {"coco": "all.json", "voc": "marks/*.xml", "yolo": "marks/*.txt"}
EVERY = pytest.mark.parametrize("format", FROM)
NAMES = ["cat", "dog"]


def detection(format, options="", labels="", select=("boxes", "labels")):
    shared = f"from: {FROM[format]}, format: {{name: {format}, {options}}}, follows: image"
    lines = [f"  {n}: {{{shared}, select: {n}, {labels * (n == 'labels')}}}" for n in select]
    return "\n".join(["sources:", "  image: images/*.png", *lines, ""])


def mark(format, objects, size=(10, 20)):
    """Images of 10 by 20, and for each name in `objects` its labels and boxes."""
    for name in objects:
        picture(f"images/{name}.png", 0, (20, 10))
    entries = {f"{n}.png": (*size, [(5 + 9 * k, box) for k, box in o]) for n, o in objects.items()}
    if format == "coco":
        write("all.json", annotations.coco(entries, {14: "dog", 5: "cat"}))
    for name, own in objects.items() if format == "voc" else ():
        write(f"marks/{name}.xml", annotations.voc(*size, [(NAMES[k], box) for k, box in own]))
    for name, own in objects.items() if format == "yolo" else ():
        write(f"marks/{name}.txt", annotations.yolo(*size, own))
        write("marks/classes.txt", b"cat\ndog\n")


def built(text):
    said = run(f"to-h5 {recipe(text)} -o out.hdf5").stderr
    return lists(contents("out.hdf5"))["all"], said


@EVERY
def test_each_format_gives_the_same_boxes_and_labels(format):
    mark(
        format, {"a": [(1, (0, 0, 20, 10)), (0, (5, 2, 10, 7))], "b": [], "c": [(0, (0, 5, 5, 10))]}
    )
    found, said = built(detection(format))
    assert found["boxes"] == [[[0, 0, 20, 10], [5, 2, 10, 7]], [], [[0, 5, 5, 10]]]
    assert found["labels"] == [[1, 0], [], [0]]
    assert attribute("labels", "classes") == NAMES
    assert "Warning" not in said


def test_origins_and_units_are_those_of_the_definitions():
    mark("coco", {"a": []})
    document = json.loads(Path("all.json").read_text())
    document["annotations"] = [{"image_id": "0", "category_id": 5.0, "bbox": [2, "1", 8, 4]}]
    write("all.json", b"\xef\xbb\xbf" + json.dumps(document).encode())
    write("marks/a.txt", b"\xef\xbb\xbf0  0.3\t0.3 0.4 0.4 \r\n\r\n")
    box = "<bndbox><xmin>3</xmin><ymin>2.0</ymin><xmax> 10 </xmax><ymax>5</ymax></bndbox>"
    part = "<part><name>head</name><bndbox><xmin>4</xmin></bndbox></part>"
    hard = f"<object><name>dog</name><difficult>1</difficult>{box}</object>"
    xml = f"<annotation><object><name>cat</name>{part}{box}</object>{hard}</annotation>"
    write("marks/a.xml", xml.encode())
    for format, options in [("coco", ""), ("yolo", "names: [cat]"), ("voc", "difficult: false")]:
        assert built(detection(format, options))[0]["boxes"] == [[[2, 1, 10, 5]]]
    assert built(detection("voc", "origin: 0"))[0]["boxes"] == [[[3, 2, 10, 5]] * 2]


@EVERY
def test_boxes_that_can_be_mended_get_a_warning_that_names_the_file(format):
    mark(format, {"a": [(0, (15, -3, 25, 5))], "b": [(0, (5, 5, 5, 8)), (1, (0, 0, 5, 5))]})
    if format == "voc":  # Which has no way to write a box of no size, but for a single point.
        write("marks/b.xml", annotations.voc(10, 20, [("dog", (4, 4, 5, 5))]))
    found, said = built(detection(format))
    second = [[4, 4, 5, 5]] if format == "voc" else [[0, 0, 5, 5]]
    assert (found["boxes"], found["labels"]) == ([[[15, 0, 20, 5]], second], [[0], [1]])
    cut, empty = sorted(said.split("Warning: ")[1:], key=lambda text: "cut 1 box" not in text)
    assert "a." in cut.partition(":")[2]
    assert "b." in empty.partition(":")[2]


@EVERY
@pytest.mark.parametrize(
    ("box", "words"), [((30, 0, 40, 5), "lies outside the image"), ((9, 0, 4, 5), "is not a left")]
)
def test_a_senseless_box_is_a_bad_example(format, box, words):
    mark(format, {"a": [(0, box)], "b": [(0, (0, 0, 5, 5))]})
    assert words in refusal(detection(format))
    found, said = built(detection(format) + "on_error: skip")
    assert found["boxes"] == [[[0, 0, 5, 5]]]
    assert "a." in said


@pytest.mark.parametrize("format", ["coco", "voc"])
def test_a_stated_size_that_is_not_the_images_is_a_bad_example(format):
    mark(format, {"a": [(0, (0, 0, 5, 5))]}, size=(20, 10))
    words = "states a width of 10 and a height of 20, but images/a.png has 20 and 10"
    assert words in refusal(detection(format))


@EVERY
def test_annotations_of_an_absent_image_get_a_warning(format):
    mark(format, {"a": [(0, (0, 0, 5, 5))], "gone": []})
    Path("images/gone.png").unlink()
    found, said = built(detection(format))
    assert len(found["boxes"]) == 1
    assert "gone" in said


@EVERY
def test_only_in_yolo_does_an_image_need_no_annotations(format):
    mark(format, {"a": [(0, (0, 0, 5, 5))]})
    picture("images/a_2.png", 0, (20, 10))
    if format == "yolo":
        assert built(detection(format))[0]["labels"] == [[0], []]
    else:
        assert "images/a_2.png: there is no annotation" in refusal(detection(format))


@EVERY
def test_a_damaged_image_is_skipped_with_its_objects(format):
    mark(format, {"a": [(0, (0, 0, 5, 5))], "b": [(1, (0, 0, 5, 5))]})
    write("images/a.png", b"damaged")
    assert built(detection(format) + "on_error: skip")[0]["labels"] == [[1]]


@EVERY
def test_classes_may_be_put_in_another_order(format):
    mark(format, {"a": [(0, (0, 0, 5, 5)), (1, (0, 0, 5, 5))]})
    assert "'cat' is none of the classes" in refusal(detection(format, labels="classes: [dog]"))
    found, _ = built(detection(format, labels="classes: [none, dog, cat]"))
    assert found["labels"] == [[2, 1]]
    assert attribute("labels", "classes") == ["none", "dog", "cat"]


def test_appended_labels_are_numbered_as_the_datasets_are():
    mark("voc", {"a": [(0, (0, 0, 5, 5)), (1, (0, 0, 5, 5))]})
    run(f"to-h5 {recipe(detection('voc'))} -o out.hdf5 --shard-rows 5")
    mark("voc", {"a": [(1, (1, 1, 5, 5))]})
    run("to-h5 r.yaml -o like.hdf5 --like out.hdf5")
    assert lists(contents("like.hdf5"), "labels") == {"all": [[1]]}
    run("append out.hdf5 r.yaml --split all")
    assert dataprep.load("out.hdf5")[1]["labels"].tolist() == [1]


def test_what_to_select_is_not_guessed():
    mark("voc", {"a": []})
    assert "need a `select`" in refusal(detection("voc").replace("select: labels,", ""))


def test_splits_have_the_same_classes():
    for split, name in [("train", "dog"), ("test", "cat")]:
        picture(f"{split}/1.png", 0, (20, 10))
        write(f"{split}/1.xml", annotations.voc(10, 20, [(name, (0, 0, 5, 5))]))
    found = build("""
        sources:
          image: {from: {train: train/*.png, test: test/*.png}}
          labels:
            from: {train: train/*.xml, test: test/*.xml}
            format: voc
            select: labels
            follows: image
    """)
    assert lists(found, "labels") == {"train": [[1]], "test": [[0]]}


@pytest.mark.parametrize(
    ("name", "text"),
    [("data.yaml", "names: {1: no, 0: yes}"), ("data.yml", "names: [yes, no]"), ("n", "yes\nno")],
)
def test_yolos_names_may_be_in_a_file_that_counts_as_an_input(name, text):
    mark("yolo", {"a": [(1, (0, 0, 5, 5))]})
    for spelling in ("no", "never"):
        write(name, text.replace("no", spelling).encode())
        build(detection("yolo", f"names: {name}"))
        assert attribute("labels", "classes") == ["yes", spelling]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("0 0.1 0.1 0.2 0.1 0.2 0.2", "line 1 is not a class and a box"),
        ("cat 0.5 0.5 0.1 0.1", "line 1 is not a class and a box"),
        ("2 0.5 0.5 0.1 0.1", "the class 2 is not one of the 2"),
        ("0 10 5 4 4", "seems to be in pixels"),
        ("0 nan 0.5 0.1 0.1", "is not a left"),
    ],
)
def test_a_yolo_line_that_is_no_box_is_named(line, words):
    mark("yolo", {"a": []})
    write("marks/a.txt", line.encode())
    message = refusal(detection("yolo"))
    assert "marks/a.txt" in message
    assert words in message


@pytest.mark.parametrize(
    ("format", "options", "turned"),
    [
        ("yolo", "", 0),
        ("yolo", "upright: false", 1),
        ("voc", "upright: false", 1),
        ("coco", "upright: true", 0),
    ],
)
def test_upright_says_what_the_size_cannot(format, options, turned):
    mark(format, {"a": [(0, (0, 0, 5, 5))]})
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.new("RGB", (20, 10)).save("images/a.png", exif=exif)
    if format != "yolo":
        assert f"`{options}`" in refusal(detection(format))
    found, said = built(detection(format, options))
    assert found["boxes"] == [[[15, 5, 20, 10] if turned else [0, 0, 5, 5]]]
    assert "Warning" not in said


@pytest.mark.parametrize("format", ["coco", "voc"])
@pytest.mark.parametrize(
    ("degrees", "box"), [(90, [9, 2, 11, 8]), (30, [6.902, 2.634, 13.098, 7.366])]
)
def test_a_box_that_cvat_rotated_encloses_its_object(format, degrees, box):
    mark("voc", {"a": [(0, (7, 4, 13, 6))]})
    rotated = [(5, (7, 4, 13, 6), {"attributes": {"rotation": degrees}})]
    write("all.json", annotations.coco({"a.png": (10, 20, rotated)}, {5: "cat"}))
    angle = f"<attribute><name>rotation</name><value>{degrees}</value></attribute>"
    xml = annotations.voc(10, 20, [("cat", (6, 3, 13, 6))]).decode()
    write("marks/a.xml", xml.replace("</obj", f"<attributes>{angle}</attributes></obj").encode())
    found, _ = built(detection(format, "origin: 0" * (format == "voc")))
    np.testing.assert_allclose(found["boxes"], [[box]], atol=1e-3)


def test_categories_of_one_name_stay_apart():
    picture("images/a.png", 0, (20, 10))
    objects = [(id, (0, 0, 5, 5)) for id in (1, 2, 3)]
    categories = {1: "crane", 2: "crane", 3: "dog"}
    document = json.loads(annotations.coco({"a.png": (10, 20, objects)}, categories))
    for names in (["crane (1)", "crane (2)"], ["crane (bird)", "crane (machine)"]):
        write("all.json", json.dumps(document).encode())
        assert built(detection("coco"))[0]["labels"] == [[0, 1, 2]]
        assert attribute("labels", "classes") == [*names, "dog"]
        for category, parent in zip(document["categories"], ["bird", "machine", ""], strict=True):
            category["supercategory"] = parent


def test_tasks_with_the_same_file_names_each_have_the_annotations_beside_them():
    for task in (1, 2):
        picture(f"t{task}/images/a.png", 0, (20, 10))
        entries = {"a.png": (10, 20, [(5, (0, 0, task, 5))])}
        write(f"t{task}/marks/all.json", annotations.coco(entries, {5: "cat"}))
    text = detection("coco").replace("images/", "t*/images/").replace("all.", "t*/marks/all.")
    picture("t2/images/b.png", 0, (20, 10))
    assert "t2/images/b.png: there is no annotation" in refusal(text)
    assert built(text + "on_error: skip")[0]["boxes"] == [[[0, 0, 1, 5]], [[0, 0, 2, 5]]]


def test_an_entry_of_another_split_is_not_taken_for_an_image_of_its_name():
    picture("train/images/a.png", 0, (20, 10))
    entries = {"val/images/a.png": (10, 20, [(5, (0, 0, 5, 5))])}
    write("all.json", annotations.coco(entries, {5: "cat"}))
    plain, moved = (
        detection("coco", o).replace("images/", "train/images/") for o in ("", "moved: true")
    )
    assert "`moved: true`" in refusal(plain)
    assert built(moved)[0]["labels"] == [[0]]


def test_voc_files_that_count_from_0_stop_until_the_origin_is_given():
    mark("voc", {"a": [(0, (-1, 2, 5, 5))]})
    assert "`origin: 0`" in refusal(detection("voc"))
    assert built(detection("voc", "origin: 0"))[0]["boxes"] == [[[0, 3, 5, 5]]]
    assert built(detection("voc", "origin: 1"))[0]["boxes"] == [[[0, 2, 5, 5]]]
    Path("all.yaml").write_text(run("init .").stdout)
    run("to-h5 all.yaml -o drafted.hdf5")


def test_a_yolo_file_in_another_letter_case_is_its_images():
    mark("yolo", {"a": [(0, (0, 0, 5, 5))], "b": [(1, (0, 0, 5, 5))]})
    Path("marks/b.txt").rename("marks/B.txt")
    assert built(detection("yolo"))[0]["labels"] == [[0], [1]]


@pytest.mark.parametrize("name", ["img_07", "img_7.png"])
def test_an_image_is_no_background_while_a_yolo_file_is_named_nearly_alike(name):
    mark("yolo", {f"img_{number}": [(0, (0, 0, 5, 5))] for number in range(12)})
    Path("marks/img_7.txt").rename(f"marks/{name}.txt")
    assert "`backgrounds: true`" in refusal(detection("yolo"))
    found, said = built(detection("yolo", "backgrounds: true"))
    assert found["labels"].count([]) == 1
    assert "1 of 12 images have no file of labels" in said


def outlined(*segmentations, crowd=0):
    picture("images/a.png", 0, (20, 10))
    objects = [
        (5 + 9 * (at % 2), (0, 0, 5, 5), {"segmentation": each, "iscrowd": int(at == crowd - 1)})
        for at, each in enumerate(segmentations)
    ]
    write("all.json", annotations.coco({"a.png": (10, 20, objects)}, {14: "dog", 5: "cat"}))


@pytest.mark.parametrize("crowds", [False, True])
def test_masks_are_those_of_pycocotools(crowds):
    speckled = runs.encode(np.asfortranarray(np.random.default_rng(0).random((10, 20)) < 0.1, "u1"))
    outlined(
        [[1, 1, 9.5, 2, 4, 8], [12, 1, 19, 1, 19, 6, 12, 5]],
        speckled | {"counts": speckled["counts"].decode()},
        {"size": [10, 20], "counts": [95, 30, 75]},
        crowd=3,
    )
    reference, expected = COCO("all.json"), np.zeros((10, 20), int)
    for each in reference.anns.values():
        if crowds or not each["iscrowd"]:
            expected[reference.annToMask(each) == 1] = {5: 1, 14: 2}[each["category_id"]]
    found, _ = built(detection("coco", f"crowds: {crowds}", select=["mask", "labels"]))
    assert found["mask"] == [expected.tolist()]
    assert found["labels"] == [[0, 1, 0][: 2 + crowds]]
    assert attribute("mask", "classes") == ["background", "cat", "dog"]


@pytest.mark.parametrize(
    ("segmentation", "words"),
    [
        ([], "no `segmentation`"),
        ([[1, 2, 3]], "neither polygons nor RLE"),
        ([[0, 0, 1e12, 0, 5, 5]], "far outside"),
        ([[0, 0, 200, 200] * 6000], "2,400,000 pixels long"),
        ({"size": [20, 10], "counts": [200]}, "has the size [20, 10]"),
        ({"size": [10, 20], "counts": [5, 5]}, "do not add up"),
        ({"size": [10, 20], "counts": "55"}, "do not add up"),
    ],
)
def test_an_outline_that_cannot_be_drawn_is_a_bad_example(segmentation, words):
    outlined(segmentation)
    message = refusal(detection("coco", select=["mask"]))
    assert "all.json, a.png" in message
    assert words in message


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"category_id": 5', '"category_id": 6', "a.png: no category has the id 6"),
        ('"category_id": 5', '"caption": "a cat"', "not its captions"),
        ("[0, 0, 5, 5]", "[0, 0, 5]", "is not four numbers"),
        ('"id": 10,', '"id": 0,', "two of its images have the id 0"),
        ('"b.png"', '"a.png"', "is listed twice"),
        ('"cat"', "null", "the category 5 has no name"),
        ('"categories"', '"classes"', "it lacks 'categories'"),
    ],
)
def test_a_fault_in_a_coco_file_is_named(old, new, words):
    mark("coco", {"a": [(0, (0, 0, 5, 5))], "b": []})
    write("all.json", Path("all.json").read_text().replace(old, new).encode())
    assert words in refusal(detection("coco"))


def test_a_voc_object_with_several_boxes_gives_them_all():
    two = annotations.voc(9, 9, [("car", (1, 2, 3, 4)), ("car", (5, 5, 8, 9))])
    Path("a.xml").write_bytes(two.replace(b"</object><object><name>car</name>", b""))
    built = build("sources: {boxes: {from: a.xml, format: voc, select: boxes}}")
    assert lists(built)["all"]["boxes"] == [[[1, 2, 3, 4], [5, 5, 8, 9]]]


@pytest.mark.parametrize("bbox", [[4, 6, 4, 3], [4, 1, 8, 4], [0.2, 0.1, 0.2, 0.3]])
def test_boxes_from_the_bottom_as_corners_or_in_fractions_are_shown_by_polygons(bbox):
    mark("coco", {"a": [(0, (4, 1, 8, 4))]})
    document = json.loads(Path("all.json").read_text())
    document["annotations"][0] |= {"bbox": bbox, "segmentation": [[4, 1, 8, 1, 8, 4, 4, 4]]}
    write("all.json", json.dumps(document).encode())
    assert "`boxes` to `segmentation`" in refusal(detection("coco"))
    assert built(detection("coco", "boxes: segmentation"))[0]["boxes"] == [[[4, 1, 8, 4]]]
    assert built(detection("coco", "boxes: bbox"))[0]["boxes"][0][0][0] == pytest.approx(bbox[0])


def test_two_images_of_one_yolo_file_are_no_backgrounds():
    for name in ("a.png", "a.bmp", "b.png"):
        picture(f"images/{name}", 0, (10, 10))
        write(f"marks/{name[0]}.txt", "0 0.5 0.5 0.2 0.2\n")
    format = "{name: yolo, backgrounds: true}"
    boxes = f"{{from: marks/*.txt, format: {format}, select: labels, follows: image}}"
    text = f"sources: {{image: images/*, x: {boxes}}}"
    assert "marks/a.txt could mean images/a.bmp or images/a.png" in refusal(text)
    Path("images/a.bmp").unlink()
    assert [labels.tolist() for labels in build(text)["all"]["x"]] == [[0], [0]]
