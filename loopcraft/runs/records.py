"""What an event brings about besides itself: an entry in the audit, an item in the inbox."""

from datetime import timedelta

from django.utils import timezone

from loopcraft.engine import events
from loopcraft.engine.state import State
from loopcraft.runs.audit import chain
from loopcraft.runs.audit.entries import Entry, entry_for
from loopcraft.runs.models import InboxItem


class Records:
    """They are saved in the transaction of their events, so that neither is without the other."""

    def __init__(self, run_id: str, started_by: str) -> None:
        self.run_id, self.started_by = run_id, started_by
        self._entries: list[Entry] = []
        self._item: InboxItem | None = None
        self._is_answered = False

    def note(self, seq: int, before: State, event: events.Event, after: State) -> None:
        if entry := entry_for(before, event, after):
            self._entries.append(entry)
        match event:
            case events.ApprovalRequested(deadline_seconds=seconds):
                deadline = timezone.now() + timedelta(seconds=seconds) if seconds else None
                self._item = InboxItem(run_id=self.run_id, seq=seq, deadline=deadline)
            case events.ToolCompleted(outcome="unknown"):
                self._item = InboxItem(run_id=self.run_id, seq=seq, is_unknown=True)
            case events.Decided() | events.RunEnded() if before.request:
                self._item, self._is_answered = None, True

    def save(self) -> None:
        for entry in self._entries:
            chain.append(self.run_id, self.started_by, entry)
        if self._is_answered:
            InboxItem.objects.filter(run=self.run_id).delete()
        if self._item:
            self._item.save(force_insert=True)
        self._entries, self._item, self._is_answered = [], None, False
