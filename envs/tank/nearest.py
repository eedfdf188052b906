"""Finds the actions nearest to a bot's own intents, by trying them on copies of its round."""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np

from envs.batch import Batch
from envs.episodes import Fit
from envs.masks import is_legal, split_mask
from envs.registry import GAMES
from envs.spec import unpack_masks
from envs.tank.driven import DrivenBatch, Trail
from harnesses.tank.messages import Report
from harnesses.tank.rows import BOT, BULLET

ID, X, Y, HEADING, GUN, SPEED = map(
    BOT.index, ("id", "x", "y", "direction", "gunDirection", "speed")
)
NUMBER, OWNER, POWER, WAY = map(BULLET.index, ("bulletId", "ownerId", "power", "direction"))
#: The parts of an action, in every layout.
MOVE_PART, AIM_PART, POWER_PART = range(3)
#: An action is tried for this many turns, and a bot's place counts as it will be as many later.
TRIAL_TURNS = 4
#: A shot is waited for this much longer, in which a gun can turn half way round.
AIMING_TURNS = 9
#: An action is alike if it is off by less than these: in place, in degrees of aim, and in power.
TOLERANCES = 8, 2, 0.25


class Effect(NamedTuple):
    """What some turns led to. Each is an array by row."""

    turn: np.ndarray
    #: [row, (x, y)]
    place: np.ndarray
    #: The direction of the shot, or else of the gun.
    aim: np.ndarray
    power: np.ndarray


class NearestActions:
    """As `Programs.nearest_actions`. It watches what each bot does next, for a few turns.

    Each part of an action has an effect of its own, so its values are tried apart from the others'.
    """

    def __init__(
        self, batch: Batch, slots: np.ndarray, seats: np.ndarray, hand_overs: np.ndarray
    ) -> None:
        self._games = games = cast(DrivenBatch, batch.searched)
        self._slots, self._seats = slots, batch.searched_seats(slots, seats)
        self._before = games.blank(len(slots))
        self._before.copy_slots(games, slots)
        assert games.made_from is not None
        env_id, options = games.made_from
        self._step_turns = (GAMES[env_id].defaults() | dict(options))["turns_per_step"]
        self._actions, self._fits = hand_overs.copy(), np.full(len(slots), Fit.UNKNOWN)
        # Where a shot is a decision of its own, a built-in script is never shown one.
        is_shown = games.is_given(hand_overs) | (len(games.spec.routes) == 1)
        self._fits[~is_shown] = Fit.NEAR
        turns = TRIAL_TURNS + self._step_turns
        self._trails = {
            row: games.follow(int(slots[row]), int(self._seats[row]), turns)
            for row in np.flatnonzero(is_shown).tolist()
        }

    def __call__(self) -> tuple[np.ndarray, np.ndarray]:
        is_over = self._games.buffers.game_over[self._slots]
        ready: dict[int, Trail] = {}
        for row, trail in [*self._trails.items()]:
            if trail.is_whole or is_over[row]:
                del self._trails[row]
                self._fits[row] = Fit.NEAR
                ready |= {row: trail} if trail.reports and not trail.was_interrupted else {}
        if ready:
            rows = np.array([*ready])
            self._actions[rows], self._fits[rows] = self._find(rows, [*ready.values()])
        return self._actions, self._fits

    def _find(self, rows: np.ndarray, trails: list[Trail]) -> tuple[np.ndarray, np.ndarray]:
        spec, before = self._before.spec, self._before.buffers
        masks = unpack_masks(before.masks[rows, self._seats[rows]], spec.flat_mask_bits)
        shots = [_first_shot(trail.reports[: self._step_turns]) for trail in trails]
        actions, worst = np.zeros((len(rows), spec.action_width), np.int64), np.zeros(len(rows))
        legal = split_mask(spec, masks)
        for part in (MOVE_PART, POWER_PART, AIM_PART):
            tried, values = (legal[part] & (legal[part].sum(1, keepdims=True) > 1)).nonzero()
            if not len(tried):
                continue
            trials = actions[tried]
            trials[:, part] = values
            if part == AIM_PART:  # With no shot, every aim would do alike.
                trials[:, POWER_PART] = np.maximum(
                    trials[:, POWER_PART], legal[POWER_PART][tried, 1]
                )
            found = self._try(rows[tried], trials)
            wanted = _effect_of([trails[at] for at in tried], [shots[at] for at in tried], found)
            errors = np.full(legal[part].shape, np.inf)
            errors[tried, values] = _error(part, wanted, found) / TOLERANCES[part]
            actions[:, part], least = errors.argmin(axis=1), errors.min(axis=1)
            matters = np.isfinite(least) & ((part != AIM_PART) | (actions[:, POWER_PART] > 0))
            worst = np.maximum(worst, np.where(matters, least, 0))
        return actions, np.where(worst < 1, Fit.ALIKE, Fit.NEAR)

    def _try(self, rows: np.ndarray, trials: np.ndarray) -> Effect:
        """Plays each in a copy. Its move goes on, and the other seats play their first action."""
        copies, each, seats = self._before.blank(len(rows)), np.arange(len(rows)), self._seats[rows]
        copies.copy_slots(self._before, rows)
        spec, out = copies.spec, copies.buffers
        turns, fired = out.stats[:, spec.stats.index("turns")], np.zeros(len(rows))
        last, going = turns + min(TRIAL_TURNS, self._step_turns), np.ones(len(rows), np.bool_)
        older = {row: self._before.position(row)[1] for row in set(rows.tolist())}
        actions = np.zeros((len(rows), spec.seats, spec.action_width), np.int64)
        while going.any():
            is_open = is_legal(spec, out.masks[each, seats], trials)
            actions[each, seats] = trials * is_open[:, None]
            copies.step(actions, going)
            fired += going * out.reward_terms[each, seats, spec.reward_terms.index("fired")]
            is_aiming = (fired == 0) & (turns < last + AIMING_TURNS)
            going &= np.where(trials[:, POWER_PART] > 0, is_aiming, turns < last) & ~out.ended
        bots, aims = [], []
        for copy, (row, seat) in enumerate(zip(rows.tolist(), seats.tolist(), strict=True)):
            everyone, bullets = copies.position(copy)
            bots.append(bot := everyone[seat])
            newest = max((bullet[NUMBER] for bullet in older[row]), default=0)
            own = (each for each in bullets if each[OWNER] == bot[ID] and each[NUMBER] > newest)
            aims.append(next((bullet[WAY] for bullet in own), bot[GUN]))
        return Effect(turns.astype(int), _place_ahead(np.array(bots)), np.array(aims), fired)


