"""Blurs a photograph, and keeps the picture and the generated CUDA."""

import os
from pathlib import Path

from devtools.build import Build
from devtools.process import run

EXAMPLES = Path("dsl_examples")


def run_demo(build: Build) -> None:
    folder = build.folder / "demo"
    folder.mkdir(exist_ok=True)
    program, photograph = EXAMPLES / "imaging" / "blur.hd", EXAMPLES / "data" / "camera.png"
    picture, cuda = folder / "blur.png", folder / "blur.cu"

    inputs = [f"img={photograph}", f"taps={EXAMPLES / 'data' / 'taps.csv'}"]
    for arguments in (
        ["run", str(program), *inputs, "-o", f"out={picture}"],
        ["emit", str(program), "-o", str(cuda)],
    ):
        print("\n$", os.path.relpath(build.heddle), *arguments)
        run(build.heddle, *arguments)

    print(f"\nThe program:          {program}")
    print(f"The photograph:       {photograph}")
    print(f"The blurred picture:  {picture}")
    print(f"The generated CUDA:   {cuda}")
