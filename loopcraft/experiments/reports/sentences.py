"""Describe a report in sentences, which the CLI, the pages and the exports all share."""

from loopcraft.base.formatting import counted, with_interval
from loopcraft.base.money import dollars
from loopcraft.engine.state import Spend
from loopcraft.experiments.design import LOOP, SINGLE_PASS
from loopcraft.experiments.preferences import Matchup, PreferenceCounts
from loopcraft.experiments.reports.choice import Candidate, Choice
from loopcraft.experiments.reports.report import ArmReport, Report
from loopcraft.experiments.reports.totals import Pairs

_SCORE_TOLERANCE = 1e-9


def summary(report: Report) -> str:
    """Return the headline: how many rows the loop passed, and how that compares with each arm."""
    loop = report.arms[LOOP]
    if not report.has_verdicts or not loop.reached:
        return "No row got a verdict, so there is nothing to compare."
    clauses = []
    for name, pairs in report.against.items():
        if not pairs.rows or not _is_in_summary(report, name):
            continue
        clause = describe_difference(pairs, describe_arm(report.arms[name]))
        if name == SINGLE_PASS:
            clause += f", {_describe_cost_ratio(pairs)}"
        elif pairs.rows < loop.reached:
            clause += f" on {pairs.rows:,} of them"
        clauses.append(clause)
    *others, last = clauses
    comparisons = f"{', '.join(others)}, and {last}" if others else last
    passed = describe_passed(loop)
    if report.design.rivals:
        passed = f"With {loop.title}, {passed}"
    if loop.not_reached:
        return f"{passed}. On the {counted(loop.reached, 'row')} that it reached: {comparisons}."
    return f"{passed}, {comparisons}."


def _is_in_summary(report: Report, arm: str) -> bool:
    """Several rivals would make the summary too long, so the table and the choice cover them."""
    rivals = report.design.rivals
    return arm not in rivals or len(rivals) == 1


def describe_choice(report: Report, choice: Choice | None) -> str:
    """Name the cheapest arm that is not clearly worse than the best. It is empty with no choice."""
    if choice is None:
        return ""
    best, cheapest = choice.best, choice.cheapest
    if cheapest is None:
        return (
            f"There is no clear choice: {best.arm.title} passed the most rows, but is clearly "
            "worse than another by the held-out evaluator."
        )

    def figures(candidate: Candidate) -> str:
        cost = candidate.cost_per_row
        amount = dollars(cost) if report.is_in_dollars else counted(round(cost), "token")
        return f"{describe_passed(candidate.arm)} at {amount} a row"

    cheap = "cheapest" if report.is_in_dollars else "cheapest in tokens"
    if cheapest is best:
        has_cheaper = any(c.cost_per_row < best.cost_per_row for c in choice.candidates.values())
        why = "and nothing cheaper comes close" if has_cheaper else f"and the {cheap}"
        return f"Choose {best.arm.title}: {figures(best)}. It is the best, {why}."
    return (
        f"Choose {cheapest.arm.title}, the {cheap} that is not clearly worse than the best: "
        f"{figures(cheapest)}. The best is {best.arm.title}: {figures(best)}. The gap could be "
        f"up to {counted(round(-100 * cheapest.against_best.gain.low), 'point')} (95% CI)."
    )


def describe_rank(choice: Choice | None, arm: str) -> str:
    """Say in a few words how an arm compares with the best, for a table."""
    if choice is None or (candidate := choice.candidates.get(arm)) is None:
        return ""
    gain = candidate.against_best.gain
    value, low, high = (_format_signed(round(100 * x)) for x in (gain.value, gain.low, gain.high))
    if candidate is choice.best:
        rank = "the best"
    else:
        verdict = "clearly worse" if gain.high < 0 else "not clearly worse"
        rank = f"{verdict}: {value} points ({low} to {high})"
    return (
        f"{rank}; clearly worse held out" if candidate.held_out_against_best.gain.high < 0 else rank
    )


def describe_baseline(report: Report) -> str:
    """Say how the loop's pass rate compares with the baseline's. It is empty without one."""
    if (baseline := report.baseline) is None:
        return ""
    loop = report.arms[LOOP]
    share, old = loop.pass_rate.value, f"{100 * baseline.pass_rate:.4g}%"
    if not (drop := baseline.drop_to(share)):
        parts = [f"The pass rate equals the baseline's, {old}."]
    else:
        change = f"{abs(drop):.4g} {'point' if abs(drop) == 1 else 'points'}"
        text = (
            f"The pass rate {'fell' if drop > 0 else 'rose'} by {change}, "
            f"from the baseline's {old} to {100 * share:.4g}%"
        )
        limit = "more than" if report.is_regression else "within"
        parts = [
            f"{text}, which is {limit} the {baseline.max_drop:g} allowed."
            if drop > 0
            else f"{text}."
        ]
    if report.is_regression and (missing := loop.errors + loop.not_reached):
        gaps = f"{counted(missing, 'row')} had an error or no run"
        if report.is_inconclusive:
            parts.insert(0, f"{gaps}, so this may not be a regression. Run it again.")
        else:
            parts.append(f"{gaps}, which is too few to explain the fall.")
    if baseline.rows not in (None, loop.rows):
        parts.append(
            f"The baseline has {counted(baseline.rows or 0, 'row')}, and this has {loop.rows:,}."
        )
    if baseline.is_partial:
        parts.append("Some of the baseline's rows had an error or no run, which lowered its rate.")
    return " ".join(parts)


