"""Loops whose kernel takes several steps in one pass over memory.

Values are whole numbers that stay small or wrap, so a single stale cell shows.
"""

import itertools
import unittest

import numpy as np

from harness import Program, gpu_only
from values import f64, i32, i64, integers, shifted, u8, whole
from workloads import BORDERS

STREAMED = "strategy: streamed stencil"
INDICES = {1: "j", 2: "ij", 3: "kij"}
SIZES = {1: "w", 2: "h, w", 3: "d, h, w"}

# Small tiles, so that small grids have interior ones: 128 cells, 64 columns, and 16 x 16.
LAUNCHES = {
    1: "block(32) items(4)",
    2: "block(32, 1) items(2, 7)",
    3: "block(8, 8, 1) items(2, 2, 5)",
}


def star(rank, radius=1):
    """The offsets along each axis."""
    return [at for at in box(rank, radius) if np.count_nonzero(at) <= 1]


def box(rank, radius=1):
    return list(itertools.product(range(-radius, radius + 1), repeat=rank))


def in_passes(call, steps, launch="", array="u"):
    scheduled = call.scheduled(f"launch {array} {launch} steps({steps});")
    return scheduled.planned(STREAMED, rf"steps\({steps}\)")


def repeated(step, state, steps):
    for t in range(steps):
        state = step(state, t)
    return state


class Stencil:
    """A sum of neighbours, each with its own odd weight. They take the border modes in turn."""

    def __init__(self, offsets, *borders):
        self.rank = len(offsets[0])
        self.terms = list(zip(itertools.count(3, 2), offsets, itertools.cycle(borders)))
        reads = [f"{weight} * u.{border}[{self._at(at)}]" for weight, at, border in self.terms]
        shape = SIZES[self.rank]
        self.program = Program(f"""
            fn f(start: i32[{shape}], steps: i32) -> (u: i32[{shape}]) {{
              u = start;
              for t < steps {{ u[{", ".join(INDICES[self.rank])}] = i32(t) + {" + ".join(reads)}; }}
            }}""")

    def _at(self, offsets):
        return ", ".join(map("{} + {}".format, INDICES[self.rank], offsets))

    def _step(self, u, t):
        return t + sum(w * shifted(u, *at, mode=BORDERS[border]) for w, at, border in self.terms)

    def case(self, shape, steps):
        start = integers(*shape)
        return self.program.on(start=start, steps=steps), repeated(self._step, start, steps)

    def sweep(self, steps_a_pass, shapes, step_counts):
        for shape, steps in itertools.product(shapes, step_counts):
            call, u = self.case(shape, steps)
            in_passes(call, steps_a_pass, LAUNCHES[self.rank]).only_for_any_sizes().gives(u=u)

    def check(self, shape, steps, steps_a_pass, launch=""):
        call, u = self.case(shape, steps)
        in_passes(call, steps_a_pass, launch).only_for_these_sizes().gives(u=u)


