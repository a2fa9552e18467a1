"""Sweeps with known 3D points, and the many ways in which they are written down.

Each frame has one pixel of 255, the marker, whose place in the world is `Sweep.points`.
"""

import gzip
import zipfile
import zlib
from dataclasses import dataclass

import av
import numpy as np
from PIL import Image
from recordings import FRAMES, words, write_dicom
from scipy.spatial.transform import Rotation

CHAINS = ("probe", "two links", "backwards", "per frame", "direct")
CROPS = (None, "recorded", "also in the configuration")
MATRIX_COLUMNS = ",".join(f"m{row}{column}" for row in range(4) for column in range(4))


def shift(x, y, z=0):
    matrix = np.eye(4)
    matrix[:3, 3] = x, y, z
    return matrix


def rigid(random):
    matrix = shift(*random.uniform(-200, 200, 3))
    matrix[:3, :3] = Rotation.from_quat(random.normal(size=4)).as_matrix()
    return matrix


def pick(random, options):
    return options[random.integers(len(options))]


@dataclass
class Sweep:
    frames: np.ndarray  #: Upright, and cropped.
    spacings: np.ndarray  #: (frames, 2): row_mm, column_mm.
    poses: np.ndarray  #: From the pixels of `frames` to `space`.
    points: np.ndarray  #: (frames, 3): where each marker is.
    space: str
    fixed: dict  #: The configuration's transforms, by name.
    tracked: dict  #: A matrix for each frame, by name.
    lost: dict  #: For some frames, the name of a tracked link of the chain that is invalid.
    crop: np.ndarray | None  #: ImageToCroppedImage, which is also in `tracked`.

    def is_valid(self, name, frame):
        return not name.startswith("Stylus") and self.lost.get(frame) != name


def random_sweep(seed, chain=None, crop="any", count=4):
    random = np.random.default_rng(seed)
    chain, crop = chain or pick(random, CHAINS), pick(random, CROPS) if crop == "any" else crop
    varies = chain in ("per frame", "direct") and random.random() < 0.5
    zooms = random.choice([1, 1.3], count) if varies else np.ones(count)
    spacings = zooms[:, None] * random.uniform(0.17, 0.23, 2)
    scales = np.array([np.diag([column, row, row, 1]) for row, column in spacings])
    to_origin, mount = shift(-88, 3), rigid(random)
    probes, references = (np.array([rigid(random) for _ in range(count)]) for _ in range(2))
    to_probe = mount @ scales @ to_origin
    has_reference = chain == "direct" or random.random() < 0.7
    to_space = np.linalg.inv(references) @ probes if has_reference else probes

    fixed, tracked = {}, {"ProbeToTracker": probes}
    if chain == "probe":
        fixed["ImageToProbe"] = to_probe[0]
    elif chain == "two links":
        fixed["ImageToOriginPixel"], fixed["OriginPixelToProbe"] = to_origin, mount @ scales[0]
    elif chain == "backwards":
        fixed["ProbeToImage"] = np.linalg.inv(to_probe[0])
        tracked = {"TrackerToProbe": np.linalg.inv(probes)}
    elif chain == "per frame":
        fixed["TransducerToProbe"], tracked["ImageToTransducer"] = mount, scales @ to_origin
    else:
        tracked = {"ImageToReference": to_space @ to_probe}
    if has_reference and chain != "direct":
        tracked["ReferenceToTracker"] = references
    losable = sorted(tracked.keys() - {"ImageToTransducer"})
    lost = {int(random.integers(1, count)): pick(random, losable)} if random.random() < 0.5 else {}
    tracked["StylusToTracker"] = np.array([np.eye(4)] * count)

    frames = np.minimum(FRAMES[np.arange(count) % len(FRAMES)], 254)
    rows, columns = random.integers(20, 150, (2, count))
    frames[np.arange(count), rows, columns] = 255
    markers = np.column_stack([columns, rows, np.zeros(count), np.ones(count)])
    points = np.einsum("nij,nj->ni", to_space @ to_probe, markers)[:, :3]
    top, left = 2 * random.integers(1, 8, 2) if crop else (0, 0)
    if crop:
        tracked["ImageToCroppedImage"] = np.array([shift(-left, -top)] * count)
    if crop == "also in the configuration" and chain == "probe":
        fixed = {"ImageToImageFull": shift(left, top), "ImageFullToProbe": to_probe[0]}
    return Sweep(
        frames=frames[:, top:, left:].copy(),
        spacings=spacings,
        poses=to_space @ to_probe @ shift(left, top),
        points=points,
        space="Reference" if has_reference else "Tracker",
        fixed=fixed,
        tracked=tracked,
        lost=lost,
        crop=shift(-left, -top) if crop else None,
    )


