import numpy as np
import pytest

from air_pipeline.evaluation.gate import Errors, judge

DAYS = 12
USUAL = np.random.default_rng(0).uniform(10, 30, DAYS)
LUCK = np.repeat([0.6, 1.3, 0.7, 1.25], 3)  # 4% better, through a few episodes


def errors(factor=1.0, polluted=1.0, polluted_days=4):
    targets, is_polluted = np.full(DAYS, 100), np.arange(DAYS) < polluted_days
    absolute = USUAL * factor * targets
    return Errors(targets, absolute, absolute, 10 * is_polluted, 500 * polluted * is_polluted)


@pytest.mark.parametrize(
    ("challenger", "young", "aged", "reason"),
    [
        (errors(0.9), True, True, "clearly better"),
        (errors(0.99), False, True, "no worse"),
        (errors(LUCK), False, True, "no worse"),
        (errors(1.015), False, True, "no worse"),
        (errors(1.03), False, False, "is worse"),
        (errors(1.6), False, False, "loses to persistence"),
        (errors(0.8, polluted=1.2), False, False, "20% worse on polluted days"),
        (errors(0.8, polluted=1.05), True, True, "clearly better"),
    ],
)
def test_verdicts_against_a_young_and_an_aged_champion(challenger, young, aged, reason):
    verdicts = [judge(challenger, errors(), errors(1.5), is_aged) for is_aged in (False, True)]
    assert [verdict.promote for verdict in verdicts] == [young, aged]
    assert reason in verdicts[1].reason


def test_losing_to_persistence_bars_even_the_better_or_the_only_model():
    for champion in (errors(3), None):
        assert not judge(errors(2), champion, errors(1.5), aged=True).promote
    assert judge(errors(), None, errors(1.5), aged=False).promote


def test_one_polluted_day_is_no_evidence():
    challenger, champion = errors(0.8, polluted=2, polluted_days=1), errors(polluted_days=1)
    assert judge(challenger, champion, errors(1.5), aged=False).promote
