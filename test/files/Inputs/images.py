import resource
import struct
import unittest
import zlib
from pathlib import Path

import numpy as np
from identity import IdentityTest
from PIL import Image

# The first row, first column, row step and column step of each pass of PNG's interlacing.
ADAM7 = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(1).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def encode_rgb_png(pixels, interlaced=False, declared_size=None):
    """Pillow writes neither interlaced nor 16-bit colour images."""
    height, width = declared_size or pixels.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, 2, 0, 0, interlaced)
    stored = pixels.astype(pixels.dtype.newbyteorder(">"))
    passes = [stored[i::di, j::dj] for i, j, di, dj in ADAM7] if interlaced else [stored]
    rows = b"".join(b"\0" + row.tobytes() for part in passes for row in part if row.size)
    body = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + body


def pixels_of(path, mode=None):
    with Image.open(path) as image:
        return np.asarray(image.convert(mode) if mode else image)


class Png(IdentityTest):
    def test_every_channel_count(self):
        for shape in ((5, 7), (5, 7, 2), (5, 7, 3), (5, 7, 4)):
            with self.subTest(shape=shape):
                pixels = noise(*shape)
                Image.fromarray(pixels).save("x.png")
                self.assert_reads("x.png", "u8", pixels)
                np.testing.assert_array_equal(pixels_of(self.write(pixels, "u8", "y.png")), pixels)

    def test_16_bits(self):
        grey = noise(5, 7, dtype=np.uint16)
        Image.fromarray(grey).save("x.png")
        self.assert_reads("x.png", "f32", grey)
        np.testing.assert_array_equal(pixels_of(self.write(grey, "u16", "y.png")), grey)

        colour = noise(5, 7, 3, dtype=np.uint16)
        Path("x.png").write_bytes(encode_rgb_png(colour))
        self.assert_reads("x.png", "u16", colour)

    def test_interlaced(self):
        Path("x.png").write_bytes(encode_rgb_png(noise(11, 13, 3), interlaced=True))
        self.assert_reads("x.png", "u8", pixels_of("x.png"))

    def test_palette(self):
        image = Image.fromarray(noise(5, 7, 3)).quantize(4)
        image.save("x.png", bits=2)
        self.assert_reads("x.png", "u8", pixels_of("x.png", "RGB"))
        image.save("x.png", transparency=1)
        self.assert_reads("x.png", "u8", pixels_of("x.png", "RGBA"))

    def test_one_bit(self):
        white = noise(5, 11) > 127
        for options in ({}, {"transparency": 0}):
            Image.fromarray(white).save("x.png", **options)
            self.assert_reads("x.png", "u8", white * 255)

    def test_colour_becomes_luma_with_a_note(self):
        pixels = noise(5, 7, 4)
        Image.fromarray(pixels).save("x.png")
        run = self.copy("x.png", "f32", 2, "y.npy")
        self.assertRegex(run.stderr, "heddle: note: .*luma")
        np.testing.assert_allclose(np.load("y.npy"), pixels @ [0.299, 0.587, 0.114, 0], rtol=1e-6)
        self.assert_reads("x.png", "u8", pixels_of("x.png", "L"))

    def test_other_types_are_rounded_and_clamped(self):
        floats = np.array([[-3, 0.4, 0.6, 2.5, 254.7, 300, np.inf, np.nan]])
        cases = [
            (floats, "f32", [[0, 0, 1, 2, 255, 255, 255, 0]]),
            (np.array([[-1, 7, 256]]), "i32", [[0, 7, 255]]),
            (np.array([[True, False]]), "bool", [[255, 0]]),
        ]
        for values, element, expected in cases:
            self.assertEqual(pixels_of(self.write(values, element, "y.png")).tolist(), expected)

    def test_damaged(self):
        pixels = noise(5, 7, 3)
        whole = encode_rgb_png(pixels)
        self.assert_refuses("x.png", whole[:-30], "truncated")
        self.assert_refuses("x.png", whole[:60] + bytes([whole[60] ^ 1]) + whole[61:], "damaged")
        self.assert_refuses("x.png", encode_rgb_png(pixels, False, (2**30, 2**30)), "truncated")
        self.assert_refuses("x.png", b"\xff\xd8\xff\xe0", "JPEG")
        self.assert_refuses("x.png", b"", "not a PNG")

    def test_the_limit_on_pixels(self):
        header = chunk(b"IHDR", struct.pack(">IIBBBBB", 65536, 65537, 1, 0, 0, 0, 0))
        pixels = chunk(b"IDAT", zlib.compress(bytes(600000), level=0))
        self.assert_refuses("x.png", b"\x89PNG\r\n\x1a\n" + header + pixels, "limit for a PNG")

    def test_a_damaged_file_takes_no_memory_for_what_it_declares(self):
        # Two transparent colours: 1.6 GB as RGBA, and the file is long enough to hold them.
        header = chunk(b"IHDR", struct.pack(">IIBBBBB", 20000, 20000, 1, 3, 0, 0, 0))
        palette = chunk(b"PLTE", bytes(6)) + chunk(b"tRNS", bytes(2))
        pixels = chunk(b"IDAT", zlib.compress(bytes(50000), level=0))
        self.assert_refuses("x.png", b"\x89PNG\r\n\x1a\n" + header + palette + pixels, "damaged")
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, 2**20)  # In KiB.


class Netpbm(IdentityTest):
    def test_binary(self):
        for path, pixels in (("x.pgm", noise(5, 7)), ("x.ppm", noise(5, 7, 3))):
            Image.fromarray(pixels).save(path)
            self.assert_reads(path, "u8", pixels)
            Path(path).unlink()
            np.testing.assert_array_equal(pixels_of(self.write(pixels, "u8", path)), pixels)

    def test_16_bits(self):
        pixels = noise(5, 7, dtype=np.uint16)
        Path("x.pgm").write_bytes(b"P5 7 5 65535\n" + pixels.astype(">u2").tobytes())
        self.assert_reads("x.pgm", "u16", pixels)
        np.testing.assert_array_equal(pixels_of(self.write(pixels, "u16", "y.pgm")), pixels)

    def test_text_and_comments(self):
        cases = [
            (b"P2\n# by hand\n2 2 # size\n1000\n0 1\r\n999 1000", [[0, 1], [999, 1000]]),
            (b"P3 2 1 15 1 2 3 4 5 6\n", [[[1, 2, 3], [4, 5, 6]]]),
            (b"P5\n#a\n3#b\n1\n255\n\n #", [[10, 32, 35]]),
            (b"P5\r\n2 1\r\n255\r\n\1\2", [[1, 2]]),
        ]
        for contents, expected in cases:
            Path("x.pgm").write_bytes(contents)
            self.assert_reads("x.pgm", "i32", expected)

    def test_damaged(self):
        self.assert_refuses("x.pgm", b"P5 2 2 255\n\1\2\3", "truncated")
        self.assert_refuses("x.pgm", b"P5 2000000000 2000000000 255\n\1", "truncated")
        self.assert_refuses("x.pgm", b"P2 2 2 255\n1 2 3", "truncated")
        self.assert_refuses("x.pgm", b"P2 2 1 15\n1 16", "0 to 15")
        self.assert_refuses("x.pgm", b"P2 -2 1 15\n1 1", "width")
        self.assert_refuses("x.pgm", b"P7\n", "not a PGM")


if __name__ == "__main__":
    unittest.main()
