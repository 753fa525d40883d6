"""Passes files through a Heddle program that changes nothing."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np


class IdentityTest(unittest.TestCase):
    """Each test runs in an empty folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def heddle(self, source, *arguments, device="cpu", **options):
        Path("identity.hd").write_text(source)
        command = [os.environ["HEDDLE"], "run", "--device", device, "identity.hd", *arguments]
        options.setdefault("stdout", subprocess.PIPE)
        return subprocess.run(
            command, stderr=subprocess.PIPE, text=True, errors="replace", check=False, **options
        )

    def copy(self, value, element, rank, output, **options):
        declared = f"{element}[{', '.join('abcd'[:rank])}]" if rank else element
        source = f"fn identity(x: {declared}) -> (y: {declared}) {{ y = x; }}\n"
        return self.heddle(source, f"x={value}", "-o", f"y={output}", **options)

    def assert_succeeds(self, run):
        self.assertEqual(run.returncode, 0, run.stderr)

    def assert_fails(self, run, status, *phrases):
        self.assertEqual(run.returncode, status, run.stderr)
        for phrase in ("heddle: error: ", *phrases):
            self.assertIn(phrase, run.stderr)

    def assert_reads(self, path, element, expected):
        expected = np.asarray(expected)
        self.assert_succeeds(self.copy(path, element, expected.ndim, "read.npy"))
        actual = np.load("read.npy")
        self.assertEqual(actual.shape, expected.shape)
        np.testing.assert_array_equal(actual, expected)

    def assert_refuses(self, path, contents, *phrases, element="f32"):
        Path(path).write_bytes(contents)
        self.assert_fails(self.copy(path, element, 2, "read.npy"), 1, path, *phrases)
        self.assertFalse(Path("read.npy").exists())

    def write(self, array, element, path):
        np.save("source.npy", array)
        self.assert_succeeds(self.copy("source.npy", element, array.ndim, path))
        return path
