"""Prints a function that applies one step many times: `chain.py COUNT STEP`, with `@` in STEP for
the array from the step before."""

import sys

count, step = int(sys.argv[1]), sys.argv[2]
print("fn chain(t0: f32[h, w]) -> (out: f32[h, w]) {")
for number in range(count):
    print(f"  let t{number + 1}[i < h, j < w] = {step.replace('@', f't{number}')};")
print(f"  out = t{count};\n}}")
