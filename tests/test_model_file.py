import json

import numpy as np
import pytest
import safetensors.numpy
from helpers import MODELS, ROOT, arch, assert_same, small_scene

import usbone_fast as ub
from usbone_fast.model import serialise

RELEASED = sorted((ROOT / "tests/released").glob("*.safetensors"))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_a_plain_safetensors_file(name, tmp_path):
    ub.Model(name).save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == (ROOT / f"models/{name}.safetensors").read_bytes()
    with safetensors.safe_open(tmp_path / "model", "np") as file:
        description = json.loads(file.metadata()["usbone"])
    assert description["method"] == name
    assert ub.Model(tmp_path / "model").description == description


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_file_of_a_released_version_gives_what_it_gave_then(path):
    model = ub.Model(path)
    assert f"-{model.description['format_version']}-" in path.name
    surface = ub.Segmenter(model)(arch(), 0.1, geometry=ub.LinearField(0, 0, *arch().shape))
    then = np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1)
    assert len(then) >= 10
    np.testing.assert_allclose(np.c_[surface.points, surface.confidence], then, atol=0.02)


def test_each_released_version_has_a_file():
    assert {ub.Model(path).description["format_version"] for path in RELEASED} == {1, 2}


def test_the_bundled_models_are_small():
    assert sum(len(ub.Model(name).native.bytes()) for name in MODELS) < 15e6


@pytest.mark.parametrize("name", MODELS)
def test_any_truncation_or_changed_byte_is_refused(name):
    whole, random = ub.Model(name).native.bytes(), np.random.default_rng(0)
    for size in (0, 4, 8, 100, len(whole) // 2, len(whole) - 1):
        with pytest.raises(ub.ModelError, match="truncated"):
            ub.Model(whole[:size])
    for place in [*range(12), *random.integers(len(whole), size=100)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << random.integers(8)
        with pytest.raises(ub.ModelError):
            ub.Model(bytes(damaged))


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "text").write_text("This is not a model at all.")
    (tmp_path / "foreign").write_bytes(safetensors.numpy.save({"a": np.zeros(3)}))
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(513 * 2**20)
    causes = {
        "text": "not a safetensors",
        "foreign": "no 'usbone'",
        "huge": "512 MB",
        "no": "not a file",
    }
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=f"{name}.*{cause}"):
            ub.Segmenter(tmp_path / name)
    with pytest.raises(ValueError, match="cannot read"):
        ub.Segmenter(tmp_path)


def edited(name, path, value):
    """A model with a sound checksum, and one entry of its description or tensors changed."""
    model = ub.Model(name)
    description, tensors = model.description, {k: t.copy() for k, t in model.tensors().items()}
    *parents, last = path
    target = tensors if path[0] in tensors else description
    for key in parents:
        target = target[key]
    if value is None:
        del target[last]
    else:
        target[last] = value
    return serialise(description, tensors)


LAYERS = ("parameters", "layers")


@pytest.mark.parametrize(
    ("name", "path", "value", "cause"),
    [
        ("forest", ["format_version"], 4, "format version 4"),
        ("forest", ["format_version"], 1.5, "format version 1.5"),
        ("forest", ["max_rows"], 256, "max_rows needs format version 3"),
        ("forest", ["calibration"], [[0, 0]], "number of calibration knots"),
        ("forest", ["calibration"], [[0.5, 0], [0.5, 1]], "/calibration/1/0"),
        ("forest", ["calibration"], [[0, 0.6], [1, 0.5]], "calibration falls"),
        ("forest", ["calibration"], [[0, 0], [1, 1.5]], "/calibration/1/1"),
        ("logistic", ["bias"], np.array([np.inf], np.float16), "NaN or infinite"),
        ("forest", ["method"], "magic", "method 'magic'"),
        ("forest", ["pitch_mm"], 1e-9, "pitch_mm"),
        ("forest", ["pitch_mm"], "fine", "must be a number"),
        ("forest", ["tracing"], None, "lacks /tracing"),
        ("forest", ["parameters", "scales"], [], "number of scales"),
        ("forest", ["child", 0], 0, "reached twice"),
        ("forest", ["child", 0], 2**31 - 1, "missing node"),
        ("forest", ["feature", 0], 3336, "missing feature"),
        ("forest", ["threshold", 0], np.nan, "NaN"),
        ("forest", ["votes"], np.zeros((1, 16), np.uint16), "missing leaf"),
        ("forest", ["root"], np.zeros(0, np.int32), "0 trees"),
        ("forest", ["root"], np.zeros(1), "type I32"),
        ("logistic", ["weight"], np.zeros(5, np.float32), "wrong shape"),
        ("logistic", ["bias"], None, "lacks tensor 'bias'"),
        ("foroughi", ["parameters", "sigma_mm"], 1e9, "sigma_mm"),
        ("fusion", [*LAYERS, 1, "inputs"], [3], "layer 1.*cyclic"),
        ("fusion", [*LAYERS, 1, "inputs"], [0, 0], "one input"),
        ("fusion", [*LAYERS, 1, "channels"], 7, "wrong shape"),
        ("fusion", [*LAYERS, 1, "channels"], 10**6, "between 1 and 1024"),
        ("fusion", [*LAYERS, 1, "relu"], False, "no ReLU"),
        ("fusion", [*LAYERS, 2, "op"], "upsample", "larger than the input"),
        ("fusion", [*LAYERS, 2, "op"], "attention", "op 'attention'"),
        ("fusion", [*LAYERS, 3], {"op": "concat", "inputs": [1, 2]}, "different sizes"),
        ("fusion", [*LAYERS, -1], None, "the output"),
        ("fusion", [*LAYERS], [{"op": "input", "source": "image"}] * 300, "number of layers"),
        ("fusion", ["layer1.range", 0], 0, "range"),
        ("fusion", ["parameters", "precision"], "int4", "float32 or int8"),
    ],
)
def test_an_inconsistent_model_is_refused_by_name(name, path, value, cause):
    with pytest.raises(ub.ModelError, match=cause):
        ub.Model(edited(name, path, value))


def test_replace_changes_a_copy():
    model, frame = ub.Model("forest"), small_scene(0).frame
    assert len(ub.Segmenter(model.replace(no_bone_cost=0))(frame, 0.2).points) == 0
    assert len(ub.Segmenter(model)(frame, 0.2).points) > 0
    with pytest.raises(ValueError, match="no parameter 'colour'"):
        model.replace(colour=1)


def test_half_precision_tensors_are_widened_exactly():
    model, frame = ub.Model("fusion").replace(precision="float32"), small_scene(0).frame
    halves = {name: t.astype(np.float16) for name, t in model.tensors().items()}
    assert any((np.abs(t[t != 0]) < np.finfo(np.float16).tiny).any() for t in halves.values())
    narrow = ub.Model(serialise(model.description, halves))
    wide = ub.Model(serialise(model.description, narrow.tensors()))
    assert len(narrow.native.bytes()) < 0.6 * len(wide.native.bytes())
    assert_same(ub.Segmenter(narrow)(frame, 0.2), ub.Segmenter(wide)(frame, 0.2))