def describe_preference(matchup: Matchup, counts: PreferenceCounts) -> str:
    sides = f"Against {matchup.second.title}, {matchup.first.title}"
    if (share := counts.win_rate) is None:
        return f"{sides} has {counted(counts.ties, 'tie')}, and there is no winner yet."
    text = (
        f"{sides} won {counts.wins:,} of {counted(counts.wins + counts.losses, 'blind choice')}, "
        f"{with_interval(share)}"
    )
    text += f", not counting {counted(counts.ties, 'tie')}." if counts.ties else "."
    is_chance = share.low <= 0.5 <= share.high
    return f"{text} There is no clear difference from chance." if is_chance else text


def describe_weakest(report: Report) -> str:
    """Name the criteria that the loop's rows meet least often. It is empty if all are met."""
    shares = sorted(report.arms[LOOP].by_criterion.items(), key=lambda pair: pair[1])[:5]
    weakest = [f"{' '.join(key.split())} {share:.0%}" for key, share in shares if share < 1]
    return f"Rows that meet its weakest criteria: {', '.join(weakest)}" if weakest else ""


def describe_broken(report: Report) -> str:
    """Name the criteria that revising broke most often. It is empty if it broke none."""
    broken = [f"“{key}” in {counted(rows, 'row')}" for key, rows in report.broken.most_common(5)]
    return f"Revising broke {', '.join(broken)}." if broken else ""


def describe_passed(arm: ArmReport) -> str:
    return f"{arm.passed:,} of {arm.rows:,} passed ({arm.pass_rate.value:.0%})"


def describe_arm(arm: ArmReport) -> str:
    return "a single pass" if arm.name == SINGLE_PASS else arm.title


def describe_difference(pairs: Pairs, other: str) -> str:
    """Describe the difference in pass rate from `other`, in percentage points with a 95% CI."""
    if pairs.errors == pairs.rows:
        return f"not comparable with {other}, which gave no verdict"
    gain = pairs.gain
    value, low, high = (round(100 * share) for share in (gain.value, gain.low, gain.high))
    unit = "point" if abs(value) == 1 else "points"
    if gain.low > 0:
        return f"{value} {unit} more than {other} (95% CI {low} to {high})"
    if gain.high < 0:
        return f"{-value} {unit} less than {other} (95% CI {-high} to {-low})"
    interval = f"95% CI {_format_signed(low)} to {_format_signed(high)}"
    return f"no clear difference from {other} ({_format_signed(value)} {unit}, {interval})"


def _format_signed(number: int) -> str:
    return f"{number:+}".replace("-", "−") if number else "0"


def _describe_cost_ratio(pairs: Pairs) -> str:
    what = "cost" if pairs.is_in_dollars else "tokens"
    ratio = pairs.cost_ratio
    return "at no cost" if ratio is None else f"at {ratio:.1f} times the {what}"


def warnings(report: Report) -> list[str]:
    loop, messages = (
        report.arms[LOOP],
        [*filter(None, [_gaming_warning(report)]), *report.design.notices],
    )
    if report.error_count:
        messages.append(
            f"{counted(report.error_count, 'row')} had an error, which counts as not passed "
            f"in the arm where it occurred. The first error: {report.first_error}"
        )
    if ties := " ".join(
        f"The comparison with {report.arms[name].title} counts its "
        f"{counted(pairs.errors, 'error')} as a tie."
        for name, pairs in report.against.items()
        if _is_in_summary(report, name) and name != SINGLE_PASS and 0 < pairs.errors < pairs.rows
    ):
        messages.append(ties)
    if loop.unjudged:
        messages.append(
            f"{counted(loop.unjudged, 'row')} reached no evaluator, which counts as not passed."
        )
    if loop.not_reached:
        messages.append(
            f"{counted(loop.not_reached, 'row was', 'rows were')} not reached by the loop, "
            "which counts as not passed."
        )
    elif any(arm.not_reached for arm in report.arms.values()):
        messages.append("Another arm did not reach every row, which counts as not passed there.")
    return messages


def _gaming_warning(report: Report) -> str | None:
    """Return a warning if the held-out evaluator does not confirm the judge's gain."""
    by_judge, held_out = report.against[SINGLE_PASS], report.held_out_against.get(SINGLE_PASS)
    if not held_out or not held_out.rows or by_judge.score_gain <= _SCORE_TOLERANCE:
        return None
    if held_out.score_gain <= _SCORE_TOLERANCE:
        return (
            "The loop may be gaming its judge: its own score rose, and the held-out evaluator's "
            "did not. Read some of its outputs."
        )
    if by_judge.gain.low > 0 >= held_out.gain.low:
        return "The loop's judge sees a gain, but the held-out evaluator sees no clear gain."
    return None


def format_cost(spend: Spend | None, in_dollars: bool) -> str:
    """Format a spend in dollars or tokens. None is the cost per pass when no row passed."""
    if spend is None:
        return "none passed"
    return dollars(spend.cost_usd) if in_dollars else counted(spend.tokens, "token")
