"""The files of std/, against published vectors and NumPy."""

import math
import unittest

import numpy as np

import philox
from harness import Program
from values import Between, Close, f32, f64, reals, u32

# Counter, key and result, from the known-answer tests of Random123.
PUBLISHED = [
    "00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
    "ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd",
    "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1",
]
VECTORS = u32([[int(word, 16) for word in line.split()] for line in PUBLISHED])


def parts(z):
    return np.stack([z.real, z.imag], axis=-1)


class Random(unittest.TestCase):
    def test_published_vectors(self):
        Program("""
            import "std/random.hd";
            fn f(x: u32[n, 6]) -> (y: u32[n, 4]) {
              y[i] = {
                let (a, b, c, d) = philox((x[i, 0], x[i, 1], x[i, 2], x[i, 3]), (x[i, 4], x[i, 5]));
                [a, b, c, d]
              };
            }
        """).on(x=VECTORS[:, :6]).gives(y=VECTORS[:, 6:])

    def test_the_reference_gives_the_published_vectors(self):
        words = VECTORS.T
        np.testing.assert_array_equal(philox.encrypt(words[:4], words[4:6]), words[6:])

    def test_numbers_depend_on_all_bits_of_the_position(self):
        seed, stream, first, n = -(2**40) - 7, 2**35 + 3, 2**32 - 50, 100
        uniforms = philox.uniforms(seed, stream, first + np.arange(n))
        normals = philox.normals(seed, stream, first + np.arange(n))
        Program("""
            import "std/random.hd";
            fn f(seed: i64, stream: i64, first: i64, n: size)
                -> (u: f32[n], z: f32[n], u4: f32[n, 4], z4: f32[n, 4]) {
              u[i] = uniform(seed, stream, first + i);
              z[i] = normal(seed, stream, first + i);
              u4[i] = { let (a, b, c, d) = uniform4(seed, stream, first + i); [a, b, c, d] };
              z4[i] = { let (a, b, c, d) = normal4(seed, stream, first + i); [a, b, c, d] };
            }
        """).on(seed=seed, stream=stream, first=first, n=n).gives(
            u=uniforms[0], z=Close(normals[0]), u4=uniforms.T, z4=Close(normals.T)
        )

    def test_extreme_bits(self):
        radius = math.sqrt(48 * math.log(2))
        Program("""
            import "std/random.hd";
            fn f(bits: u32[n]) -> (u: f32[n], z: f32[n]) {
              u[i] = uniform_from_bits(bits[i]);
              z[i] = { let (along, across) = normals_from_bits(bits[i], 0); along };
            }
        """).on(bits=u32([0, 2**32 - 1])).gives(u=[0, 1 - 2**-24], z=Close([0, radius]))

    def test_moments(self):
        n = 20_000
        moments = np.array([0, 1, 0, 3])
        errors = np.sqrt(np.array([1, 2, 15, 96]) / n)  # The standard errors of their estimates.
        Program("""
            import "std/random.hd";
            fn f(n: size) -> (moments: f32[4]) {
              let z[i < n] = normal(1, 0, i);
              moments = [sum(z), sum(z * z), sum(z * z * z), sum(z * z * z * z)] / n;
            }
        """).on(n=n).gives(moments=Between(moments - 4 * errors, moments + 4 * errors))


class Complex(unittest.TestCase):
    def check(self, a, b, table, floor):
        """`table` gives the expected value of each complex expression of `a` and `b`."""
        rows = ", ".join(f"pair({text})" for text in table)
        expected = np.stack([parts(value + 0j) for value in table.values()], axis=1)
        Program(f"""
            import "std/complex.hd";
            fn pair(z: (f32, f32)) = [creal(z), cimag(z)];
            fn f(x: f32[n, 2], y: f32[n, 2]) -> (out: f32[n, {len(table)}, 2]) {{
              out[i] = {{ let a = (x[i, 0], x[i, 1]); let b = (y[i, 0], y[i, 1]); [{rows}] }};
            }}
        """).on(x=f32(parts(a)), y=f32(parts(b))).gives(out=Close(expected, floor=floor))

    def test_arithmetic(self):
        real, imaginary = f64(reals(2, 2, 50, low=-2, high=2))
        a, b = real + 1j * imaginary
        table = {
            "cadd(a, b)": a + b,
            "csub(a, b)": a - b,
            "cmul(a, b)": a * b,
            "cdiv(a, b)": a / b,
            "cscale(a, 3)": a * 3,
            "conj(a)": a.conj(),
            "cexp(a)": np.exp(a),
            "clog(a)": np.log(a),
            "csqrt(a)": np.sqrt(a),
            "polar(cabs(a), carg(b))": abs(a) * b / abs(b),
            "(cnorm(a), carg(a))": abs(a) ** 2 + 1j * np.angle(a),
        }
        self.check(a, b, table, floor=1)

    def test_extreme_magnitudes_and_the_branch_cut(self):
        a = np.array([3e30 + 4e30j, 3e-30 + 4e-30j, 0, -4, complex(-4, -0.0), 1 + 1e-10j])
        b = np.array([1e30 - 2e30j, 1e-30 - 2e-30j, 1j, 2, -2j, 1])
        self.check(a, b, {"cdiv(a, b)": a / b, "csqrt(a)": np.sqrt(a)}, floor=0)


class Activations(unittest.TestCase):
    def test_each(self):
        inputs = f32([-1e30, -200, -20, *np.linspace(-5, 5, 41), 20, 200, 1e30])
        x = f64(inputs)
        sigmoid = np.exp(-np.logaddexp(0, -x))
        below = np.expm1(np.minimum(x, 0))
        table = {
            "relu(v)": np.maximum(x, 0),
            "leaky_relu(v)": np.maximum(x, 0.01 * x),
            "leaky_relu(v, 0.2)": np.maximum(x, 0.2 * x),
            "elu(v)": np.maximum(x, 0) + below,
            "elu(v, 2)": np.maximum(x, 0) + 2 * below,
            "sigmoid(v)": sigmoid,
            "silu(v)": x * sigmoid,
            "softplus(v)": np.logaddexp(0, x),
            "gelu(v)": x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
            "gelu_tanh(v)": x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
        }
        Program(f"""
            import "std/activations.hd";
            fn f(x: f32[n]) -> (y: f32[n, {len(table)}]) {{
              y[i] = {{ let v = x[i]; [{", ".join(table)}] }};
            }}
        """).on(x=inputs).gives(y=Close(np.stack(list(table.values()), axis=1), floor=1e-7))


if __name__ == "__main__":
    unittest.main()
