import numpy as np
import pytest
from helpers import small_scene, speckle

import usbone_fast as ub
from usbone_fast import architecture, training
from usbone_fast.training.job import Job

torch = pytest.importorskip("torch", reason="needs the 'train' extra")

from usbone_fast.training.network import fit, trainer  # noqa: E402
from usbone_fast.training.network.augmentation import VariedBatches  # noqa: E402
from usbone_fast.training.network.module import GraphModule  # noqa: E402
from usbone_fast.training.network.options import WORLD, NetworkOptions  # noqa: E402

TINY = {
    "widths": (8, 16, 16),
    "phase_widths": (4, 4),
    "pitch_mm": 0.4,
    "window_px": 80,
    "batch": 4,
    "progress": False,
    "threads": 1,
    "device": "cpu",
}


@pytest.mark.parametrize("shape", [(64, 96), (45, 71)])
@pytest.mark.parametrize("block", [1, 2])
def test_float_results_match_pytorch(shape, block):
    options = NetworkOptions(widths=(6, 8, 12), block=block, precision="float32")
    layers = trainer.graph("fusion", options)
    torch.manual_seed(0)
    module = GraphModule(layers, block)
    image, phase = speckle(shape), speckle(shape, 1) / 255
    inputs = torch.from_numpy(image / 255)[None, None], torch.from_numpy(phase)[None, None]
    with torch.no_grad():
        for _ in range(30):  # Gives the normalisation statistics worth folding.
            module(*inputs)
        expected = torch.sigmoid(module.eval()(*inputs))[0, 0].numpy()
    model = trainer.assemble("fusion", options, layers, module.folded_weights(), {})
    np.testing.assert_allclose(ub.kernels.network(image, phase, model), expected, rtol=1e-4)


@pytest.mark.parametrize("method", ["fusion", "unet"])
def test_a_network_learns(manifest, method):
    model = ub.train(method, manifest, validation=manifest, steps=200, learning_rate=0.02, **TINY)
    scenes = [small_scene(seed) for seed in range(20, 24)]
    unseen = ub.Dataset.from_arrays([s.frame for s in scenes], [s.label for s in scenes], 0.2)
    assert ub.evaluate(model, unseen)["f2"] > 0.8


@pytest.mark.parametrize(("method", "inputs"), [("fusion", "image"), ("unet", "image,phase")])
def test_the_paper_s_recipes_train(manifest, method, inputs):
    model = ub.train(method, manifest, recipe="paper", inputs=inputs, steps=2, **TINY)
    layers = model.description["parameters"]["layers"]
    assert [layer["source"] for layer in layers if layer["op"] == "input"] == ["image", "phase"]
    assert model.description["tracing"]["localisation"] == "centre"


def test_the_world_recipe_learns(manifest):
    model = ub.train(
        "unet", manifest, recipe="world", validation=manifest, steps=300, learning_rate=0.01, **TINY
    )
    assert ub.evaluate(model, manifest)["f2"] > 0.7


