"""The short programs in dsl_examples/, at a small odd size and at one that fills several blocks."""

import math
import unittest

import numpy as np

import examples
import workloads
from harness import Program
from values import Between, Close, bf16, bilinear, box3, f64, integers, reals, shifted, u8, whole

LENGTHS = [37, 20_000]
IMAGES = [(7, 13), (68, 136)]
PRODUCTS = [(5, 7, 3), (68, 20, 132)]
BF16_STEP = 2**-7
# In test_gallery.py and test_imports.py.
TESTED_ELSEWHERE = {
    *("conjugate_gradient", "edges", "equalize", "kmeans", "luma", "monte_carlo", "seismic"),
    *("difference", "difference_native"),
}


def example(name):
    return Program(examples.FILES[name].read_text(encoding="utf-8"))


def diffuse(u, alpha, steps):
    u = f64(u)
    for _ in range(steps):
        neighbours = sum(
            shifted(u, *step) + shifted(u, *-step) for step in np.eye(u.ndim, dtype=int)
        )
        u = u + alpha * (neighbours - 2 * u.ndim * u)
    return u


def escape_times(c, limit):
    z, steps = np.zeros_like(c), np.zeros(c.shape, int)
    for _ in range(limit):
        inside = abs(z) <= 2
        z = np.where(inside, z * z + c, z)
        steps += inside
    return steps


