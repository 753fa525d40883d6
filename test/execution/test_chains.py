"""Stencils in a row, which one kernel streams. Each keeps its own border rule."""

import itertools
import unittest

import numpy as np

from harness import Program, gpu_only
from values import f32, i32, integers, shifted, u8
from workloads import BORDERS

STREAMED = "strategy: streamed stencil"
AXES = {1: ["j < w"], 2: ["i < h", "j < w"], 3: ["k < d", "i < h", "j < w"]}


def chain(shape, length, borders, offsets):
    """Each stage sums neighbours in the one before, by the next border mode. The sums wrap."""
    axes = AXES[len(shape)]
    sizes = ", ".join(axis[-1] for axis in axes)
    lines, start = [], integers(*shape)
    out = start
    for number, border in zip(range(length), itertools.cycle(borders)):
        reads, total = [], 0
        for weight, at in zip(itertools.count(3, 2), offsets):
            subscripts = ", ".join(f"{axis[0]} + {d}" for axis, d in zip(axes, at, strict=True))
            reads.append(f"{weight} * s{number}.{border}[{subscripts}]")
            total = total + weight * shifted(out, *at, mode=BORDERS[border])
        lines.append(f"  let s{number + 1}[{', '.join(axes)}] = {' + '.join(reads)};")
        out = total
    header = f"fn f(s0: i32[{sizes}]) -> (out: i32[{sizes}]) {{"
    program = Program("\n".join([header, *lines, f"  out = s{length};", "}"]))
    return program.on(s0=start).planned(STREAMED), out


SLANTED = [(-1, -1), (-1, 1), (0, 0), (1, -1), (1, 0)]
CROSS_3D = [(-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 1), (0, 0, -1)]


class Chains(unittest.TestCase):
    def test_thirty_stencils_with_mixed_borders(self):
        for shape in [(1, 1), (2, 3), (9, 121), (70, 260)]:
            call, out = chain(shape, 30, BORDERS, SLANTED)
            call.only_for_any_sizes().gives(out=out)

    def test_fixed_sizes_aligned_and_not(self):
        for shape in [(33, 260), (33, 261)]:
            call, out = chain(shape, 4, ["clamp", "zero", "reflect", "mirror"], SLANTED)
            call.only_for_these_sizes().gives(out=out)

    def test_a_window_of_half_floats(self):
        x, gain = (integers(48, 264, low=-8, high=8, dtype=f32, seed=seed) for seed in (1, 2))
        first = (shifted(x, 1, 0, mode="edge") + shifted(x, 0, -1, mode="constant")) * gain
        out = shifted(first, 1, 1, mode="constant") + shifted(x, -1, 0, mode="reflect")
        Program("""
            fn f(x: f16[h, w], gain: bf16[h, w]) -> (out: f32[h, w]) {
              let first[i < h, j < w] = (x.clamp[i + 1, j] + x.zero[i, j - 1]) * gain[i, j];
              out[i, j] = first.zero[i + 1, j + 1] + x.reflect[i - 1, j] - x.wrap[i - 1, j];
            }
        """).on(x=x, gain=gain).planned(STREAMED).gives(out=out - shifted(x, -1, 0, mode="wrap"))

    def test_one_dimension(self):
        for n in [1, 3, 239, 240, 241, 1000]:
            call, out = chain((n,), 6, BORDERS, [(-1,), (0,), (2,)])
            call.only_for_any_sizes().gives(out=out)

    def test_three_dimensions(self):
        call, out = chain((7, 33, 65), 3, ["clamp", "zero", "clamp"], CROSS_3D)
        call.only_for_these_sizes().gives(out=out)

    def test_types_that_change_and_a_result_in_the_middle(self):
        program = Program("""
            fn f(img: u8[h, w], gain: f32[w]) -> (soft: i32[h, w], out: u8[h, w]) {
              let across[i < h, j < w] = sum(img.mirror[i, j + d] for d in -2..=2);
              soft[i, j] = i32(sum(across.clamp[i + d, j] for d in -1..=1));
              let edge[i < h, j < w] = gain[j] * (soft.zero[i + 1, j] - soft.zero[i, j - 1]);
              let peak[i < h, j < w] = max(edge.clamp[i + a, j + b] for a in -1..=1, b in -1..=1);
              out[i, j] = u8(peak.reflect[i - 1, j + 1] / 16 + img[i, j]);
            }""")
        img, gain = integers(29, 260, low=0, high=256, dtype=u8), f32(integers(260, low=0, high=3))
        across = sum(shifted(i32(img), 0, d, mode="symmetric") for d in range(-2, 3))
        soft = sum(shifted(across, d, 0) for d in range(-1, 2))
        edge = gain * (shifted(soft, 1, 0, mode="constant") - shifted(soft, 0, -1, mode="constant"))
        peak = np.max([shifted(edge, a - 1, b - 1) for a, b in np.ndindex(3, 3)], axis=0)
        out = u8(np.clip(shifted(peak, -1, 1, mode="reflect") / 16 + img, 0, 255))
        program.on(img=img, gain=gain).planned(STREAMED).gives(soft=soft, out=out)

    def test_a_checked_read_faults_only_where_it_is_taken(self):
        program = Program("""
            fn f(x: i32[h, w], bias: i32[m]) -> (out: i32[h, w]) {
              let a[i < h, j < w] = x.clamp[i - 1, j] + x.clamp[i + 1, j + 1];
              let b[i < h, j < w] = a.clamp[i - 1, j - 1] - a.clamp[i + 1, j] + bias[i + j];
              let c[i < h, j < w] = b.clamp[i - 1, j] + b.clamp[i + 1, j + 1];
              out[i, j] = c.clamp[i, j - 1] + 3 * c.clamp[i + 1, j];
            }""")
        x, bias = integers(19, 140), integers(19 + 140 - 1)
        a = shifted(x, -1, 0) + shifted(x, 1, 1)
        b = shifted(a, -1, -1) - shifted(a, 1, 0) + bias[np.indices(x.shape).sum(axis=0)]
        c = shifted(b, -1, 0) + shifted(b, 1, 1)
        out = shifted(c, 0, -1) + 3 * shifted(c, 1, 0)
        program.on(x=x, bias=bias).planned(STREAMED).only_for_any_sizes().gives(out=out)
        short = program.on(x=x, bias=bias[:-1]).only_for_any_sizes()
        short.faults(r".*157.*'bias'.*", at="bias[i + j]")

    @gpu_only
    def test_large_images(self):
        for shape, length in [((1024, 2048), 30), ((1023, 2047), 8), ((70, 130, 200), 3)]:
            offsets, borders = (SLANTED, BORDERS) if len(shape) == 2 else (CROSS_3D, ["clamp"])
            call, out = chain(shape, length, borders, offsets)
            call.gives(out=out)


if __name__ == "__main__":
    unittest.main()
