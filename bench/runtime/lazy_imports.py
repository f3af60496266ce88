"""Resolution of the proxies that `lazy import` leaves in a module's globals, which cannot be hashed or pickled."""

import contextlib
import dis
import importlib
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any


def resolve_function_globals(function: FunctionType) -> dict[str, Any]:
    """Return the globals that `function` reads, with lazy imports resolved as calling it would resolve them."""
    instructions = list(_iter_instructions(function.__code__))
    names = [instruction.argval for instruction in instructions if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    values = resolve_names(function.__globals__, names)
    # After `lazy import a.b` and `lazy import a.c`, the global `a` resolves without importing `a.b`.
    packages = {value.__name__ for value in values.values() if isinstance(value, ModuleType)}
    attributes = {instruction.argval for instruction in instructions if instruction.opname == "LOAD_ATTR"}
    for module_name in sorted(sys.lazy_modules):
        package, *submodules = module_name.split(".")
        if package in packages and attributes.issuperset(submodules):
            with contextlib.suppress(ImportError):
                importlib.import_module(module_name)
    return values


def resolve_names(namespace: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Rebind each lazy import among `names` in `namespace` to its target, and return the values of `names`.

    A proxy of a module that is not installed is kept: it raises only if the program uses it.
    """
    present_names = [name for name in names if name in namespace]
    for name in present_names:
        if isinstance(namespace[name], LazyImportType):
            with contextlib.suppress(ImportError):
                namespace[name] = namespace[name].resolve()
    return {name: namespace[name] for name in present_names}


def _iter_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_instructions(constant)
