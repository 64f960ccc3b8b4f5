"""Send one HTTP request, and read its response up to a size limit."""

import io
import math
import re
from collections.abc import Iterable, Mapping

import aiohttp
from yarl import URL

from loopcraft.gateway.network.errors import LocalProtocolError, ReadError, ReplyTooLarge
from loopcraft.gateway.network.sessions import session_for

MAX_ERROR_BYTES = 20_000
# aiohttp writes a file in pieces, but bytes all at once.
_MAX_SINGLE_WRITE = 2**18
# Connecting gives up before the caller does, since only then is it certain that nothing was sent.
_CONNECT_SHARE = 0.8
_HEADER_VALUE = re.compile(r"[\t -~]*")


class Response:
    """A response whose body has not been read. It must be closed."""

    def __init__(self, raw: aiohttp.ClientResponse, max_bytes: float) -> None:
        self.status, self.reason, self.headers = raw.status, raw.reason or "", raw.headers
        self.raw_headers = raw.raw_headers
        self.is_success = 200 <= raw.status < 300
        self._raw, self._max_bytes, self._size = raw, max_bytes, 0

    async def read_piece(self) -> bytes:
        """Return the next decompressed piece of the body, or b"" at its end.

        An error's body is cut short, because its status already says what happened. Any other body
        raises ReplyTooLarge past the limit.
        """
        if not self.is_success and self._size >= MAX_ERROR_BYTES:
            return b""
        try:
            piece = await self._raw.content.readany()
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            # aiohttp has no public way to read what arrived before the break.
            if not (piece := self._raw.content._read_nowait(-1)):
                raise ReadError("the connection broke during the response") from error
        if not self.is_success:
            piece = piece[: MAX_ERROR_BYTES - self._size]
        self._size += len(piece)
        if self._size > self._max_bytes:
            raise ReplyTooLarge(int(self._max_bytes))
        return piece

    async def read(self) -> bytes:
        pieces = []
        while piece := await self.read_piece():
            pieces.append(piece)
        return b"".join(pieces)

    def close(self) -> None:
        """Close the socket, unless the whole body has arrived and the socket can be used again."""
        self._raw.close()


def merge_headers(*groups: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the headers. A later one replaces an earlier one, however it is capitalised."""
    by_name = {name.lower(): (name, value) for group in groups for name, value in group.items()}
    return list(by_name.values())


async def send(
    method: str,
    address: str,
    headers: Iterable[tuple[str, str]],
    body: bytes,
    max_bytes: float,
    seconds: float | None,
) -> Response:
    """Return the response once its headers have arrived. Raises NetworkError.

    It follows no redirect and never repeats a POST. Cancelling it closes the socket, which the
    caller must do itself once its timeout of `seconds` is over.
    """
    url, headers = _parse_address(address), [*headers, ("Accept-Encoding", "identity")]
    for name, value in headers:
        if not _HEADER_VALUE.fullmatch(value):
            raise LocalProtocolError(f"the header {name} has a line break or an accent in it")
    session = await session_for(url)
    data = io.BytesIO(body) if len(body) > _MAX_SINGLE_WRITE else body or None
    timeout = aiohttp.ClientTimeout(
        connect=seconds and seconds * _CONNECT_SHARE, ceil_threshold=math.inf
    )
    try:
        raw = await session.request(
            method, url, headers=headers, data=data, allow_redirects=False, timeout=timeout
        )
    except ValueError as error:
        raise LocalProtocolError(str(error)) from error
    except (aiohttp.ClientError, OSError) as error:
        raise ReadError("the server closed the connection or did not answer in HTTP") from error
    return Response(raw, max_bytes)


def _parse_address(address: str) -> URL:
    try:
        # An ASCII address is sent as it is, since a signature may cover its exact escapes.
        url = URL(address, encoded=address.isascii() and " " not in address)
        if url.scheme in ("http", "https") and url.raw_host and url.port:
            return url.with_user(None) if "@" in url.raw_authority else url
    except ValueError as error:
        raise LocalProtocolError(f"the address is invalid: {error}") from error
    raise LocalProtocolError("the address must start with http:// or https:// and name a host")
