"""Timing a whole process, and the most memory that it and its children hold at once."""

import contextlib
import subprocess
import time
from statistics import median

import psutil

SAMPLE_SECONDS = 0.05


def seconds_of(command, environment, runs=1, prepare=lambda: None, **options):
    """The median of some runs, each after `prepare`, which is not timed."""
    times = []
    for _ in range(runs):
        prepare()
        started = time.perf_counter()
        subprocess.run(command, env=environment, check=True, capture_output=True, **options)
        times.append(time.perf_counter() - started)
    return median(times)


def peak_megabytes(command, environment):
    """The sum of resident memory, which counts shared libraries once for each process."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    peak = 0
    with psutil.Popen(command, env=environment, **quiet) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(SAMPLE_SECONDS)
    assert process.returncode == 0, command
    return peak / 1e6
