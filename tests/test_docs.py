"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import shlex
import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, blocks, scene, usbone, write_dataset
from PIL import Image
from recordings import FRAMES, POSES, write_config, write_plus, write_video

import usbone_fast as ub

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
#: Training is cut short, and the options that it would run with stay as they are.
SHORT = {
    "unet": ["--set", "steps=2"],
    "forest": ["--set", "positives=200", "--set", "negatives=400"],
}


def shortened(arguments):
    if arguments[0] == "cross-validate":
        small = " positives=200 negatives=400"
        return [*(each + small * each.startswith("forest") for each in arguments), "--splits", "2"]
    return arguments + (SHORT[arguments[1]] if arguments[0] == "train" else [])


def with_blocks(*languages):
    pages = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    for name, seeds in (("frames", range(4)), ("others", range(4, 28)), ("test", range(28, 30))):
        lines = write_dataset(folder / name, seeds).read_text().splitlines()
        rows = [f"{name}/{line}".replace(",labels", f",{name}/labels") for line in lines[1:]]
        (folder / f"{name}.csv").write_text("\n".join([lines[0], *rows]))
    shutil.copytree(folder / "test/labels", folder / "other_tool")
    for name in ("scans/0.png", "extra.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(scene(0).frame).save(folder / name)
    (folder / "images").mkdir()
    lines = ["image," + ",".join(f"m{r}{c}" for r, c in np.ndindex(4, 4))]
    for number, (frame, pose) in enumerate(zip(FRAMES, POSES, strict=True)):
        Image.fromarray(frame).save(folder / f"images/{number}.png")
        lines.append(",".join(map(str, [f"{number}.png", *pose.ravel()])))
    (folder / "poses.csv").write_text("\n".join(lines))
    write_video(folder / "clip.mp4")
    write_plus(folder / "sweep.mha")
    write_config(folder / "PlusDeviceSet.xml")
    ub.io.write_mesh(folder / "femur.stl", ub.simulation.phantom_bone())
    return folder


@pytest.fixture
def folder(template, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "work"))


def serve(arguments):
    """Until it listens, with a port of ours in place of each of the example's."""
    with socket.create_server(("127.0.0.1", 0)) as scanner:
        arguments = [a.replace("18944", str(scanner.getsockname()[1])) for a in arguments]
        command = [sys.executable, "-m", "usbone_fast", *arguments, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            first_line = server.stdout.readline()
            server.terminate()
            server.communicate()
    assert first_line.startswith("Serving")


@with_blocks("sh")
def test_commands_run(page, folder):
    if page.name == "adapting.md":
        pytest.skip("test_adapting.py follows it")
    if page.name == "evaluation.md":
        ub.Model("forest").save("ours.safetensors")
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "make":
            assert f"\nmake {arguments[0]}\n" in (ROOT / ".ci/run").read_text()
        elif arguments[0] == "serve":
            serve(arguments)
        elif arguments[0] == "register":  # The example's sweep is not of the example's femur.
            assert "NOT TRUSTED" in usbone(*arguments, status=3).stdout
        else:
            assert program == "usbone"
            if arguments[:2] == ["train", "unet"] and not find_spec("torch"):
                pytest.skip("needs PyTorch")
            usbone(*shortened(arguments))


@with_blocks("python")
def test_python_runs(page, folder):
    if page.name == "gpu.md":
        pytest.skip("tests/gpu runs it")
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    if page.name == "datasets.md":
        assert ub.evaluate("default", names["drawn"])["frames"] == 2
    elif page.name == "evaluation.md":
        assert ub.Model("calibrated.safetensors")
    else:
        assert len(names["surface"].points)


@with_blocks("c", "cpp", "cmake")
def test_compiled_examples_are_excerpts_of_tested_programs(page):
    paths = [
        *filter(lambda path: path.is_file(), ROOT.glob("examples/*/*")),
        ROOT / "tests/cpp/test_gpu.cpp",
    ]
    programs = ["".join(path.read_text().split()) for path in paths]
    for code in (code for language in ("c", "cpp", "cmake") for code in blocks(page, language)):
        parts = ["".join(part.split()) for part in code.split("\n\n")]
        assert any(all(part in program for part in parts) for program in programs), code


def test_the_example_manifest_is_read(folder):
    (text,) = blocks(ROOT / "docs/datasets.md", "csv")
    shutil.copy("frames/images/0.png", "frames/images/001.png")
    shutil.copy("frames/labels/0.png", "frames/labels/001.png")
    Path("frames/example.csv").write_text(text)
    assert ub.evaluate("default", "frames/example.csv")["f2"] > 0.8


def test_the_references_name_everything():
    python, native = (
        (ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("api", "embedding")
    )
    for name in (*ub.__all__, *ub.kernels.__all__):
        assert re.search(rf"[`.]{name}\b", python), name
    headers = ROOT / "cpp/include/usbone"
    functions = re.findall(r"(usbone_\w+)\(", (headers / "usbone.h").read_text())
    for name in (*functions, *(path.name for path in headers.glob("*.hpp"))):
        assert f"`{name}`" in native


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        text = (page.parent / (name or page.name)).read_text("utf-8", "replace").lower()
        titles = [re.sub(r"[^\w -]", "", title) for title in re.findall(r"(?m)^#+ (.*)", text)]
        assert anchor.replace("-", " ") in ["", *(title.replace("-", " ") for title in titles)]
