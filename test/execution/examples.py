"""Finds the programs in the folders of dsl_examples/. No two have one name."""

import os
import re
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "dsl_examples"
FILES = {file.stem: file for file in sorted(FOLDER.rglob("*.hd"), key=lambda file: file.name)}


def can_compile(heddle, file):
    """A program that imports a C++ header needs the importer, which a build may lack."""
    importer = Path(os.environ.get("HEDDLE_IMPORTER", Path(heddle).with_name("heddle-import")))
    imports = re.findall(r'^import "(.*)";', Path(file).read_text(encoding="utf-8"), re.MULTILINE)
    return importer.exists() or all(name.endswith(".hd") for name in imports)
