"""Fork an ended run: continue from one of its rounds as a new run, with an edit or a note."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from loopcraft.base.environment import local_person
from loopcraft.engine.endings import best_round
from loopcraft.engine.events import Carried, Draft, Event, RunQueued, Status
from loopcraft.engine.state import JudgedRound, State, apply, fold, initial_state
from loopcraft.engine.visibility import Audience, visibility
from loopcraft.errors import UsageError
from loopcraft.runs.governance.edited_texts import check_contract, clean_comment, is_same_text
from loopcraft.runs.launch.create import create_run, run_setup
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.models import Run
from loopcraft.runs.queries.history import events_after
from loopcraft.spec.inputs import text_of
from loopcraft.spec.loop import Loop
from loopcraft.spec.source import Source

_UNFINISHED_WORK = (
    *(Status.CAPPED, Status.OUT_OF_BUDGET, Status.STALLED),
    *(Status.FAILED, Status.ERROR, Status.CANCELLED),
)


@dataclass(frozen=True)
class Continuation:
    """How a person wants to continue a run."""

    # By default, the best round.
    round: int | None = None
    # A text to judge in place of the round's draft. One that equals the draft is no edit.
    edited: str | None = None
    # An instruction for the generator, which then writes at least one more draft. By default,
    # a run that stopped short passes on its own note.
    note: str | None = None
    # By default, this process's user.
    person: str = ""
    # Settings for the new run only. None removes a limit. An edit counts as one of `max_rounds`.
    limits: Mapping[str, object] = field(default_factory=dict)


def continue_run(run: Run, how: Continuation) -> Run:
    """Store a queued run that continues from a round of `run`. Raises UsageError.

    The caller enqueues or executes it. References are read from the workspace's documents.
    """
    return create_run(run.version, continuation_setup(run, how), how.person)


def why_not_continuable(run: Run, state: State) -> str | None:
    """Return why no round of a run can be continued, or None if any can."""
    if state.setup.trial or state.setup.experiment:
        return "This run only measures a text or a loop, so it cannot be continued. Run the loop."
    if not state.ended:
        return "The run has not ended. Wait for it or cancel it, and then continue it."
    if run.is_forgotten:
        return "The run's texts have been removed, so it cannot be continued."
    if not state.rounds:
        return "The run completed no round, so there is none to continue from. Run it again."
    if state.writes:
        # The new run would request the write again as if it were the first.
        return "A run can be continued only if it called no tool that writes."
    return None


def can_continue(run: Run, state: State) -> bool:
    """Return whether a run stopped short, and can go on from its best round just as it is."""
    return state.status in _UNFINISHED_WORK and not why_not_continuable(run, state)


def continuation_setup(
    run: Run, how: Continuation, *, folder: str | None = None, is_preview: bool = False
) -> RunQueued:
    """Build the first event of a run that continues this one. Raises UsageError.

    A preview, for an estimate, is built even if it still needs an edit or a note.
    """
    history = [row.event for row in events_after(run.id)]
    final = fold(history)
    if reason := why_not_continuable(run, final):
        raise UsageError(reason)
    earlier_loop = final.setup.limited_loop(run.version.spec)
    judged = _find_round(earlier_loop, final, how.round)
    edit = _edited_draft(earlier_loop, judged, how)
    note, is_note_answered = _choose_note(final, judged, how.note, is_edited=edit is not None)
    if not (edit or note or is_preview):
        _require_more_to_do(final, judged)
    settings = earlier_loop.settings.model_dump(mode="json") | dict(how.limits)
    loop = check_runnable(Source(run.version.spec.document() | {"settings": settings}), folder)
    then = _state_after_round(history, judged.number)
    fork_point = Carried(
        run=run.id,
        round=judged.number,
        node=judged.node,
        author=judged.author,
        judgement=replace(judged.judgement, same_as=None),
        outputs=dict(then.outputs),
        settings=loop.settings,
        artifacts=dict(then.artifacts),
        route=then.route,
        passages=dict(then.passages),
        references_read=tuple(sorted(final.references_read)),
        refused=_refused_drafts(final, judged),
        is_guarded=visibility(earlier_loop, final, Audience.VIEWER).only_drafts is not None,
        edit=edit,
        note=note,
        is_note_answered=is_note_answered,
    )
    setup = run_setup(loop, final.setup.inputs, folder).model_copy(update={"carried": fork_point})
    setup = setup.for_the_chat_of(final.setup)
    if edit and note and not is_note_answered and 1 in setup.limited_loop(loop).caps.values():
        raise UsageError("The edit takes one round and the note another. Allow at least 2 rounds.")
    return setup


def _find_round(loop: Loop, state: State, number: int | None) -> JudgedRound:
    if number is None:
        return best_round(loop, state) or state.rounds[-1]
    if not 1 <= number <= len(state.rounds):
        raise UsageError(f"The run has no round {number}. Its last is round {len(state.rounds)}.")
    return state.rounds[number - 1]


def _edited_draft(loop: Loop, judged: JudgedRound, how: Continuation) -> Draft | None:
    original = judged.judgement.draft
    if how.edited is None or is_same_text(how.edited, original.output):
        return None
    if not (text := text_of("edit", how.edited)).strip():
        raise UsageError("The edited text is empty. Write a text, or leave the draft as it is.")
    check_contract(loop, judged.author, text)
    person = how.person or local_person()
    return Draft(text, artifact=original.artifact, edited=True, edited_by=person)


def _choose_note(
    final: State, judged: JudgedRound, given: str | None, *, is_edited: bool
) -> tuple[str, bool]:
    """Return the new run's note, and whether its first text needs no further revision by it."""
    earlier = final.setup.carried if final.status in _UNFINISHED_WORK else None
    if earlier is None:
        return clean_comment(given or "", "note"), False
    note = earlier.note if given is None else clean_comment(given, "note")
    is_revised = is_edited or judged.judgement.draft.output != earlier.text_to_revise
    return note, bool(note) and note == earlier.note and is_revised


def _require_more_to_do(final: State, judged: JudgedRound) -> None:
    if final.status == Status.BLOCKED:
        raise UsageError("The run was blocked. To continue it, edit the draft or add a note.")
    if judged.passed and final.status not in _UNFINISHED_WORK:
        raise UsageError(
            f"Round {judged.number} passed. To continue from it, edit the draft or add a note."
        )


def _state_after_round(history: list[Event], number: int) -> State:
    setup, *rest = history
    assert isinstance(setup, RunQueued)
    state = initial_state(setup)
    for event in rest:
        if len(state.rounds) < number:
            state = apply(state, event)
    return state


def _refused_drafts(final: State, judged: JudgedRound) -> tuple[Draft, ...]:
    """Return the drafts that the new run must never output without a person's approval."""
    refused = list(final.refused)
    refused += [Draft(text) for text, answer in final.answers.items() if answer == "overruled"]
    if final.draft and final.request:
        refused.append(final.draft)
    if final.status == Status.BLOCKED:
        refused.append(judged.judgement.draft)
    return tuple(dict.fromkeys(refused))
