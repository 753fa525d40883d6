"""Faults that only a run can find, and programs that only look as if they had one."""

import unittest

import numpy as np

from harness import Program
from values import whole


def outside(index, array, extent):
    return f"index {index} is outside {array}, whose extent is {extent}"


class Indices(unittest.TestCase):
    def test_a_gather(self):
        program = Program("""
            fn f(a: f32[n], at: i64[m]) -> (y: f32[m]) {
              y[i] = a[at[i]];
            }
        """)
        for index in [3, -1, 2**32 + 1]:
            at = [0] * 4000 + [index, 2]
            program.on(a=[1, 2, 3], at=at).faults(outside(index, "'a'", 3), at="a[at[i]]")

    def test_a_scalar_read(self):
        Program("""
            fn f(a: f32[n], k: i32) -> (y: f32) {
              y = a[k];
            }
        """).on(a=[1, 2, 3], k=5).faults(outside(5, "'a'", 3), at="a[k]")

    def test_an_array_that_is_too_short(self):
        Program("""
            fn f(a: f32[n], b: f32[m]) -> (y: f32[n]) {
              y[i] = a[i] +
                     b[i];
            }
        """).on(a=whole(4096), b=whole(4095)).faults(outside(4095, "'b'", 4095), at="b[i]")

    def test_a_column_past_the_end_although_its_address_is_inside(self):
        Program("""
            fn f(a: f32[h, w], at: i32[m]) -> (y: f32[m]) {
              y[i] = a[0, at[i]];
            }
        """).on(a=whole(5, 3), at=[0, 4]).faults(outside(4, ".*'a'.*", 3), at="a[0, at[i]]")

    def test_a_guard_that_passes_only_because_it_wraps(self):
        Program("""
            fn f(a: f32[n], k: i64) -> (y: f32[n]) {
              y[i] = k >= 0 && i + k < n ? a[i + k] : 0;
            }
        """).on(a=[1, 2], k=2**63 - 1).faults(outside(-(2**63), "'a'", 2), at="a[i + k]")

    def test_an_intermediate_that_is_never_stored(self):
        Program("""
            fn f(n: size, at: i32[m]) -> (y: i64[m]) {
              let squares[i < n] = i * i;
              y[i] = squares[at[i]];
            }
        """).on(n=3, at=[1, 3]).faults(outside(3, "'squares'", 3), at="squares[at[i]]")

    def test_each_kind_of_statement_names_its_own_line(self):
        program = Program("""
            fn f(a: f32[n], at: i32[7, m]) -> (total: f32, y: f32[n], scan: f32[m], kept: f32[?]) {
              total = sum(a[at[0, p]] for p < m);
              scan[i] = sum(a[at[1, p]] for p <= i);
              kept = [a[at[2, p]] for p < m if p > 0];
              y = a;
              y[at[3, p]] += 1 for p < m;
              y[at[4, 1]] = 0;
              y[i <= at[5, 1]] += 1;
              y[i] += { let pair = [a[i], 1, 2]; pair[at[6, 1]] };
            }
        """)
        for row, array in enumerate(["'a'", "'a'", "'a'", "'y'", "'y'", "'y'", "'pair'"]):
            with self.subTest(row=row):
                at = np.zeros((7, 300), int)
                at[row, 1] = 3
                program.on(a=[1, 2, 3], at=at).faults(outside(3, array, 3), at=f"at[{row}, ")

    def test_in_an_imported_function(self):
        files = {"table.hd": "fn look_up(table: f32[n], key: i32) =\n    table[key];\n"}
        source = """
            import "table.hd";
            fn f(a: f32[n], at: i32[m]) -> (y: f32[m]) { y[i] = look_up(a, at[i]); }
        """
        Program(source, files=files).on(a=[1, 2], at=[0, 7]).faults(
            outside(7, "'table'", 2), at="table[key]"
        )

    def test_a_border_mode_on_an_empty_array(self):
        Program("""
            fn f(a: f32[n]) -> (y: f32[4]) {
              y[i] = a.wrap[i];
            }
        """).on(a=[]).faults("'a' is empty.*", at="a.wrap[i]")


class Loops(unittest.TestCase):
    def test_a_search_in_each_element_runs_off_the_array(self):
        Program("""
            fn f(a: i32[n]) -> (next_one: i64[n]) {
              next_one[i] = {
                var k = i;
                while a[k] != 1 { k += 1; }
                k
              };
            }
        """).on(a=[0, 1, 0, 0]).faults(outside(4, "'a'", 4), at="while a[k]")

    def test_a_loop_around_arrays_runs_off_the_array(self):
        Program("""
            fn f(a: i32[n]) -> (y: i32[n]) {
              y = a;
              var k = 0;
              while a[k] != 1 {
                y += 1;
                k += 1;
              }
            }
        """).on(a=[0, 0, 0]).faults(outside(3, "'a'", 3), at="while a[k]")

    def test_the_first_fault_is_the_one_reported(self):
        Program("""
            fn f(x: f32[n], steps: i32) -> (trace: f32[4]) {
              trace = 0;
              for t < steps {
                trace[t] = sum(x) * t;
              }
            }
        """).on(x=[1, 2], steps=9).faults(outside(4, "'trace'", 4), at="trace[t]")


