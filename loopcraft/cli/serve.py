import errno
import socket

import click

from loopcraft.errors import UsageError

# Nobody signs in, so whoever can reach the port can spend the owner's money.
LOOPBACK = ("127.0.0.1", "localhost", "::1")


@click.command("serve")
@click.option("--host", default=LOOPBACK[0], show_default=True, help="A loopback address.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def command(host: str, port: int) -> None:
    """Start the web app, with its worker."""
    if host not in LOOPBACK:
        raise UsageError(
            f"LoopCraft has no sign-in, so it serves this machine only, not “{host}”. Use one of "
            f"the loopback addresses {', '.join(LOOPBACK)}; from elsewhere, tunnel with ssh -L."
        )
    from loopcraft.workspace import open_workspace

    with _listen(host, port) as listener:
        open_workspace()
        from loopcraft.server import serve

        name = f"[{host}]" if ":" in host else host
        serve(listener, f"http://{name}:{listener.getsockname()[1]}/")


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise UsageError(
            f"Cannot listen on port {port}: {cause}. Choose another with --port."
        ) from None
    # Connections inherit this. Without it, a reply sent in two parts waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
