"""Prints a function that adds up many textures: `many_textures.py COUNT`."""

import sys

names = [f"x{number}" for number in range(int(sys.argv[1]))]
print(f"fn add({', '.join(f'{name}: f32[n]' for name in names)}) = {' + '.join(names)};")
print("schedule add {", *(f"  place {name} texture;" for name in names), "}", sep="\n")