class Assertions(unittest.TestCase):
    def test_on_sizes_arrays_and_elements(self):
        program = Program("""
            fn root(v: f32) -> (r: f32) {
              assert v >= 0;
              r = sqrt(v);
            }
            fn f(x: f32[n]) -> (y: f32[n]) {
              assert n % 2 == 0;
              assert max(x) < 100;
              y[i] = root(x[i]);
            }
        """)
        program.on(x=[4, 9]).gives(y=[2, 3])
        program.on(x=[4, 9, 1]).faults("assertion failed", at="n % 2")
        program.on(x=[4, 900]).faults("assertion failed", at="max(x)")
        program.on(x=[4, -9]).faults("assertion failed", at="v >= 0")

    def test_extents_that_must_agree(self):
        program = Program("fn f(a: f32[n], b: f32[m]) = a + b;")
        program.on(a=[1, 2], b=[10, 20]).gives(result=[11, 22])
        program.on(a=[1, 2], b=[1, 2, 3]).faults(".*(2.*3|3.*2).*", at="a + b")

    def test_a_negative_extent(self):
        Program("""
            fn f(x: f32[n])
                -> (y: f32[n - 3]) {
              y[i] = x[i + 3];
            }
        """).on(x=[1]).faults(".*negative.*-2.*", at="n - 3")


class NoFalseFaults(unittest.TestCase):
    def test_in_what_a_condition_skips(self):
        Program("""
            fn f(a: f32[n], at: i32[m]) -> (
                chosen: f32[m], both: bool[m], either: bool[m], branched: f32[m], total: f32,
                scan: f32[m], kept: f32[?]) {
              chosen[i] = at[i] < n ? a[at[i]] : -1;
              both[i] = at[i] < n && a[at[i]] > 1;
              either[i] = at[i] >= n || a[at[i]] > 1;
              branched[i] = {
                var v = -1.0;
                if at[i] != 1000000 { assert at[i] < n; v = a[at[i]]; }
                v
              };
              total = sum(a[at[i]] for i < m if at[i] < n);
              scan[i] = sum(a[at[j]] for j <= i if at[j] < n);
              kept = [a[at[i]] for i < m if at[i] < n];
            }
        """).on(a=[1, 2, 3], at=[2, 1_000_000, 0]).gives(
            chosen=[3, -1, 1],
            both=[True, False, False],
            either=[True, True, False],
            branched=[3, -1, 1],
            total=4,
            scan=[3, 3, 4],
            kept=[3, 1],
        )

    def test_in_reads_that_are_the_same_for_every_element(self):
        Program("""
            fn f(a: f32[n], far: i32, none: size) -> (
                untaken: f32[n], no_terms: f32[n], no_elements: f32[none], no_steps: f32[n],
                no_branch: f32[n], no_scan: f32[n], scalar: f32) {
              untaken[i] = a[i] > 100 ? a[far] : 0;
              no_terms[i] = a[i] + sum(a[far] for k < none);
              no_elements[i < none] = a[far];
              no_steps = a;
              for t < none { no_steps += a[far]; }
              no_steps[i in far..far] = a[far];
              no_steps[far] += 1 for p < none;
              no_branch = a;
              if a[0] > 100 { assert far < 0; no_branch[i] = a[i + far]; }
              no_scan[i] = a[i] > 100 ? sum(a[j + far] for j <= i) : 0;
              scalar = far < n ? a[far] : -1;
            }
        """).on(a=[1, 2], far=10**9, none=0).gives(
            untaken=[0, 0],
            no_terms=[1, 2],
            no_elements=[],
            no_steps=[1, 2],
            no_branch=[1, 2],
            no_scan=[0, 0],
            scalar=-1,
        )

    def test_in_terms_that_no_element_of_a_scan_includes(self):
        Program("""
            fn f(a: f32[n], last_bad: i32[n], first_bad: i32[n])
                -> (before: f32[n], early: f32[n], late: f32[n]) {
              before[i] = sum(a[last_bad[j]] for j < i);
              early[i] = i < 2 ? sum(a[last_bad[j]] for j <= i) : 0;
              late = 0;
              late[i in 2..n] = sum(a[first_bad[j]] for j in i..n);
            }
        """).on(a=[1, 2, 3, 4], last_bad=[0, 1, 2, 99], first_bad=[99, 1, 2, 3]).gives(
            before=[0, 1, 3, 6], early=[1, 3, 0, 0], late=[0, 0, 7, 4]
        )

    def test_after_a_break(self):
        Program("""
            fn f(a: f32[n], far: i32) -> (whole: f32[n], each: f32[n]) {
              whole = 0;
              for t < far {
                if t == n { break; }
                whole += a[t];
              }
              each[i] = {
                var total = 0.0;
                for t < 3 {
                  if a[i] > 0 { break; }
                  total += a[far];
                }
                total
              };
            }
        """).on(a=[1, 2], far=99).gives(whole=[3, 3], each=[0, 0])

    def test_in_tails_and_halos(self):
        # A thread past the end that read at[i] as 0 would index `a` with -1.
        a, at = whole(1027), np.arange(1027, 0, -1)
        gathered = a[::-1]
        Program("""
            fn f(a: f32[n], at: i32[n]) -> (y: f32[n], total: f32, step: f32[n], scan: f32[n]) {
              let gathered[i < n] = a[at[i] - 1];
              y[i] = gathered.zero[i - 1] + gathered.zero[i + 1];
              total = sum(gathered);
              step[i] = i > 0 ? gathered[i] - gathered[i - 1] : 0;
              scan[i] = i < n - 1 ? sum(a[j + 1] for j <= i) : 0;
            }
        """).on(a=a, at=at).gives(
            y=np.convolve(gathered, [1, 0, 1], "same"),
            total=a.sum(),
            step=[0, *np.diff(gathered)],
            scan=[*a[1:].cumsum(), 0],
        )


if __name__ == "__main__":
    unittest.main()
