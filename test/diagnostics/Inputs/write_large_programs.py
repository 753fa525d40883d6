"""Writes programs at and past the compiler's limits into the current folder."""

from pathlib import Path


def chain(count, first, link):
    """`link` is repeated with {last} and {next} counting up."""
    return first + "\n".join(link.format(last=at, next=at + 1) for at in range(count))


def nested(depth):
    return f"fn f(x: f32) = {'(' * depth}x{')' * depth};"


def long_sum(operations):
    return f"fn f(x: f32) = x{' + x' * operations};"


def of_rank(rank):
    return f"f32[{', '.join(['1'] * rank)}]"


PROGRAMS = {
    "nested_at": nested(199),
    "nested_past": nested(200),
    "sum_at": long_sum(1000),
    "sum_past": long_sum(1001),
    "rank_at": f"fn f(x: {of_rank(8)}) = x;",
    "rank_past": f"fn f(x: {of_rank(9)}) = x;\n"
    f"fn g(x: {of_rank(8)}) = [x];\n"
    f"fn h(x: {of_rank(8)}) = {{ let y[i < 1] = x; y }};",
    "deep_calls": chain(3001, "fn g0(x: f32) = x;", "fn g{next}(x: f32) = g{last}(x);"),
    "deep_sums": f"fn f(x: f32) = {'(' * 5}x{(' + x' * 900 + ')') * 5};",
    "deep_statements": chain(
        20,
        "fn g0(x: f32) = x;",
        "fn g{next}(x: f32) -> (y: f32) {{" + "if true {{" * 180 + "y = g{last}(x);" + "}}" * 181,
    ),
    "many_calls": chain(20, "fn g0(x: f32) = x;", "fn g{next}(x: f32) = g{last}(x) + g{last}(x);"),
    "many_errors": chain(60, "", "fn g{next}() = lost;"),
    "large": " " * (4 * 2**20 + 1),
    **{f"import{at}": f'import "import{at + 1}.hd";' for at in range(65)},
}

for name, text in PROGRAMS.items():
    Path(f"{name}.hd").write_text(text)
