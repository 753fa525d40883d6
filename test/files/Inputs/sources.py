import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from identity import IdentityTest

LIBRARY = "// Doubles.\nfn twice(v: f32) = 2 * v;\n"
SOURCE = """\
import "twice.hd";
/* A gather,
   which can fault. */
fn f(x: f32[n], at: i32[m]) -> (y: f32[m]) {
  y[i] = twice(x[at[i]]);  // The only statement.
}
"""
SCHEDULE = "// By hand.\nschedule f {\n  launch y block(96);\n}\n"

WAYS_TO_SAVE = {
    "byte order mark": lambda text: "\ufeff" + text,
    "CR LF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace("  ", "\t"),
    "no last line break": str.rstrip,
    "UTF-8 comments": lambda text: text.replace("// ", "// Größe 大小 \u2028 \u202e 🙂 "),
    "Latin-1 comments": lambda text: text.replace("// ", "// Gr\udcf6\udcdfe "),
}
ODD_NAMES = [
    "a b 'c' é {0} %s",
    "$(touch made) `touch made` ; touch made",
    'a "b"',
    "one\n#error two",
    "ends in ??\\",
]
ODD_FOLDER = "a*/ b"
STRING = r'"(?:[^"\\\n]|\\.)*"'

# Keeps its command and its input, and compiles nothing.
RECORDING_NVCC = f"""#!{sys.executable}
import json, shutil, sys
from pathlib import Path
source = next(Path(word) for word in sys.argv if word.endswith(".cu"))
words = [word.replace(str(source.parent), "") for word in sys.argv]
Path("command.json").write_text(json.dumps(words))
shutil.copy(source, sys.argv[sys.argv.index("-o") + 1])
"""


def heddle(*arguments):
    command = [os.environ["HEDDLE"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def save(path, change=str):
    """Writes the program, with its import and its schedule beside it."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    for name, text in ((path.name, SOURCE), ("twice.hd", LIBRARY), ("schedule.hd", SCHEDULE)):
        path.with_name(name).write_bytes(change(text).encode(errors="surrogateescape"))
    return [path, "--schedule", path.with_name("schedule.hd")]


def without_comments(cuda):
    """As the preprocessor reads it, a backslash at the end carries a comment on."""
    return re.sub(r"^ *//.*\n", "", re.sub(r"(\\|\?\?/) *\n", "", cuda), flags=re.MULTILINE)


def without_text(cuda):
    return re.sub(r"\s+", "", re.sub(STRING, '""', without_comments(cuda)))


class Sources(IdentityTest):
    def output_of(self, *arguments):
        run = heddle(*arguments)
        self.assert_succeeds(run)
        return run.stdout

    def test_each_way_to_save_gives_the_same_code_and_line_numbers(self):
        def code(change):
            cuda = self.output_of("emit", *save("f.hd", change), "--arch=sm_90", "--line-info")
            self.assertTrue(cuda.isascii())
            # The messages of faults quote their line.
            return re.sub(rf"^(?!#line).*{STRING}.*$", "", without_comments(cuda), flags=re.M)

        clean = code(str)
        self.assertIn('#line 5 "f.hd"', clean)
        self.assertRegex(clean, r"\b96\b")
        for way, change in WAYS_TO_SAVE.items():
            with self.subTest(way):
                self.assertEqual(code(change), clean)

    def test_a_name_changes_neither_the_code_nor_the_command_of_nvcc(self):
        Path("nvcc").write_text(RECORDING_NVCC)
        Path("nvcc").chmod(0o755)

        def build(name, *options):
            options = [*options, "--arch=sm_90", "--nvcc=./nvcc", "-o", f"{name}.out"]
            self.output_of("build", *save(f"{name}.hd"), *options)
            command = json.loads(Path("command.json").read_text())
            return command, without_text(Path(f"{name}.out").read_text())

        for options in ([], ["--line-info"]):
            clean = build("clean", *options)
            for name in ODD_NAMES:
                with self.subTest(name, options=options):
                    self.assertTrue(build(f"{ODD_FOLDER}/{name}", *options) == clean)
        self.assertFalse(Path("made").exists())

    def test_line_information_with_an_odd_name_assembles(self):
        ptxas = Path(os.environ["HEDDLE_TEST_NVCC"]).with_name("ptxas")
        program = save(f"{ODD_FOLDER}/{' '.join(ODD_NAMES)}.hd")
        self.output_of("emit", *program, "--arch=sm_80", "--line-info", "--stage=ptx", "-o", "ptx")
        subprocess.run([ptxas, "-arch=sm_80", "-lineinfo", "ptx", "-o", "cubin"], check=True)

    def test_a_fault_names_the_file_as_it_is(self):
        path = f"{ODD_FOLDER}/{' '.join(ODD_NAMES)}.hd"
        run = heddle("run", *save(path), "x=[1]", "at=[1]", "--device=sim", "--line-info")
        self.assertEqual(run.returncode, 1, run.stderr)
        self.assertTrue(run.stderr.startswith(f"{path}:5:"), run.stderr)

    def test_a_label_is_printed_as_it_is(self):
        label = '"); abort(); // %s %n \\ \\n {} */ ??/ é ' + "a, b + c; " * 12
        quoted = label.replace("\\", "\\\\").replace('"', '\\"')
        source = f'fn f(x: i32[n]) -> (y: i32[n]) {{ y[i] = print("{quoted}", x[i]); }}'
        for device in ("cpu", "sim"):
            run = self.heddle(source, "x=[7]", device=device)
            self.assertEqual(run.stdout, f"{label}[0] = 7\ny = [7]\n", run.stderr)


if __name__ == "__main__":
    unittest.main()
