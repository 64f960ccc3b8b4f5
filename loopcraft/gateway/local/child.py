"""The process that holds a local model: llama.cpp's server on a loopback port.

It reads its orders from stdin, prints its address, and ends when stdin closes, which it does
however the parent dies.
"""

import json
import os
import sys

import psutil

CONTEXT_TOKENS = 8192


def _threads() -> int:
    """Physical cores only: llama.cpp's threads spin, and more of them than cores is far slower."""
    cores = psutil.cpu_count(logical=False) or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
    return min(cores, allowed, 8)


def main() -> None:
    import xllamacpp

    orders = json.loads(sys.stdin.readline())
    # The native library prints to stdout too, which must carry the address alone.
    to_parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    params = xllamacpp.CommonParams()
    params.model.path = orders["path"]
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [orders["key"]]
    params.ui = False
    params.n_ctx = CONTEXT_TOKENS
    # Keeps the generator's and the judge's prompts, so that a later round reads only what is new.
    params.cache_ram_mib = 512
    params.verbosity = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = orders["threads"] or _threads()
    server = xllamacpp.Server(params)
    print(server.listening_address, file=to_parent, flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
