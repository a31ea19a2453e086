import signal

import pytest


@pytest.fixture
def interruptible():
    """A background job starts with interrupts ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
