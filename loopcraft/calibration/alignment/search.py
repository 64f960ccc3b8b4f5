"""Decide an alignment's next cases, or its result. Everything follows from the stored cases."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from judges.examples import Example
from judges.stats.ability import Ability, ability_of
from judges.stats.calibration import Judged
from judges.stats.fitting import (
    MIN_CORRECTIONS,
    Observation,
    cross_validate,
    fit_cutoff,
    is_clearly_better,
    with_fitted_cutoffs,
)
from judges.verdicts import Verdict
from loopcraft.base.formatting import counted
from loopcraft.calibration.alignment import rewording
from loopcraft.calibration.alignment.changes import Change, diff_of, only_criteria, with_changes
from loopcraft.calibration.alignment.escalation import TwoOpinions, escalations_to, fit_escalation
from loopcraft.calibration.alignment.result import Alignment, Attempt, Comparison
from loopcraft.calibration.alignment.worked_examples import (
    add_worked_examples,
    choose_worked_examples,
)
from loopcraft.calibration.criterion_labels import (
    abilities_of,
    cutoff_of,
    likely_labels,
    observe,
    verdict_on,
)
from loopcraft.calibration.models import Case
from loopcraft.calibration.outcomes import Outcomes
from loopcraft.calibration.plans import PlannedCase
from loopcraft.engine.nodes.evaluator_wording import model_judged_ids
from loopcraft.gateway.names import short_name
from loopcraft.runs.queries.history import state_of


@dataclass(frozen=True)
class _Candidate:
    """A version of one criterion, with its result on each of the held-out texts."""

    title: str
    changes: tuple[Change, ...]
    verdicts: Sequence[Verdict]
    passes: Sequence[bool]


class Search:
    """Judges the texts as they are, then with worked examples and new wordings, then escalates."""

    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes, self.job = outcomes, outcomes.job
        self.loop, self.node = self.job.version.spec, outcomes.evaluator
        self.baseline = outcomes.judged(Case.EXAMPLE)
        self.labelled = {
            number: replace(judged.example, criteria=likely_labels(self.node, judged))
            for number, judged in sorted(self.baseline.items())
        }
        self.shown = choose_worked_examples(self.node, self.labelled)
        fitted_on = {self.labelled[n].output for numbers in self.shown.values() for n in numbers}
        # The numbers of each criterion's held-out texts.
        self.held_out = {
            name: [
                n
                for n, e in self.labelled.items()
                if name in e.criteria and e.output not in fitted_on
            ]
            for name in model_judged_ids(self.node)
        }

    def next_cases(self) -> list[PlannedCase]:
        """Return the cases of the first stage that has not been planned, or none at the end."""
        stages = {
            Case.TAUGHT: lambda: self._cases(Case.TAUGHT, self._taught),
            Case.PROPOSAL: self._proposal_cases,
            Case.REWORDED: lambda: self._cases(Case.REWORDED, self._reworded),
            Case.RIVAL: self._second_judge_cases,
        }
        planned = (list(plan()) for role, plan in stages.items() if not self.outcomes.of(role))
        return next(filter(None, planned), [])

    def result(self) -> Alignment:
        abilities = abilities_of(self.node, list(self.baseline.values()))
        abilities |= {
            name: self._ability_after(name) for name, c in self._best.items() if c.changes
        }
        comparisons = [
            Comparison(
                name,
                len(numbers),
                self._agreed(name, self._candidates[name][0]),
                tuple(
                    Attempt(c.title, self._agreed(name, c), c is self._best[name])
                    for c in self._candidates[name][1:]
                ),
                self._untried_note(name),
                abilities[name],
            )
            for name, numbers in self.held_out.items()
        ]
        changes = [change for best in self._best.values() for change in best.changes]
        escalation, change = self._compare_escalation()
        changes += [change] if change else []
        return Alignment(
            comparisons=(*comparisons, escalation) if self.node.rubric else tuple(comparisons),
            changes=tuple(changes),
            diff=diff_of(self.loop, self.job.node, changes),
            labels=escalation.labels,
            agreed_before=sum(comparison.agreed_before for comparison in comparisons),
            agreed_after=escalation.attempts[0].agreed if change else escalation.agreed_before,
        )

    def _ability_after(self, name: str) -> Ability:
        results = zip(self._labels(name), self._best[name].passes, strict=True)
        return ability_of([Observation(*result) for result in results], cutoff_of(self.node, name))

    def _labels(self, name: str) -> list[bool]:
        return [self.labelled[number].criteria[name] for number in self.held_out[name]]

    def _agreed(self, name: str, candidate: _Candidate) -> int:
        return sum(a == b for a, b in zip(self._labels(name), candidate.passes, strict=True))

    def _mistakes(self, name: str) -> int:
        passes = (verdict_on(self.baseline[n], name).verdict == "pass" for n in self.held_out[name])
        return sum(a != b for a, b in zip(self._labels(name), passes, strict=True))

    def _can_improve(self, name: str) -> bool:
        """Return whether any change could do clearly better. If not, none is paid for."""
        return self._mistakes(name) >= MIN_CORRECTIONS and len(set(self._labels(name))) == 2

    def _untried_note(self, name: str) -> str:
        if len(set(self._labels(name))) < 2:
            return "Nothing was tried. Label both texts that pass it and texts that fail it."
        if not self._can_improve(name):
            mistakes = counted(self._mistakes(name), "mistake")
            return f"Nothing was tried, since the judge made {mistakes}, too few to show a gain."
        notes = []
        if self.shown.get(name) == []:
            notes.append("Worked examples and a new wording need more labels on short texts.")
        elif name in self._questions and name not in self._reworded:
            notes.append("The model proposed no usable wording.")
        if self.node.rubric and all(
            v.probability is None for v in self._candidates[name][0].verdicts
        ):
            notes.append("A cutoff needs the probability method.")
        return " ".join(notes)

    @cached_property
    def _taught(self) -> dict[str, Change]:
        return {
            name: add_worked_examples(self.node, name, [self.labelled[n] for n in numbers])
            for name, numbers in self.shown.items()
            if numbers and self._can_improve(name)
        }

    @cached_property
    def _questions(self) -> dict[str, str]:
        """Return the wording of each question that is worth rewording."""
        questions = self.node.rubric.questions if self.node.rubric else []
        return {question.id: question.ask for question in questions if question.id in self._taught}

    def _proposal_cases(self) -> Iterator[PlannedCase]:
        document = json.dumps(rewording.proposer_loop(self.loop, self.job.node))
        for name, ask in self._questions.items():
            inputs = rewording.proposal_inputs(
                name, ask, [self.labelled[n] for n in self.shown[name]]
            )
            yield PlannedCase(Case.PROPOSAL, Example(name, "", inputs), document=document)

    @cached_property
    def _reworded(self) -> dict[str, Change]:
        changes = {}
        for case in self.outcomes.of(Case.PROPOSAL):
            state, name = state_of(str(case.run_id)), case.example.name
            reply = state.draft.output if state.draft and not state.draft.flaw else ""
            if wording := rewording.read_proposal(reply, self._questions[name]):
                changes[name] = Change(name, "ask", wording)
        return changes

    def _cases(self, role: str, changes: Mapping[str, Change]) -> Iterator[PlannedCase]:
        return self._plan(role, changes.values(), {name: self.held_out[name] for name in changes})

    def _plan(
        self, role: str, changes: Iterable[Change], numbers: Mapping[str, Sequence[int]]
    ) -> Iterator[PlannedCase]:
        """Yield a case for each text in `numbers`, which asks only the criteria that list it."""
        changes, node = list(changes), self.job.node
        for number, example in self.labelled.items():
            if names := [name for name in numbers if number in numbers[name]]:
                document = only_criteria(with_changes(self.loop, node, changes), node, names)
                yield PlannedCase(role, example, again=number, document=json.dumps(document))

    @cached_property
    def _candidates(self) -> dict[str, list[_Candidate]]:
        """Return each criterion's versions, starting with the one that it has now."""
        taught, reworded = map(self.outcomes.judged, (Case.TAUGHT, Case.REWORDED))
        candidates = {}
        for name in self.held_out:
            prompts = [self._candidate(name, "", (), self.baseline)]
            if change := self._reworded.get(name):
                prompts.append(
                    self._candidate(name, f"Reworded: “{change.value}”", (change,), reworded)
                )
            if change := self._taught.get(name):
                title = counted(len(self.shown[name]), "worked example")
                prompts.append(self._candidate(name, title, (change,), taught))
            candidates[name] = [
                c for prompt in prompts for c in (prompt, *self._with_cutoff(name, prompt))
            ]
        return candidates

    def _candidate(
        self, name: str, title: str, changes: tuple[Change, ...], results: Mapping[int, Judged]
    ) -> _Candidate:
        verdicts, passes = self._verdicts_in(results, name), []
        for verdict, label in zip(verdicts, self._labels(name), strict=True):
            # A change that leaves a text with no verdict is counted as wrong on it.
            passes.append(not label if verdict.verdict == "error" else verdict.verdict == "pass")
        return _Candidate(title, changes, verdicts, passes)

    def _verdicts_in(self, results: Mapping[int, Judged], name: str) -> list[Verdict]:
        missing = Verdict(name, "error", 0, "")
        return [
            verdict_on(results[n], name) if n in results else missing for n in self.held_out[name]
        ]

    def _with_cutoff(self, name: str, prompt: _Candidate) -> Iterator[_Candidate]:
        observations: list[Observation] = [
            replace(observe(self.node, verdict, label=label), passed=passes)
            for verdict, label, passes in zip(
                prompt.verdicts, self._labels(name), prompt.passes, strict=True
            )
        ]
        current = cutoff_of(self.node, name)
        cutoff = fit_cutoff(observations, current)
        if self._can_improve(name) and cutoff != current:
            title = f"{prompt.title} and a cutoff" if prompt.title else "A cutoff"
            changes = (*prompt.changes, Change(name, "cutoff", f"{cutoff:g}"))
            passes = with_fitted_cutoffs(observations, current)
            yield _Candidate(f"{title} of {cutoff:g}", changes, prompt.verdicts, passes)

    @cached_property
    def _best(self) -> dict[str, _Candidate]:
        """Return each criterion's best version. A tie goes to the one that costs least to ask."""

        def best(name: str, current: _Candidate, *others: _Candidate) -> _Candidate:
            better = (
                c for c in others if is_clearly_better(self._labels(name), current.passes, c.passes)
            )
            return max(better, key=lambda candidate: self._agreed(name, candidate), default=current)

        return {name: best(name, *candidates) for name, candidates in self._candidates.items()}

    def _second_judge_cases(self) -> Iterable[PlannedCase]:
        mistakes = sum(
            len(self.held_out[name]) - self._agreed(name, c) for name, c in self._best.items()
        )
        if not self.job.second_model or mistakes < MIN_CORRECTIONS:
            return ()
        widest = escalations_to(self.job.second_model)[-1]
        doubtful = {
            name: [
                n
                for n, v in zip(self.held_out[name], best.verdicts, strict=True)
                if widest.applies_to(v)
            ]
            for name, best in self._best.items()
        }
        changes = [change for best in self._best.values() for change in best.changes]
        return self._plan(Case.RIVAL, [*changes, Change(None, "method", "reasoning")], doubtful)

    def _compare_escalation(self) -> tuple[Comparison, Change | None]:
        """Compare the best criteria with and without a fitted band, on all the held-out labels."""
        labels = [label for name in self._best for label in self._labels(name)]
        before = [passes for best in self._best.values() for passes in best.passes]
        agreed = sum(self._agreed(name, best) for name, best in self._best.items())
        if not self.outcomes.of(Case.RIVAL):
            note = "Name a stronger model to try it."
            if self.job.second_model:
                note = "It was not tried, since the judge has too few doubts or mistakes."
            return Comparison(None, len(labels), agreed, (), note), None
        items, bands = list(self._two_opinions()), escalations_to(self.job.second_model)
        after = cross_validate(
            items, lambda others: fit_escalation(others, bands), TwoOpinions.passes_with
        )
        band, is_kept = fit_escalation(items, bands), is_clearly_better(labels, before, after)
        sent = sum(band.applies_to(item.verdict) for item in items)
        title = f"Sending {sent:,} of {counted(len(items), 'verdict')} to {short_name(band.model)}"
        attempt = Attempt(title, sum(a == b for a, b in zip(labels, after, strict=True)), is_kept)
        change = Change(None, "escalate", band.model_dump(mode="json")) if is_kept else None
        return Comparison(None, len(labels), agreed, (attempt,)), change

    def _two_opinions(self) -> Iterator[TwoOpinions]:
        second = self.outcomes.judged(Case.RIVAL)
        for name, best in self._best.items():
            rows = zip(
                self.held_out[name], self._labels(name), best.verdicts, best.passes, strict=True
            )
            for number, label, verdict, passes in rows:
                if verdict.escalated and verdict.probability is not None:
                    # The evaluator already escalates, so recover what its first judge said.
                    passes = verdict.probability >= cutoff_of(self.node, name)
                answers = (
                    {v.id: v.verdict == "pass" for v in second[number].verdicts}
                    if number in second
                    else {}
                )
                yield TwoOpinions(label, verdict, passes, answers.get(name, not label))
