"""What the benchmarks share."""

import resource
import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of `repeats`. With more than one, that leaves out compiling and warming up."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_gb() -> float:
    """Of this process, on Linux."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def compare(what: str, ours: float, theirs: float, other: str) -> None:
    print(f"{what}: {ours:.4g} s against {theirs:.4g} s for {other}, {theirs / ours:.1f} times as fast", flush=True)
