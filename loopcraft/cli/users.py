import sys

import click

from loopcraft.cli.terminal import json_option, print_json, print_text, say

role_option = click.option(
    "--role", required=True, help="One of viewer, editor, approver or administrator."
)


def typed_password(*, is_new: bool) -> str:
    """From a prompt, or else stdin's first line. An argument would show to other users."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=is_new, err=True))


@click.group("users", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the accounts, or change them. Once there is one, everybody must sign in."""
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.accounts import people, role_of

    if context.invoked_subcommand:
        return
    found = [{"name": user.username, "role": role_of(user)} for user in people()]
    if as_json:
        print_json(found)
    elif found:
        print_text("\n".join("{name:<24} {role}".format(**user) for user in found))
    else:
        say("No accounts yet. Make one with `loopcraft users add NAME --role administrator`.")


@command.command("add")
@click.argument("name")
@role_option
def add(name: str, role: str) -> None:
    """Make an account. Its password is asked for, or read from stdin."""
    from loopcraft.accounts import add_person

    print_text(f"Added “{add_person(name, typed_password(is_new=True), role).username}” as {role}.")


@command.command("role")
@click.argument("name")
@click.argument("role")
def change_role(name: str, role: str) -> None:
    """Give someone another role."""
    from loopcraft.accounts import find_person, set_role

    set_role(find_person(name), role)
    print_text(f"“{name}” now has the role {role}.")


@command.command("password")
@click.argument("name")
def password(name: str) -> None:
    """Set someone's password, which signs them out."""
    from loopcraft.accounts import find_person, set_password

    set_password(find_person(name), typed_password(is_new=True))
    print_text(f"“{name}” has a new password.")


@command.command("remove")
@click.argument("name")
def remove(name: str) -> None:
    """Close an account. Its name stays in the audit, and cannot be taken again."""
    from loopcraft.accounts import find_person, remove_person

    remove_person(find_person(name))
    print_text(f"Removed “{name}”.")
