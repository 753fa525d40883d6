"""Compares the TextMate grammar's words with the compiler's: check_grammar.py ROOT."""

import json
import re
import sys
from pathlib import Path

ROOT = Path(sys.argv[1])
GRAMMAR = (ROOT / "editors/vscode/heddle.tmLanguage.json").read_text(encoding="utf-8")
RULES = json.loads(GRAMMAR)["repository"]


def highlighted(*rules):
    """The words of these rules, each of which lists its own as \\b(a|b)\\b."""
    patterns = [RULES[rule].get("match") or RULES[rule]["begin"] for rule in rules]
    return {word for text in patterns for word in re.search(r"\\b\((.*?)\)", text)[1].split("|")}


def quoted(path, start, end=";"):
    """The words in quotes from the first `start` in a source file up to the next `end`."""
    source = (ROOT / path).read_text(encoding="utf-8")
    stretch = source[source.index(start) :].partition(end)[0]
    return set(re.findall(r"\w+", " ".join(re.findall(r'"(.*?)"', stretch))))


def main():
    compilers = {
        ("declaration", "control", "truth", "schedule"): quoted(
            "compiler/syntax/lexer.cpp", "kKeywords"
        ),
        ("type",): quoted("runtime/base/dtype.cpp", '"bool"') | {"size"},
        ("built-in",): quoted("compiler/ir/primitive.cpp", '"abs"')
        | quoted("compiler/ir/ir.cpp", "name_of(Combiner::Kind")
        | quoted("compiler/sema/check_calls.cpp", "candidates = {"),
        ("named-number",): quoted("compiler/sema/check_expressions.cpp", '"pi"', end="}"),
        ("border",): quoted("compiler/ir/primitive.cpp", "kBorders") | {"zero"},
        ("verb",): quoted("compiler/syntax/parse_declarations.cpp", 'verb != "place"', end="{"),
        ("space",): quoted("compiler/ir/schedule.cpp", "name_of(Space"),
        ("launch-option",): quoted("compiler/ir/schedule.cpp", "name_of(LaunchOption"),
        ("math-mode",): quoted("compiler/sema/schedules.cpp", 'word != "fast"', end="{"),
    }
    for rules, words in compilers.items():
        if differing := words ^ highlighted(*rules):
            sys.exit(f"only the compiler or only the rules {rules} have {sorted(differing)}")
    if differing := set(RULES) ^ set(re.findall(r'"include": "#(.*?)"', GRAMMAR)):
        sys.exit(f"these rules are unused or missing: {sorted(differing)}")


if __name__ == "__main__":
    main()
