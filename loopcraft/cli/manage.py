import click


@click.command("manage", context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run one of Django's commands on the workspace, such as dumpdata or loaddata."""
    from django.core.management import execute_from_command_line

    from loopcraft.workspace import open_workspace

    open_workspace()
    execute_from_command_line(["loopcraft manage", *arguments])
