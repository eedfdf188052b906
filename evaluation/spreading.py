"""Plays several contests, in turn in this process or in parts over a cluster."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from evaluation.results import Results

if TYPE_CHECKING:
    from evaluation.cluster.jobs import Cluster

#: `arena.play` or `matches.play_matches`, with every argument but `part` and `progress`.
Contest = Callable[..., Results]

#: Several, so that a faster node takes more of them.
PARTS_PER_CPU = 2
#: The most that a lost node costs for each of its CPUs.
MAX_GAMES_IN_PART = 4096


def play_all(
    contests: Sequence[Contest],
    games: int,
    progress: Callable[[int], object] | None,
    cluster: Cluster | None = None,
    cpus: int = 1,
) -> list[Results]:
    """Each contest has `games` games, and on a cluster a part of one takes `cpus`."""
    if cluster is None:
        return [contest(progress=progress) for contest in contests]
    from evaluation.cluster.jobs import as_finished, result_of

    wanted = PARTS_PER_CPU * cluster.width(cpus) / len(contests)
    parts = split_evenly(games, math.ceil(max(wanted, games / MAX_GAMES_IN_PART)))
    jobs = [
        [cluster.submit(shared, part=part, cpus=cpus) for part in parts]
        for shared in map(cluster.share, contests)
    ]
    for job in as_finished(itertools.chain(*jobs)):
        played = len(result_of(job).seeds)
        if progress is not None:
            progress(played)
    return [result_of(first).followed_by(list(map(result_of, rest))) for first, *rest in jobs]


def split_evenly(count: int, parts: int) -> list[slice]:
    """At most `parts` runs of `range(count)`, none empty, and the longer ones first."""
    parts = min(parts, count)
    lengths = (len(range(part, count, parts)) for part in range(parts))
    ends = itertools.accumulate(lengths, initial=0)
    return list(itertools.starmap(slice, itertools.pairwise(ends)))
