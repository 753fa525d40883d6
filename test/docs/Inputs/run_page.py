"""Follows a page of the docs, in a folder that stands for the repository's root.

run_page.py [--whole] HEDDLE PAGE...

A `heddle` block is saved under the name in its first line. In a `console` block, each line after
`$ ` is run, and must print what follows it, apart from white space and notes. `...` matches any
text. A command must fail if an error is listed, and else succeed.

A block of no kind must compile if it defines a function, or schedules an example. The lines of an
`sh` block must succeed, up to the first that needs more than Heddle and a CPU. An example is a
page too, whose commands are in its comments.

With --whole, an `sh` block that starts with a `heddle` command must succeed to its end, which may
take a GPU and nvcc.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from itertools import takewhile
from pathlib import Path

from execution import examples

HEDDLE_COMMAND = re.compile(r"(build/bin/)?heddle ")
NEEDS_ONLY_HEDDLE = re.compile(HEDDLE_COMMAND.pattern + "(run|emit|explain|check) ")

# Stands for the reader's own program, which docs/offline.md links with a library.
APP = """#include "blur.h"
int main() { return hd_blur(nullptr, nullptr, 0, 0, nullptr, nullptr).code; }
"""


def squeezed(text):
    return "".join(text.split())


def matches(listing, output):
    without_notes = re.sub(r"^heddle: note: .*", "", output, flags=re.MULTILINE)
    pattern = ".*".join(re.escape(squeezed(piece)) for piece in listing.split("..."))
    return re.fullmatch(pattern, squeezed(without_notes))


def check(command, listing, folder):
    run = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if run.returncode != int("error:" in listing) or not matches(listing, run.stdout):
        sys.exit(
            f"$ {command}\ngave status {run.returncode} and\n{run.stdout}\n"
            f"but the page lists\n{listing}"
        )


def shell_commands(text, whole):
    lines = [line for line in text.replace("\\\n", "").splitlines() if line]
    if whole and HEDDLE_COMMAND.match(text):
        return lines
    return takewhile(NEEDS_ONLY_HEDDLE.match, lines)


def commands_for(kind, text, folder, whole):
    """Gives each command of a block with its listing, and saves the files that they need."""
    if kind == "heddle":
        (folder / re.match(r"// (\S+)\n", text)[1]).write_text(text, encoding="utf-8")
    elif kind == "console":
        for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, _, listing = entry.partition("\n")
            yield command, listing
    elif kind == "sh":
        for command in shell_commands(text, whole):
            yield command, "..."
    elif kind == "":
        (folder / "block.hd").write_text(text, encoding="utf-8")
        if scheduled := re.match(r"schedule (\w+)", text):
            example = examples.FILES[scheduled[1]].relative_to(examples.FOLDER.parent)
            yield f"heddle emit {example} --schedule block.hd -o block.cu", ""
        elif re.search(r"^fn ", text, re.MULTILINE) and not re.match(r'import ".*\.cuh"', text):
            yield "heddle check block.hd", ""


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".hd":
        return [("sh", line) for line in re.findall(r"^//   (heddle .*)", text, re.MULTILINE)]
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def follow(page, heddle, folder, whole):
    """Gives the number of commands that it ran."""
    (folder / examples.FOLDER.name).symlink_to(examples.FOLDER)
    (folder / "build").mkdir()
    (folder / "build" / "bin").symlink_to(heddle.parent)
    (folder / "app.cpp").write_text(APP, encoding="utf-8")
    count = 0
    for kind, text in blocks_of(page):
        for command, listing in commands_for(kind, text, folder, whole):
            check(command, listing, folder)
            count += 1
    return count


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--whole", action="store_true")
    parser.add_argument("heddle", type=Path)
    parser.add_argument("pages", type=Path, nargs="+")
    arguments = parser.parse_args()
    heddle = arguments.heddle.resolve()
    os.environ["PATH"] = os.pathsep.join([str(heddle.parent), os.environ["PATH"]])
    for page in arguments.pages:
        with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
            if follow(page, heddle, Path(folder), arguments.whole) == 0:
                sys.exit(f"{page} has no commands")


if __name__ == "__main__":
    main()
