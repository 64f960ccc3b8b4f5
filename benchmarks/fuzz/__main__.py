"""Tries inputs in a child process, under caps. The parsers share SECONDS of CPU."""

import multiprocessing
import resource
import signal
import sys
import time
from collections import Counter
from multiprocessing.connection import Connection

import psutil

from benchmarks.fuzz.parsers import PARSERS, is_read

# For each input. Most are short, and every twentieth has repeats in which quadratic time shows.
MOST_SECONDS, MOST_BYTES = 3, 500_000_000
SHORT, LONG = 2000, 200_000


def _size(number: int) -> int:
    return SHORT if number % 20 else LONG


def _child(parser: str, seed: int, number: int, seconds: float, pipe: Connection) -> None:
    most = psutil.Process().memory_info().vms + MOST_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    while time.process_time() < seconds:
        # With no handler the signal ends the process, even inside a regular expression.
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        try:
            outcome = "read" if is_read(parser, seed, number, _size(number)) else "refused"
        except Exception as error:
            outcome = f"{type(error).__name__}: {ascii(str(error))[:100]}"
        pipe.send(outcome)
        number += 1


def fuzz(parser: str, seed: int, seconds: float) -> Counter[str]:
    counts: Counter[str] = Counter()

    def count(outcome: str) -> None:
        if outcome not in ("read", "refused"):
            number = counts.total()
            print(f"is_read{parser, seed, number, _size(number)}: {outcome}", file=sys.stderr)
            outcome = "fault"
        counts[outcome] += 1

    until = _spent() + seconds
    while (left := until - _spent()) > 0:
        ours, theirs = multiprocessing.Pipe(duplex=False)
        arguments = (parser, seed, counts.total(), left, theirs)
        child = multiprocessing.get_context("fork").Process(target=_child, args=arguments)
        child.start()
        theirs.close()
        try:
            while True:
                count(ours.recv())
        except EOFError:
            child.join()
        if child.exitcode:
            is_slow = child.exitcode == -signal.SIGPROF
            count(f"over {MOST_SECONDS} s" if is_slow else f"died with {child.exitcode}")
    return counts


def _spent() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(seconds: str = "60", seed: str = "0") -> None:
    print("| parser | inputs | read | refused | faults |\n|---|---|---|---|---|", flush=True)
    faults = 0
    for parser in PARSERS:
        counts = fuzz(parser, int(seed), float(seconds) / len(PARSERS))
        figures = (counts.total(), counts["read"], counts["refused"], counts["fault"])
        print(f"| {parser} | {' | '.join(f'{n:,}' for n in figures)} |", flush=True)
        faults += counts["fault"]
    sys.exit(faults > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
