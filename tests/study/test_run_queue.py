from tunebench.records import RunKey
from tunebench.study.run_queue import RunQueue

MIXED_SLOTS = {"x": "fast", "y": "slow"}
STARTED_ON_SLOW = {("data", "model", 0): "slow"}


def build_queue(repeat_count, machines=None):
    queue = RunQueue(machines or {})
    queue.add_runs(RunKey("data", "model", strategy, repeat) for repeat in range(repeat_count) for strategy in "abc")
    return queue


def take_runs(queue, slots, slot_order):
    return [key and (key.repeat, key.strategy) for key in (queue.take_next_run(slot, slots) for slot in slot_order)]


def test_run_queue_gives_each_slot_a_repeat_then_steals_from_the_back():
    runs = take_runs(build_queue(2), {"x": "fast", "y": "fast"}, "xyxxxyx")
    assert runs == [(0, "a"), (1, "a"), (0, "b"), (0, "c"), (1, "c"), (1, "b"), None]


def test_run_queue_keeps_a_repeat_on_its_machine_type():
    assert take_runs(build_queue(1), MIXED_SLOTS, "xyx") == [(0, "a"), None, (0, "b")]
    assert take_runs(build_queue(1, STARTED_ON_SLOW), MIXED_SLOTS, "xy") == [None, (0, "a")]


def test_run_queue_moves_a_repeat_whose_machine_type_is_gone():
    assert take_runs(build_queue(1, STARTED_ON_SLOW), {"x": "fast"}, "x") == [(0, "a")]