@pytest.mark.parametrize("recipe", ["bundled", "world"])
def test_an_interrupted_run_resumes_exactly(manifest, tmp_path, monkeypatch, recipe):
    tiny = TINY | {"recipe": recipe}
    whole = ub.train("fusion", manifest, steps=8, **tiny)
    steps_run = []
    learning_rate = fit._learning_rate

    def interrupt_once(step, options):
        if step == 5 and 5 not in steps_run:
            steps_run.append(5)
            raise KeyboardInterrupt
        steps_run.append(step)
        return learning_rate(step, options)

    monkeypatch.setattr(fit, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fit, "_learning_rate", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        ub.train("fusion", manifest, tmp_path / "model", steps=8, **tiny)
    with pytest.raises(ValueError, match="unfinished run"):
        ub.train("fusion", manifest, tmp_path / "model", steps=9, **tiny)
    steps_run[:] = [5]
    resumed = ub.train("fusion", manifest, tmp_path / "model", steps=8, **tiny)
    assert set(steps_run) == {5, 6, 7}
    assert resumed.native.bytes() == whole.native.bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("start", ["fusion", "unet"])
def test_fine_tuning_learns_a_user_s_convention(start):
    # These labels lie 1 mm below the centre of the echo.
    scenes = [small_scene(seed) for seed in range(4)]
    dataset = ub.Dataset.from_arrays(
        [s.frame for s in scenes], [np.roll(s.label, 5, 0) for s in scenes], 0.2
    )
    tuned = ub.train(start, dataset, start=start, steps=60, batch=2, threads=1, progress=False)
    assert ub.evaluate(tuned, dataset)["error_mm"] < 0.6 * ub.evaluate(start, dataset)["error_mm"]
    assert tuned.fingerprints > ub.Model(start).fingerprints


@pytest.mark.parametrize("change", ["label", "spacing", "subject"])
def test_a_run_does_not_resume_on_changed_data(tmp_path, monkeypatch, change):
    scene, output = small_scene(0), tmp_path / "model"

    def dataset(change=None):
        label = np.roll(scene.label, 3 * (change == "label"), 0)
        spacing = 0.21 if change == "spacing" else 0.2
        return ub.Dataset.from_arrays([scene.frame], [label], spacing, [change == "subject"])

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(fit, "activation_ranges", interrupt)
        with pytest.raises(KeyboardInterrupt):
            ub.train("unet", dataset(), output, steps=2, **TINY)
    saved = (tmp_path / "model.checkpoint").read_bytes()
    with pytest.raises(ValueError, match="other frames, labels, spacing"):
        ub.train("unet", dataset(change), output, steps=2, **TINY)
    assert (tmp_path / "model.checkpoint").read_bytes() == saved


def test_a_second_run_into_one_file_is_refused(manifest, tmp_path, monkeypatch):
    def second_run(step, options):
        with pytest.raises(OSError, match="another run"):
            ub.train("unet", manifest, tmp_path / "model", steps=1, **TINY)
        refused.append(step)
        return 1e-3

    refused = []
    monkeypatch.setattr(fit, "_learning_rate", second_run)
    ub.train("unet", manifest, tmp_path / "model", steps=1, **TINY)
    assert refused == [0]


@pytest.mark.parametrize("method", ["fusion", "unet"])
@pytest.mark.parametrize("skips", [False, True])
@pytest.mark.parametrize("convs", [1, 3])
def test_a_graph_gives_back_its_settings(method, skips, convs):
    chosen = {"inputs": ("image", "phase"), "widths": (4, 9, 7), "convs": convs, "skips": skips}
    chosen |= {"phase_widths": (5, 6)} if method == "fusion" else {}
    assert architecture.settings(trainer.graph(method, NetworkOptions(**chosen))) == chosen


def test_fine_tuning_records_its_true_widths_and_says_what_changed(manifest, capsys):
    tuned = ub.train("unet", manifest, start="default", steps=1, threads=1)
    assert tuned.training["options"]["widths"] == [16, 48, 64, 96, 128]
    said = capsys.readouterr().err
    assert "on the training frames" in said
    assert "not calibrated" in said


def test_datasets_are_drawn_from_by_their_shares(manifest):
    scene = small_scene(0)
    empty = ub.Dataset.from_arrays([scene.frame] * 3, [scene.label * 0] * 3, 0.2)
    dataset, sources = training._open([manifest, empty], None)
    job = Job(dataset, 0, 1, False, None, None, None, sources)
    for shares, least, most in (((1, 99), 0, 0.1), ((99, 1), 0.7, 1)):
        batches = VariedBatches(job, WORLD._replace(shares=shares), with_phase=False)
        windows = [batches.labelled(c) for step in (0, 2, 5) for c in batches.canvases(step)]
        assert least <= np.mean([len(window.bone) > 0 for window in windows]) <= most
    with pytest.raises(ValueError, match="one number for each of the 2"):
        ub.train("unet", [manifest, empty], recipe="world", shares=1)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_an_error(manifest):
    with pytest.raises(RuntimeError, match="no usable GPU"):
        ub.train("unet", manifest, **TINY | {"device": "cuda"})
