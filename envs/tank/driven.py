"""A batch in which something outside the engine can drive a bot, with an intent for each turn."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from envs.batch import Batch, Options, Seeds, Where
from envs.checks import action_array, chosen_slots
from envs.errors import SparringError
from envs.masks import FIRST_HAND_OVER, is_hand_over, read_actions
from envs.native import NativeBatch
from envs.spec import Spec
from harnesses.tank.messages import Report
from harnesses.tank.rows import BOT, INTENT

ENERGY = BOT.index("energy")
Intent = tuple[Any, ...]


class Driver(Protocol):
    def see(self, report: Report) -> None: ...

    def intent(self) -> Intent: ...


class RecordedIntents:
    """A driver that gives these again. A replay holds a switch as a number."""

    def __init__(self, rows: Iterable[Iterable[Any]]) -> None:
        self._rows = iter(rows)

    def see(self, report: Report) -> None:
        pass

    def intent(self) -> Intent:
        row = [*next(self._rows, INTENT.values())]
        if len(row) != len(INTENT) or None in row:
            raise SparringError(f"{row} is no intent. The replay is damaged, so record it again.")
        return tuple(type(unset)(value) for unset, value in zip(INTENT.values(), row, strict=True))


class Trail:
    """A bot's next turns, up to the end of its round or its death."""

    def __init__(self, turns: int) -> None:
        self._turns, self.reports = turns, list[Report]()
        #: Whether an ordinary action took over from the hand-over that it follows.
        self.was_interrupted = False

    @property
    def is_whole(self) -> bool:
        is_out = self.reports and (self.reports[-1].score or self.reports[-1].bot[ENERGY] < 0)
        return bool(self.was_interrupted or is_out or len(self.reports) >= self._turns)

    def on_turn(self, turn: int) -> Report:
        """Or else the nearest that it has."""
        return self.reports[min(max(turn - self.reports[0].turn, 0), len(self.reports) - 1)]


class DrivenBatch(NativeBatch):
    """Its last hand-over is to the seat's `Driver`, which steers until the seat's next move."""

    #: As keywords of `ServerSettings`: what a bot is told when a game starts.
    setup: dict[str, Any]

    def __init__(self, core: Any, spec: Spec, *arguments: Any, **keywords: Any) -> None:
        self._given = FIRST_HAND_OVER + spec.hand_overs
        super().__init__(
            core, replace(spec, hand_overs=spec.hand_overs + 1), *arguments, **keywords
        )

    def _open(self, core: Any, slots: int) -> None:
        super()._open(core, slots)
        #: By slot and seat, until the slot's next game. Each hears of every turn.
        self.drivers: dict[tuple[int, int], Driver] = {}
        #: For the seats that are being steered: the intents since they were handed over.
        self.intents: dict[tuple[int, int], list[list[float]]] = {}
        self._trails: dict[tuple[int, int], list[Trail]] = {}
        #: By slot: whether its game has had such intents, which a saved state cannot hold.
        self._was_driven = np.zeros(self.slots, np.bool_)

    def give(self, slot: int, seat: int, driver: Driver) -> np.ndarray:
        """The action that lets `driver` play the seat's move."""
        self.drivers[slot, seat], self.intents[slot, seat] = driver, []
        self._was_driven[slot] = True
        return np.array([self._given] + [0] * (self.spec.action_width - 1))

    def follow(self, slot: int, seat: int, turns: int) -> Trail:
        """A trail that the coming steps fill in."""
        self._trails.setdefault((slot, seat), []).append(trail := Trail(turns))
        return trail

    def is_given(self, actions: np.ndarray) -> np.ndarray:
        return actions[..., 0] == self._given

    def report(self, slot: int, seat: int) -> Report:
        return Report(*self._core.report(slot, seat))

    def position(self, slot: int) -> tuple[list[tuple[float, ...]], list[tuple[float, ...]]]:
        """A row for each seat's bot, and one for each bullet."""
        return self._read(self._core.position, slot)

    @property
    def adds_to_step(self) -> bool:
        return bool(self.drivers or self._trails) or super().adds_to_step

    def _move(self, actions: np.ndarray, where: Where) -> None:
        if not (self.drivers or self._trails):
            return super()._move(actions, where)
        where = chosen_slots(self, where)
        actions = action_array(self, actions).reshape(self._action_shape).copy()
        is_ordinary, seats = (
            self.buffers.acting & ~is_hand_over(self.spec, actions),
            defaultdict(list),
        )
        for place in {*self.drivers, *self._trails}:
            if not where[place[0]]:
                continue
            seats[place[0]].append(place[1])
            if self.is_given(actions[place]) and place in self.intents:
                # The engine takes the first action, which is always legal, and not its intents.
                actions[place] = 0
            elif self.buffers.acting[place]:
                self.intents.pop(place, None)
                for trail in self._trails.pop(place, ()) if is_ordinary[place] else ():
                    trail.was_interrupted = True
        flat = actions.ravel().tolist()
        self._core.step_driven(where.astype(int).tolist(), flat, seats, self._steer, self._watch)

    def _steer(self, slot: int, seat: int) -> Intent | None:
        if (intents := self.intents.get((slot, seat))) is None:
            return None
        intent = self.drivers[slot, seat].intent()
        intents.append([*map(float, intent)])
        return intent

    def _watch(self, slot: int, seat: int, report: tuple[Any, ...]) -> None:
        told = Report(*report)
        if driver := self.drivers.get((slot, seat)):
            driver.see(told)
        if trails := self._trails.pop((slot, seat), None):
            for trail in trails:
                trail.reports.append(told)
            if unfinished := [trail for trail in trails if not trail.is_whole]:
                self._trails[slot, seat] = unfinished

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        if not (self._trails or np.count_nonzero(self._was_driven)):
            return super().reset(where, seeds, options)
        goes_on = self.buffers.ended & ~self.buffers.game_over & (seeds is None)
        super().reset(where, seeds, options)
        self._forget(chosen_slots(self, where) & ~goes_on)

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        """A bot that plays a copy starts afresh."""
        super().copy_slots(source, slots, seat, seeds)
        assert isinstance(source, DrivenBatch)
        self._forget(copied := np.asarray(slots) >= 0)
        self._was_driven[copied] = source._was_driven[np.asarray(slots)[copied]]

    def get_state(self) -> bytes | None:
        return None if self._was_driven.any() else super().get_state()

    def set_state(self, state: bytes) -> None:
        super().set_state(state)
        self._forget(np.ones(self.slots, np.bool_))

    def _forget(self, where: np.ndarray) -> None:
        self._was_driven[where] = False
        for kept in (self.drivers, self.intents, self._trails):
            for place in [place for place in kept if where[place[0]]]:
                del kept[place]

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        if self.is_given(read_actions(self.spec, action, ())):
            return "Its own intents"
        return super().action_name(slot, seat, action)
