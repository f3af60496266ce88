import math
import time

import pytest

from tunebench.search.clock import RealClock


def test_real_clock_reads_the_performance_counter():
    assert time.perf_counter() <= RealClock().get_time() <= time.perf_counter()


def test_simulated_clock_changes_only_when_advanced(clock):
    assert clock.get_time() == clock.get_time() == 1000
    clock.advance_time(2.5)
    assert clock.get_time() == 1002.5


@pytest.mark.parametrize("seconds", [-1, math.nan])
def test_simulated_clock_is_monotonic(clock, seconds):
    with pytest.raises(ValueError, match="at least 0"):
        clock.advance_time(seconds)
