"""Three disjoint ranges of seeds, so that no result is measured on a game that was trained on.

A seed's top two bits name its range, and a slot's later games keep them (native/core/seeds.h).
"""

from enum import IntEnum

import numpy as np

RANGE_BITS = 62
#: A game that people watch or play draws a seed below this, so that it is short enough to type.
RANDOM_SEEDS = 10**6
# The constants of SplitMix64.
INCREMENT = 0x9E3779B97F4A7C15
ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


class SeedRange(IntEnum):
    #: Holds every small seed, so that other trainers stay inside it too.
    TRAINING = 0
    #: Picks the best model, a graduate or a sweep's winner.
    VALIDATION = 1
    #: For promotion and reports.
    TEST = 2


def draw_seeds(seed_range: SeedRange, seed: int, count: int) -> np.ndarray:
    """`count` uint64 seeds. The first ones are the same whatever the count."""
    bits = np.random.SeedSequence([seed, int(seed_range)]).generate_state(count, np.uint64)
    return (bits >> np.uint64(64 - RANGE_BITS)) | np.uint64(seed_range << RANGE_BITS)


def in_seat_order(seeds: np.ndarray, seats: int) -> np.ndarray:
    """Adjusts the seeds so that the games take each seat in turn. A seat is `seed % seats`."""
    count = np.uint64(seats)
    return seeds - seeds % count + np.arange(len(seeds), dtype=np.uint64) % count


def next_seed(seed: int) -> int:
    """The seed of a slot's next game, in the same range, as the native batch has it."""
    bits = (seed + INCREMENT) % 2**64
    for shift, factor in ROUNDS:
        bits = (bits ^ bits >> shift) * factor % 2**64
    return seed >> RANGE_BITS << RANGE_BITS | bits % 2**RANGE_BITS
