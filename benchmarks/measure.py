"""Timing, and the lines that the benchmarks print."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(actions: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """After a warm-up, the actions take turns, so that a slow spell hits them all alike."""
    rounds = [
        {name: seconds(action) for name, action in actions.items()} for _ in range(repeats + 1)
    ]
    return {name: statistics.median(times[name] for times in rounds[1:]) for name in actions}


def show(
    title: str,
    value: float,
    detail: str = "",
    *,
    most: float | None = None,
    least: float | None = None,
) -> None:
    target = ""
    if most is not None:
        target = f"{'ok' if value <= most else 'MISSED'} (at most {most:g})"
    if least is not None:
        target = f"{'ok' if value >= least else 'MISSED'} (at least {least:g})"
    print(f"{title:66}{value:10.3g}  {target:26}{detail}", flush=True)


def show_ratio(title: str, top: float, bottom: float, **target: float) -> None:
    show(title, top / bottom, f"{top:.3f} s / {bottom:.3f} s", **target)


def resident_megabytes(pid: int | str = "self") -> float:
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("VmRSS"):
            return int(line.split()[1]) / 1024
    return 0.0


@contextmanager
def watching(read: Callable[[], float], interval: float) -> Iterator[list[float]]:
    """Readings taken in the background while the block runs."""
    readings, done = [read()], threading.Event()

    def watch() -> None:
        while not done.wait(interval):
            readings.append(read())

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield readings
    finally:
        done.set()
        thread.join()
