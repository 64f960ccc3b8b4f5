"""HTTP clients, kept between calls."""

import os
import ssl
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import httpx

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_idle: dict[str, list[httpx.Client]] = defaultdict(list)


@contextmanager
def client_for(address: str) -> Iterator[httpx.Client]:
    """Each serves one call at a time: a shared pool's cost grows as the square of its calls."""
    try:
        client = _idle[address].pop()
    except IndexError:
        client = httpx.Client(
            verify=_certificates(),
            trust_env=_may_have_a_proxy(address),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )
    try:
        yield client
    finally:
        _idle[address].append(client)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@cache
def _may_have_a_proxy(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    is_named = any(name.lower().endswith("_proxy") for name in os.environ)
    return is_named and host not in _LOOPBACK and not proxy_bypass(host)
