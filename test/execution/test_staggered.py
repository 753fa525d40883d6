"""Streamed loops whose arrays differ in shape by a few elements. Values wrap, so all are exact."""

import itertools
import unittest

import numpy as np

from harness import Program, gpu_only
from values import i32, integers
from workloads import BORDERS

STREAMED = "strategy: streamed stencil"

ACOUSTIC = Program("""
    fn f(start: i32[h, w], density: i32[h, w + 1], steps: i32)
        -> (p: i32[h, w], vx: i32[h, w + 1], vy: i32[h + 1, w]) {
      p = start;
      vx = 1;
      vy = 2;
      for t < steps {
        vx[i < h, j in 1..w] -= density[i, j] * (p[i, j] - p[i, j - 1]);
        vy[i in 1..h, j < w] -= 3 * (p[i, j] - p[i - 1, j]);
        vy[h, j < w] = i32(t);
        p[i, j] -= vx[i, j + 1] - vx[i, j] + 5 * (vy[i + 1, j] - vy[i, j]);
      }
    }""")


def acoustic(h, w, steps):
    start, density = integers(h, w), integers(h, w + 1)
    p, vx, vy = start.copy(), np.full((h, w + 1), 1, i32), np.full((h + 1, w), 2, i32)
    for t in range(steps):
        vx[:, 1:w] -= density[:, 1:w] * np.diff(p, axis=1)
        vy[1:h] -= 3 * np.diff(p, axis=0)
        vy[h] = t
        p -= np.diff(vx, axis=1) + 5 * np.diff(vy, axis=0)
    return ACOUSTIC.on(start=start, density=density, steps=steps), {"p": p, "vx": vx, "vy": vy}


def read(array, mode, length, offset, axis):
    """`array.mode[i + offset]` for `i < length`, along one axis."""
    pads = [(8, 8) if at == axis else (0, 0) for at in range(array.ndim)]
    return np.pad(array, pads, BORDERS[mode]).take(np.arange(length) + 8 + offset, axis)


