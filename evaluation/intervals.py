"""95% intervals of win rates and means."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

#: The normal quantile of a two-sided 95% interval.
Z95 = 1.959963984540054


def wilson_interval(wins: float, games: float) -> list[float]:
    rate, weight = wins / games, Z95**2 / games
    centre = (rate + weight / 2) / (1 + weight)
    half = Z95 * math.sqrt((rate * (1 - rate) + weight / 4) / games) / (1 + weight)
    return [centre - half if wins else 0.0, centre + half if wins < games else 1.0]


def grouped_rate_interval(wins: np.ndarray, tries: np.ndarray) -> list[float]:
    """Wilson's, for tries in groups that may go alike, such as a battle's rounds.

    The tries count for as many independent ones as would scatter so much: Kish's design effect.
    """
    groups, total = len(tries), float(tries.sum())
    rate = float(wins.sum()) / total
    scatter = float(((wins - rate * tries) ** 2).sum()) * groups / max(groups - 1, 1)
    effect = max(scatter / (total * rate * (1 - rate)), 1) if scatter else 1
    return wilson_interval(rate * (total / effect), total / effect)


def games_to_clear(target: float) -> int:
    """The fewest games whose interval can lie above `target`. For a target of 1, one game."""
    return math.ceil(Z95**2 * target / (1 - target)) if target < 1 else 1


def paired_rate_interval(differences: np.ndarray) -> list[float]:
    """Agresti and Min's 95% interval, which stays wide where neither agent has won a game."""
    games, lead = len(differences) + 2, float(differences.sum())
    half = Z95 * math.sqrt(np.count_nonzero(differences) + 1 - lead**2 / games)
    return [max((lead - half) / games, -1.0), min((lead + half) / games, 1.0)]


def mean_interval(values: np.ndarray) -> list[float] | None:
    """Student's 95% interval of the mean, or None for a single value."""
    if len(values) < 2:
        return None
    mean = float(values.mean())
    half = student_quantile(len(values) - 1) * float(values.std(ddof=1)) / math.sqrt(len(values))
    return [mean - half, mean + half]


def mean_over_seeds(
    runs: Sequence[tuple[float, list[float] | None]], is_rate: bool = False
) -> tuple[float, list[float] | None]:
    """The mean of runs' scores and Student's interval. Each comes with its interval over games.

    Runs that are judged on the same games share their luck, and a few may agree by chance. So the
    interval is never narrower than that of one run's games.
    """
    scores = np.array([score for score, _ in runs], float)
    mean, ends = float(scores.mean()), mean_interval(scores)
    if own := [np.subtract(interval, score) for score, interval in runs if interval]:
        low, high = (mean + np.mean(own, axis=0)).tolist()
        ends = [min(low, ends[0]), max(high, ends[1])] if ends else [low, high]
    return mean, np.clip(ends, 0, 1).tolist() if ends and is_rate else ends


def holds_zero(interval: Sequence[float]) -> bool:
    return interval[0] <= 0 <= interval[1]


def interval_text(ends: list[float] | None, style: str) -> str:
    return "none" if ends is None else f"{ends[0]:{style}} to {ends[1]:{style}}"


def with_interval(value: float, ends: list[float] | None, style: str) -> str:
    return f"{value:{style}}" + (f" ({interval_text(ends, style)})" if ends else "")


def student_quantile(freedom: int) -> float:
    """Exact up to three degrees of freedom, and then Fisher's series, which is within 0.3%."""
    if freedom <= 3:
        return (12.7062, 4.3027, 3.1824)[freedom - 1]
    z = Z95
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, start=1))
