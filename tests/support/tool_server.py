"""A real MCP server. With a port's descriptor as its argument it speaks HTTP, and else stdio."""

import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("shelf", log_level="CRITICAL")


@server.tool()
async def look(word: str) -> str:
    """Looks a word up."""
    if word == "broken":
        raise ValueError("no such shelf")
    if word == "slow":
        await anyio.sleep(60)
    if word == "fatal":
        print("out of shelves", file=sys.stderr, flush=True)
        os._exit(1)
    if word == "environment":
        return " ".join(os.environ)
    return "é" * 5000 if word == "long" else f"{word} is on shelf 7"


@server.tool()
def save(path: str, idempotency_key: str) -> str:
    """Writes a file."""
    Path(path).write_text(idempotency_key)
    return "saved"


if __name__ == "__main__":
    if len(sys.argv) == 1:
        server.run()
    else:
        config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
