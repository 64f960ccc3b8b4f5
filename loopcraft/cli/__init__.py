"""The `loopcraft` command. Each command imports what it needs as it runs, so `--help` is quick."""

import io
import signal
import sys
from typing import Any

import click

from loopcraft.base.logs import start_logging
from loopcraft.cli import (
    agents,
    align,
    approve_reject,
    artifacts,
    audit,
    batch,
    batches,
    calibrate,
    calibrations,
    cancel,
    checks,
    commands,
    compile,
    continue_run,
    doctor,
    events,
    experiment,
    experiments,
    explain,
    extract,
    feedback,
    import_loop,
    inbox,
    judge,
    limit,
    manage,
    mcp,
    monitor,
    new,
    optimizations,
    optimize,
    overview,
    price,
    publish,
    resume,
    run,
    runs,
    schema,
    serve,
    tokens,
    tools,
    users,
    validate,
    worker,
)
from loopcraft.cli.output.terminal import EXIT_ERROR, EXIT_INTERRUPTED, EXIT_USAGE, print_json, say
from loopcraft.errors import LoopCraftError, UsageError

# Every command, in the order and the sections of `loopcraft --help`.
_SECTIONS: dict[str, list[click.Command]] = {
    "Start here": [serve.command, new.command, run.command],
    "Loop files": [
        validate.command,
        compile.command,
        extract.command,
        import_loop.command,
        checks.command,
        schema.command,
    ],
    "Runs": [
        runs.command,
        events.command,
        explain.command,
        artifacts.command,
        resume.command,
        continue_run.command,
        cancel.command,
    ],
    "Tables": [batch.command, batches.command],
    "Measuring": [
        judge.command,
        calibrate.command,
        align.command,
        calibrations.command,
        experiment.command,
        experiments.command,
        optimize.command,
        optimizations.command,
    ],
    "Approvals": [inbox.command, approve_reject.approve, approve_reject.reject, audit.command],
    "Production": [
        publish.publish,
        publish.rollback,
        agents.command,
        mcp.command,
        overview.command,
        monitor.command,
        feedback.command,
    ],
    "The workspace": [
        commands.command,
        doctor.command,
        limit.command,
        manage.command,
        price.command,
        tokens.command,
        tools.command,
        users.command,
        worker.command,
    ],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by section, each with the whole first sentence of its help."""
        for title, section in _SECTIONS.items():
            rows = [(f"{command.name:<13}", command.get_short_help_str(200)) for command in section]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        wants_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except LoopCraftError as error:
            say(str(error))
            if wants_json:
                print_json({"errors": error.to_list(), "warnings": []})
            ctx.exit(EXIT_USAGE if isinstance(error, UsageError) else EXIT_ERROR)
        except click.UsageError as error:
            if wants_json:
                print_json({"errors": UsageError(error.format_message()).to_list(), "warnings": []})
            raise
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[command for section in _SECTIONS.values() for command in section],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="loopcraft")
def main() -> None:
    """Run evaluator loops: a model drafts, a rubric judges, until the draft passes.

    Data is kept in LOOPCRAFT_HOME, by default your user data folder.
    """
    start_logging()
    # Treat SIGTERM like Ctrl-C, so that `kill` also releases the run's lease.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a redirected result in a code page that lacks most characters.
        encoding = "utf-8" if sys.platform == "win32" else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
