"""Check the parameters of the bootstrapping classifiers."""

from numbers import Integral, Real
from typing import Any

import numpy as np


def check_count(value: Any, name: str, least: int = 1) -> None:
    """Raise unless `value` is an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")


def check_number(value: Any, name: str, below: float = np.inf, *, zero: bool = True) -> None:
    """Raise unless `value` is a number from 0 up to `below`, which it must not reach."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not (number and 0 <= value < below and (zero or value)):
        interval = f"{'[' if zero else '('}0, {below})"
        raise ValueError(f"{name} must be a number in {interval}, not {value!r}.")


def check_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {choices}, not {value!r}.")
