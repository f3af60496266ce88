"""Prompt exit on SIGINT or SIGTERM, even while native code is running."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

EXIT_INTERRUPTED = 130
HANDLED_SIGNALS = (signal.SIGINT, signal.SIGTERM)
GRACE_SECONDS = 1.2
SHOW_CURSOR = "\x1b[?25h"


@contextmanager
def handle_interrupts(message: str) -> Iterator[None]:
    """On SIGINT or SIGTERM, print `message` and exit. Cleanup that takes over `GRACE_SECONDS` is abandoned."""
    print_lock = threading.Lock()
    read_socket, write_socket = socket.socketpair()

    def print_message_once() -> None:
        if print_lock.acquire(blocking=False):
            print(f"{SHOW_CURSOR * sys.stderr.isatty()}Interrupted. {message}".rstrip(), file=sys.stderr, flush=True)

    # Python defers signal handlers until native code returns, but writes to the wakeup socket immediately.
    def force_exit_on_signal() -> None:
        with read_socket:
            while signal_bytes := read_socket.recv(1):
                if signal_bytes[0] in HANDLED_SIGNALS:
                    time.sleep(GRACE_SECONDS)
                    print_message_once()
                    os._exit(EXIT_INTERRUPTED)

    write_socket.setblocking(False)
    threading.Thread(target=force_exit_on_signal, daemon=True).start()
    previous_handlers = {
        signal_number: signal.signal(signal_number, signal.default_int_handler) for signal_number in HANDLED_SIGNALS
    }
    previous_wakeup_fd = signal.set_wakeup_fd(write_socket.fileno())
    try:
        yield
    except KeyboardInterrupt:
        print_message_once()
        sys.exit(EXIT_INTERRUPTED)
    finally:
        signal.set_wakeup_fd(previous_wakeup_fd)
        write_socket.close()
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
