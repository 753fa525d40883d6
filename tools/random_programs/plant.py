#!/usr/bin/env python3
"""A C++ compiler for the simulator that first plants a defect in the generated CUDA.

`tools/fuzz --plant DEFECT` names it in HEDDLE_SIM_CXX, and passes it the defect and the real
compiler as two last flags.
"""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple


class Defect(NamedTuple):
    file: str
    pattern: str  # Its first match is replaced.
    replacement: str


DEFECTS = {
    "barrier": Defect("kernels.cu", r"__syncthreads\(\);", ""),
    # A stencil's tile lacks its first column.
    "halo": Defect(
        "kernels.cu",
        r"(?s)// Plan: stencil(?:(?!// Plan).)*?const int column = slot % \d+;",
        r"\g<0> if (column == 0) continue;",
    ),
    # A streamed stencil's thread lacks the farthest cell on its left.
    "stream-halo": Defect("heddle/device/stream.cuh", "away <= Left", "away < Left"),
    "border": Defect("kernels.cu", "mirror_index", "reflect_index"),
}


def main(arguments: list[str]) -> None:
    if arguments == ["--version"]:
        print(DEFECTS)  # The kernel cache's key includes this.
        return
    *flags, name, compiler = arguments
    defect = DEFECTS[name]
    path = Path(flags[0]).parent / defect.file
    path.write_text(re.sub(defect.pattern, defect.replacement, path.read_text(), count=1))
    os.execv(compiler, [compiler, *flags])


if __name__ == "__main__":
    main(sys.argv[1:])
