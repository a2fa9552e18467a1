import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import MODELS, files, python, read_csv, small_scene, usbone
from PIL import Image

import usbone_fast as ub
from usbone_fast.drawing import confidence_colours
from usbone_fast.model import serialise


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for seed in (2, 10):
        Image.fromarray(small_scene(seed).frame).save(tmp_path / f"in/frame {seed}.png")
    Image.new("L", (64, 64)).save(tmp_path / "in/blank.PNG")
    (tmp_path / "in/notes.txt").write_text("Not an image.")
    return tmp_path


def segment(folder, *options, inputs=("in",), status=0):
    return usbone(
        "segment", *inputs, "-o", "out", "--spacing", 0.2, *options, cwd=folder, status=status
    )


def test_segment_writes_the_library_s_points_and_pictures(folder):
    segment(folder, "--features")
    rows = read_csv(folder / "out/points.csv")
    assert list(rows[0]) == ["source", "frame", "row", "column", "confidence"]
    surface = ub.Segmenter()(small_scene(2).frame, 0.2)
    written = [
        [float(r[k]) for k in ("row", "column", "confidence")] for r in rows if "2" in r["source"]
    ]
    np.testing.assert_allclose(
        written, np.column_stack([surface.points, surface.confidence]), atol=1e-3
    )
    frames = read_csv(folder / "out/frames.csv")
    assert [row["source"][3:] for row in frames] == ["blank.PNG", "frame 2.png", "frame 10.png"]
    assert [row["points"] for row in frames[:2]] == ["0", str(len(surface.points))]
    assert len(files(folder / "out")) == 2 + 3 + 3 + 1  # Tables, pictures and the record.
    picture = np.asarray(Image.open(folder / "out/overlays/frame 2.png").convert("RGB"))
    colours = picture[tuple(np.round(surface.points).astype(int).T)]
    np.testing.assert_allclose(colours, confidence_colours(surface.confidence), atol=14)


def test_an_unreadable_file_is_named_and_the_rest_are_done(folder):
    (folder / "in/broken.png").write_bytes((folder / "in/frame 2.png").read_bytes()[:999])
    result = segment(folder, inputs=("in", "absent.png"), status=1)
    assert "broken.png" in result.stderr
    assert "absent.png" in result.stderr
    assert len({row["source"] for row in read_csv(folder / "out/points.csv")}) == 2
    assert sum(bool(row["error"]) for row in read_csv(folder / "out/frames.csv")) == 2


def test_earlier_results_survive_all_but_a_forced_and_finished_run(folder):
    segment(folder)
    (folder / "out/overlays/mine.txt").write_text("mine")
    before = files(folder / "out")
    assert "--force" in segment(folder, status=2).stderr
    segment(folder, "--force", inputs=("in/notes.txt",), status=2)
    assert files(folder / "out") == before
    segment(folder, "--force", "--model", "forest")
    after = files(folder / "out")
    assert after.keys() == before.keys()
    assert after["points.csv"] != before["points.csv"]


def test_stacks_namesakes_and_names_like_formulas(folder):
    pages = [Image.fromarray(small_scene(seed).frame.astype("u2") * 257) for seed in (2, 10)]
    pages[0].save(folder / "=ü,1.tif", save_all=True, append_images=pages[1:])
    pages[0].save(folder / "=ü,1.png")
    segment(folder, inputs=("=ü,1.tif", "=ü,1.png"))
    found = {(row["source"], row["frame"]) for row in read_csv(folder / "out/points.csv")}
    assert found == {("'=ü,1.tif", "0"), ("'=ü,1.tif", "1"), ("'=ü,1.png", "0")}
    assert len(files(folder / "out/overlays")) == 2


def test_overlays_are_not_taken_for_input(folder):
    for _ in range(2):
        segment(folder, "--force", inputs=(".",))
    assert len(read_csv(folder / "out/frames.csv")) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "give --spacing"),
        (["--spacing", "0,1"], "decimal points"),
        (["--spacing", "100"], "between 0.005 and 2"),
        (["--spacing", "0.1", "--model", "in/notes.txt"], "not a safetensors"),
        (["--spacing", "0.1", "--value-range", "9", "1"], "black below white"),
    ],
)
def test_bad_arguments_write_nothing(folder, options, cause):
    assert cause in usbone("segment", "in", "-o", "out", *options, cwd=folder, status=2).stderr
    assert not (folder / "out").exists()


def test_demo(tmp_path):
    for name in ("usbone-demo", "usbone-demo-2"):
        assert "ms a frame" in usbone("demo", "--frames", 2, cwd=tmp_path).stdout
        assert (tmp_path / name / "timings.csv").exists()


def test_info():
    text = usbone("info", USBONE_ISA="baseline").stdout
    assert all(word in text for word in (ub.__version__, "set: baseline", *MODELS))
    assert '"pitch_mm": 0.2' in usbone("info", "--model", "forest").stdout


@pytest.mark.parametrize(
    ("model", "pitch", "step"), [("unet", "0.3", "32"), ("fusion", "0.2", "64")]
)
def test_an_exported_network_gives_the_same_in_onnx_runtime(tmp_path, model, pitch, step):
    usbone("export", model, "-o", tmp_path / "net.onnx")
    onnx.checker.check_model(tmp_path / "net.onnx", full_check=True)
    image = small_scene(0).frame[:, :128].astype(np.float32)
    inputs = {"image": image, "phase": ub.kernels.local_phase(image, 0.2)}
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    facts = session.get_modelmeta().custom_metadata_map
    assert int(facts.pop("max_rows", 0)) == ub.Model(model).description.get("max_rows", 0)
    assert facts == {"pitch_mm": pitch, "size_step": step}
    (found,) = session.run(None, {i.name: inputs[i.name][None, None] for i in session.get_inputs()})
    description = ub.Model(model).description
    description["parameters"].pop("gates", None)
    ungated = ub.Model(serialise(description, ub.Model(model).tensors()))
    expected = ub.kernels.network(*inputs.values(), ungated.replace(precision="float32"))
    assert expected.max() > 0.9
    np.testing.assert_allclose(found[0, 0], expected, atol=1e-4)
    assert "only a network" in usbone("export", "forest", "-o", tmp_path / "x", status=2).stderr


def test_segmenting_imports_no_heavy_library():
    code = "import sys, usbone_fast as ub; ub.Segmenter()([[0]], 0.1); print(*sys.modules)"
    loaded = set(python("-c", code).stdout.split())
    assert "numpy" in loaded
    assert not loaded & {"torch", "scipy", "sklearn", "PIL", "matplotlib", "click"}
