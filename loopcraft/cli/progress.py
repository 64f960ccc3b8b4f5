"""Following a run in the terminal: its rounds on stderr as they come, then its result."""

import threading
from collections.abc import Callable

import click

from judges.verdicts import Verdict
from loopcraft.attend import in_workspace
from loopcraft.cli.terminal import BROKEN, NOT_PASSED, one_line, print_json, print_text, say
from loopcraft.engine import events
from loopcraft.engine.events import Status
from loopcraft.engine.result import Result
from loopcraft.engine.state import State, apply
from loopcraft.errors import StorageError
from loopcraft.gateway.names import short_name
from loopcraft.runs.history import events_after
from loopcraft.words import counted, percent, spend_in_words

_MARKS = {"fail": "✗", "unsure": "?", "skipped": "-", "error": "!"}
_COLOURS = {"passed": "green", "failed": "red", "unsure": "yellow"}
_EXITS: dict[str, int] = {Status.PASSED: 0, Status.FINISHED: 0, Status.ERROR: BROKEN}


def follow(
    carry: Callable[[threading.Event, Callable[[str], None]], Result], *, as_json: bool
) -> None:
    """Prints the run that `carry` carries, and exits with its status."""
    printer = _Printer()
    try:
        result = in_workspace(lambda stop: carry(stop, printer.catch_up))
    except (KeyboardInterrupt, StorageError):
        if printer.run_id:
            say(
                f"Stopped. `loopcraft resume {printer.run_id}` carries the run on, as a running "
                f"server does by itself; `loopcraft cancel {printer.run_id}` ends it."
            )
        raise
    if as_json:
        print_json(result.to_dict())
    elif result.output is not None:
        if result.status not in (Status.PASSED, Status.FINISHED, Status.FAILED):
            say(f"The output is the best round's, round {result.best_round}.")
        print_text(result.output)
    click.get_current_context().exit(_EXITS.get(result.status, NOT_PASSED))


class _Printer:
    def __init__(self) -> None:
        self.run_id: str | None = None
        self.seq = 0
        self.state: State

    def catch_up(self, run_id: str) -> None:
        self.run_id = run_id
        for row in events_after(run_id, self.seq):
            event, self.seq = row.event, row.seq
            if isinstance(event, events.RunQueued):
                self.state = State(event)
                say(f"Run {run_id}")
            else:
                self.state = apply(self.state, event)
                self._print(event)

    def _print(self, event: events.Event) -> None:
        match event:
            case events.CallStarted():
                note = f". {event.note}" if event.note else ""
                say(f"  {event.node}: asking {short_name(event.model)}{note}")
            case events.CallFailed():
                say(f"  {event.node}: {event.failure.message}.", "yellow")
            case events.NodeCompleted(result=events.Judgement() as judgement):
                spend = spend_in_words(self.state.rounds[-1].spend)
                outcome, score = judgement.outcome, percent(judgement.score)
                say(f"Round {event.round} {outcome}: score {score}, {spend}", _COLOURS[outcome])
                for verdict in judgement.verdicts:
                    _print_if_missed(verdict)
            case events.RunEnded():
                total = self.state.spend
                totals = f"{counted(total.calls, 'call')}, {spend_in_words(total)}"
                say(f"{event.status}: {event.reason} ({totals})")


def _print_if_missed(verdict: Verdict) -> None:
    if verdict.verdict in _MARKS:
        say(f"  {_MARKS[verdict.verdict]} {verdict.id}: {one_line(verdict.reason)}")