def write_transforms(path, *transforms):
    """A PLUS configuration of (name, matrix) pairs."""
    entries = "".join(
        '<Transform From="{}" To="{}" Matrix="{}"/>'.format(*name.split("To", 1), words(matrix))
        for name, matrix in transforms
    )
    path.write_text(
        f"<PlusConfiguration><CoordinateDefinitions>{entries}"
        "</CoordinateDefinitions></PlusConfiguration>"
    )
    return path


def frame_fields(sweep, tracked):
    fields = {}
    for i in range(len(sweep.frames)):
        for name, matrices in tracked.items():
            is_valid = sweep.is_valid(name, i)
            fields[f"Seq_Frame{i:04}_{name}Transform"] = words(matrices[i if is_valid else 0])
            fields[f"Seq_Frame{i:04}_{name}TransformStatus"] = "OK" if is_valid else "MISSING"
        fields[f"Seq_Frame{i:04}_Timestamp"] = 7 + i / 10
    return fields


def metaimage_bytes(sizes, fields, data_file="LOCAL"):
    head = {"NDims": 3, "DimSize": words(sizes), "ElementType": "MET_UCHAR"}
    fields = head | fields | {"ElementDataFile": data_file}
    return "".join(f"{key} = {value}\n" for key, value in fields.items()).encode()


def nrrd_bytes(pixels, kinds, *lines):
    head = ["NRRD0005", "type: uint8", f"dimension: {pixels.ndim}", f"kinds: {kinds}"]
    head += [f"sizes: {words(pixels.shape[::-1])}", "encoding: gzip", *lines, "", ""]
    return "\n".join(head).encode() + gzip.compress(pixels.tobytes(), 0)


def as_plus(sweep, folder, random):
    """This and the other writers return the arguments of `ub.io.read`."""
    orientation, suffix = (
        pick(random, ["MF", "UF", "MN", "UN"]),
        pick(random, ["mha", "mhd", "nrrd"]),
    )
    pixels = sweep.frames[:, :: -1 if "N" in orientation else 1, :: -1 if "U" in orientation else 1]
    path, fields = folder / f"sweep.igs.{suffix}", frame_fields(sweep, sweep.tracked)
    fields["UltrasoundImageOrientation"] = orientation + "A"
    if suffix == "nrrd":
        lines = (f"{key}:={value}" for key, value in fields.items())
        path.write_bytes(nrrd_bytes(pixels, "domain domain list", *lines))
    elif suffix == "mhd":
        path.write_bytes(metaimage_bytes(pixels.shape[::-1], fields, "pixels.raw"))
        (folder / "pixels.raw").write_bytes(pixels.tobytes())
    else:
        header = metaimage_bytes(pixels.shape[::-1], fields | {"CompressedData": True})
        path.write_bytes(header + zlib.compress(pixels.tobytes(), 0))
    config = write_transforms(folder / "config.xml", *sweep.fixed.items()) if sweep.fixed else None
    return {"path": path, "config": config}


def _write_turned_video(path, frames, turns):
    stored = np.rot90(frames, -turns, (1, 2))
    with av.open(str(path), "w") as container:
        height, width = stored.shape[1:]
        stream = container.add_stream("png", rate=25, height=height, width=width, pix_fmt="gray")
        stream.set_display_rotation(90 * turns)
        for frame in stored:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), "gray")))
        container.mux(stream.encode())


