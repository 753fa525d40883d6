import io
import unittest
from pathlib import Path

import numpy as np
from identity import IdentityTest

INTEGERS = {f"{kind}{bits}": f"{kind}{bits // 8}" for kind in "iu" for bits in (8, 16, 32, 64)}
TYPES = {"bool": "?", **INTEGERS, "f16": "f2", "f32": "f4", "f64": "f8"}


def extremes(dtype):
    if dtype.kind == "b":
        return np.array([True, False, True])
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        return np.array([limits.min, limits.tiny / 4, 0.1, np.inf, np.nan], dtype)
    return np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype)


def saved(array, save=np.save):
    buffer = io.BytesIO()
    save(buffer, array)
    return buffer.getvalue()


class Npy(IdentityTest):
    def test_every_type_in_both_byte_orders(self):
        for element, code in TYPES.items():
            for order in "<>":
                with self.subTest(element=element, order=order):
                    values = extremes(np.dtype(code))
                    np.save("x.npy", values.astype(order + code))
                    self.assert_reads("x.npy", element, values)
                    self.assertEqual(np.load("read.npy").dtype, np.dtype(code))

    def test_fortran_order_in_every_version(self):
        values = np.arange(24, dtype=">i4").reshape(2, 3, 4)
        for version in (1, 2, 3):
            with self.subTest(version=version):
                with open("x.npy", "wb") as file:
                    np.lib.format.write_array(file, np.asfortranarray(values), (version, 0))
                self.assert_reads("x.npy", "i32", values)

    def test_scalars_and_empty_arrays(self):
        for values in (np.float32(2.5), np.zeros(0), np.zeros((4, 0))):
            np.save("x.npy", values)
            self.assert_reads("x.npy", "f32", values)

    def test_bf16_is_saved_as_f32(self):
        np.save("x.npy", [1.0, 3.14159])
        self.assert_reads("x.npy", "bf16", [1.0, 3.140625])
        self.assertEqual(np.load("read.npy").dtype, np.float32)

    def test_any_nonzero_byte_is_true(self):
        np.save("x.npy", np.array([0, 7], np.uint8).view(bool))
        self.assert_succeeds(self.copy("x.npy", "bool", 1, "y.npy"))
        self.assertEqual(Path("y.npy").read_bytes()[-2:], b"\0\1")

    def test_truncated(self):
        whole = saved(np.ones((3, 4), np.float32))
        self.assert_refuses("x.npy", whole[:-1], "truncated", "48 bytes", "47")
        for length in (0, 7, 9, 40):
            self.assert_refuses("x.npy", whole[:length], "truncated")

    def test_declared_size_is_checked_before_allocating(self):
        for shape in ((2**20, 2**20), (2**40, 2**40)):
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            contents = saved(header, np.lib.format.write_array_header_1_0)
            self.assert_refuses("x.npy", contents, "truncated")

    def test_what_is_not_an_array_of_real_numbers(self):
        self.assert_refuses("x.npy", saved(np.ones(2, np.complex64)), "'c8'")
        self.assert_refuses("x.npy", saved(np.array([None])), "'O'")
        self.assert_refuses("x.npy", saved(np.zeros(2, [("a", "f4")])), "named fields")
        self.assert_refuses("x.npy", saved(np.ones(2), np.savez), ".npz")
        self.assert_refuses("x.npy", b"1,2\n3,4\n", "not a NumPy array")


if __name__ == "__main__":
    unittest.main()
