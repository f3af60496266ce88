"""The queue of pending runs, scheduled so that a worker can usually reuse the folds that it has prepared."""

from collections import deque
from collections.abc import Iterable, Mapping

from tunebench.records import RunKey

RepeatKey = tuple[str, str, int]


def get_repeat_key(key: RunKey) -> RepeatKey:
    """Return the dataset, the model and the repeat of a run."""
    return key.dataset, key.model, key.repeat


class RunQueue:
    """Assigns a whole repeat to each slot. Once every repeat has started, idle slots steal runs from the others.

    A repeat stays on the machine type where it started while a slot of that type exists, so its times are comparable.

    Args:
        machines: The machine type of each repeat that has already started.
    """

    def __init__(self, machines: Mapping[RepeatKey, str]) -> None:
        self._machines = dict(machines)
        self._pending_runs: dict[RepeatKey, deque[RunKey]] = {}
        self._repeats_by_slot: dict[str, RepeatKey] = {}
        self._stealing_slots: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._pending_runs)

    def add_runs(self, keys: Iterable[RunKey]) -> None:
        """Queue runs, to be started in approximately this order."""
        for key in keys:
            self._pending_runs.setdefault(get_repeat_key(key), deque()).append(key)

    def cancel_task(self, task_key: tuple[str, str]) -> list[RunKey]:
        """Remove the queued runs of a task, and return them."""
        repeats = [repeat for repeat in self._pending_runs if repeat[:2] == task_key]
        return [key for repeat in repeats for key in self._pending_runs.pop(repeat)]

    def take_next_run(self, slot: str, slots: Mapping[str, str]) -> RunKey | None:
        """Remove and return the next run for `slot`, if any. `slots` maps every current slot to its machine type."""
        repeat = self._repeats_by_slot.get(slot)
        if repeat is None or repeat not in self._pending_runs:
            repeat = self._select_repeat(slot, slots)
            if repeat is None:
                return None
            self._repeats_by_slot[slot], self._machines[repeat] = repeat, slots[slot]
        runs = self._pending_runs[repeat]
        # Runs are stolen from the back, so that grid-cv still follows grid-loop and reuses its scores.
        key = runs.pop() if slot in self._stealing_slots else runs.popleft()
        if not runs:
            del self._pending_runs[repeat]
        return key

    def _select_repeat(self, slot: str, slots: Mapping[str, str]) -> RepeatKey | None:
        other_machines = set(slots.values()) - {slots[slot]}
        active_repeats = [repeat for name, repeat in self._repeats_by_slot.items() if name in slots]
        candidates = []
        for repeat in self._pending_runs:
            if self._machines.get(repeat) not in other_machines:
                if repeat not in active_repeats:
                    self._stealing_slots.discard(slot)
                    return repeat
                candidates.append(repeat)
        self._stealing_slots.add(slot)
        return max(
            candidates, key=lambda repeat: len(self._pending_runs[repeat]) / active_repeats.count(repeat), default=None
        )
