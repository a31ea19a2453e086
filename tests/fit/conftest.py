import signal

import pytest


@pytest.fixture
def interruptible():
    """By Ctrl-C, which a background job starts by ignoring, and by the timer of CPU time."""
    numbers = signal.SIGINT, signal.SIGPROF
    before = {own: signal.signal(own, signal.default_int_handler) for own in numbers}
    yield
    signal.setitimer(signal.ITIMER_PROF, 0)
    for own, handler in before.items():
        signal.signal(own, handler)