def as_table(sweep, folder, random):
    kind, count = pick(random, ["images", "a.npy", "a.dcm", "a.mov"]), len(sweep.frames)
    path, index = folder / kind, pick(random, ["frame", "frame_index", None])
    keys = list(range(count))
    if kind == "images":
        index, keys = "image", [f"images/{i}/scan.png" for i in range(count)]
        for key, frame in zip(keys, sweep.frames, strict=True):
            (folder / key).parent.mkdir(parents=True)
            Image.fromarray(frame).save(folder / key, compress_level=0)
    elif kind == "a.npy":
        np.save(path, sweep.frames)
    elif kind == "a.dcm":
        write_dicom(path, sweep.frames, PixelSpacing=[1, 1])
    else:
        _write_turned_video(path, sweep.frames, int(random.integers(4)))
    rows = [[index, MATRIX_COLUMNS]]
    for i in random.permutation(count) if index else range(count):
        cells = ["NaN"] * 16 if i in sweep.lost else map(str, sweep.poses[i].ravel())
        rows.append([str(keys[i]), *cells])
    (folder / "poses.csv").write_text("\n".join(",".join(row[not index :]) for row in rows))
    return {"path": path, "poses": folder / "poses.csv"}


def _geometry(pixel_to_ras, random):
    """NRRD's lines for a matrix, in any handedness and unit."""
    space, signs = pick(random, [("left-posterior-superior", (-1, -1, 1)), ("RAS", (1, 1, 1))])
    unit, size_mm = pick(random, [("mm", 1), ("cm", 10), ("m", 1000), ("µm", 0.001)])
    *axes, origin = (
        "({},{},{})".format(*column) for column in pixel_to_ras[:3].T * signs / size_mm
    )
    units = f'space units: "{unit}" "{unit}" "{unit}"'
    return (
        f"space: {space}",
        units,
        f"space origin: {origin}",
        f"space directions: {' '.join(axes)}",
    )


def as_slicer_bundle(sweep, folder, random):
    """It has no way to call a pose invalid, so lost frames are placed too."""
    sweep.lost, sweep.space = {}, "RAS"
    path, nodes = folder / "sweep.seq.mrb", []
    with zipfile.ZipFile(path, "w") as bundle:
        for i in random.permutation(len(sweep.frames)):
            lines = _geometry(sweep.poses[i], random)
            data = nrrd_bytes(sweep.frames[i][None], "domain domain domain", *lines)
            bundle.writestr(f"sweep.seq/Data/Scan {9 - i}.nrrd", data)
            nodes.append(f'<Volume id="v{i}" references="display:d;storage:s{i};"/>')
            nodes.append(f'<VolumeArchetypeStorage id="s{i}" fileName="Data/Scan%20{9 - i}.nrrd"/>')
        index = ";".join(f"v{i}:{i / 10}" for i in range(len(sweep.frames)))
        nodes.append(f'<Sequence id="q" singletonTag="SequenceIndex" indexValues="{index}"/>')
        bundle.writestr("sweep.seq/sweep.mrml", f"<MRML>{''.join(nodes)}</MRML>")
    return {"path": path}


def as_slicer_files(sweep, folder, random):
    """The scale is in the header or in the transform, whose file is found or given."""
    count, (row_mm, column_mm) = len(sweep.frames), sweep.spacings[0]
    in_header = (sweep.spacings == sweep.spacings[0]).all() and random.random() < 0.5
    own = shift(4, -9) @ np.diag([column_mm, row_mm, row_mm, 1]) if in_header else np.eye(4)
    *lines, directions = _geometry(own, random)
    times = f"axis 3 index values:={words(7 + np.arange(count) / 10)}"
    path, name = folder / "Day1-Image.seq.nrrd", f"ImageTo{sweep.space}"
    path.write_bytes(
        nrrd_bytes(
            sweep.frames[:, None], "domain domain domain list", *lines, directions + " none", times
        )
    )
    sweep.lost = dict.fromkeys(sweep.lost, name)
    fields = frame_fields(sweep, {name: sweep.poses @ np.linalg.inv(own)})
    is_given = random.random() < 0.5
    poses = folder / ("tracking.seq.mha" if is_given else f"Day1-{name}.seq.mha")
    poses.write_bytes(metaimage_bytes((0, 0, count), fields))
    return {"path": path, "poses": poses if is_given else None}


WRITERS = (as_plus, as_table, as_slicer_bundle, as_slicer_files)
