"""Cross-builds the front end and the interpreter for aarch64, and tests them under qemu."""

from devtools.build import Build
from devtools.packages import apt_install
from devtools.process import ROOT, succeeds

TRIPLE = "aarch64-linux-gnu"


def run_arm_tests(native: Build) -> bool:
    apt_install([f"g++-{TRIPLE}", "qemu-user"])
    # Without a build type nothing is optimised, which is the quickest.
    options = [f"CMAKE_CXX_COMPILER={TRIPLE}-g++", "CMAKE_BUILD_TYPE=None", *native.options]
    cross = Build(native.folder / "aarch64", options, ROOT / "test" / "arm")
    cross.configure()
    cross.compile()
    return succeeds("qemu-aarch64", "-L", f"/usr/{TRIPLE}", cross.folder / "bin" / "front_end_test")
