import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from helpers import ROOT

ORDER = ["io", "datasets", "simulation", "evaluation", "training", "batch", "live", "cli"]
SOURCE = ROOT / "python"
#: The folders of cpp/src. What lies in none of them, the C interface, comes last.
STAGES = "portable core model field grid features phase methods trace pipeline sweep registration"
CPP_ORDER = [*STAGES.split(), "gpu", ""]
CPP = ROOT / "cpp/src"


def imported(path):
    package = ".".join(path.relative_to(SOURCE).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".")[1] for alias in node.names)


def test_imports_point_one_way():
    for place, name in enumerate(["gpu", *ORDER]):
        paths = list((SOURCE / "usbone_fast" / name).rglob("*.py"))
        assert paths
        for path in paths:
            assert not set(imported(path)) & set(ORDER[place:]) - {name}, path


def imported_at_run_time(node):
    if isinstance(node, ast.ImportFrom) and node.level:
        yield node
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_at_run_time(child)


def test_no_modules_import_each_other():
    paths = {".".join(p.relative_to(SOURCE).with_suffix("").parts): p for p in SOURCE.rglob("*.py")}
    graph = TopologicalSorter()
    for name, path in paths.items():
        for node in imported_at_run_time(ast.parse(path.read_text("utf-8"))):
            module = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
            graph.add(name, module, *(f"{module}.{alias.name}" for alias in node.names))
    assert len(list(graph.static_order())) > len(paths)  # A cycle raises, with its members.


def included(path):
    return re.findall(r'^#include ["<](.+?)[">]', path.read_text("utf-8"), re.MULTILINE)


def folder(name):
    return name.partition("/")[0] if "/" in name else ""


def is_plan(name):
    return folder(name) == "gpu" or name.endswith(("_plan.hpp", "_plan.cpp"))


def cpp_includes():
    """(file, header) for the library's own headers, by the names that include them."""
    for path in CPP.rglob("*.[ch]pp"):
        for header in included(path):
            if (CPP / header).exists() or header.endswith(".cuh"):
                yield path.relative_to(CPP).as_posix(), header


def test_cpp_includes_point_one_way():
    pairs = [pair for pair in cpp_includes() if not pair[1].endswith(".cuh")]
    assert len(pairs) > 100
    for name, header in pairs:
        if header != "gpu/planner.hpp":
            assert CPP_ORDER.index(folder(header)) <= CPP_ORDER.index(folder(name)), (name, header)


def test_only_plans_see_the_gpu():
    pairs = [pair for pair in cpp_includes() if pair[1].endswith(".cuh") or is_plan(pair[1])]
    assert pairs
    assert [pair for pair in pairs if not is_plan(pair[0])] == []


def test_no_method_includes_another():
    for name, header in cpp_includes():
        if name.startswith("methods/") and header.count("/") == 2:
            assert header.split("/")[1] == name.split("/")[1], (name, header)


def test_what_nvrtc_compiles_needs_nothing_of_the_host_s():
    for_host_only = {"bit", "cmath"}  # Under #ifndef __CUDACC__.
    for path in [*(CPP / "portable").iterdir(), *(ROOT / "cuda").glob("*.cuh")]:
        for header in set(included(path)) - for_host_only:
            is_kernel = header.endswith(".cuh") and path.suffix == ".cuh"
            assert is_kernel or folder(header) == "portable" or header == "usbone/geometry.hpp"
    assert included(ROOT / "cpp/include/usbone/geometry.hpp") == []
