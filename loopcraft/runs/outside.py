"""A run's work outside the engine, but for calls to models: references, tools and commands."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from judges.references import Edition
from loopcraft.engine import events
from loopcraft.engine.events import Event, RunEnded, Status
from loopcraft.engine.steps import Outside, Read, RunCommand, UseTool
from loopcraft.errors import UsageError
from loopcraft.gateway.errand import Errand
from loopcraft.gateway.secrets import storable
from loopcraft.runs.journal import Journal
from loopcraft.runs.references import read_reference
from loopcraft.runs.registry import COMMANDS, SERVERS
from loopcraft.sandbox.program import CannotStart
from loopcraft.sandbox.running import run_program
from loopcraft.tools import functions
from loopcraft.tools.servers import Session
from loopcraft.tools.tool import Returned, Tool, ToolsDown

T = TypeVar("T")

_LOOK_SECONDS = 0.1


class _Stopped(Exception):
    """The run was cancelled or handed back. Whoever carries it on does this step again."""


class OutsideWork:
    def __init__(
        self, journal: Journal, must_stop: Callable[[], bool], given: functions.Functions
    ) -> None:
        self.journal, self.must_stop, self.functions = journal, must_stop, given
        self._sessions: dict[str, Session] = {}

    def do(self, step: Outside) -> None:
        try:
            if isinstance(step, Read):
                self._read(step)
            elif isinstance(step, UseTool):
                self._use(step)
            else:
                self._run(step)
        except _Stopped:
            return
        except (ToolsDown, UsageError) as error:
            self.journal.add(RunEnded(status=Status.ERROR, reason=storable(str(error))))
        # What follows may be slow too.
        self.journal.save()

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].close()

    def _add(self, kind: type[Event], **fields: object) -> None:
        state = self.journal.state
        self.journal.add(kind.model_validate({"node": state.node, "round": state.round, **fields}))

    def _read(self, step: Read) -> None:
        folder = self.journal.state.setup.folder
        try:
            texts = {path: read_reference(path, folder) for path in step.paths}
        except UsageError as error:
            raise UsageError(f"A reference is missing. {error}") from None
        editions = tuple(Edition.of(path, text) for path, text in texts.items())
        self._add(events.ReferencesRead, editions=editions, texts=texts)

    def _run(self, step: RunCommand) -> None:
        program = COMMANDS.get(step.command)
        self._add(events.CommandStarted, criterion=step.criterion, command=step.command)
        self.journal.save()
        try:
            ran = run_program(program, step.files, self.must_stop)
        except CannotStart as error:
            raise UsageError(f"The command “{step.command}” could not start: {error}.") from None
        if ran is None:
            raise _Stopped
        self._add(events.CommandCompleted, criterion=step.criterion, ran=ran)

    def _use(self, step: UseTool) -> None:
        tool = step.tool
        self.journal.save()
        call = self._caller_of(tool)
        self._add(events.ToolStarted, tool=tool.name, arguments=step.arguments)
        self.journal.save()
        try:
            # A server's own timeout comes first, and also tells it to stop.
            grace = 0 if tool.server is None else 1
            returned = self._wait_for(lambda: call(step), tool.timeout_seconds + grace)
        except TimeoutError:
            returned = Returned(f"It timed out after {tool.timeout_seconds:g} s.", failed=True)
        except ToolsDown as error:
            self._add(
                events.ToolCompleted, tool=tool.name, outcome="failed", text=storable(str(error))
            )
            raise
        whole = storable(returned.text).encode()
        self._add(
            events.ToolCompleted,
            tool=tool.name,
            outcome="failed" if returned.failed else "done",
            text=whole[: tool.max_bytes].decode(errors="ignore"),
            bytes_cut=max(len(whole) - tool.max_bytes, 0),
        )

    def _caller_of(self, tool: Tool) -> Callable[[UseTool], Returned]:
        if tool.server is None:
            if (function := self.functions.get(tool.name)) is None:
                raise ToolsDown(
                    f"The tool “{tool.name}” is a function of the Python program that started "
                    "this run, and no other process has it."
                )
            return lambda step: functions.call(function, step.arguments)
        server, name = SERVERS.get(tool.server), tool.name.partition(".")[2]
        if name not in server.only_read:
            raise ToolsDown(
                f"The tool “{tool.name}” is no longer registered as one that only reads."
            )
        if server.name not in self._sessions:
            self._sessions[server.name] = Session(server)
        session = self._sessions[server.name]
        self._wait_for(session.wait_until_open, float("inf"))
        return lambda step: session.call(name, step.arguments)

    def _wait_for(self, work: Callable[[], T], seconds: float) -> T:
        done, deadline = threading.Event(), time.monotonic() + seconds
        errand = Errand(lambda tell: work(), done)
        while not done.wait(_LOOK_SECONDS):
            if self.must_stop():
                raise _Stopped
            if time.monotonic() > deadline:
                raise TimeoutError
        return errand.result()
