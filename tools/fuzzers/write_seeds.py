"""Writes the fuzzers' first inputs into a folder for each, under the folder that is given."""

import re
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]

TABLES = [
    b"1,2\n3,4\n",
    b'\xef\xbb\xbfA title\r\n\r\n"x","y ""z"""\r\n"1.5",-2e3\r\n',
    b"x;y\n1,5;2,25\n1.000,5;nan\n",
    b"# note\nname\ta\tb\nr\t-inf\t0\n",
    b"sep=;\ntrue;false\n",
    b"1 2  3\r4 5  6\r",
    "1\t2\n".encode("utf-16"),
]
TEXT_IMAGES = [b"P2 # note\n2 2\n9\n1 2\n3 4\n", b"P3\n1 1\n65535\n1 2 300\n"]


def programs() -> Iterator[bytes]:
    """The examples, and the tests' programs without their comments."""
    for folder in ("dsl_examples", "test"):
        for path in sorted((ROOT / folder).rglob("*.hd")):
            text = re.sub(rb"\s*//.*", b"", path.read_bytes())
            yield from re.split(rb"\n(?=fn )", text)
    for path in sorted((ROOT / "test" / "execution").glob("test_*.py")):
        for text in re.findall(rb'Program\("""(.*?)"""', path.read_bytes(), re.DOTALL):
            yield re.sub(rb"\n +", b"\n", text)


def files() -> Iterator[bytes]:
    yield from TABLES + TEXT_IMAGES
    pixels = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    arrays = [pixels, pixels.astype(">f8").T, pixels[0] > 4, pixels[:0], np.array(1, np.float16)]
    for array in arrays:
        np.save(file := BytesIO(), array)
        yield file.getvalue()
    colour = Image.fromarray(pixels)
    deep = Image.fromarray(pixels[..., 0].astype(np.uint16))
    for image in [deep, *map(colour.convert, ("1", "L", "LA", "P", "RGB", "RGBA"))]:
        image.save(file := BytesIO(), "PNG")
        yield file.getvalue()
    for image in (colour, colour.convert("L")):
        image.save(file := BytesIO(), "PPM")
        yield file.getvalue()


def main() -> None:
    for name, seeds in (("front_end", programs()), ("files", files())):
        folder = Path(sys.argv[1]) / name
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
