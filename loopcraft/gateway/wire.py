"""HTTP clients, kept between calls."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Generic, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

T = TypeVar("T")

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Shelf(Generic[T]):
    """Each client serves one call at a time: a shared pool's cost grows with the calls in it."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._idle: list[T] = []

    @contextmanager
    def lend(self) -> Iterator[T]:
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._make()
        try:
            yield client
        finally:
            self._idle.append(client)


@cache
def transports_to(address: str) -> Shelf[httpx.HTTPTransport]:
    """Without a client around them, so there are no cookies and no redirects."""
    parts, proxies = urlsplit(address), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if proxy is None or parts.hostname in _LOOPBACK or proxy_bypass(parts.hostname or ""):
        proxy = None
    elif "://" not in proxy:
        proxy = f"http://{proxy}"
    return Shelf(lambda: httpx.HTTPTransport(_certificates(), proxy=proxy))


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
