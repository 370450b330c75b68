"""Check the estimators' parameters."""

from numbers import Integral, Real
from typing import Any

import numpy as np


def _check(value: Any, name: str, kind: type, low: float, high: float, wanted: str) -> None:
    number: Any = value if isinstance(value, kind) and not isinstance(value, bool) else np.nan
    if not low <= number <= high:
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def check_count(value: Any, name: str, least: int = 1, most: float = np.inf) -> None:
    """Raise unless `value` is an integer from `least` to `most`."""
    span = f"from {least} to {most}" if most < np.inf else f"of at least {least}"
    _check(value, name, Integral, least, most, f"an integer {span}")


def check_between(value: Any, name: str, low: float, high: float) -> None:
    """Raise unless `value` is a number from `low` to `high`."""
    _check(value, name, Real, low, high, f"a number from {low} to {high}")


def check_number(value: Any, name: str, below: float = np.inf) -> None:
    """Raise unless `value` is a number from 0 up to `below`, which it must not reach."""
    _check(value, name, Real, 0, np.nextafter(below, 0), f"a number in [0, {below})")


def check_positive(value: Any, name: str) -> None:
    """Raise unless `value` is a finite number above 0."""
    low, high = np.nextafter([0, np.inf], 1)
    _check(value, name, Real, low, high, "a positive, finite number")


def check_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {choices}, not {value!r}.")
