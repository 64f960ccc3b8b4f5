"""Build a job's conclusion and report from its outcomes."""

from collections import Counter
from dataclasses import dataclass

from judges.stats import calibration
from judges.stats.ability import Ability
from judges.stats.agreement import Agreement, Estimate, Rate, chance_within_rounds, rate, sign_test
from judges.stats.calibration import MIN_AGREEMENT, Inversion, Judged, Threshold
from judges.verdicts import Verdict
from loopcraft.base.formatting import counted
from loopcraft.calibration.criterion_labels import abilities_of
from loopcraft.calibration.models import Case, Job
from loopcraft.calibration.outcomes import JUDGED_JSON, Outcomes
from loopcraft.calibration.unjudged import NOT_REACHED, unjudged_texts
from loopcraft.engine.events import Status
from loopcraft.engine.nodes.evaluator_wording import model_judged_ids
from loopcraft.engine.state import Spend
from loopcraft.runs.batches.work import Ending

SIGNIFICANCE_LEVEL = 0.05


def conclude_job(outcomes: Outcomes, halt: Ending | None) -> tuple[str, str, bool | None]:
    """Return the job's status, a summary sentence, and whether the judge is calibrated.

    The last is None for a rejudging job, and also if any text got no verdict, because such a text
    counts as neither right nor wrong.
    """
    if unjudged := unjudged_texts(outcomes, *Case.DECISIVE_ROLES):
        failed = [text for text in unjudged if text.status != NOT_REACHED]
        first = min(failed or unjudged, key=lambda text: text.status != Status.ERROR)
        status, reason = halt or (first.status, first.reason)
        needed = counted(len(outcomes.of(*Case.DECISIVE_ROLES)), "text")
        explanation = "It was cancelled." if status == Job.CANCELLED else reason
        return status, f"{len(unjudged):,} of {needed} got no verdict. {explanation}", None
    if outcomes.job.kind == Job.REJUDGING:
        return Job.DONE, _describe_changes(changes_of(outcomes)), None
    rubric = outcomes.evaluator.rubric
    judged = list(outcomes.judged(Case.EXAMPLE).values())
    calibrated, reason = calibration.conclusion(
        judged, rubric.min_agreement if rubric else MIN_AGREEMENT
    )
    if calibrated and (passed := sum(p.passed for p in outcomes.judged(Case.PROBE).values())):
        reason += (
            f" But it passed {counted(passed, 'draft')} that must fail. "
            "Add a criterion that asks for the task to be done."
        )
    return Job.DONE, reason, calibrated


@dataclass(frozen=True)
class Probe:
    name: str
    # None if it got no verdict.
    judged: Judged | None


@dataclass(frozen=True)
class ComparedJudge:
    models: tuple[str, ...]
    figures: Agreement
    spend: Spend
    # The number of examples that only this judge got right.
    wins: int


@dataclass(frozen=True)
class JudgeComparison:
    """A comparison of the evaluator's own judge with a rival, on the examples that both judged."""

    own: ComparedJudge
    rival: ComparedJudge

    @property
    def sides(self) -> tuple[ComparedJudge, ComparedJudge]:
        return self.own, self.rival

    @property
    def is_decided(self) -> bool:
        return sign_test(self.own.wins, self.rival.wins) < SIGNIFICANCE_LEVEL


@dataclass(frozen=True)
class Report:
    # The judged examples, highest score first.
    ranking: list[Judged]
    figures: Agreement
    by_criterion: dict[str, Agreement]
    abilities: dict[str, Ability]
    inverted: int
    inversions: list[Inversion]
    never_fail: list[str]
    never_pass: list[str]
    flips: Rate | None
    # The share of the texts judged twice that passed once and failed once.
    outcome_flips: Rate | None
    probes: list[Probe]
    threshold: Threshold | None
    cap: int
    # The chance that a bad draft passes within `cap` rounds.
    gets_through: Estimate | None
    contest: JudgeComparison | None

    @property
    def threshold_helps(self) -> bool:
        best, now = self.threshold, self.figures.agreement
        return bool(best and now and best.agreement > now.value)

    @property
    def model_labelled(self) -> int:
        return sum(result.example.model_labelled for result in self.ranking)


