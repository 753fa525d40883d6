import unittest
from pathlib import Path

import numpy as np
from identity import IdentityTest

CLEAN = "1.5,-2,300\n4,0.25,6\n"
VALUES = [[1.5, -2, 300], [4, 0.25, 6]]
SPELLINGS = {
    "no final line break": CLEAN.strip(),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title and header": "2024 results, final\n\nwidth,x2,größe\n" + CLEAN,
    "header over two lines": '"a\n1","b ""2""","c,3"\n' + CLEAN,
    "stray quote": '"Results\n' + CLEAN.replace("6", '"6"'),
    "comments": "# 1,2,3\n" + CLEAN + "# end",
    "blank lines": "\n1.5,-2,300\n \n,,\n4,0.25,6\n\n",
    "margins": ",1.5,-2,300,\n,4,0.25,6,,\n",
    "quotes and spaces": '"1.5", "-2" , 300\n 4 ,".25",6\n',
    "other spellings": "+1.5,\u22122,3E+02\n4.,2.5e-1,06\n",
    "full-width digits": CLEAN.replace("1.5", "\uff11\uff0e\uff15"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": "a;b;c\n1,5;-2;300\n4;0,25;6\n",
    "quoted decimal commas": '"1,5",-2,300\n4,"0,25",6\n',
    "Excel's hint": "sep=|\n" + CLEAN.replace(",", "|"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "  1.5   -2  300\n    4 0.25    6\n",
}


class Tables(IdentityTest):
    def test_spellings_of_one_table(self):
        for name, text in SPELLINGS.items():
            with self.subTest(name):
                Path("x.csv").write_bytes(text.encode())
                self.assert_reads("x.csv", "f32", VALUES)

    def test_utf16(self):
        for encoding in ("utf-16-le", "utf-16-be"):
            text = "\ufeffé\tb\t温\r\n1,5\t\u22122\t300\r\n4\t0,25\t6\r\n"
            Path("X.TSV").write_bytes(text.encode(encoding))
            self.assert_reads("X.TSV", "f32", VALUES)

    def test_vectors_and_scalars(self):
        for text, expected in (("1,2,3", [1, 2, 3]), ("x\n1\n2\n3\n", [1, 2, 3]), ("7\n", 7)):
            Path("x.csv").write_text(text)
            self.assert_reads("x.csv", "i32", expected)
        Path("x.csv").write_text("1,5\n2,5\n3,5\n")
        self.assert_fails(self.copy("x.csv", "f32", 1, "y.npy"), 1, "3 rows of 2", "decimals")

    def test_64_bit_integers_are_exact(self):
        Path("x.csv").write_text(f"{2**53 + 1},{-(2**63)},2.0,9.223372036854775807e18")
        self.assert_reads("x.csv", "i64", np.array([2**53 + 1, -(2**63), 2, 2**63 - 1]))
        Path("x.csv").write_text(f"{2**64 - 1},0")
        self.assert_reads("x.csv", "u64", np.array([2**64 - 1, 0], np.uint64))

    def test_floats_survive_in_both_directions(self):
        for element, dtype in (("f16", "f2"), ("f32", "f4"), ("f64", "f8")):
            values = np.frombuffer(np.random.default_rng(1).bytes(8000), dtype).reshape(-1, 10)
            values = np.where(np.isnan(values), np.nan, values).astype(dtype)
            for path, delimiter in (("x.csv", ","), ("x.tsv", "\t")):
                np.savetxt(path, values, delimiter=delimiter, header="random bits")
                self.assert_reads(path, element, values)
                written = np.loadtxt(self.write(values, element, path), delimiter=delimiter)
                np.testing.assert_array_equal(written.astype(dtype), values)

    def test_a_vector_is_written_as_a_column(self):
        self.write(np.array([True, False]), "bool", "y.csv")
        self.assertEqual(Path("y.csv").read_text(), "true\nfalse\n")
        self.assert_reads("y.csv", "bool", [True, False])

    def test_doubtful_lines_get_a_note(self):
        cases = [
            ("about 1.5\n2\n3\n", "line 1 is skipped as a heading"),
            ("x\n1\n\n3\n", "from line 3"),
            ("\n2\n3\n", "from line 1"),
            ("# x\n2\n3\n", r"\A\Z"),
            ("\n1,2\n\n3,4\n", r"\A\Z"),
            (",a\n0,5\n1,6\n", "column 1 has no name"),
            ("x,y\n1,5,2,5\n", "line 1 is skipped as a title, since it has 2 names for 4 columns"),
            ("a,b,c\n1,2\n", "3 names for 2 columns"),
            ("0,1,2\n1.5,2.5,3.5\n", "line 1 may number the columns"),
            ("x\n1\n2\n\n", r"\A\Z"),
            ("a,b\n0,1\n1.5,2\n", r"\A\Z"),
            ("0,1\n2,3\n", r"\A\Z"),
        ]
        for text, note in cases:
            Path("x.csv").write_text(text)
            run = self.copy("x.csv", "f32", 2, "y.npy")
            self.assert_succeeds(run)
            self.assertRegex(run.stderr, note)

    def test_faults_name_their_line(self):
        cases = [
            (b"a,b\r\n\r\n1,2\r\n3\r\n", "line 4 has 1 column, but line 3 has 2"),
            (b'"a\nb"\n1,2\n3,4,5\n', "line 4 has 3 columns"),
            (b"1,2\n3,\n", "line 2, column 2", "missing"),
            (b"a,b,c\n1,2,\n3,4,\n", "line 2, column 3", "missing"),
            (b'1\n""\n3\n', "line 2", "missing"),
            (b"N/A\n2\n3\n", "line 1", "missing"),
            (b"$1\n2\n3\n", "line 1", "'$1'"),
            (b"1,x\n3,4\n", "line 1, column 2", "'x' is not a number"),
            (b"1,2\ntotal,2\n", "line 2", "'total'"),
            (b'"1,234.5",2\n', "line 1", "thousands"),
            (b'"1,234",2\n', "line 1", "ambiguous"),
            (b"1.234;2\n", "line 1", "ambiguous"),
            (b"0,5;2\n1.234;3\n", "line 2", "one decimal mark"),
            (b"a,b\n", "no numbers"),
            (b"1\0,\0", "not text"),
        ]
        for contents, *phrases in cases:
            with self.subTest(contents):
                self.assert_refuses("x.csv", contents, *phrases)
        self.assert_refuses("x.csv", b"1,2\n256,4\n", "line 2", "'256'", "u8", element="u8")


if __name__ == "__main__":
    unittest.main()
