"""Pixels as each file's own standard shows them."""

import gzip
import io
from fractions import Fraction

import av
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from recordings import FRAMES, region, write_dicom, write_plus, write_video
from sweeps import metaimage_bytes

import usbone_fast as ub
from usbone_fast._output import OutputFolder
from usbone_fast.io.reader import companions, find_recordings

DEEP = FRAMES.astype("u2") * 4


def pixels(path, **options):
    return np.array(list(ub.io.read(path, **options).frames))


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_video_is_turned_as_a_player_shows_it(tmp_path, turns, mirrored):
    stored = np.rot90(FRAMES[:, :, :: -1 if mirrored else 1], -turns, (1, 2))
    path = write_video(tmp_path / "a.mp4", stored, rotation=90 * turns, mirrored=mirrored)
    assert np.abs(pixels(path).astype(int) - FRAMES).mean() < 3


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_an_image_is_turned_by_its_orientation_tag(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(FRAMES[0])).save(tmp_path / name, exif=exif)
    np.testing.assert_array_equal(pixels(tmp_path / name), FRAMES[:1])


def test_a_dicom_file_whose_depth_runs_upwards_is_turned(tmp_path):
    regions = [region(PhysicalDeltaY=-0.02, RegionLocationMinY0=12)]
    path = write_dicom(tmp_path / "a.dcm", FRAMES[:, ::-1], SequenceOfUltrasoundRegions=regions)
    np.testing.assert_array_equal(pixels(path), FRAMES)
    recording = ub.io.read(path)
    assert recording.geometry == ub.Region(0, 0, 180, 176)
    assert recording.spacing == pytest.approx((0.2, 0.21))


def test_pixels_that_are_not_square_need_two_numbers(tmp_path):
    for path in (
        write_dicom(tmp_path / "a.dcm", PixelAspectRatio=[4, 3]),
        write_video(tmp_path / "a.mp4", aspect=Fraction(3, 4)),
        write_video(tmp_path / "b.mp4", aspect=Fraction(4, 3), rotation=90),
    ):
        with pytest.raises(ValueError, match=r"not square.*--spacing 0.2,0.15 or 0.2667,0.2"):
            ub.io.read(path, spacing=0.2)
        assert ub.io.read(path, spacing=(0.2, 0.15)).spacing == (0.2, 0.15)


@pytest.mark.parametrize(
    ("attributes", "levels", "source"),
    [
        ({"WindowCenter": [1024, 9], "WindowWidth": [2048, 9]}, (0, 2047), "the DICOM window"),
        (
            {"WindowCenter": 500, "WindowWidth": 1000, "RescaleSlope": 1, "RescaleIntercept": -20},
            (20, 1019),
            "the DICOM window",
        ),
        ({}, (0, 1023), "its brightest pixels"),
    ],
)
def test_the_white_of_dicom_in_16_bit_words(tmp_path, attributes, levels, source):
    recording = ub.io.read(write_dicom(tmp_path / "a.dcm", DEEP, bits=16, **attributes))
    assert recording.value_range == levels
    assert recording.notes == [f"Black is {levels[0]} and white is {levels[1]}, from {source}."]


