import pytest

from tunebench.search.user_errors import MAX_TRACEBACK_LENGTH, format_traceback


def raise_nested_error(message, depth):
    if depth == 0:
        raise ArithmeticError(message)
    try:
        raise_nested_error(message, depth - 1)
    except Exception as error:
        raise ValueError(f"depth {depth}") from error


def capture_traceback(message, depth):
    with pytest.raises((ArithmeticError, ValueError)) as raised:
        raise_nested_error(message, depth)
    return format_traceback(raised.value)


def test_format_traceback_keeps_the_frames_beside_a_long_message():
    text = capture_traceback("x" * 100_000, 0)
    assert len(text) <= MAX_TRACEBACK_LENGTH
    assert "raise ArithmeticError(message)" in text


def test_format_traceback_keeps_both_ends_of_a_long_chain():
    text = capture_traceback("root cause", 50)
    assert len(text) <= MAX_TRACEBACK_LENGTH
    assert "ArithmeticError: root cause" in text
    assert text.endswith("ValueError: depth 50")


def test_format_traceback_escapes_surrogates():
    assert capture_traceback("caf\udce9", 0).encode().endswith(b"caf\\udce9")
