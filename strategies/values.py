"""Equality and JSON labels for parameter values of any type."""

import hashlib
import json
import math
import re
from collections.abc import Hashable, Iterable, Sequence, Set
from typing import Any

import numpy as np
lazy import cloudpickle


class ValueIndex:
    """Finds a value in a sequence by `is_same_value`. The values need not be hashable."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = values
        self._buckets: dict[Hashable, list[int]] = {}
        for index, value in enumerate(values):
            self._buckets.setdefault(_get_bucket_key(value), []).append(index)

    def find_index(self, value: Any) -> int:
        """Return the first index of `value`. Raise LookupError if there is none."""
        value = to_python_value(value)
        for index in self._buckets.get(_get_bucket_key(value), ()):
            if is_same_value(self._values[index], value):
                return index
        raise LookupError(value)


def to_python_value(value: Any) -> Any:
    """Convert a NumPy scalar to its Python equivalent."""
    return value.item() if isinstance(value, np.generic) else value


def is_same_value(first: Any, second: Any) -> bool:
    """Compare numbers, strings and their containers by type and value, and any other objects by identity."""
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(is_same_value, first, second, strict=False))
    if isinstance(first, dict):
        return is_same_value(list(first.items()), list(second.items()))
    return isinstance(first, int | float | str | np.generic) and repr(first) == repr(second)


def build_labels(values: Iterable[Any]) -> tuple[Any, ...]:
    """Return a distinct JSON label for each value."""
    used_texts: set[str] = set()
    return tuple(reserve_label(_to_json_value(value), used_texts) for value in values)


def reserve_label(label: Any, used_texts: set[str]) -> Any:
    """Return `label`, numbered if its JSON text is in `used_texts`, and add the result's text to that set."""
    unique_label, suffix = label, 1
    while (text := json.dumps(unique_label)) in used_texts:
        suffix += 1
        unique_label = f"{label} #{suffix}"
    used_texts.add(text)
    return unique_label


def build_draw_label(value: Any) -> Any:
    """Return the label of a `Draw`'s value. An object's label has a checksum, since its repr may be truncated."""
    label = _to_json_value(value)
    return (
        label if _is_primitive_data(value) else f"{label} #{hashlib.sha256(cloudpickle.dumps(value)).hexdigest()[:12]}"
    )


def _is_primitive_data(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_primitive_data(list(value.items()))
    if isinstance(value, tuple | list):
        return all(map(_is_primitive_data, value))
    return isinstance(value, int | float | str | np.generic | None)


def _get_bucket_key(value: Any) -> Hashable:
    """Return a hash key that is equal for values that satisfy `is_same_value`, and stable under pickling."""
    if isinstance(value, tuple | list):
        return tuple(map(_get_bucket_key, value))
    if isinstance(value, dict):
        return _get_bucket_key(list(value.items()))
    return repr(value) if isinstance(value, int | float | str) else None


def _to_json_value(value: Any) -> Any:
    value = to_python_value(value)
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, tuple | list):
        return [_to_json_value(item) for item in value]
    if isinstance(value, Set):
        return sorted(map(_to_json_value, value), key=json.dumps)
    if isinstance(value, dict):
        return {str(key): _to_json_value(item) for key, item in value.items()}
    # A memory address would make the label differ between processes.
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))
