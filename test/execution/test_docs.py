"""The docs' `heddle` commands work as typed, also those that need a GPU or nvcc."""

import re
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import examples
from harness import HEDDLE, ROOT, gpu_only

RUN_PAGE = ROOT / "test" / "docs" / "Inputs" / "run_page.py"
COMMAND = re.compile(r"^(\$ |//   |build/bin/)?heddle [a-z]+ ", re.MULTILINE)
PAGES_AT_ONCE = 4


def pages_with_commands():
    pages = [
        ROOT / "README.md",
        *sorted(ROOT.glob("docs/*.md")),
        examples.FOLDER / "README.md",
        *examples.FILES.values(),
    ]
    return [page for page in pages if COMMAND.search(page.read_text(encoding="utf-8"))]


class Pages(unittest.TestCase):
    def follow_with(self, heddle):
        def follow(page):
            command = [sys.executable, RUN_PAGE, "--whole", heddle, page]
            return subprocess.run(command, capture_output=True, text=True, check=False)

        pages = pages_with_commands()
        self.assertIn(ROOT / "docs" / "offline.md", pages)
        with ThreadPoolExecutor(PAGES_AT_ONCE) as pool:
            for page, run in zip(pages, pool.map(follow, pages), strict=True):
                with self.subTest(str(page.relative_to(ROOT))):
                    self.assertEqual(run.returncode, 0, run.stderr)

    @gpu_only
    def test_from_the_build(self):
        self.follow_with(HEDDLE)

    @gpu_only
    def test_from_a_moved_install(self):
        with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
            installed = Path(folder, "installed")
            install = ["cmake", "--install", HEDDLE.parents[1], "--prefix", installed]
            subprocess.run(install, stdout=subprocess.DEVNULL, check=True)
            self.follow_with(installed.rename(Path(folder, "moved here")) / "bin" / "heddle")


if __name__ == "__main__":
    unittest.main()