class Examples(unittest.TestCase):
    def test_each_example_has_a_case(self):
        without_case = {name for name in examples.FILES if not hasattr(self, f"test_{name}")}
        self.assertEqual(without_case, TESTED_ELSEWHERE)

    def test_argmax(self):
        for n in LENGTHS:
            x = reals(n)
            example("argmax").on(x=x).gives(at=x.argmax())

    def test_black_scholes(self):
        cdf = np.vectorize(lambda d: math.erfc(-d / math.sqrt(2)) / 2)
        rate, vol = 0.02, 0.3
        for n in LENGTHS:
            spot, strike = reals(2, n, low=5, high=30)
            years = reals(n, low=0.25, high=10)
            s, k, t = f64(spot), f64(strike), f64(years)
            d1 = (np.log(s / k) + (rate + vol**2 / 2) * t) / (vol * np.sqrt(t))
            d2 = d1 - vol * np.sqrt(t)
            example("black_scholes").on(spot=spot, strike=strike, years=years).gives(
                call=Close(s * cdf(d1) - k * np.exp(-rate * t) * cdf(d2), floor=3),
                put=Close(k * np.exp(-rate * t) * cdf(-d2) - s * cdf(-d1), floor=3),
            )

    def test_blur(self):
        for shape in IMAGES:
            img, taps = whole(*shape), whole(9)
            across = sum(taps[k] * shifted(img, 0, k - 4) for k in range(9))
            out = sum(taps[k] * shifted(across, k - 4, 0) for k in range(9))
            example("blur").on(img=img, taps=taps).gives(out=out)

    def test_column_stats(self):
        for shape in IMAGES:
            x = reals(*shape, low=999, high=1001)
            example("column_stats").on(x=x).gives(
                mean=Close(f64(x).mean(axis=0), 1e-6), variance=Close(f64(x).var(axis=0))
            )

    def test_compact(self):
        for n in LENGTHS:
            x = reals(n, low=0)
            example("compact").on(x=x).gives(kept=x[x > 0.5])

    def test_convolve(self):
        for shape in IMAGES:
            img, weights = whole(*shape), whole(7, 7)
            out = sum(weights[a, b] * shifted(img, a - 3, b - 3) for a, b in np.ndindex(7, 7))
            example("convolve").on(img=img, weights=weights).gives(out=out)

    def test_dot(self):
        for n in LENGTHS:
            x, y = whole(2, n)
            example("dot").on(x=x, y=y).gives(result=x @ y)

    def test_gray_scott(self):
        for shape in IMAGES:
            inputs, results = workloads.gray_scott(shape)
            example("gray_scott").on(**inputs).gives(**results)

    def test_harris(self):
        for shape in IMAGES:
            img = f64(reals(*shape))
            smooth = {-1: 1 / 8, 0: 2 / 8, 1: 1 / 8}.items()
            gx = sum(w * (shifted(img, k, 1) - shifted(img, k, -1)) for k, w in smooth)
            gy = sum(w * (shifted(img, 1, k) - shifted(img, -1, k)) for k, w in smooth)
            xx, yy, xy = box3(gx * gx), box3(gy * gy), box3(gx * gy)
            response = xx * yy - xy**2 - 0.04 * (xx + yy) ** 2
            example("harris").on(img=img).gives(response=Close(response))

    def test_heat2d(self):
        for shape, steps in zip(IMAGES, [5, 4], strict=True):
            start = reals(*shape)
            example("heat2d").on(start=start, steps=steps).gives(
                u=Close(diffuse(start, 0.2, steps))
            )

    def test_heat3d(self):
        for shape, steps in [((3, 5, 7), 4), ((12, 20, 36), 3)]:
            start = reals(*shape)
            example("heat3d").on(start=start, steps=steps).gives(
                u=Close(diffuse(start, 0.1, steps))
            )

    def test_hello(self):
        lines = [f"Hello from thread[{i}] = {i}" for i in range(10)]
        example("hello").on().printing(lines).gives(thread=range(10))

    def test_histogram(self):
        for n in LENGTHS:
            x = integers(n, low=0, high=256, dtype=u8)
            example("histogram").on(x=x).gives(counts=np.bincount(x, minlength=256))

    def test_layernorm(self):
        for rows, cols in IMAGES:
            x = f64(bf16(reals(rows, cols)))
            gain, bias = bf16(reals(2, cols))
            normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
            example("layernorm").on(x=x, gain=gain, bias=bias).gives(
                y=Close(normal * gain + bias, BF16_STEP, floor=1e-3)
            )

    def test_linear_gelu(self):
        for m, k, n in PRODUCTS:
            x, weight, bias = bf16(reals(m, k)), bf16(reals(n, k)), bf16(reals(n))
            v = f64(x) @ weight.T + bias
            gelu = v / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (v + 0.044715 * v**3)))
            example("linear_gelu").on(x=x, weight=weight, bias=bias).gives(
                y=Close(gelu, BF16_STEP, floor=1e-3)
            )

    def test_mandelbrot(self):
        limit = 12
        for h, w in IMAGES:
            i, j = np.indices((h, w))
            c = (3.2 * j / w - 2.2) + 1j * (2.4 * i / h - 1.2)
            # Where rounding decides the step at which a point escapes, either outcome is right.
            nearby = [escape_times(c + nudge, limit) for nudge in (1e-5, -1e-5, 1e-5j, -1e-5j)]
            shades = 255 * np.array(nearby) // limit
            low, high = shades.min(axis=0), shades.max(axis=0)
            self.assertGreater(np.mean(low == high), 0.99)
            example("mandelbrot").on(h=h, w=w, limit=limit).gives(img=Between(low, high))

    def test_matmul(self):
        for m, k, n in PRODUCTS:
            a, b = whole(m, k), whole(k, n)
            example("matmul").on(a=a, b=b).gives(c=a @ b)

    def test_min_plus(self):
        for m, k, n in PRODUCTS:
            # All costs are positive, so a partial tile that is padded with zeros would win.
            a, b = whole(m, k, low=1, high=99), whole(k, n, low=1, high=99)
            example("min_plus").on(a=a, b=b).gives(c=(a[:, :, None] + b).min(axis=1))

    def test_nbody(self):
        for n in [37, 600]:
            position, mass = reals(3, n), reals(n, low=0.5)
            offset = f64(position)[:, None, :] - position[:, :, None]
            pulls = offset * mass / (1e-3 + (offset**2).sum(axis=0)) ** 1.5
            ax, ay, az = (Close(p.sum(axis=1), floor=abs(p).sum(axis=1)) for p in pulls)
            x, y, z = position
            example("nbody").on(x=x, y=y, z=z, mass=mass).gives(ax=ax, ay=ay, az=az)

    def test_nearest(self):
        for n, k, dim in [(37, 5, 3), (1200, 12, 8)]:
            points, centres = whole(n, dim), whole(k, dim)
            distances = ((points[:, None] - centres) ** 2).sum(axis=2)
            example("nearest").on(points=points, centres=centres).gives(label=distances.argmin(1))

    def test_prefix_sum(self):
        for n in LENGTHS:
            x = whole(n)
            example("prefix_sum").on(x=x).gives(y=x.cumsum())

    def test_rotate(self):
        c, s = math.cos(0.5), math.sin(0.5)
        for h, w in IMAGES:
            img = reals(h, w)
            mid_y, mid_x = (h - 1) / 2, (w - 1) / 2
            i, j = np.indices((h, w))
            y, x = i - mid_y, j - mid_x
            out = bilinear(img, c * y - s * x + mid_y, s * y + c * x + mid_x)
            example("rotate").on(img=img).gives(out=Close(out, 1e-4))

    def test_sharpen(self):
        for shape in IMAGES:
            inputs, results = workloads.sharpen(shape)
            example("sharpen").on(**inputs).gives(**results)

    def test_softmax(self):
        for shape in IMAGES:
            x = reals(*shape, low=95, high=105)  # exp(x) alone would overflow.
            e = np.exp(f64(x))
            example("softmax").on(x=x).gives(y=Close(e / e.sum(1, keepdims=True), floor=0))

    def test_spmv(self):
        for rows, cols in [(13, 7), (1200, 64)]:
            matrix = whole(rows, cols) * (reals(rows, cols) > 0.6)
            matrix[3] = 0
            row, col = matrix.nonzero()
            start, x = np.searchsorted(row, range(rows + 1)), whole(cols)
            example("spmv").on(start=start, col=col, val=matrix[row, col], x=x).gives(y=matrix @ x)

    def test_top_hat(self):
        for shape in IMAGES:
            inputs, results = workloads.top_hat(shape)
            example("top_hat").on(**inputs).gives(**results)

    def test_transpose(self):
        for shape in IMAGES:
            a = reals(*shape)
            example("transpose").on(a=a).gives(t=a.T)

    def test_vector_add(self):
        for n in LENGTHS:
            x, y = reals(2, n)
            example("vector_add").on(x=x, y=y).gives(z=x + y)

    def test_wave(self):
        for shape in IMAGES:
            inputs, results = workloads.wave(shape)
            example("wave").on(**inputs).gives(**results)


if __name__ == "__main__":
    unittest.main()
