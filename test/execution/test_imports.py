"""Programs that import headers. test/import/ has each mapping and each error, without a GPU."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

from harness import HEDDLE, ROOT, WRAPPER, Program, gpu_only
from values import Close, f64, integers, mismatch, u8

COLOUR = ROOT / "dsl_examples" / "colour"
MAPPINGS = ROOT / "test" / "import"
IMPORTER = Path(os.environ.get("HEDDLE_IMPORTER", HEDDLE.with_name("heddle-import")))

SRGB_TO_XYZ = [
    [0.4124564, 0.3575761, 0.1804375],
    [0.2126729, 0.7151522, 0.0721750],
    [0.0193339, 0.1191920, 0.9503041],
]
WHITE = [0.95047, 1, 1.08883]
ORIGINAL = integers(37, 132, 3, low=0, high=256, dtype=u8)
PROOF = integers(37, 132, 3, low=0, high=256, dtype=u8, seed=1)


def lab_of(image):
    v = f64(image) / 255
    linear = np.where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4)
    t = linear @ np.transpose(SRGB_TO_XYZ) / WHITE
    x, y, z = np.moveaxis(np.where(t > (6 / 29) ** 3, np.cbrt(t), t * 841 / 108 + 4 / 29), -1, 0)
    return 116 * y - 16, 500 * (x - y) + 200j * (y - z)


def expected_steps():
    (lightness, tint), (other_lightness, other_tint) = lab_of(ORIGINAL), lab_of(PROOF)
    chroma_step = abs(tint) - abs(other_tint)
    squared = (
        (lightness - other_lightness) ** 2
        + (chroma_step / (1 + 0.045 * abs(tint))) ** 2
        + (abs(tint - other_tint) ** 2 - chroma_step**2) / (1 + 0.015 * abs(tint)) ** 2
    )
    return Close(np.sqrt(squared) / 2.3, tolerance=1e-4)


def run(*command, folder=None):
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


@unittest.skipUnless(IMPORTER.exists(), "needs heddle-import")
class Imports(unittest.TestCase):
    def test_colour_difference(self):
        for name in ("difference.hd", "difference_native.hd"):
            program = Program((COLOUR / name).read_text(), options=("-I", str(COLOUR)))
            program.on(original=ORIGINAL, proof=PROOF).gives(steps=expected_steps())

    def test_combiner_that_does_not_commute(self):
        x = integers(20_000)
        source = """
            import "tuples.cuh";
            fn alternating(x: i32[n]) -> (gain: i32, total: i32) {
              (gain, total) = reduce(compose, (1, 0), (-1, x[i]) for i < n);
            }"""
        program = Program(source, options=("-I", str(MAPPINGS / "Inputs")))
        program.on(x=x).gives(gain=1, total=x[1::2].sum() - x[::2].sum())

    def test_a_constant_array_of_any_size_beside_a_table(self):
        x = integers(300, low=0, high=3)
        source = """
            import "primes.cuh";
            fn f(x: i32[n]) -> (y: i32[n]) { y[i] = prime(x[i]); }
            schedule f { place x constant; }"""
        header = """
            __constant__ const int kPrimes[3] = {2, 3, 5};
            __device__ inline int prime(int at) { return kPrimes[at]; }"""
        program = Program(source, files={"primes.cuh": header})
        program.on(x=x).only_for_any_sizes().gives(y=np.take([2, 3, 5], x))

    @gpu_only
    def test_each_mapping(self):
        for source in sorted(MAPPINGS.glob("*.hd")):
            with self.subTest(source.name):
                printed = run(*WRAPPER, HEDDLE, "run", source, "--device=gpu").splitlines()
                for line in re.findall(r"// CHECK: (.*)", source.read_text()):
                    self.assertIn(line, printed)

    @gpu_only
    def test_colour_difference_built_offline(self):
        with tempfile.TemporaryDirectory(prefix="heddle-") as name:
            folder = Path(name)
            np.save(folder / "original.npy", ORIGINAL)
            np.save(folder / "proof.npy", PROOF)
            run(HEDDLE, "build", COLOUR / "difference.hd", "-o", folder / "difference")
            values = ["original=original.npy", "proof=proof.npy", "-o", "steps=steps.npy"]
            run(*WRAPPER, folder / "difference", *values, folder=folder)
            self.assertIsNone(mismatch(np.load(folder / "steps.npy"), expected_steps()))


if __name__ == "__main__":
    unittest.main()
