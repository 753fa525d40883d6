"""Follows a page of the docs, in an empty folder: run_page.py HEDDLE PAGE.

A `heddle` block is saved under the name in its first line. In a `console` block, each line after
`$ ` is run, and must print what follows it, apart from white space and notes. `...` matches any
text. A command must fail if an error is listed, and else succeed.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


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


def follow(page, folder):
    """Gives the number of commands that it ran."""
    count = 0
    for kind, text in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
        if kind == "heddle":
            (folder / re.match(r"// (\S+)\n", text)[1]).write_text(text, encoding="utf-8")
        elif kind == "console":
            for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, listing = entry.partition("\n")
                check(command, listing, folder)
                count += 1
    return count


def main():
    heddle, page = map(Path, sys.argv[1:])
    os.environ["PATH"] = os.pathsep.join([str(heddle.resolve().parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
        if follow(page.read_text(encoding="utf-8"), Path(folder)) == 0:
            sys.exit(f"{page} has no commands")


if __name__ == "__main__":
    main()