def _first_shot(reports: list[Report]) -> tuple[float, ...] | None:
    events = (event for report in reports for event in report.events)
    return next((each["bullet"] for each in events if each["type"] == "BulletFiredEvent"), None)


def _effect_of(trails: list[Trail], shots: list[tuple[float, ...] | None], found: Effect) -> Effect:
    """The bots' own, on the turns that the copies have reached."""
    pairs = zip(trails, found.turn.tolist(), strict=True)
    bots = np.array([trail.on_turn(turn).bot for trail, turn in pairs])
    aims = [shot[WAY] if shot else bot[GUN] for shot, bot in zip(shots, bots, strict=True)]
    powers = [shot[POWER] if shot else 0 for shot in shots]
    return Effect(found.turn, _place_ahead(bots), np.array(aims), np.array(powers))


def _place_ahead(bots: np.ndarray) -> np.ndarray:
    ahead, heading = TRIAL_TURNS * bots[:, SPEED], np.radians(bots[:, HEADING])
    return bots[:, [X, Y]] + ahead[:, None] * np.stack([np.cos(heading), np.sin(heading)], axis=1)


def _error(part: int, wanted: Effect, found: Effect) -> np.ndarray:
    if part == MOVE_PART:
        return np.hypot(*(wanted.place - found.place).T)
    if part == AIM_PART:
        return np.abs((wanted.aim - found.aim + 180) % 360 - 180)
    # A weak shot is nearer to a shot than to none.
    return np.abs(wanted.power - found.power) + ((wanted.power > 0) != (found.power > 0))
