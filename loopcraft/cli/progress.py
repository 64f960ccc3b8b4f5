"""Following a run in the terminal: its rounds on stderr as they come, then its result."""

import json
import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import click

from judges.checks.base import shortened
from judges.routes import Choice
from loopcraft.attend import in_workspace
from loopcraft.cli import artifacts
from loopcraft.cli.rounds import details, grounds_of, headline
from loopcraft.cli.terminal import BROKEN, NOT_PASSED, one_line, print_json, print_text, say
from loopcraft.engine import events
from loopcraft.engine.events import Status
from loopcraft.engine.result import Result
from loopcraft.engine.state import State, apply, begin
from loopcraft.errors import StorageError
from loopcraft.gateway.names import short_name
from loopcraft.runs.history import events_after
from loopcraft.words import counted, percent, spend_in_words

_COLOURS = {"passed": "green", "failed": "red", "unsure": "yellow"}
_EXITS: dict[str, int] = {Status.PASSED: 0, Status.FINISHED: 0, Status.ERROR: BROKEN}


Carry = Callable[[threading.Event, Callable[[str], None]], Result]


def follow(carry: Carry, folder: Path | None, *, as_json: bool) -> None:
    """Prints the run that `carry` carries, writes its artifacts, and exits with its status."""
    result = _carried(carry, _Printer())
    if as_json:
        print_json(result.to_dict())
    elif result.output is not None:
        if result.status not in (Status.PASSED, Status.FINISHED, Status.FAILED):
            say(f"The output is the best round's, round {result.best_round}.")
        print_text(result.output)
    try:
        artifacts.save(result.run, result.artifacts, folder)
    except StorageError as error:
        say(f"{error} `loopcraft artifacts {result.run} FOLDER` writes them elsewhere.")
        click.get_current_context().exit(BROKEN)
    _exit(result)


def follow_trial(carry: Carry, *, as_json: bool) -> None:
    """As `follow`, but what it prints is the one round."""
    printer = _Printer(with_rounds=as_json)
    result = _carried(carry, printer)
    if as_json:
        ending = {"run": result.run, "status": result.status, "reason": result.reason}
        print_json({**(asdict(result.rounds[0]) if result.rounds else {}), **ending})
    elif result.rounds:
        [judged] = printer.state.rounds
        print_text("\n".join([headline(judged), *details(judged, every_verdict=True)]))
    _exit(result)


def _carried(carry: Carry, printer: "_Printer") -> Result:
    try:
        return in_workspace(lambda stop: carry(stop, printer.catch_up))
    except (KeyboardInterrupt, StorageError):
        if printer.run_id:
            say(
                f"Stopped. `loopcraft resume {printer.run_id}` carries the run on, as a running "
                f"server does by itself; `loopcraft cancel {printer.run_id}` ends it."
            )
        raise


def _exit(result: Result) -> None:
    click.get_current_context().exit(_EXITS.get(result.status, NOT_PASSED))


class _Printer:
    def __init__(self, *, with_rounds: bool = True) -> None:
        self.with_rounds = with_rounds
        self.run_id: str | None = None
        self.seq = 0
        self.state: State

    def catch_up(self, run_id: str) -> None:
        self.run_id = run_id
        for row in events_after(run_id, self.seq):
            event, self.seq = row.event, row.seq
            if isinstance(event, events.RunQueued):
                self.state = begin(event)
                say(f"Run {run_id}")
                for node, standing in event.calibration.items():
                    changes = f". {standing.sentence}" * bool(standing.changes)
                    say(f"  {node}: {standing.title.lower()}{changes}")
                for notice in event.notices:
                    say(f"  Notice: {notice}", "yellow")
            else:
                self.state = apply(self.state, event)
                self._print(event)

    def _print(self, event: events.Event) -> None:
        match event:
            case events.CallStarted():
                note = f". {event.note}" if event.note else ""
                part = f" ({event.part})" if event.part else ""
                say(f"  {event.node}: asking {short_name(event.model)}{part}{note}")
            case events.CallFailed():
                say(f"  {event.node}: {event.failure.message}.", "yellow")
            case events.NodeCompleted(result=events.Judgement()) if self.with_rounds:
                judged = self.state.rounds[-1]
                say(f"{headline(judged)} ({event.node})", _COLOURS[judged.judgement.outcome])
                for line in details(judged, every_verdict=False):
                    say(line)
            case events.NodeCompleted(result=events.Draft() as draft):
                what = counted(len(draft.output.split()), "word")
                what = counted(len(event.other_drafts) + 1, "draft") if event.other_drafts else what
                say(f"  {event.node}: wrote {what}{f' as {draft.artifact}' * bool(draft.artifact)}")
            case events.NodeCompleted(result=Choice(route=str(route), reason=reason)):
                say(f"  {event.node}: chose {route}. {one_line(reason)}".rstrip())
            case events.NodeCompleted(result=Choice()):
                say(f"  {event.node}: went by the inputs")
            case events.Planned():
                say("\n      ".join([f"  {event.node}: planned", *event.plan.splitlines()]))
            case events.DraftJudged(judgement=judgement):
                figures = f"{judgement.outcome}, score {percent(judgement.score)}"
                say(f"  {event.node}: draft {len(self.state.weighed)} {figures}")
            case events.ToolStarted():
                arguments = shortened(json.dumps(event.arguments, ensure_ascii=False), 200)
                say(f"  {event.node}: calling {event.tool} {arguments}")
            case events.ToolCompleted(outcome="failed" | "refused"):
                said = shortened(one_line(event.text), 200)
                say(f"  {event.node}: {one_line(event.tool)} {event.outcome}: {said}", "yellow")
            case events.CommandStarted():
                say(f"  {event.node}: running {event.command}")
            case events.CommandCompleted() if not event.ran.isolated:
                say(f"  {event.node}: it ran without isolation, as it is registered to.", "yellow")
            case events.Warned():
                say(f"Warning: {event.message}", "yellow")
            case events.RunEnded():
                total = self.state.spend
                totals = f"{counted(total.calls, 'call')}, {spend_in_words(total)}"
                say(f"{event.status}: {event.reason} ({totals})")
                for diagnosis in event.diagnoses:
                    say(f"{diagnosis.code}: {one_line(diagnosis.message)}", "yellow")
                    for line in grounds_of(diagnosis):
                        say(line)