class Staggered(unittest.TestCase):
    def test_a_wave_around_the_tile_and_on_empty_grids(self):
        shapes = [(0, 3), (3, 0), (1, 1), (6, 51), (7, 52), (8, 53), (30, 170)]
        for shape, steps in itertools.product(shapes, [2, 7]):
            call, fields = acoustic(*shape, steps)
            call = call.scheduled("launch p block(32, 1) items(2, 7) steps(3);").planned(STREAMED)
            call.only_for_any_sizes().gives(**fields)

    def test_rows_of_which_only_some_move_in_wide_accesses(self):
        for w in [259, 260]:
            call, fields = acoustic(40, w, 5)
            call.scheduled("launch p steps(2);").planned(STREAMED).gives(**fields)

    def test_borders_of_a_shorter_and_a_longer_array(self):
        for mode, (axis, shape) in itertools.product(
            ["clamp", "mirror", "reflect", "zero"], [(0, "h + 2, w"), (1, "h, w + 2")]
        ):
            at = ["i + {}, j", "i, j + {}"][axis].format
            program = Program(f"""
                fn f(start: i32[h, w], steps: i32) -> (u: i32[h, w], v: i32[{shape}]) {{
                  u = start;
                  v = 0;
                  for t < steps {{
                    v[i, j] += 3 * u.{mode}[{at(1)}] + 5 * u.{mode}[i, j] + 7 * u.{mode}[{at(-1)}];
                    u[i, j] = v.{mode}[{at(3)}] + 11 * v.{mode}[{at(-1)}];
                  }}
                }}""")
            for size in [(1, 1), (2, 3), (24, 131)]:
                start = u = integers(*size)
                v, n = 0, size[axis]
                for _ in range(3):
                    v += sum(
                        k * read(u, mode, n + 2, d, axis) for k, d in [(3, 1), (5, 0), (7, -1)]
                    )
                    u = read(v, mode, n, 3, axis) + 11 * read(v, mode, n, -1, axis)
                call = program.on(start=start, steps=3).only_for_any_sizes()
                call = call.scheduled("launch u block(32, 1) items(2, 7) steps(2);")
                with self.subTest(mode=mode, axis=axis, size=size):
                    call.planned(STREAMED).gives(u=u, v=v)

    def test_fluxes_between_cells_in_three_dimensions(self):
        program = Program("""
            fn f(start: i32[d, h, w], steps: i32) -> (u: i32[d, h, w]) {
              u = start;
              for t < steps {
                let fz[k < d - 1, i < h, j < w] = u[k + 1, i, j] - u[k, i, j];
                let fy[k < d, i < h - 1, j < w] = u[k, i + 1, j] - u[k, i, j];
                let fx[k < d, i < h, j < w - 1] = u[k, i, j + 1] - u[k, i, j];
                u[k, i, j] += fz.zero[k - 1, i, j] + 3 * fy.zero[k, i, j]
                              + 5 * fx.zero[k, i, j - 1];
              }
            }""")
        for shape in [(1, 1, 1), (1, 5, 2), (12, 29, 30)]:
            start = integers(*shape)
            u = start.copy()
            for _ in range(3):
                fz, fy, fx = (np.diff(u, axis=axis) for axis in range(3))
                u[1:] += fz
                u[:, :-1] += 3 * fy
                u[:, :, 1:] += 5 * fx
            call = program.on(start=start, steps=3).only_for_any_sizes()
            call = call.scheduled("launch u block(8, 8, 1) items(2, 2, 5) steps(2);")
            call.planned(STREAMED).gives(u=u)

    def test_an_axis_that_wraps_at_two_lengths_is_not_streamed(self):
        program = Program("""
            fn f(start: i32[n], steps: i32) -> (u: i32[n]) {
              u = start;
              for t < steps {
                let v[j < n + 1] = u.wrap[j];
                u[j] = v.wrap[j - 1] + 3 * v[j + 1];
              }
            }""")
        start = u = integers(300)
        for _ in range(3):
            v = np.append(u, u[0])
            u = np.roll(v, 1)[:-1] + 3 * v[1:]
        program.on(start=start, steps=3).gives(u=u)

    def test_a_position_in_an_empty_array_is_a_fault(self):
        program = Program("""
            fn f(start: i32[h, w], row: i32, steps: i32) -> (e: i32[h, w], g: i32[h + 1, w]) {
              e = start;
              g = 1;
              for t < steps {
                g[i, j] += e.zero[i, j] - e.zero[i - 1, j];
                e[i, j] += g[i + 1, j] - g[i, j];
                e[row, j < w] = 1;
              }
            }""")

        def call(w, steps):
            empty = program.on(start=integers(0, w), row=0, steps=steps).only_for_any_sizes()
            return empty.scheduled("launch g steps(2);").planned(STREAMED)

        call(3, 4).faults(".* outside axis 0 of 'e', whose extent is 0", at="e[row")
        call(3, 0).gives(e=integers(0, 3), g=[[1, 1, 1]])
        call(0, 4).gives(e=integers(0, 0), g=integers(1, 0))

    def test_a_single_cell_along_an_axis(self):
        for shape in [(1, 1), (1, 9), (9, 1), (2, 2)]:
            call, fields = acoustic(*shape, 5)
            call.scheduled("launch p steps(2);").planned(STREAMED).gives(**fields)

    def test_a_border_of_a_single_cell(self):
        for mode in ["clamp", "mirror", "reflect"]:
            program = Program(f"""
                fn f(start: i32[h, w]) -> (u: i32[h, w], v: i32[h + 1, w + 2]) {{
                  u = start;
                  v[i, j] = i32(3 * i + j);
                  for t < 3 {{
                    v[i, j] += u.{mode}[i - 1, j + 1];
                    u[i, j] += 5 * v[i + 1, j + 2];
                  }}
                }}""")
            u, v = np.array([[7]]), np.arange(6).reshape(2, 3)
            call = program.on(start=i32(u)).scheduled("launch u steps(2);").planned(STREAMED)
            for _ in range(3):
                v = v + u
                u = u + 5 * v[1, 2]
            call.gives(u=i32(u), v=i32(v))

    @gpu_only
    def test_a_large_grid_without_a_schedule(self):
        for shape in [(1500, 2048), (1023, 2047)]:
            call, fields = acoustic(*shape, 13)
            call.planned(STREAMED).gives(**fields)


if __name__ == "__main__":
    unittest.main()
