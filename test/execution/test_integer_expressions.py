"""Short random integer expressions against NumPy, to find faults of a GPU's assembler.

It joins neighbouring instructions by patterns. So unlike the random programs, these use few
values again and again, with small constants and the ends of each type.
"""

import itertools
import operator
import random
import unittest

import numpy as np

from harness import Program, gpu_only
from values import i8, i16, i32, i64, type_name, u8, u16, u32

INPUTS = [-(2**31), -32768, -255, -128, -2, -1, 0, 1, 2, 3, 9, 127, 255, 32767, 2**31 - 1]
CONSTANTS = [0, 0, 0, 0, 1, 1, -1, 2, 9, 255, 65535]
NARROW_TYPES = [i8, u8, i16, u16]

UNARY = {"-{}": operator.neg, "~{}": operator.invert, "abs({})": abs}
EXTREMA = {"min({}, {})": np.minimum, "max({}, {})": np.maximum}
SUMS = {"{} + {}": operator.add, "{} - {}": operator.sub}
BITWISE = {"{} & {}": operator.and_, "{} | {}": operator.or_, "{} ^ {}": operator.xor}
BY_CONSTANT = {"*": operator.mul, "/": operator.floordiv, "%": operator.mod}
BY_CONSTANT |= {"<<": operator.lshift, ">>": operator.rshift}
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}


def name_of(numpy_type):
    return type_name(np.dtype(numpy_type))


class Expression:
    """A chain of `let` lines over three inputs, with each line's expected values."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.type = self.random.choice([i32, i32, i32, i32, u32, i64])
        stored = self.random.choice([self.type] * 4 + NARROW_TYPES + [i32])
        columns = np.array(list(itertools.product(INPUTS, repeat=3))).T
        self.inputs = dict(zip("abc", columns.astype(stored, order="C"), strict=True))
        self.lines, self.values = [], []
        for name, column in self.inputs.items():
            self.define(f"{name}[i]", column)
        steps = [self.unary, self.extremum, self.binary, self.by_constant, self.narrowed]
        steps += [self.compared, self.chosen]
        for step in self.random.choices(steps, [3, 8, 4, 1, 1, 2, 3], k=self.random.randint(2, 6)):
            self.define(*step())

    def define(self, text, value):
        name = f"v{len(self.values)}"
        self.lines.append(f"let {name} = {name_of(self.type)}({text});")
        self.values.append((name, value.astype(self.type)))

    def operands(self, count):
        """One of them is the latest value."""
        chosen = [self.values[-1], *(self.any_operand() for _ in range(count - 1))]
        self.random.shuffle(chosen)
        return zip(*chosen, strict=True)

    def any_operand(self):
        if self.random.random() < 0.7:
            return self.random.choice(self.values)
        number = np.array([self.random.choice(CONSTANTS)]).astype(self.type)
        return f"{name_of(self.type)}({number[0]})", number

    def applied(self, table, count):
        template, function = self.random.choice(list(table.items()))
        texts, values = self.operands(count)
        return template.format(*texts), function(*values)

    def unary(self):
        return self.applied(UNARY, 1)

    def extremum(self):
        return self.applied(EXTREMA, 2)

    def binary(self):
        return self.applied(self.random.choice([SUMS, SUMS, BITWISE]), 2)

    def by_constant(self):
        symbol, function = self.random.choice(list(BY_CONSTANT.items()))
        number = self.random.choice([1, 2, 3, 8, 16, 31])
        text, value = self.values[-1]
        return f"{text} {symbol} {number}", function(value, self.type(number))

    def narrowed(self):
        narrow = self.random.choice(NARROW_TYPES)
        text, value = self.values[-1]
        return f"{name_of(narrow)}({text})", value.astype(narrow)

    def compared(self):
        return self.applied(
            {f"{{}} {symbol} {{}}": test for symbol, test in COMPARISONS.items()}, 2
        )

    def chosen(self):
        condition, holds = self.compared()
        texts, values = self.operands(2)
        return "{} ? {} : {}".format(condition, *texts), np.where(holds, *values)

    def check(self):
        parameters = ", ".join(f"{name}: {name_of(x.dtype)}[n]" for name, x in self.inputs.items())
        last, expected = self.values[-1]
        body = "\n".join([*self.lines, last])
        source = f"fn f({parameters}) -> (y: {name_of(self.type)}[n]) {{ y[i] = {{\n{body} }}; }}"
        Program(source).on(**self.inputs).only_for_these_sizes().gives(y=expected)


class IntegerExpressions(unittest.TestCase):
    def check(self, seeds):
        for seed in seeds:
            with self.subTest(seed=seed):
                Expression(seed).check()

    def test_a_few(self):
        self.check(range(20))

    @gpu_only
    def test_many(self):
        self.check(range(20, 1000))


if __name__ == "__main__":
    unittest.main()
