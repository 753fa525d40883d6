"""The complete programs in dsl_examples/, against references in NumPy."""

import math
import unittest

import numpy as np
from PIL import Image

import philox
from harness import ROOT, Program
from values import Between, Close, f32, f64, i32, i64, integers, reals, shifted, u8, whole

EXAMPLES = ROOT / "dsl_examples"
PHOTO = np.asarray(Image.open(EXAMPLES / "data" / "cat.png"))[80:150:2, 130:236:2]


def example(path, *options):
    """The program, with the others of its folder to import."""
    file = EXAMPLES / f"{path}.hd"
    others = {other.name: other.read_text(encoding="utf-8") for other in file.parent.glob("*.hd")}
    return Program(others.pop(file.name), files=others, options=options)


def luma(photo):
    return (i64(photo) @ [299, 587, 114] + 500) // 1000


def correlate(image, weights):
    reach = len(weights) // 2
    return sum(w * shifted(image, a - reach, b - reach) for (a, b), w in np.ndenumerate(weights))


def ridges(photo):
    """The slope where it peaks along the gradient, and else 0."""
    binomial = np.array([1, 4, 6, 4, 1]) / 16
    sobel = np.outer([-1, 0, 1], [1, 2, 1]) / 8
    soft = correlate(luma(photo), np.outer(binomial, binomial))
    dy, dx = correlate(soft, sobel), correlate(soft, sobel.T)
    slope = np.hypot(dy, dx)
    sector = i64(np.rint(np.arctan2(dy, dx) / (np.pi / 4))) % 4
    peaks = [
        (slope > shifted(slope, -a, -b, mode="constant"))
        & (slope >= shifted(slope, a, b, mode="constant"))
        for a, b in [(0, 1), (1, 1), (1, 0), (1, -1)]
    ]
    return slope * np.choose(sector, peaks)


def flood(strong, weak):
    """The weak pixels that are connected to a strong one."""
    reached, waiting = np.zeros_like(weak), list(np.argwhere(strong))
    while waiting:
        i, j = waiting.pop()
        if 0 <= i < weak.shape[0] and 0 <= j < weak.shape[1] and weak[i, j] and not reached[i, j]:
            reached[i, j] = True
            waiting += [(i + a - 1, j + b - 1) for a, b in np.ndindex(3, 3)]
    return reached


def propagate(speed, source, receivers, steps, frequency=15):
    courant = f64(speed) * 0.001 / 10
    i, j = np.indices(speed.shape)
    to_side = np.min([i, j, i[::-1], j[:, ::-1]], axis=0)
    damping = courant / 2 * np.maximum(1 - to_side / 20, 0) ** 2
    u, old, traces = np.zeros(speed.shape), 0, []
    for t in range(steps):
        padded = np.pad(u, 1)
        laplacian = np.diff(padded[:, 1:-1], 2, axis=0) + np.diff(padded[1:-1], 2, axis=1)
        u, old = (2 * u - (1 - damping) * old + courant**2 * laplacian) / (1 + damping), u
        squared = (math.pi * frequency * (t * 0.001 - 1 / frequency)) ** 2
        u[tuple(source)] += (1 - 2 * squared) * math.exp(-squared)
        traces.append(u[tuple(receivers.T)])
    return np.array(traces), u


