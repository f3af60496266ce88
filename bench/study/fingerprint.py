"""A checksum of data, estimators and code that is the same in every process, and changes when they do.

Hashing a pickle is not enough: it omits the code of a script's function, or includes its path and line numbers.
"""

import copyreg
import dis
import hashlib
import inspect
import itertools
import logging
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tunebench.runtime.lazy_imports import resolve_function_globals, resolve_names
from tunebench.runtime.libraries import is_library


class Fingerprinter:
    """Computes fingerprints. The code of a library is not hashed: its name is added to `libraries` instead."""

    def __init__(self) -> None:
        self.libraries: set[str] = set()
        self._ancestor_ids: set[int] = set()
        self._code_fingerprints: dict[Any, str] = {}

    def compute_fingerprint(self, value: Any) -> str:
        """Return the fingerprint of `value`."""
        if value is None or isinstance(value, int | float | complex | str):
            return repr(value)
        if id(value) in self._ancestor_ids:
            return "itself"
        # A function is reachable along many paths of the call graph, so its fingerprint is cached.
        is_code = isinstance(value, type | types.FunctionType | types.ModuleType)
        if is_code and value in self._code_fingerprints:
            return self._code_fingerprints[value]
        self._ancestor_ids.add(id(value))
        digest = hashlib.sha256(type(value).__name__.encode())
        for part in self._iter_parts(value):
            digest.update(part if isinstance(part, bytes) else f"{self.compute_fingerprint(part)},".encode())
        self._ancestor_ids.remove(id(value))
        fingerprint = digest.hexdigest()[:16]
        if is_code:
            self._code_fingerprints[value] = fingerprint
        return fingerprint

    def _iter_parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, bytes):
            yield value
        elif isinstance(value, list | tuple):
            yield from value
        elif isinstance(value, Mapping):
            yield from value.items()
        elif isinstance(value, set | frozenset):
            yield from sorted(map(self.compute_fingerprint, value))
        elif isinstance(value, np.ndarray | pd.DataFrame | pd.Series) or sparse.issparse(value):
            yield from _iter_data_parts(value)
        elif isinstance(value, types.CodeType):
            yield from (list(_iter_operations(value)), value.co_exceptiontable, value.co_varnames)
        elif isinstance(value, types.ModuleType):
            yield value.__name__
            if not self._record_library(value.__name__):
                yield resolve_names(vars(value), [name for name in vars(value) if not name.startswith("__")])
        elif isinstance(value, type | types.FunctionType):
            yield from self._iter_code_parts(value)
        elif isinstance(value, property):
            yield value.fget
        elif hasattr(value, "__wrapped__"):
            yield value.__wrapped__
        elif hasattr(value, "dist") and hasattr(value, "kwds"):
            # A frozen scipy distribution also holds the global random state, which does not affect its shape.
            yield from (type(value.dist), value.args, value.kwds)
        else:
            yield type(value)
            yield from _iter_pickle_state(value)

    def _iter_code_parts(self, value: Any) -> Iterator[Any]:
        yield value.__qualname__
        if self._record_library(value.__module__):
            yield value.__module__
            if "<locals>" not in value.__qualname__ and not hasattr(value, "__wrapped__"):
                return
        if isinstance(value, type):
            yield value.__bases__
            yield {name: member for name, member in vars(value).items() if _affects_behaviour(name, member)}
            return
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        yield inspect.getclosurevars(value).nonlocals
        if not self._record_library(value.__module__):
            yield resolve_function_globals(value)

    def _record_library(self, module: str | None) -> bool:
        """Add `module` to `libraries` if it is one, and return whether it is."""
        if is_library_module := is_library(module or ""):
            self.libraries.add(str(module).partition(".")[0])
        return is_library_module


def _affects_behaviour(name: str, member: Any) -> bool:
    # Python and scikit-learn add cache attributes to a class as it is used. The function that evaluates the annotations
    # closes over the whole class dictionary, which holds the line number.
    if name.startswith("__"):
        return isinstance(member, types.FunctionType) and name != "__annotate_func__"
    return name != "_abc_impl"


def _iter_operations(code: types.CodeType) -> Iterator[tuple[str, Any]]:
    """Yield each instruction's name and argument, except the line number that a class body stores."""
    instructions = list(dis.get_instructions(code))
    for instruction, successor in itertools.zip_longest(instructions, instructions[1:]):
        if successor is None or (successor.opname, successor.argval) != ("STORE_NAME", "__firstlineno__"):
            # `argval` alone does not distinguish `a < b` from `bool(a < b)`, or a method load from an attribute load.
            is_constant = instruction.opcode in dis.hasconst
            yield instruction.opname, instruction.argval if is_constant else (instruction.argrepr or instruction.arg)


def _iter_data_parts(data: Any) -> Iterator[Any]:
    yield data.shape
    if sparse.issparse(data):
        matrix = data.tocsr()
        yield from (matrix.data, matrix.indices, matrix.indptr)
    elif isinstance(data, pd.DataFrame):
        yield from ((str(name), column) for name, column in data.items())
    elif isinstance(data, pd.Series):
        yield from (str(data.dtype), data.to_numpy())
    elif data.dtype.kind in "OT":
        yield repr(data.tolist()).encode()
    else:
        yield from (str(data.dtype), data.tobytes())


def _iter_pickle_state(value: Any) -> Iterator[Any]:
    if isinstance(value, logging.Logger):
        return
    reduce_value = copyreg.dispatch_table.get(type(value), lambda value: value.__reduce_ex__(4))
    try:
        reduced_value = reduce_value(value)
    except Exception:  # Unpicklable objects, such as locks and open files, have no comparable state.
        return
    yield [list(part) if isinstance(part, Iterator) else part for part in reduced_value]