def test_dicom_that_is_inverted_or_has_a_lookup_table(tmp_path):
    inverted = write_dicom(tmp_path / "a.dcm", 1023 - DEEP, "MONOCHROME1", 16)
    np.testing.assert_array_equal(pixels(inverted), DEEP)
    inverted = write_dicom(tmp_path / "a.dcm", 255 - FRAMES, PresentationLUTShape="INVERSE")
    np.testing.assert_array_equal(pixels(inverted), FRAMES)
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [1024, 0, 8])
    table.add_new("LUTData", "US", [value // 4 for value in range(1024)])
    path = write_dicom(tmp_path / "b.dcm", DEEP, bits=16, VOILUTSequence=[table])
    np.testing.assert_array_equal(pixels(path), FRAMES)
    assert ub.io.read(path).value_range == (0, 255)


@pytest.mark.parametrize("name", ["a.npy", "rgb.npy", "rgb.mha", "a.nrrd", "a.tif", "folder"])
def test_a_deep_clip_has_one_white_that_a_hot_pixel_does_not_move(tmp_path, name):
    clip, path = np.stack([DEEP[0], DEEP[1] * 4, DEEP[2] // 8]), tmp_path / name
    clip[0, 5, 5] = 65535
    pages = [Image.fromarray(frame) for frame in clip]
    if name == "a.npy":
        np.save(path, clip)
    elif name == "rgb.npy":
        np.save(path, np.stack([clip] * 3, axis=-1))
    elif name == "rgb.mha":
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(np.stack([clip] * 3, axis=-1), True), path)
    elif name == "a.nrrd":
        nrrd.write(str(path), clip.T, compression_level=1)
    elif name == "a.tif":
        pages[0].save(path, save_all=True, append_images=pages[1:])
    else:
        path.mkdir()
        for number, page in enumerate(pages):
            page.save(path / f"{number}.png")
    recording = ub.io.read(path)
    np.testing.assert_array_equal(pixels(path), clip)
    assert recording.value_range == (0, 4095)
    assert "white is 4095" in recording.notes[0]
    given = ub.io.read(path, value_range=(0, 2000))
    assert (given.value_range, given.notes) == ((0, 2000), [])


@pytest.mark.parametrize(("dtype", "gain"), [("f4", 1 / 200), ("f8", 1.3), ("i2", 1), ("u2", 13)])
def test_the_white_of_one_frame_is_the_segmenter_s(tmp_path, dtype, gain):
    np.save(tmp_path / "a.npy", frame := (FRAMES[0] * float(gain)).astype(dtype))
    segmenter, levels = ub.Segmenter(threads=1), ub.io.read(tmp_path / "a.npy").value_range
    assert levels is not None
    np.testing.assert_array_equal(
        segmenter(frame, 0.2, value_range=levels).grid_probability,
        segmenter(frame, 0.2).grid_probability,
    )


@pytest.mark.parametrize("order", "<>")
def test_a_palette_in_either_byte_order(tmp_path, order):
    data = pydicom.dcmread(write_dicom(tmp_path / "a.dcm", 255 - FRAMES, "PALETTE COLOR"))
    entries = (np.arange(255, -1, -1) * 256).astype(f"{order}u2").tobytes()
    for colour in ("Red", "Green", "Blue"):
        data.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        data.add_new(f"{colour}PaletteColorLookupTableData", "OW", entries)
    if order == ">":
        data.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
    options = {"little_endian": order == "<", "implicit_vr": False, "force_encoding": True}
    pydicom.dcmwrite(tmp_path / "a.dcm", data, **options)
    np.testing.assert_allclose(pixels(tmp_path / "a.dcm"), FRAMES, atol=1)


@pytest.mark.filterwarnings("ignore:The .0028,0004.")
@pytest.mark.parametrize("label", ["RGB", "YBR_FULL"])
@pytest.mark.parametrize("inside", ["YCbCr", "YCbCr without JFIF", "RGB"])
def test_jpeg_is_grey_whatever_its_colours_are_called(tmp_path, label, inside):
    colour = np.dstack([FRAMES[0]] * 3)
    Image.fromarray(colour).save(
        buffer := io.BytesIO(), "JPEG", quality=98, keep_rgb=inside == "RGB"
    )
    jpeg = buffer.getvalue()
    data = pydicom.dcmread(write_dicom(tmp_path / "a.dcm", colour, label))
    data.PixelData = encapsulate([jpeg[:2] + jpeg[20:] if "JFIF" in inside else jpeg])
    data.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    data.save_as(tmp_path / "a.dcm")
    assert np.abs(pixels(tmp_path / "a.dcm").astype(int) - FRAMES[0]).mean() < 2


def test_a_tiff_with_white_at_zero_or_with_a_thumbnail(tmp_path):
    Image.fromarray(65535 - DEEP[0]).save(tmp_path / "a.tif", tiffinfo={262: 0})
    np.testing.assert_array_equal(pixels(tmp_path / "a.tif"), DEEP[:1])
    flagged, small = Image.fromarray(FRAMES[0, 8:, 8:]), Image.fromarray(FRAMES[0, ::4, ::4])
    flagged.encoderinfo = {"tiffinfo": {254: 1}}
    Image.fromarray(FRAMES[0]).save(
        tmp_path / "b.tif", save_all=True, append_images=[flagged, small]
    )
    np.testing.assert_array_equal(pixels(tmp_path / "b.tif"), FRAMES[:1])


@pytest.mark.parametrize("skip", [128, -1])
@pytest.mark.parametrize(
    ("name", "header"),
    [
        (
            "a.mhd",
            "NDims = 3\nDimSize = 176 192 3\nElementType = MET_UCHAR\nHeaderSize = {}\n"
            "ElementDataFile = fémur à.raw\n",
        ),
        (
            "a.nhdr",
            "NRRD0005\ntype: uint8\ndimension: 3\nsizes: 176 192 3\nencoding: raw\n"
            "byte skip: {}\ndata file: fémur à.raw\n",
        ),
    ],
)
def test_pixels_after_skipped_bytes_in_a_file_with_an_accent(tmp_path, name, header, skip):
    (tmp_path / "fémur à.raw").write_bytes(bytes(128) + FRAMES.tobytes())
    (tmp_path / name).write_text(header.format(skip), encoding="utf-8")
    np.testing.assert_array_equal(pixels(tmp_path / name), FRAMES)
    assert companions(tmp_path / name) == [tmp_path / "fémur à.raw"]


def test_gzip_in_several_members(tmp_path):
    header = b"NRRD0005\ntype: uint8\ndimension: 3\nsizes: 176 192 3\nencoding: gzip\n\n"
    members = [gzip.compress(part.tobytes(), 1) for part in np.split(FRAMES.ravel(), 4)]
    (tmp_path / "a.nrrd").write_bytes(b"".join([header, *members]))
    np.testing.assert_array_equal(pixels(tmp_path / "a.nrrd"), FRAMES)


def test_what_is_not_ultrasound_frames_is_refused(tmp_path):
    with pytest.raises(ValueError, match="modality is CT"):
        ub.io.read(write_dicom(tmp_path / "a.dcm", Modality="CT"))
    with pytest.raises(ValueError, match="class is MR Image"):
        ub.io.read(write_dicom(tmp_path / "a.dcm", SOPClassUID=uid.MRImageStorage))
    with pytest.raises(ValueError, match="it is a volume"):
        ub.io.read(write_dicom(tmp_path / "a.dcm", DimensionOrganizationType="3D"))
    fields = {"ElementSpacing": "0.5 0.5 0.5", "Seq_Frame0000_ImageStatus": "OK"}
    (tmp_path / "plus.mha").write_bytes(metaimage_bytes((176, 192, 3), fields) + FRAMES.tobytes())
    with pytest.raises(ValueError, match="it is a volume"):
        ub.io.read(tmp_path / "plus.mha")
    volume = SimpleITK.GetImageFromArray(FRAMES)
    for name in ("a.mha", "a.nrrd"):
        volume.SetSpacing((0.5, 0.5, 0.5))
        SimpleITK.WriteImage(volume, tmp_path / name)
        with pytest.raises(ValueError, match="it is a volume"):
            ub.io.read(tmp_path / name)
        volume.SetSpacing((0.5, 0.4, 1))
        SimpleITK.WriteImage(volume, tmp_path / name)
        assert ub.io.read(tmp_path / name).spacing == pytest.approx((0.4, 0.5))
    volume.SetOrigin((-90, -120, 310))
    SimpleITK.WriteImage(volume, tmp_path / "ct.nrrd")
    with pytest.raises(ValueError, match="it is a volume"):
        ub.io.read(tmp_path / "ct.nrrd")


@pytest.mark.parametrize("is_implicit", [False, True])
def test_dicom_without_a_preamble_is_found_and_read(tmp_path, is_implicit):
    path = write_dicom(tmp_path / "IM1", SequenceOfUltrasoundRegions=[region()])
    bare = Dataset(pydicom.dcmread(path))
    bare.save_as(path, implicit_vr=is_implicit, little_endian=True)
    assert b"DICM" not in path.read_bytes()[:132]
    assert find_recordings(tmp_path) == [path]
    np.testing.assert_array_equal(pixels(path), FRAMES)
    assert ub.io.read(path).spacing == pytest.approx((0.2, 0.21))


def measures(*spacing):
    return item(PixelMeasuresSequence=[item(PixelSpacing=list(spacing))])


@pytest.mark.parametrize(
    "attributes",
    [
        {"SharedFunctionalGroupsSequence": [measures(0.2, 0.21)]},
        {"PerFrameFunctionalGroupsSequence": [measures(0.2, 0.21)] * 3},
        {"SequenceOfUltrasoundRegions": [region(), region(), region(20, 90)]},
        {
            "SequenceOfUltrasoundRegions": [region(kind=0, PhysicalUnitsXDirection=0)],
            "PixelSpacing": [0.2, 0.21],
        },
    ],
)
def test_dicom_keeps_its_scale_in_other_places(tmp_path, attributes):
    recording = ub.io.read(write_dicom(tmp_path / "a.dcm", **attributes))
    assert recording.spacing == pytest.approx((0.2, 0.21))


def test_a_transport_stream(tmp_path):
    path = write_video(tmp_path / "a.ts", codec="mpeg2video")
    assert find_recordings(tmp_path) == [path]
    assert np.abs(pixels(path).astype(int) - FRAMES).mean() < 3


def test_a_transport_stream_that_was_joined_late_starts_at_a_key_frame(tmp_path):
    path = write_video(tmp_path / "a.ts", np.tile(FRAMES[:1], (20, 1, 1)), codec="mpeg2video")
    with av.open(str(path)) as container:
        packets = [(packet.pos, packet.is_keyframe) for packet in container.demux() if packet.size]
    whole, second_key = pixels(path), [is_key for _, is_key in packets].index(True, 1)
    path.write_bytes(path.read_bytes()[packets[2][0] :])
    np.testing.assert_array_equal(pixels(path), whole[second_key:])


def test_a_16_bit_video_keeps_its_depth(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=25, height=192, width=176, pix_fmt="gray16le")
        for frame in DEEP:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray16le")))
        container.mux(stream.encode())
    np.testing.assert_array_equal(pixels(tmp_path / "a.mkv"), DEEP)
    assert ub.io.read(tmp_path / "a.mkv").value_range == (0, 1023)


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_a_truncated_video_is_named(tmp_path, name):
    path = write_video(tmp_path / name, np.tile(FRAMES, (4, 1, 1)))
    assert ub.io.read(path).notes == []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "truncated" in ub.io.read(path).notes[0]


def test_linked_folders_are_read_once_and_earlier_results_never(tmp_path):
    root = tmp_path / "in"
    for folder in (root / "features", tmp_path / "elsewhere"):
        folder.mkdir(parents=True)
        write_plus(folder / "a.mha")
    for name, target in {
        "linked": "../elsewhere",
        "again": "features",
        "up": "..",
        "x": ".",
    }.items():
        (root / name).symlink_to(target, target_is_directory=True)
    with OutputFolder(root / "out", "segment", force=False, names=["a.png"]) as output:
        Image.fromarray(FRAMES[0]).save(output.stage / "a.png")
        output.publish(last="a.png")
    assert find_recordings(root) == [root / "features/a.mha", root / "linked/a.mha"]
    (tmp_path / "elsewhere").rename(tmp_path / "unmounted")
    assert find_recordings(root) == [root / "features/a.mha", root / "linked"]
    with pytest.raises(ValueError, match="linked: No such file"):
        ub.io.read(root / "linked")
