"""Fails if the PTX on standard input has a form that heddle/device/opaque.cuh warns of."""

import re
import sys

instructions = re.findall(r"^\s*([a-z][\w.]*)\s+(%\w+), (.*);", sys.stdin.read(), re.MULTILINE)
negations, extrema_of_negations = set(), set()
for name, result, operands in instructions:
    sources = set(operands.split(", "))
    if name in ("neg.s16", "abs.s16"):
        sys.exit(f"{name} {result} has 16 bits")
    elif name == "neg.s32":
        negations.add(result)
    elif re.fullmatch(r"(min|max)\.[su]32", name):
        if sources & extrema_of_negations:
            sys.exit(f"{name} {result} takes an extremum of a negation")
        if sources & negations:
            extrema_of_negations.add(result)
if not instructions:
    sys.exit("there is no PTX")
