"""Run clang-tidy once on each source of a build folder, for the widest instruction set."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

build = Path(sys.argv[1])
program = Path(sys.executable).with_name("clang-tidy")
entries = json.loads((build / "compile_commands.json").read_text())
entries = [entry for entry in entries if entry["file"].endswith(".cpp")]
entries.sort(key=lambda entry: "-mavx512f" in entry["command"])
chosen = {e["file"]: e for e in entries if not Path(e["file"]).is_relative_to(build.resolve())}
for entry in chosen.values():
    entry["command"] = re.sub(r" -fno-tree-\S+", "", entry["command"])  # Only GCC knows these.
(build / "tidy").mkdir(exist_ok=True)
(build / "tidy/compile_commands.json").write_text(json.dumps(list(chosen.values())))


def tidy(source):
    command = [
        Path(sys.executable).with_name("clang-tidy"),
        "--quiet",
        "-p",
        build / "tidy",
        source,
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode != 0


with ThreadPoolExecutor(os.cpu_count()) as pool:
    failed = sum(pool.map(tidy, chosen))
print(f"clang-tidy: {failed} of {len(chosen)} files have findings")
sys.exit(failed > 0)
