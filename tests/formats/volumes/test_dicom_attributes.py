"""What a DICOM file's attributes say about its values and its grid."""

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import encaps, uid
from pydicom.pixels import convert_color_space

from dataprep.errors import DataprepError
from dataprep.formats import Want
from dataprep.formats.input import Folder
from dataprep.formats.volumes.dicom import Dicom
from dataprep.table import Bad
from tests.support.media import columns, examples, image, inputs, noise, read, write
from tests.support.volumes import AXIAL, dicom

pytestmark = pytest.mark.filterwarnings("error")
FRAME = noise(1, 4, 6, dtype=np.uint16) >> 4


def placed(number, frame=FRAME, **attributes):
    grid = {"ImagePositionPatient": [0, 0, 5 * number], "ImageOrientationPatient": AXIAL}
    return write(f"scan/{number}.dcm", dicom(frame, **grid | attributes))


def volume_of(paths, **options):
    folder = Folder.of("scan", inputs(*paths))
    return examples(columns([folder], {"x": Want()}, "dicom", **options)["x"])[0]


def test_each_slice_has_a_scale_of_its_own():
    slopes = [1, 0.37, 2]
    volume = volume_of([placed(at, RescaleSlope=slope) for at, slope in enumerate(slopes)])
    np.testing.assert_array_equal(volume, FRAME * np.reshape(slopes, (3, 1, 1)))


def test_a_tilted_gantry_stops_the_build_until_it_is_allowed():
    paths = [placed(at, ImageOrientationPatient=[1, 0, 0, 0, 0.96, -0.28]) for at in range(3)]
    with pytest.raises(DataprepError, match=r"2\.dcm is shifted .* 2\.8 mm.*`allow_tilt: true`"):
        volume_of(paths, reject=Bad)
    np.testing.assert_array_equal(volume_of(paths, allow_tilt=True), [FRAME[0]] * 3)


def test_an_oblique_series_with_rounded_positions_is_one_grid():
    attributes = {"ImageOrientationPatient": [1, 0, 0, 0, 0.96, -0.28], "PixelSpacing": [0.4, 0.4]}
    positions = np.round(np.outer(range(9), [0, 0.28, 0.96]) * 0.625, 1).tolist()
    paths = [placed(at, ImagePositionPatient=positions[at], **attributes) for at in range(9)]
    assert volume_of(paths).shape == (9, 4, 6)


@pytest.mark.parametrize("offsets", [[0, -2, -4], [10, 8, 6]], ids=["relative", "absolute"])
def test_a_dose_is_in_gray_and_its_frames_lie_where_their_offsets_say(offsets):
    frames = np.broadcast_to(np.array([10, 8, 6], "u2")[:, None, None], (3, 2, 2)).copy()
    path = placed(2, frames, GridFrameOffsetVector=offsets, DoseGridScaling=0.25)
    assert read(path, orientation="RAS")[0][0, 0].tolist() == [1.5, 2, 2.5]


def test_white_is_high_in_every_picture_but_measurements_keep_their_values():
    negative = {"PhotometricInterpretation": "MONOCHROME1", "BitsStored": 12, "HighBit": 11}
    paths = placed(0), placed(1, 4095 - FRAME, **negative), placed(2, Modality="PT", **negative)
    np.testing.assert_array_equal(read(*paths, series=False), [FRAME] * 3)
    np.testing.assert_array_equal(read(paths[1], white_at_zero="keep"), [4095 - FRAME])


def test_a_palette_gives_colours():
    colours, attributes = noise(3, 256, dtype=np.uint16), {}
    for name, entries in zip(["Red", "Green", "Blue"], colours, strict=True):
        attributes[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        attributes[f"{name}PaletteColorLookupTableData"] = entries.tobytes()
    indices = noise(1, 4, 6)
    path = placed(0, indices, PhotometricInterpretation="PALETTE COLOR", **attributes)
    np.testing.assert_array_equal(read(path)[0], colours.T[indices], strict=True)


def test_padding_needs_a_choice_unless_it_is_black():
    frame = np.array([[[-2000, 0, 1024]]], np.int16)
    path = placed(0, frame, PixelPaddingValue=-2000, RescaleIntercept=-1024)
    with pytest.raises(DataprepError, match=r"stores -3024.*`nodata: nan`"):
        read(path, reject=Bad)
    for choice, value in [("nan", np.nan), (-1000, -1000), ("keep", -3024)]:
        np.testing.assert_array_equal(read(path, nodata=choice)[0], [[[value, -1024, 0]]])
    np.testing.assert_array_equal(read(placed(0, frame, PixelPaddingValue=0))[0], frame)


@pytest.mark.parametrize(
    ("syntax", "advice"), [(uid.JPEGExtended12Bit, "pylibjpeg"), (uid.MPEG4HP41, "Narrow `from`")]
)
def test_a_file_that_only_lacks_a_decoder_is_never_skipped(syntax, advice):
    dataset = pydicom.dcmread(path := placed(1, BitsStored=12, HighBit=11))
    dataset.PixelData = encaps.encapsulate([imagecodecs.jpeg8_encode(FRAME[0], bitspersample=12)])
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path)
    with pytest.raises(DataprepError, match=advice):
        read(placed(0), path, series=False, reject=Bad)


