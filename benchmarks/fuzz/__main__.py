"""Run each parser in a child process with time and memory limits. They share SECONDS of CPU."""

import multiprocessing
import resource
import signal
import sys
import time
from collections import Counter
from multiprocessing.connection import Connection

import psutil

from benchmarks.results import scratch_workspace

# Limits per input. Most inputs are short; every twentieth is long enough to expose quadratic time.
MAX_SECONDS, MAX_BYTES = 3, 500_000_000
SHORT, LONG = 2000, 200_000


def _size(number: int) -> int:
    return SHORT if number % 20 else LONG


def _child(parser: str, seed: int, number: int, seconds: float, pipe: Connection) -> None:
    from benchmarks.fuzz.parsers import parses

    memory_limit = psutil.Process().memory_info().vms + MAX_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (memory_limit, memory_limit))
    while time.process_time() < seconds:
        # With no handler the signal ends the process, even inside a regular expression.
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
        try:
            outcome = "read" if parses(parser, seed, number, _size(number)) else "refused"
        except Exception as error:
            outcome = f"{type(error).__name__}: {ascii(str(error))[:100]}"
        pipe.send(outcome)
        number += 1


def fuzz(parser: str, seed: int, seconds: float) -> Counter[str]:
    counts: Counter[str] = Counter()

    def count(outcome: str) -> None:
        if outcome not in ("read", "refused"):
            number = counts.total()
            print(f"parses{parser, seed, number, _size(number)}: {outcome}", file=sys.stderr)
            outcome = "failure"
        counts[outcome] += 1

    until = _child_cpu_seconds() + seconds
    while (left := until - _child_cpu_seconds()) > 0:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        arguments = (parser, seed, counts.total(), left, sender)
        child = multiprocessing.get_context("fork").Process(target=_child, args=arguments)
        child.start()
        sender.close()
        try:
            while True:
                count(receiver.recv())
        except EOFError:
            child.join()
        if child.exitcode:
            is_slow = child.exitcode == -signal.SIGPROF
            count(f"over {MAX_SECONDS} s" if is_slow else f"died with {child.exitcode}")
    return counts


def _child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(seconds: str = "60", seed: str = "0", *chosen: str) -> None:
    # The API's parsers can be imported only once a workspace is open.
    from benchmarks.fuzz.parsers import PARSERS

    if unknown := [name for name in chosen if name not in PARSERS]:
        sys.exit(f"There is no parser “{unknown[0]}”. Use one of: {', '.join(PARSERS)}.")
    print("| parser | inputs | read | refused | failures |\n|---|---|---|---|---|", flush=True)
    parsers, failures = chosen or PARSERS, 0
    for parser in parsers:
        counts = fuzz(parser, int(seed), float(seconds) / len(parsers))
        figures = (counts.total(), counts["read"], counts["refused"], counts["failure"])
        print(f"| {parser} | {' | '.join(f'{n:,}' for n in figures)} |", flush=True)
        failures += counts["failure"]
    sys.exit(failures > 0)


if __name__ == "__main__":
    with scratch_workspace():
        main(*sys.argv[1:])
