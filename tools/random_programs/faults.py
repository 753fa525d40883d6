"""Draws a fault that a result depends on, and that only the data reveal."""

from .draft import MOST_ELEMENTS, Draft
from .dtypes import I32, I64
from .facts import Facts
from .program import Step, Variable, fixed
from .source import code

# `stray` is zero but for a single one, so just one element of each statement goes wrong.
FAULTS = {
    "read past the end": "{out}[i] = {data}[i + {stray}[i] * ({n} - i)];",
    "read before the start": "{out}[i] = {data}[i - {stray}[i] * (i + 1)];",
    "read far outside": "{out}[i] = {data}[i + i64({stray}[i]) * 4294967296];",
    "read in an intermediate": (
        "let {local}[i < {n}] = {data}[i + {stray}[i] * {n}];\n"
        "{out}[i] = {local}.clamp[i - 1] + {local}[i];"
    ),
    "read in a reduction": "{out} = sum({data}[i + {stray}[i] * {n}] for i < {n});",
    "read in a scan": "{out}[i] = sum({data}[j + {stray}[j] * {n}] for j <= i);",
    "ragged range": "{out}[i] = sum({data}[j] for j in {n} - 1..{n} + {stray}[i]);",
    "scatter": "{out} = 0;\n{out}[i + {stray}[i] * ({n} - i)] += {data}[i] for i < {n};",
    "partial update": "{out} = 0;\n{out}[i < {n} + sum({stray})] = 1;",
    "in a loop": "{out} = 0;\nfor j < 2 {{\n{out}[i] += {data}[i + {stray}[i] * j * {n}];\n}}",
    "assert": "assert sum({stray}) == 0;\n{out}[i] = {data}[i];",
    "assert in a block": "{out}[i] = {{ assert {stray}[i] == 0; {data}[i] }};",
}


def fault_step(draft: Draft) -> Step:
    kind = draft.pick(list(FAULTS))
    draft.note(f"fault: {kind}")
    axis = draft.extent(MOST_ELEMENTS)
    if not draft.require(axis):
        axis = fixed(5)
    data = draft.parameter((axis,), Facts(I32, -9, 9))
    stray = draft.parameter((axis,), Facts(I32, 0, 1), is_one_hot=True)
    out = draft.declare(Variable(draft.new_name("out"), (axis,), Facts(I64, I32.least, I32.most)))
    draft.result_names.add(out.name)
    text = FAULTS[kind].format(
        out=out.name, data=data.name, stray=stray.name, n=axis, local=draft.numbered("t")
    )
    return Step(code(text + "\n"), (out.name,), faults=True)