class Borders(unittest.TestCase):
    def test_each_mode_on_grids_around_the_halo_and_the_tile(self):
        # Three steps leave 56 columns of a tile, and a block takes 7 rows.
        shapes = [(1, 1), (2, 3), (6, 55), (7, 56), (8, 57), (23, 130), (23, 131)]
        for border in BORDERS:
            with self.subTest(border):
                Stencil(box(2), border).sweep(3, shapes, [4])

    def test_mixed_modes_at_radius_2_in_one_dimension(self):
        # Four steps leave 112 cells of a tile.
        shapes = [(n,) for n in [1, 2, 3, 5, 111, 112, 113, 400, 401]]
        Stencil(box(1, 2), "mirror", "clamp", "zero", "reflect", "clamp").sweep(4, shapes, [5])
        Stencil(box(1, 2), "clamp", "wrap", "zero", "reflect", "mirror").sweep(4, shapes, [5])

    def test_mixed_modes_at_radius_2_in_two_dimensions(self):
        shapes = [(1, 2), (2, 1), (3, 3), (15, 57), (23, 130)]
        Stencil(star(2, 2), *BORDERS).sweep(2, shapes, [3])

    def test_a_box_with_mixed_modes_in_three_dimensions(self):
        # Two steps leave 12 x 12 cells of a tile.
        shapes = [(1, 1, 1), (2, 3, 2), (4, 11, 13), (6, 13, 12), (11, 28, 28)]
        offsets = [at for at in box(3) if np.count_nonzero(at) in (0, 3)]
        Stencil(offsets, "clamp", "reflect", "zero", "mirror").sweep(2, shapes, [3])

    def test_a_periodic_star_in_three_dimensions(self):
        Stencil(star(3), "wrap").sweep(2, [(1, 1, 1), (2, 3, 2), (5, 12, 11), (11, 27, 29)], [3])

    def test_rows_that_move_in_wide_accesses(self):
        Stencil(star(2), "wrap").check((20, 260), 5, 3)
        Stencil(star(2), "reflect", "clamp", "zero").check((20, 260), 5, 3)

    def test_fixed_extents_below_the_radius(self):
        for shape in [(1, 140), (30, 1), (3, 4)]:
            Stencil([(-1, 5), (2, -3), (1, 4), (0, -3), (0, 1)], *BORDERS).check(shape, 4, 3)

    def test_folds_on_fixed_extents_around_the_radius(self):
        offsets = [at for at in star(2, 3) if any(at)]
        for border, shape in itertools.product(
            ["mirror", "reflect"], [(2, 5), (3, 4), (4, 3), (5, 2), (9, 131)]
        ):
            with self.subTest(border=border, shape=shape):
                Stencil(offsets, border).check(shape, 3, 2)

    def test_odd_launches_in_three_dimensions(self):
        stencil = Stencil([(0, -2, 1), (1, 2, -1), (0, 1, 0)], "clamp", "zero")
        stencil.check((7, 19, 40), 3, 2, "block(4, 16, 1) items(3, 1, 2) grid(2, 1, 1)")
        stencil.check((7, 19, 40), 3, 2, "block(32, 1, 1) items(1, 11, 3)")

    def test_a_stencil_that_looks_one_way(self):
        Stencil([(0, 0), (1, 3), (2, 0)], "clamp").check((19, 77), 4, 3, "block(32) items(1)")


class StepCounts(unittest.TestCase):
    def test_counts_around_a_pass(self):
        Stencil(box(2), "clamp").sweep(3, [(23, 130)], [-1, 0, 1, 2, 3, 4, 6])

    def test_an_empty_grid(self):
        call, _ = Stencil(box(2), "clamp").case((1, 1), 0)
        for shape in [(0, 5), (5, 0)]:
            empty = call.program.on(start=integers(*shape), steps=4)
            in_passes(empty, 3, LAUNCHES[2]).only_for_any_sizes().gives(u=np.empty(shape))

    def test_the_index_starts_anywhere_and_reads_a_table(self):
        program = Program("""
            fn f(start: i32[w], drive: i32[m], first: i32) -> (u: i32[w]) {
              u = start;
              for t in first..m { u[j] = u.clamp[j - 1] - drive[t] * u.clamp[j + 1] + i32(t * j); }
            }""")
        start, drive = integers(700), integers(9)
        u = start
        for t in range(2, 9):
            u = shifted(u, -1) - drive[t] * shifted(u, 1) + t * np.arange(700, dtype=i32)
        call = program.on(start=start, drive=drive, first=2)
        in_passes(call, 4).only_for_any_sizes().gives(u=u)
        stray = in_passes(program.on(start=start, drive=drive, first=-1), 4).only_for_any_sizes()
        stray.faults(r".*-1.*'drive'.*", at="drive[t]")

    def test_arrays_that_a_step_only_hands_on(self):
        # No statement reads `old`, `older` or `fresh`, and one step has no next that would.
        for rank, count in [(1, 1), (2, 1), (3, 1), (2, 2), (2, 4)]:
            shape, at = SIZES[rank], ", ".join(INDICES[rank])
            program = Program(f"""
                fn f(start: i32[{shape}], before: i32[{shape}], fresh: i32[{shape}])
                    -> (u: i32[{shape}], old: i32[{shape}], older: i32[{shape}]) {{
                  u = start;
                  old = before;
                  older = 0;
                  for t < {count} {{
                    u[{at}] = u.clamp[{at} - 1] + 3 * u.clamp[{at} + 1];
                    (old, older) = (fresh, old);
                  }}
                }}""")
            u, before, fresh = (integers(*(3, 9, 70)[-rank:], seed=seed) for seed in range(3))
            call = program.on(start=u, before=before, fresh=fresh)
            still = [0] * (rank - 1)
            for _ in range(count):
                u = shifted(u, *still, -1) + 3 * shifted(u, *still, 1)
            with self.subTest(rank=rank, count=count):
                older = before if count == 1 else fresh
                in_passes(call, 2, LAUNCHES[rank]).gives(u=u, old=fresh, older=older)


