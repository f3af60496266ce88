"""A private stream of NumPy's global generator for one thread.

`np.random.rand`, scipy's `rvs` and scikit-learn's `random_state=None` all hold references to one `RandomState`, so
that object cannot be replaced. It acquires its bit generator's lock around every operation, however. `_StreamSwitch`
replaces that lock, and activates the calling thread's bit generator when it is acquired.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.random import mtrand

from tunebench.runtime.thread_scope import ThreadScope

_global_state: Any = mtrand._rand
# Constructing a bit generator takes longer than a whole trial of a cheap function, so they are reused.
_unused_generators: list[np.random.MT19937] = []


@contextmanager
def seed_global_generator(seed: int | None) -> Iterator[None]:
    """Give the calling thread the stream of `np.random.seed(seed)`. Other threads continue their own."""
    stream = _Stream(seed)
    try:
        with _scope.bind_value(stream):
            yield
    finally:
        if stream.bit_generator is not None:
            _switch.discard_stream(stream)


@dataclass(eq=False, slots=True)
class _Stream:
    """`bit_generator` is None until the first draw. `cached_normal` is the unused half of a pair of normal draws."""

    seed: int | None
    bit_generator: Any = None
    cached_normal: float | None = None
    is_placeholder: bool = False


class _StreamSwitch:
    """The lock of the global `RandomState` while any thread is inside `seed_global_generator`."""

    def __init__(self) -> None:
        self._shared_stream = self._active_stream = _Stream(None)
        self._lock: Any = threading.RLock()
        self._depth = 0
        self._is_installed = False

    def install(self) -> None:
        if not self._is_installed:
            self._shared_stream.bit_generator = mtrand.get_bit_generator()
            self._lock = self._shared_stream.bit_generator.lock
            with self:
                self._is_installed = True
                self._activate_stream(self._shared_stream, self)

    def uninstall(self) -> None:
        with self:
            self._is_installed = False
            # Otherwise `set_bit_generator` was called in the meantime, and has already removed this lock.
            if mtrand.get_bit_generator() is self._active_stream.bit_generator:
                self._activate_stream(self._shared_stream, self._lock)
            self._active_stream = self._shared_stream

    def discard_stream(self, stream: _Stream) -> None:
        with self._lock:
            if mtrand.get_bit_generator() is stream.bit_generator:
                # The next operation activates a stream in full, so the slow transfer of state can wait until then.
                _global_state._bit_generator = self._shared_stream.bit_generator
                self._active_stream = _Stream(None, self._shared_stream.bit_generator, is_placeholder=True)
            _unused_generators.append(stream.bit_generator)

    def __enter__(self) -> None:
        self._lock.acquire()
        self._depth += 1
        try:
            if self._depth == 1 and self._is_installed:
                stream = _scope.get_value() or self._shared_stream
                if (
                    stream is not self._active_stream
                    and mtrand.get_bit_generator() is self._active_stream.bit_generator
                ):
                    self._activate_stream(stream, self)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        self._lock.release()

    def _activate_stream(self, stream: _Stream, lock: object) -> None:
        if not self._active_stream.is_placeholder:
            state = _global_state.get_state(legacy=False)
            self._active_stream.cached_normal = state["gauss"] if state["has_gauss"] else None
        is_first_draw = stream.bit_generator is None
        if is_first_draw:
            stream.bit_generator = _unused_generators.pop() if _unused_generators else np.random.MT19937(0)
        # This reads only the two attributes, and discards the cached normal draw.
        proxy: Any = SimpleNamespace(capsule=stream.bit_generator.capsule, lock=lock)
        mtrand.set_bit_generator(proxy)
        _global_state._bit_generator = stream.bit_generator
        self._active_stream = stream
        if is_first_draw:
            _global_state.seed(stream.seed)
        elif stream.cached_normal is not None:
            _global_state.set_state(stream.bit_generator.state | {"has_gauss": 1, "gauss": stream.cached_normal})


_switch = _StreamSwitch()
_scope = ThreadScope[_Stream](_switch.install, _switch.uninstall)
