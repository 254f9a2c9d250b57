"""Samples a figure while something else runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Sample = TypeVar("Sample")


@contextmanager
def sampling(read: Callable[[], Sample], every_s: float) -> Iterator[list[Sample]]:
    samples: list[Sample] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(every_s):
            samples.append(read())

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
