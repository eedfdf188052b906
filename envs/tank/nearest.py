"""Finds the actions nearest to a bot's own intents, by trying them on copies of its round."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from envs.batch import Batch
from envs.episodes import Fit
from envs.masks import bit_meanings
from envs.spec import unpack_masks
from envs.tank.driven import DrivenBatch, RecordedIntents
from harnesses.tank.rows import BOT

X, Y, HEADING, GUN, SPEED = map(BOT.index, ("x", "y", "direction", "gunDirection", "speed"))
#: A bot's place counts as it will be after this many turns more at its speed.
TURNS_AHEAD = 4
#: An action is alike if it is off by less than these: in place, in the gun's degrees and in power.
TOLERANCES = np.array([8, 2, 0.25])


def nearest_actions(
    batch: Batch, slots: np.ndarray, seats: np.ndarray, hand_overs: np.ndarray
) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
    """As `Programs.nearest_actions`. Each part of an action is tried alone."""
    games, seats = cast(DrivenBatch, batch.searched), batch.searched_seats(slots, seats)
    before = games.blank(len(slots))
    before.copy_slots(games, slots)
    places = zip(slots.tolist(), seats.tolist(), games.is_given(hand_overs), strict=True)
    # The step fills these in, unless an explorer plays it.
    intents = [games.intents[slot, seat] if given else None for slot, seat, given in places]

    def find() -> tuple[np.ndarray, np.ndarray]:
        rows, spec = np.arange(len(slots)), games.spec
        wanted = _effects(before, rows, seats, hand_overs, intents)
        legal = unpack_masks(before.buffers.masks[rows, seats], spec.flat_mask_bits)
        tried, bits = legal.nonzero()
        parts, values = (each[bits] for each in bit_meanings(spec.components))
        trials = np.zeros((len(tried), spec.action_width), np.int64)
        trials[np.arange(len(tried)), parts] = values
        errors = np.full(legal.shape, np.inf)
        found = _effects(before, tried, seats[tried], trials)
        errors[legal] = _errors(wanted[tried], found)[np.arange(len(tried)), parts]
        by_part = np.split(errors, np.cumsum(spec.components)[:-1], axis=1)
        actions = np.stack([part.argmin(axis=1) for part in by_part], axis=1)
        error = _errors(wanted, _effects(before, rows, seats, actions)).max(axis=1)
        fits = np.select([error == 0, error < 1], [Fit.EXACT, Fit.ALIKE], Fit.NEAR)
        unplayed = np.array([each == [] for each in intents])
        actions[unplayed], fits[unplayed] = hand_overs[unplayed], Fit.NEAR
        return actions, fits

    return find


def _effects(
    before: DrivenBatch, rows: np.ndarray, seats: np.ndarray, own: np.ndarray, intents: Any = ()
) -> np.ndarray:
    """[row, (x, y, the gun's direction, the power fired)], once a copy has played each action."""
    copies, each = before.blank(len(rows)), np.arange(len(rows))
    copies.copy_slots(before, rows)
    for row, recorded in enumerate(intents):
        if recorded is not None:
            copies.give(row, int(seats[row]), RecordedIntents(recorded))
    actions = np.zeros((len(rows), before.spec.seats, before.spec.action_width), np.int64)
    actions[each, seats] = own
    copies.step(actions)
    bots = np.array([copies.bots(row)[seat] for row, seat in enumerate(seats.tolist())])
    ahead, heading = TURNS_AHEAD * bots[:, SPEED], np.radians(bots[:, HEADING])
    fired = copies.buffers.reward_terms[each, seats, before.spec.reward_terms.index("fired")]
    place = bots[:, X] + ahead * np.cos(heading), bots[:, Y] + ahead * np.sin(heading)
    return np.stack([*place, bots[:, GUN], fired], axis=1)


def _errors(wanted: np.ndarray, found: np.ndarray) -> np.ndarray:
    """[row, part of an action]: how far off its place, gun or power is, in tolerances."""
    x, y, gun, power = (wanted - found).T
    return np.abs(np.stack([np.hypot(x, y), (gun + 180) % 360 - 180, power], axis=1)) / TOLERANCES
