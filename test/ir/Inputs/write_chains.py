"""Writes programs that each give 2^40, through 40 links, into the current folder."""

from pathlib import Path

LINKS = 40


def chain(link):
    return "".join(link.format(last=at, next=at + 1) for at in range(LINKS))


def nest(outer, inner):
    for at in range(LINKS):
        inner = outer.format(inner, level=at)
    return inner


STATEMENTS = chain("t = t + t;")
CONSTANTS = chain("const c{next} = c{last} + c{last};")
CALLS = nest("twice({})", "x[i]")
TABLES = chain("let m{next} = [m{last}[0] + m{last}[1], m{last}[1] + m{last}[0]];")
SUBSCRIPTS = nest("{{ var t{level} = [0, 0]; t{level}[n < {} ? 0 : 1] = 1; 0 }}", "0")

PROGRAMS = {
    "statements": f"fn f(x: i64[n]) = {{ var t = x; {STATEMENTS} t }};",
    "constants": f"const c0 = i64(1); {CONSTANTS} fn f() = c{LINKS};",
    "temporaries": "fn twice(p: i64[n]) = p + p;"
    f"fn f(x: i64[h, w]) -> (y: i64[h]) {{ y[i] = sum({CALLS}); }}",
    "tables": "fn f(x: i64[2, n]) -> (y: i64[n]) {"
    f"y[i] = {{ let m0 = [[x[0, i]], [x[1, i]]]; {TABLES} m{LINKS}[0, 0] }}; }}",
    "subscripts": f"fn f(n: size) = (n << {LINKS}) + {SUBSCRIPTS};",
}

for name, text in PROGRAMS.items():
    Path(f"{name}.hd").write_text(text)