def test_a_mosaic_is_not_taken_for_a_slice():
    path = placed(0, ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"])
    with pytest.raises(DataprepError, match=r"mosaic.*`series: false`"):
        read(path)
    np.testing.assert_array_equal(read(path, series=False), [FRAME])


@pytest.mark.parametrize("shift", [4, 0], ids=["true", "mistaken"])
@pytest.mark.parametrize("values", [FRAME, FRAME.astype("i2") - 2048], ids=["unsigned", "signed"])
def test_values_may_lie_in_the_high_bits(values, shift):
    path = placed(0, values << shift, BitsStored=12, HighBit=15)
    np.testing.assert_array_equal(read(path)[0], values, strict=True)


def test_colours_are_interleaved_unless_the_file_says_otherwise():
    colours = noise(1, 4, 6, 3)
    rgb = {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB", "PixelData": colours.tobytes()}
    np.testing.assert_array_equal(read(placed(0, noise(1, 4, 6), **rgb))[0], colours)


def test_a_file_with_several_times_is_taken_as_stored_on_request():
    groups = [pydicom.Dataset() for _ in range(4)]
    for group, height in zip(groups, [1, 0, 1, 0], strict=True):
        group.PlanePositionSequence = [pydicom.Dataset()]
        group.PlanePositionSequence[0].ImagePositionPatient = [0, 0, height]
    path = placed(0, frames := noise(4, 4, 6), PerFrameFunctionalGroupsSequence=groups)
    with pytest.raises(DataprepError, match="`series: false`"):
        read(path)
    np.testing.assert_array_equal(read(path, series=False)[0], frames)


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEGBaseline8Bit]
)
def test_every_frame_in_ybr_becomes_rgb_and_none_may_be_missing(syntax):
    colours = np.broadcast_to(noise(3, 1, 1, 3), (3, 8, 8, 3)).copy()
    dataset = pydicom.dcmread(path := placed(0))
    dataset.set_pixel_data(convert_color_space(colours, "RGB", "YBR_FULL"), "YBR_FULL", 8)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax == uid.JPEGBaseline8Bit:
        dataset.PixelData = encaps.encapsulate(
            [image(each, "JPEG", quality=99) for each in colours]
        )
        dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path)
    np.testing.assert_allclose(read(path)[0], colours, atol=3)
    dataset.NumberOfFrames = 4
    dataset.save_as(path)
    with pytest.raises(DataprepError, match=r"truncated|less than expected"):
        read(path)


def test_a_series_knows_where_each_voxel_lies():
    """Rows run to the back, 2 mm apart, and columns to the left, 3 mm apart."""
    paths = [placed(at, PixelSpacing=[2, 3], ImagePositionPatient=[7, 8, 5 * at]) for at in (2, 1)]
    affine = Dicom().header(Folder.of("scan", inputs(*paths))).affine
    assert (affine @ [1, 10, 100, 1]).tolist() == [-307, -28, 10, 1]


@pytest.mark.parametrize("index", ["DICOMDIR", "DIRFILE"])
def test_an_index_of_the_files_is_no_slice(index):
    (series,) = Dicom().gather(inputs(write(f"scan/{index}", b"index"), placed(0), placed(1)))
    assert [file.name for file in series.files] == ["scan/0.dcm", "scan/1.dcm"]


@pytest.mark.parametrize("storage", ["plain", "offsets", "fragments"])
def test_more_frames_than_the_header_gives_are_not_dropped(storage):
    scan = pydicom.dcmread(write("a.dcm", dicom(np.concatenate([FRAME] * 3))))
    if storage != "plain":
        scan.compress(uid.RLELossless)
        frames = list(encaps.generate_frames(scan.PixelData, number_of_frames=3))
        scan.PixelData = encaps.encapsulate(frames, has_bot=storage == "offsets")
    scan.NumberOfFrames = 2
    scan.save_as("a.dcm")
    with pytest.raises(DataprepError, match="holds 3 frames, but its NumberOfFrames gives 2"):
        volume_of(["a.dcm"])
