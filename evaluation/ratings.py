"""Elo ratings from a table of results, by maximum likelihood.

An online system such as OpenSkill depends on the order of the games and gives no interval, and a
round robin has no order.
"""

from __future__ import annotations

import math

import numpy as np

from evaluation.intervals import Z95

ELO_PER_LOGIT = 400 / math.log(10)
#: Each pair starts with one drawn game, so that a clean sweep has a finite rating.
PRIOR_POINTS = 0.5
MAX_STEPS, SETTLED = 200, 1e-9


def elo_ratings(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ratings with a mean of 0, and the half widths of their 95% intervals.

    `points[a, b]` is what `a` took from `b`: 1 for a win, and a half for a draw.
    """
    count = len(points)
    points = points + PRIOR_POINTS * (1 - np.eye(count))
    games, strengths = points + points.T, np.zeros(count)
    for _ in range(MAX_STEPS):
        chances = 1 / (1 + np.exp(strengths[None] - strengths[:, None]))
        variances = games * chances * chances.T
        covariance = np.linalg.pinv(np.diag(variances.sum(axis=1)) - variances, 1e-12, True)
        step = covariance @ (points - games * chances).sum(axis=1)
        # Newton's step overshoots where results are one-sided.
        strengths += step / max(1, np.abs(step).max())
        if np.abs(step).max() < SETTLED:
            break
    return ELO_PER_LOGIT * strengths, Z95 * ELO_PER_LOGIT * np.sqrt(covariance.diagonal())
