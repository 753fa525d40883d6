import os
import resource
import signal
import unittest
from glob import glob
from pathlib import Path

from identity import IdentityTest

TWO_RESULTS = "fn twice(x: f64[n]) -> (y: f64[n], z: f64[n]) { y = x; z = x; }\n"


def fill_disk_at_4096_bytes():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def die_at_4096_bytes():
    """The signal ends the process in the middle of a write, with no chance to clean up."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def has_nameless_files():
    try:
        os.close(os.open(".", os.O_WRONLY | os.O_TMPFILE))
    except OSError:
        return False
    return True


class Outputs(IdentityTest):
    def test_a_killed_process_changes_no_file(self):
        Path("y.csv").write_text("old")
        arguments = ["x=1", "--size", "n=1000", "-o", "y=y.csv", "-o", "z=z.npy"]
        run = self.heddle(TWO_RESULTS, *arguments, preexec_fn=die_at_4096_bytes)
        self.assertEqual(run.returncode, -signal.SIGXFSZ)
        self.assertEqual(Path("y.csv").read_text(), "old")
        left = os.listdir() if has_nameless_files() else glob("*")
        self.assertEqual(sorted(left), ["identity.hd", "y.csv"])

    def test_a_fault_in_a_kernel_changes_no_file(self):
        source = "fn f(x: i32[n]) -> (y: i32[n], z: i32[n]) { y = x; z[i] = x[x[i]]; }"
        outputs = ["-o", "y=y.csv", "-o", "z=z.csv"]
        Path("y.csv").write_text("old")
        run = self.heddle(source, "x=[1,2]", *outputs, device="sim")
        self.assertEqual(run.returncode, 1, run.stderr)
        self.assertEqual(Path("y.csv").read_text(), "old")
        self.assertEqual(sorted(os.listdir()), ["identity.hd", "y.csv"])
        # The same kernel, now from the cache.
        self.assert_succeeds(self.heddle(source, "x=[1,0]", *outputs, device="sim"))
        self.assertEqual(Path("z.csv").read_text(), "0\n1\n")

    def test_a_failed_write_changes_no_file(self):
        Path("y.csv").write_text("old")
        arguments = ["x=1", "--size", "n=1000", "-o", "y=y.csv", "-o", "z=z.npy"]
        run = self.heddle(TWO_RESULTS, *arguments, preexec_fn=fill_disk_at_4096_bytes)
        self.assert_fails(run, 3, "cannot write 'z.npy'")
        self.assertEqual(Path("y.csv").read_text(), "old")
        self.assertEqual(sorted(os.listdir()), ["identity.hd", "y.csv"])

    def test_links_and_permissions_are_kept(self):
        Path("folder").mkdir()
        Path("folder/link.csv").symlink_to("real.csv")
        real = Path("folder/real.csv")
        self.assert_succeeds(self.copy("[1]", "i32", 1, "folder/link.csv"))
        real.chmod(0o600)
        self.assert_succeeds(self.copy("[2]", "i32", 1, "folder/link.csv"))
        self.assertTrue(Path("folder/link.csv").is_symlink())
        self.assertEqual(real.read_text(), "2\n")
        self.assertEqual(real.stat().st_mode & 0o777, 0o600)

    def test_standard_output_is_written_not_replaced(self):
        Path("out.csv").symlink_to("/dev/stdout")
        self.assertEqual(self.copy("[1]", "i32", 1, "out.csv").stdout, "1\n")
        Path("log").write_text("earlier\n")
        with open("log", "a") as log:
            self.assert_succeeds(self.copy("[2]", "i32", 1, "out.csv", stdout=log))
        self.assertEqual(Path("log").read_text(), "earlier\n2\n")

    def test_paths_are_only_text(self):
        path = "a \"b\" 'c' {0} %s $(d)=é.csv"
        self.assert_succeeds(self.copy("[1,2]", "i32", 1, path))
        self.assert_reads(path, "i32", [1, 2])

    def test_wrong_destinations(self):
        Path("folder.npy").mkdir()
        cases = [
            (["y=y.txt"], ".npy, .csv"),
            (["y=y.png"], "shape [2]"),
            (["y=nowhere/y.npy"], "'nowhere' does not exist"),
            (["y=folder.npy"], "is a folder"),
            (["yy=y.npy"], "did you mean 'y'"),
            (["y.npy"], "NAME=PATH"),
            (["y=a.npy", "-o", "y=b.npy"], "twice"),
            (["y=a.npy", "-o", "z=./a.npy"], "both"),
        ]
        for arguments, phrase in cases:
            with self.subTest(arguments):
                self.assert_fails(self.heddle(TWO_RESULTS, "x=[1,2]", "-o", *arguments), 2, phrase)
        self.assertEqual(sorted(os.listdir()), ["folder.npy", "identity.hd"])


if __name__ == "__main__":
    unittest.main()
