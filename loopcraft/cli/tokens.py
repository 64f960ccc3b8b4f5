import click

from loopcraft.cli.terminal import json_option, print_json, print_text, say
from loopcraft.cli.users import role_option


@click.group("tokens", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the API's tokens, or change them. Once there is one, every request needs one."""
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.tokens import live_tokens

    if context.invoked_subcommand:
        return
    found = list(live_tokens().values("name", "role"))
    if as_json:
        print_json(found)
    elif found:
        print_text("\n".join("{name:<24} {role}".format(**token) for token in found))
    else:
        say("No tokens. Make one with `loopcraft tokens add NAME --role editor`.")


@command.command("add")
@click.argument("name")
@role_option
def add(name: str, role: str) -> None:
    """Make a token, and print it."""
    from loopcraft.tokens import add_token

    print_text(add_token(name, role))
    say("Keep it now: it is never shown again.")


@command.command("revoke")
@click.argument("name")
def revoke(name: str) -> None:
    """End a token. Its name stays in the audit, and cannot be taken again."""
    from loopcraft.tokens import revoke_token

    revoke_token(name)
    print_text(f"Revoked “{name}”.")