def report_of(outcomes: Outcomes) -> Report:
    by_number, node = outcomes.judged(Case.EXAMPLE), outcomes.evaluator
    judged, probed = list(by_number.values()), outcomes.judged(Case.PROBE)
    twice = [(by_number[n], j) for n, j in outcomes.judged(Case.REPEAT).items() if n in by_number]
    figures, (inverted, inversions) = calibration.overall(judged), calibration.inversions(judged)
    cap = outcomes.job.version.spec.settings.max_rounds or 1
    false_passes, threshold = figures.false_passes, None
    if node.rubric:
        threshold = calibration.suggested_threshold(judged, float(node.rubric.threshold))
    return Report(
        ranking=sorted(judged, key=lambda result: (-result.score, not result.passed)),
        figures=figures,
        by_criterion=calibration.by_criterion(judged),
        abilities=abilities_of(node, judged),
        inverted=inverted,
        inversions=inversions,
        never_fail=calibration.constant_criteria(judged, passing=True),
        never_pass=calibration.constant_criteria(judged, passing=False),
        flips=calibration.flips(twice, model_judged_ids(node)),
        outcome_flips=rate(sum(a.passed != b.passed for a, b in twice), len(twice)),
        probes=[Probe(c.example.name, probed.get(c.number)) for c in outcomes.of(Case.PROBE)],
        threshold=threshold,
        cap=cap,
        gets_through=chance_within_rounds(false_passes, cap) if false_passes else None,
        contest=_compare_judges(outcomes, by_number) if outcomes.job.rival_setup else None,
    )


def _compare_judges(outcomes: Outcomes, own_results: dict[int, Judged]) -> JudgeComparison:
    pairs = [
        (own_results[n], other)
        for n, other in outcomes.judged(Case.RIVAL).items()
        if n in own_results
    ]
    sides = [
        ComparedJudge(
            models=outcomes.judges(rival=bool(side)),
            figures=calibration.overall([pair[side] for pair in pairs]),
            spend=outcomes.spend(role),
            wins=sum(pair[1 - side].is_wrong and not pair[side].is_wrong for pair in pairs),
        )
        for side, role in enumerate((Case.EXAMPLE, Case.RIVAL))
    ]
    return JudgeComparison(*sides)


@dataclass(frozen=True)
class Change:
    """A stored draft, with its original judgement and its new one."""

    before: Judged
    after: Judged

    @property
    def verdicts(self) -> list[tuple[Verdict | None, Verdict | None]]:
        """Return the (old, new) pairs that differ. An added or removed criterion has one None."""
        old, new = ({v.id: v for v in side.verdicts} for side in (self.before, self.after))
        pairs = ((old.get(key), new.get(key)) for key in new | old)
        return [
            (a, b)
            for a, b in pairs
            if not (a and b) or (a.verdict, a.level) != (b.verdict, b.level)
        ]


def changes_of(outcomes: Outcomes) -> list[Change]:
    """Return a change for each rejudged draft, starting with those whose outcome changed."""
    changes = [
        Change(JUDGED_JSON.validate_json(outcomes.cases[number].before), after)
        for number, after in outcomes.judged(Case.DRAFT).items()
    ]
    return sorted(changes, key=lambda c: (c.before.passed == c.after.passed, not c.verdicts))


def _describe_changes(changes: list[Change]) -> str:
    transitions = Counter((change.before.passed, change.after.passed) for change in changes)
    now_fail, now_pass = transitions[True, False], transitions[False, True]
    return (
        f"Of {counted(len(changes), 'stored draft')}, {now_fail:,} that passed would now "
        f"fail, and {now_pass:,} that failed would now pass. "
        f"{counted(sum(len(change.verdicts) for change in changes), 'verdict')} would change."
    )
