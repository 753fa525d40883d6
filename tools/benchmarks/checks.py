"""Compares a result with a peer's."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Check = Callable[[Sequence[Tensor], Tensor, Tensor], Tensor]
"""Takes the inputs, a result and the expected one. Gives which elements are right."""


def exact(inputs: Sequence[Tensor], result: Tensor, expected: Tensor) -> Tensor:
    return result == expected


def within(relative: float = 0, absolute: float = 0, of_largest: float = 0) -> Check:
    """`of_largest` is a share of the largest expected magnitude, for sums whose terms cancel."""

    def check(inputs: Sequence[Tensor], result: Tensor, expected: Tensor) -> Tensor:
        magnitude = expected.float().abs()
        allowed = relative * magnitude + absolute + of_largest * magnitude.max()
        return (result.float() - expected.float()).abs() <= allowed  # False for NaN.

    return check


def difference(check: Check, inputs: Sequence[Tensor], result: Tensor, expected: Tensor) -> str:
    """Says how a result is wrong, or nothing if it is right."""
    if result.shape != expected.shape:
        return f"has shape {list(result.shape)}, not {list(expected.shape)}"
    wrong = ~check(inputs, result, expected).reshape(-1)
    if not wrong.any():
        return ""
    first = wrong.to(torch.uint8).argmax().item()
    got, wanted = result.reshape(-1)[first].item(), expected.reshape(-1)[first].item()
    return (
        f"differs in {torch.count_nonzero(wrong).item()} of {len(wrong)} elements, "
        f"first at flat index {first}: {got:.9g}, not {wanted:.9g}"
    )
