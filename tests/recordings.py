"""Small recordings in each format, written without the library's help."""

import gzip
import zlib

import av
import numpy as np
import pydicom
from helpers import small_scene
from pydicom.uid import ExplicitVRLittleEndian, UltrasoundMultiFrameImageStorage

FRAMES = np.stack([small_scene(seed).frame for seed in range(3)])
CALIBRATION = np.array([[0, 0.2, 0, 10], [-0.2, 0, 0, 50], [0, 0, 0.2, -1], [0, 0, 0, 1]])
REFERENCE = np.array([[0, 0, 1, 300], [1, 0, 0, 20], [0, 1, 0, -5], [0, 0, 0, 1.0]])
PROBES = [np.array([[1, 0, 0, 100], [0, 0, -1, i], [0, 1, 0, 7], [0, 0, 0, 1.0]]) for i in range(3)]
POSES = np.array([np.linalg.inv(REFERENCE) @ probe @ CALIBRATION for probe in PROBES])


def words(matrix):
    return " ".join(map(str, np.ravel(matrix)))


def write_config(path, extra=""):
    path.write_text(
        f'<PlusConfiguration>{extra}<CoordinateDefinitions><Transform From="Image" To="Probe" '
        f'Matrix="{words(CALIBRATION)}"/></CoordinateDefinitions></PlusConfiguration>'
    )
    return path


def write_plus(path, orientation="MF", compress=True, frames=FRAMES, **changes):
    fields = {"UltrasoundImageOrientation": orientation + "A", "UltrasoundImageType": "BRIGHTNESS"}
    for i in range(min(len(frames), 3)):
        for name, matrix in (
            ("ProbeToTracker", PROBES[i]),
            ("ReferenceToTracker", REFERENCE),
            ("StylusToTracker", np.eye(4)),
        ):
            fields[f"Seq_Frame{i:04}_{name}Transform"] = words(matrix)
            fields[f"Seq_Frame{i:04}_{name}TransformStatus"] = "INVALID" if name[0] == "S" else "Ok"
        fields[f"Seq_Frame{i:04}_Timestamp"] = 5 + i / 10
    pixels = frames[
        :, :: 1 if orientation[1] == "F" else -1, :: 1 if orientation[0] == "M" else -1
    ].tobytes()
    size = words(frames.shape[::-1])
    if path.suffix == ".nrrd":
        fields["ultrasound image orientation"] = fields.pop("UltrasoundImageOrientation")
        lines = [
            "NRRD0004",
            "dimension: 3",
            "type: uint8",
            f"sizes: {size}",
            "kinds: domain domain list",
            "encoding: gz",
        ]
        lines += [f"{key}:={value}" for key, value in (fields | changes).items()]
        path.write_bytes("\n".join([*lines, "", ""]).encode() + gzip.compress(pixels))
        return path
    head = {
        "NDims": 3,
        "CompressedData": compress,
        "DimSize": size,
        "ElementSpacing": "1 1 1",
        "ElementType": "MET_UCHAR",
    }
    data = path.with_suffix(".raw") if path.suffix == ".mhd" else path
    fields = head | fields | changes | {"ElementDataFile": "LOCAL" if data == path else data.name}
    path.write_text("".join(f"{key} = {value}\n" for key, value in fields.items()))
    with data.open("ab") as file:
        file.write(zlib.compress(pixels, 1) if compress else pixels)
    return path


def region(left=0, right=175, kind=1, **changes):
    item = pydicom.Dataset()
    values = {
        "RegionSpatialFormat": kind,
        "RegionDataType": 1,
        "PhysicalUnitsXDirection": 3,
        "PhysicalUnitsYDirection": 3,
        "PhysicalDeltaX": 0.021,
        "PhysicalDeltaY": 0.02,
        "RegionLocationMinX0": left,
        "RegionLocationMaxX1": right,
        "RegionLocationMinY0": 0,
        "RegionLocationMaxY1": 191,
    }
    for name, value in (values | changes).items():
        setattr(item, name, value)
    return item


def write_dicom(path, frames=FRAMES, colours="MONOCHROME2", bits=8, syntax=None, **attributes):
    data = pydicom.Dataset()
    data.SOPClassUID, data.PatientName, data.PatientID = (
        UltrasoundMultiFrameImageStorage,
        "Secret^Name",
        "ID4711",
    )
    data.set_pixel_data(frames, colours, bits)
    data.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    for name, value in attributes.items():
        setattr(data, name, value)
    if syntax:
        data.compress(syntax)
    data.save_as(path, enforce_file_format=True)
    return path


def write_video(path, frames=FRAMES, codec="mpeg4", rotation=0, mirrored=False, aspect=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25, height=frames.shape[1], width=frames.shape[2])
        stream.codec_context.qmax = 2
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for frame in frames:
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.dstack([frame] * 3).copy(), "rgb24"))
            )
        container.mux(stream.encode())
    return path
