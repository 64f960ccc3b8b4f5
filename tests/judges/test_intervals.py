import pytest

from benchmarks.judge.report import kappa
from judges.intervals import wilson


@pytest.mark.parametrize(
    ("hits", "total", "expected"),
    [(18, 20, (0.699, 0.972)), (0, 10, (0, 0.278)), (1, 1, (0.207, 1))],
)
def test_an_interval_is_wilsons(hits, total, expected):
    assert wilson(hits, total) == pytest.approx(expected, abs=0.001)


def test_kappa_is_agreement_beyond_chance():
    table = {(True, True): 20, (True, False): 5, (False, True): 10, (False, False): 15}
    assert kappa([pair for pair, times in table.items() for _ in range(times)]) == pytest.approx(
        0.4
    )
    assert kappa([(True, True), (False, True)]) == 0
