"""Decide an alignment's next cases, or its result. Everything follows from the stored cases."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from judges.examples import Example
from judges.stats.ability import Ability, ability_of
from judges.stats.fitting import MIN_CORRECTIONS, Observation
from loopcraft.base.formatting import counted
from loopcraft.calibration.alignment import rewording
from loopcraft.calibration.alignment.changes import KeyChange, diff_of, only_criteria, with_changes
from loopcraft.calibration.alignment.escalation import (
    FittedEscalation,
    doubtful_texts,
    fit_escalation,
)
from loopcraft.calibration.alignment.result import Alignment, Attempt, Comparison
from loopcraft.calibration.alignment.split import Passes, Split
from loopcraft.calibration.alignment.versions import Versions
from loopcraft.calibration.alignment.worked_examples import add_worked_examples
from loopcraft.calibration.criterion_labels import abilities_of
from loopcraft.calibration.models import Case
from loopcraft.calibration.outcomes import Outcomes
from loopcraft.calibration.plans import PlannedCase
from loopcraft.runs.queries.history import state_of


class Search:
    """Judges the texts as they are, then with worked examples and new wordings, then escalates."""

    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes, self.job = outcomes, outcomes.job
        self.loop, self.node = self.job.version.spec, outcomes.evaluator
        self.baseline = outcomes.judged(Case.EXAMPLE)
        self.split = Split(self.node, self.baseline)
        self.criteria = {
            name: Versions(self.node, name, labels, self.baseline)
            for name, labels in self.split.labels.items()
        }
        self.taught = {
            name: add_worked_examples(self.node, name, examples)
            for name, examples in self.split.shown.items()
            if examples and self.criteria[name].can_improve
        }
        questions = self.node.rubric.questions if self.node.rubric else []
        self.to_reword = {q.id: q.ask for q in questions if q.id in self.taught}

    def next_cases(self) -> list[PlannedCase]:
        """Return the cases of the first stage that has not been planned, or none at the end."""
        stages = {
            Case.TAUGHT: lambda: self._cases_for(Case.TAUGHT, self.taught),
            Case.PROPOSAL: self._proposal_cases,
            Case.REWORDED: lambda: self._cases_for(Case.REWORDED, self._reworded),
            Case.RIVAL: self._second_judge_cases,
        }
        planned = (list(plan()) for role, plan in stages.items() if not self.outcomes.of(role))
        return next(filter(None, planned), [])

    def result(self) -> Alignment:
        abilities = abilities_of(self.node, list(self.baseline.values()))
        comparisons = [self._comparison(c, abilities[c.name]) for c in self._compared]
        changes, passes = self._kept_changes, self._kept_passes
        fitted = self._fit_escalation()
        if self.node.rubric:
            comparisons.append(self._escalation_comparison(fitted))
        if fitted and fitted.attempt.kept:
            changes, passes = [*changes, fitted.change], fitted.passes
        before, after = self.split.agreement({}), self.split.agreement(passes)
        if sum(after) <= sum(before):
            # What helped a criterion on inferred labels did not help on the person's own.
            changes, after = [], before
            comparisons = [comparison.with_nothing_kept() for comparison in comparisons]
        return Alignment(
            comparisons=tuple(comparisons),
            changes=tuple(changes),
            diff=diff_of(self.loop, self.job.node, changes),
            labels=len(before),
            agreed_before=sum(before),
            agreed_after=sum(after),
        )

    def _fit_escalation(self) -> FittedEscalation | None:
        if not self.outcomes.of(Case.RIVAL):
            return None
        second_opinions = self.outcomes.judged(Case.RIVAL)
        return fit_escalation(self._compared, self.job.second_model, second_opinions)

    def _escalation_comparison(self, fitted: FittedEscalation | None) -> Comparison:
        labels = sum(len(versions.labels) for versions in self._compared)
        agreed = sum(versions.agreed(versions.best) for versions in self._compared)
        if fitted:
            return Comparison(None, labels, agreed, (fitted.attempt,))
        return Comparison(None, labels, agreed, (), self._escalation_note())

    def _comparison(self, versions: Versions, ability: Ability) -> Comparison:
        best = versions.best
        if best.changes and ability.state != "needs_labels":
            results = zip(versions.labels, best.passes, strict=True)
            ability = ability_of([Observation(*result) for result in results], best.cutoff)
        attempts = (
            Attempt(v.title, versions.agreed(v), v.changes == best.changes) for v in versions.tried
        )
        agreed, note = versions.agreed(versions.current), self._untried_note(versions)
        return Comparison(
            versions.name, len(versions.labels), agreed, tuple(attempts), note, ability
        )

    def _untried_note(self, versions: Versions) -> str:
        name, notes = versions.name, []
        if not versions.has_both_labels:
            return "Nothing was tried. Label both texts that pass it and texts that fail it."
        if not versions.can_improve:
            mistakes = counted(versions.mistakes, "mistake")
            return f"Nothing was tried, since the judge made {mistakes}, too few to show a gain."
        if self.split.shown.get(name) == []:
            notes.append(
                "Worked examples and rewording need more short texts labelled on this criterion."
            )
        elif name in self.to_reword and name not in self._reworded:
            notes.append("The model proposed no usable wording.")
        if self.node.rubric and all(v.probability is None for v in versions.current.verdicts):
            notes.append("A cutoff can be fitted only if questions are judged by probability.")
        return " ".join(notes)

    def _escalation_note(self) -> str:
        if self.job.second_model:
            return "It was not tried, since the judge has too few doubts or mistakes."
        return "Name a stronger model to try it."

    def _proposal_cases(self) -> Iterator[PlannedCase]:
        document = json.dumps(rewording.proposer_loop(self.loop, self.job.node))
        for name, ask in self.to_reword.items():
            inputs = rewording.proposal_inputs(name, ask, self.split.shown[name])
            yield PlannedCase(Case.PROPOSAL, Example(name, "", inputs), document=document)

    @cached_property
    def _reworded(self) -> dict[str, KeyChange]:
        changes = {}
        for case in self.outcomes.of(Case.PROPOSAL):
            state, name = state_of(str(case.run_id)), case.example.name
            reply = state.draft.output if state.draft and not state.draft.flaw else ""
            if wording := rewording.read_proposal(reply, self.to_reword[name]):
                changes[name] = KeyChange(name, "ask", wording)
        return changes

    @cached_property
    def _compared(self) -> list[Versions]:
        """Return each criterion's versions, once the changes to its prompt have been judged."""
        taught, reworded = map(self.outcomes.judged, (Case.TAUGHT, Case.REWORDED))
        for name, change in self._reworded.items():
            self.criteria[name].add(f"Reworded: “{change.value}”", change, reworded)
        for name, change in self.taught.items():
            self.criteria[name].add(
                counted(len(self.split.shown[name]), "worked example"), change, taught
            )
        return list(self.criteria.values())

    @property
    def _kept_changes(self) -> list[KeyChange]:
        return [change for versions in self._compared for change in versions.best.changes]

    @property
    def _kept_passes(self) -> Passes:
        return {
            (versions.name, number): passes
            for versions in self._compared
            for number, passes in zip(versions.numbers, versions.best.passes, strict=True)
        }

    def _second_judge_cases(self) -> Iterable[PlannedCase]:
        mistakes = sum(len(c.labels) - c.agreed(c.best) for c in self._compared)
        if not self.job.second_model or mistakes < MIN_CORRECTIONS:
            return ()
        doubtful = {c.name: doubtful_texts(c, self.job.second_model) for c in self._compared}
        changes = [*self._kept_changes, KeyChange(None, "method", "reasoning")]
        return self._cases(Case.RIVAL, changes, doubtful)

    def _cases_for(self, role: str, changes: Mapping[str, KeyChange]) -> Iterator[PlannedCase]:
        numbers = {name: self.criteria[name].numbers for name in changes}
        return self._cases(role, list(changes.values()), numbers)

    def _cases(
        self, role: str, changes: Sequence[KeyChange], numbers: Mapping[str, Sequence[int]]
    ) -> Iterator[PlannedCase]:
        """Yield a case for each text in `numbers`, which asks only the criteria that list it."""
        node = self.job.node
        for number, judged in self.split.held_out.items():
            if names := [name for name in numbers if number in numbers[name]]:
                document = only_criteria(with_changes(self.loop, node, changes), node, names)
                yield PlannedCase(role, judged.example, again=number, document=json.dumps(document))