def lloyd(points, k):
    """The centres, the labels and the count of rounds."""
    points = f64(points)
    centres, label, rounds = points[np.arange(k) * len(points) // k], None, 0
    while True:
        nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
        if np.array_equal(nearest, label):
            return centres, label, rounds
        label, rounds = nearest, rounds + 1
        for cluster in np.unique(label):
            centres[cluster] = points[label == cluster].mean(axis=0)


class Imaging(unittest.TestCase):
    def test_edges(self):
        ridge = ridges(PHOTO)
        weak, strong = ridge >= 4, ridge >= 25
        edge = flood(strong, weak)
        self.assertTrue(0 < strong.sum() < edge.sum() < weak.sum())
        example("imaging/edges").on(photo=PHOTO, low=4, high=25).gives(edge=edge)

    def test_equalize(self):
        grey = luma(PHOTO)
        rank = np.searchsorted(np.sort(grey, axis=None), grey, side="right")
        level = 255 * (rank - rank.min()) // (rank.max() - rank.min())
        out = np.clip(PHOTO + (level - grey)[..., None], 0, 255)
        example("imaging/equalize").on(photo=PHOTO).gives(out=out)

    def test_equalize_leaves_one_brightness_alone(self):
        plain = np.full_like(PHOTO, 77)
        example("imaging/equalize").on(photo=plain).gives(out=plain)


class Seismic(unittest.TestCase):
    def test_propagate(self):
        speed = reals(45, 52, low=3000, high=6000)
        source, receivers = i32([22, 30]), i32([[22, 30], [25, 21], [10, 40]])
        traces, u = propagate(speed, source, receivers, 50, frequency=50)
        call = example("simulation/seismic", "--entry=propagate").on(
            speed=speed, source=source, receivers=receivers, steps=50, frequency=50
        )
        call.gives(traces=Close(traces, 1e-4, floor=0.1), u=Close(u, 1e-4, floor=0.1))

    def test_survey(self):
        h, w, steps = 42, 44, 30
        i, j = np.indices((h, w))
        speed = np.where(i < h // 2 + j // 8, 2000, 3500)
        receivers = np.array([(20, column) for column in range(w)])
        traces, u = propagate(speed, (20, w // 2), receivers, steps)
        example("simulation/seismic").on(h=h, w=w, steps=steps).only_for_these_sizes().gives(
            traces=Close(traces, 1e-4, floor=0.1), picture=Close(128 + 127 * u / abs(u).max(), 1e-3)
        )


class ConjugateGradient(unittest.TestCase):
    def test_agrees_with_a_direct_solver(self):
        h, w = 7, 9
        down, along = (2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1) for n in (h, w))
        matrix = np.kron(down, np.eye(w)) + np.kron(np.eye(h), along)
        b = f64(reals(h, w))
        example("linear_algebra/conjugate_gradient").on(b=b).gives(
            x=Close(np.linalg.solve(matrix, b.ravel()).reshape(h, w), 1e-6),
            iterations=Between(2, h * w),
            residual=Between(0, 1e-8),
        )

    def test_no_heat(self):
        b = np.zeros((7, 9))
        example("linear_algebra/conjugate_gradient").on(b=b).gives(x=b, iterations=0, residual=0)


class KMeans(unittest.TestCase):
    def test_kmeans(self):
        # Whole coordinates keep the scatter's sums exact in any order.
        blobs = whole(4, 3, low=-300, high=300)[integers(301, low=0, high=4)]
        points = f32(blobs + whole(301, 3, low=-99, high=100))
        centres, label, rounds = lloyd(points, 5)
        self.assertGreater(rounds, 2)
        example("learning/kmeans", "--entry=kmeans").on(points=points, k=5).gives(
            centres=Close(centres), label=label, rounds=rounds
        )

    def test_posterize(self):
        photo = PHOTO[::3, ::3]
        centres, label, rounds = lloyd(photo.reshape(-1, 3), 3)
        palette = u8(np.rint(centres))
        example("learning/kmeans").on(photo=photo, k=3).only_for_these_sizes().gives(
            out=palette[label].reshape(photo.shape), palette=palette, rounds=rounds
        )


class MonteCarlo(unittest.TestCase):
    def test_price(self):
        paths, steps, seed, rate, volatility = 3001, 4, 5, 0.05, 0.2
        z = philox.normals(seed, *np.indices((paths, steps)))[0]
        moves = (rate - volatility**2 / 2) / steps + volatility * z / math.sqrt(steps)
        share = 100 * np.exp(moves.cumsum(axis=1))
        payoffs = math.exp(-rate) * np.maximum(
            np.array([share[:, -1], share.mean(axis=1)]) - 100, 0
        )
        european, asian = ([p.mean(), p.std(ddof=1) / math.sqrt(paths)] for p in payoffs)

        d1 = rate / volatility + volatility / 2
        cdf1, cdf2 = (math.erfc(-d / math.sqrt(2)) / 2 for d in (d1, d1 - volatility))
        black_scholes = 100 * (cdf1 - math.exp(-rate) * cdf2)
        self.assertAlmostEqual(european[0], black_scholes, delta=3 * european[1])

        example("finance/monte_carlo").on(paths=paths, steps=steps, seed=seed).gives(
            european=Close(european, 1e-4, floor=0), asian=Close(asian, 1e-4, floor=0)
        )


if __name__ == "__main__":
    unittest.main()