class Bodies(unittest.TestCase):
    def test_an_update_of_the_interior_in_f64(self):
        program = Program("""
            fn f(start: f64[h, w], steps: i32) -> (u: f64[h, w]) {
              u = start;
              for t < steps {
                u[i in 1..h - 1, j in 1..w - 1] =
                    (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4;
              }
            }""")
        for shape in [(1, 1), (2, 9), (3, 3), (23, 130)]:
            start = f64(whole(*shape))
            u = start.copy()
            for _ in range(5):
                u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
            call = program.on(start=start, steps=5)
            in_passes(call, 3, LAUNCHES[2]).only_for_any_sizes().gives(u=u)

    def test_edges_that_copy_their_neighbours(self):
        program = Program("""
            fn f(start: i32[h, w], steps: i32) -> (u: i32[h, w]) {
              u = start;
              for t < steps {
                u[i in 1..h - 1, j in 1..w - 1] = u[i - 1, j + 1] + 3 * u[i + 1, j - 1];
                u[0, j] = u[1, j];
                u[i, w - 1] = -u[i, w - 2];
              }
            }""")
        for shape in [(2, 2), (23, 130)]:
            u = integers(*shape)
            call = program.on(start=u.copy(), steps=5)
            for _ in range(5):
                u[1:-1, 1:-1] = u[:-2, 2:] + 3 * u[2:, :-2]
                u[0] = u[1]
                u[:, -1] = -u[:, -2]
            in_passes(call, 2, LAUNCHES[2]).only_for_any_sizes().gives(u=u)
        too_low = in_passes(program.on(start=integers(1, 9), steps=1), 2, LAUNCHES[2])
        too_low.only_for_any_sizes().faults(r".*\b1\b.*'u'.*", at="u[0, j]")

    def test_life_in_bytes(self):
        program = Program("""
            fn f(start: u8[h, w], steps: i32) -> (u: u8[h, w]) {
              u = start;
              for t < steps {
                u[i, j] = {
                  let alive = sum(u.wrap[i + a, j + b] for a in -1..=1, b in -1..=1);
                  u8(alive == 3 || alive == 4 && u[i, j] == 1)
                };
              }
            }""")

        def step(u, _):
            alive = sum(shifted(u, *at, mode="wrap") for at in box(2))
            return u8((alive == 3) | (alive == 4) & (u == 1))

        start = integers(21, 260, low=0, high=2, dtype=u8)
        call = program.on(start=start, steps=5)
        in_passes(call, 3).only_for_these_sizes().gives(u=repeated(step, start, 5))

    def test_a_wave_with_coefficients_and_a_point_source(self):
        program = Program("""
            fn f(start: i32[h, w], speed: i32[h, w], damping: i32[w], pulse: i32[steps],
                 y: i32, x: i32) -> (u: i32[h, w]) {
              u = start;
              var old = start;
              for t < steps {
                let next[i < h, j < w] = 2 * u[i, j] - damping[j] * old[i, j] + speed[i, j] *
                    (u.zero[i - 1, j] + u.zero[i + 1, j] + u.zero[i, j - 1] + u.zero[i, j + 1]);
                (u, old) = (next, u);
                u[y, x] += pulse[t];
              }
            }""")
        start, speed = integers(23, 130), integers(23, 130, seed=1)
        damping, pulse = integers(130), integers(5, low=1)

        def with_source_at(y, x):
            call = program.on(start=start, speed=speed, damping=damping, pulse=pulse, y=y, x=x)
            return in_passes(call, 3, LAUNCHES[2]).only_for_any_sizes()

        # In corners, and on both sides of a seam between tiles.
        for y, x in [(0, 0), (22, 129), (13, 55), (14, 56), (10, 80)]:
            u = old = start
            for push in pulse:
                around = sum(shifted(u, *at, mode="constant") for at in star(2) if any(at))
                u, old = 2 * u - damping * old + speed * around, u
                u[y, x] += push
            with_source_at(y, x).gives(u=u)
        for y, x, stray in [(23, 5, 23), (5, -1, -1), (5, 130, 130)]:
            with_source_at(y, x).faults(rf".*{stray}\b.*'u'.*", at="u[y, x]")

    def test_staggered_fields(self):
        program = Program("""
            fn f(start: i32[h, w], steps: i32) -> (u: i32[h, w], p: i32[h, w], q: i32[h, w]) {
              u = start;
              p = 0;
              q = 1;
              for t < steps {
                p[i, j in 0..w - 1] -= u[i, j + 1] - u[i, j];
                q[i in 0..h - 1, j] += 3 * (u[i + 1, j] - u[i, j]);
                u[i in 1..h, j in 1..w] += q[i, j] - q[i - 1, j] - p[i, j] + p[i, j - 1];
              }
            }""")
        for shape in [(1, 2), (23, 130), (23, 131)]:
            u, p, q = integers(*shape), np.zeros(shape, i32), np.ones(shape, i32)
            call = program.on(start=u.copy(), steps=5)
            for _ in range(5):
                p[:, :-1] -= np.diff(u, axis=1)
                q[:-1] += 3 * np.diff(u, axis=0)
                u[1:, 1:] += np.diff(q, axis=0)[:, 1:] - np.diff(p, axis=1)[1:]
            in_passes(call, 3, LAUNCHES[2]).only_for_any_sizes().gives(u=u, p=p, q=q)

    def test_variables_that_trade_places(self):
        program = Program("""
            fn f(start: i32[h, w], steps: i32) -> (u: i32[h, w], v: i32[h, w], z: i32[h, w]) {
              (u, v, z) = (start, 2 * start, 3 * start);
              for t < steps {
                u[i, j] = u.clamp[i - 1, j] + v.wrap[i + 1, j + 1];
                (u, v, z) = (v, z, u);
              }
            }""")
        start = integers(19, 140)
        u, v, z = start, 2 * start, 3 * start
        for _ in range(5):
            u, v, z = v, z, shifted(u, -1, 0) + shifted(v, 1, 1, mode="wrap")
        in_passes(program.on(start=start, steps=5), 3).gives(u=u, v=v, z=z)

    def test_coupled_fields_of_two_types_in_three_dimensions(self):
        program = Program("""
            fn f(start: i32[d, h, w], steps: i32) -> (u: i32[d, h, w], v: i64[d, h, w]) {
              u = start;
              v = 1;
              for t < steps {
                let flux[k < d, i < h, j < w] = u.clamp[k + 1, i - 1, j] * v.wrap[k, i, j + 1];
                v[k, i, j] = flux.mirror[k - 1, i, j] + v.zero[k, i + 1, j - 1];
                u[k, i, j] += i32(v[k, i, j] ^ flux[k, i, j]);
              }
            }""")
        u, v = integers(9, 27, 28), np.ones((9, 27, 28), i64)
        call = program.on(start=u, steps=3)
        for _ in range(3):
            flux = shifted(u, 1, -1, 0) * shifted(v, 0, 0, 1, mode="wrap")
            v = shifted(flux, -1, 0, 0, mode="symmetric") + shifted(v, 0, 1, -1, mode="constant")
            u = u + i32(v ^ flux)
        in_passes(call, 2, LAUNCHES[3]).only_for_these_sizes().gives(u=u, v=v)

    def test_an_interior_of_one_row_or_none(self):
        program = Program("""
            fn f(start: i32[h, w]) -> (u: i32[h, w]) {
              u = start;
              for t < 3 { u[i in 1..h - 1, j] += u[i - 1, j] - 3 * u.clamp[i + 1, j + 1]; }
            }""")
        for h in range(1, 5):
            u = integers(h, 70)
            call = program.on(start=u.copy())
            for _ in range(3):
                u[1:-1] += u[:-2] - 3 * shifted(u, 0, 1)[2:]
            in_passes(call, 2, LAUNCHES[2]).gives(u=u)


