"""Configures lit. Run it on the build folder's mirror of a test: `lit build/test/FOLDER/FILE`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

TEST_DIR = Path(__file__).resolve().parent
sys.path.insert(0, str(TEST_DIR))

from lit_format import HeddleTest  # noqa: E402

# lit starts each test with a nearly empty environment; variables with these prefixes are kept.
KEPT_VARIABLES = ("HEDDLE_", "CUDA", "NVCC_", "NVIDIA_", "ASAN_", "LSAN_", "UBSAN_", "CXX", "XDG_")


def has_gpu(heddle, environment):
    if not heddle.exists():
        return False
    command = [heddle, "devices", "--json"]
    listing = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if listing.returncode != 0:
        lit_config.fatal(f"`heddle devices` failed: {listing.stderr}")
    return bool(json.loads(listing.stdout))


if not hasattr(config, "build_dir"):
    lit_config.fatal("name the tests through the build folder, as in `lit build/test`")

build_dir = Path(config.build_dir)
heddle = Path(lit_config.params.get("heddle", build_dir / "bin" / "heddle"))

config.name = "heddle"
config.test_format = HeddleTest()
config.suffixes = [".hd", ".test"]
config.excludes = ["Inputs", "unit", "__pycache__"]
config.test_source_root = str(TEST_DIR)
config.test_exec_root = str(build_dir / "test")

config.substitutions += [
    ("%heddle", str(heddle)),
    ("%python", config.python),
    ("%nvcc", config.nvcc),
    ("%fuzz", f"env PYTHONPATH={TEST_DIR.parent / 'tools'} {config.python} -B -m random_programs"),
    ("%examples", str(TEST_DIR.parent / "dsl_examples")),
    ("%include", str(TEST_DIR.parent / "runtime" / "include")),
]

# `not` and `split-file` lie beside FileCheck. Scripts that call `python3` need the one with NumPy.
tools = [Path(config.filecheck).resolve(), Path(config.nvcc), Path(config.python)]
tool_folders = [str(tool.parent) for tool in tools]
config.environment.update(
    {name: value for name, value in os.environ.items() if name.startswith(KEPT_VARIABLES)},
    PATH=os.pathsep.join([*tool_folders, config.environment["PATH"]]),
    PYTHONPATH=os.pathsep.join(filter(None, [str(TEST_DIR), os.environ.get("PYTHONPATH")])),
    HEDDLE=str(heddle),
    HEDDLE_TEST_NVCC=config.nvcc,
    HEDDLE_CACHE_DIR=str(build_dir / "kernel-cache"),
)

if has_gpu(heddle, config.environment):
    config.available_features.add("gpu")
if heddle.with_name("heddle-import").exists():
    config.available_features.add("importer")
if shutil.which("compute-sanitizer", path=config.environment["PATH"]):
    config.available_features.add("compute-sanitizer")
# cuobjdump prints SASS through nvdisasm.
if all(shutil.which(tool, path=config.environment["PATH"]) for tool in ("cuobjdump", "nvdisasm")):
    config.available_features.add("cuobjdump")