class Faults(unittest.TestCase):
    """Whatever the plan, a loop fails if and only if one step at a time would."""

    def test_stale_cells_take_no_branch_that_faults(self):
        # A ramp never bends, except as a halo sees it.
        program = Program("""
            fn f(start: i32[w], rare: i32[m], steps: i32) -> (u: i32[w]) {
              u = start;
              for t < steps {
                u[j] = u.clamp[j - 1] + u.clamp[j + 1] - 2 * u[j] > 1 ? rare[j] : u[j] + 1;
              }
            }""")
        start = np.arange(600, dtype=i32)
        program.on(start=start, rare=i32([0]), steps=5).gives(u=start + 5)

    def test_stale_cells_of_a_computed_array_are_not_checked(self):
        program = Program("""
            fn f(a: u8[h, w, 3], table: i32[256]) -> (u: i32[h, w]) {
              let k[i < h, j < w] = 1 + a[i, j, 0];
              let m[i < h, j < w] = table[k.clamp[i - 1, j + 1] - 1];
              u[i, j] = m.clamp[i, j - 1] + m.clamp[i + 1, j + 1];
            }""")
        call = program.on(a=np.full((40, 140, 3), 9, u8), table=np.arange(256, dtype=i32))
        call.gives(u=np.full((40, 140), 18))

    def test_a_placed_array_that_a_variable_takes_over(self):
        program = Program("""
            fn f(start: i32[h, w], c: i32[h, w]) -> (u: i32[h, w]) {
              u = start;
              var v = start;
              for t < 3 { u[i, j] = u.clamp[i - 1, j] + v.clamp[i, j + 1]; v = c; }
            }""")
        call = program.on(start=1, c=10).sized(h=40, w=140).scheduled("place c texture;")
        call.gives(u=np.full((40, 140), 22))

    def test_a_range_that_passes_an_end(self):
        program = Program("""
            fn f(start: i32[w], first: i32, end: i32, steps: i32) -> (u: i32[w]) {
              u = start;
              for t < steps { u[j in first..end] = u.clamp[j - 1] + 1; }
            }""")
        for first, end, stray in [(0, 601, 600), (-1, 600, -1)]:
            call = program.on(start=integers(600), first=first, end=end, steps=5)
            call.faults(f"index {stray} is outside 'u', whose extent is 600", at="first..end")


class Unscheduled(unittest.TestCase):
    def check(self, stencil, shape, steps):
        call, u = stencil.case(shape, steps)
        call.planned(STREAMED, r"steps\(").only_for_these_sizes().gives(u=u)

    def test_each_rank(self):
        self.check(Stencil(star(1), "clamp"), (1001,), 19)
        self.check(Stencil(star(2), "clamp"), (41, 263), 11)
        self.check(Stencil(star(3), "clamp"), (9, 33, 68), 4)

    @gpu_only
    def test_large_grids(self):
        for border in BORDERS:
            with self.subTest(border):
                self.check(Stencil(star(1, 2), border), (1_000_003,), 19)
                self.check(Stencil(star(2), border), (1500, 2048), 11)
                self.check(Stencil(star(2), border), (1023, 1025), 11)
                self.check(Stencil(star(3), border), (100, 131, 256), 5)

    @gpu_only
    def test_odd_extents_and_boxes(self):
        self.check(Stencil(star(3), "clamp"), (127, 129, 191), 5)
        Stencil(box(3), "clamp").check((70, 131, 200), 5, 2)
        Stencil(box(2, 2), "mirror").check((777, 1001), 5, 2)


if __name__ == "__main__":
    unittest.main()
