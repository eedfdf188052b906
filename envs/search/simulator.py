"""How the search plays a game that is not in C++: on copies, which `Batch.simulator` makes."""

from __future__ import annotations

import random
from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

import numpy as np

from envs.batch import Batch
from envs.masks import sample_actions
from envs.search.settings import Settings


class FoundChance(Exception):
    """A game that was taken to be deterministic is not. Its next simulators will say so."""


class Copy(Protocol):
    """One imagined game, from a slot's position on."""

    @property
    def acting(self) -> Sequence[bool]:
        """By seat. None acts once the episode is over."""

    @property
    def out(self) -> Collection[int]:
        """With several seats: those whose own game has ended, so that no more is paid to them."""

    def observe(self, seat: int) -> tuple[Mapping[str, np.ndarray], np.ndarray]:
        """By `Spec.fields`, and the packed mask. With an empty mask the position is only valued."""

    def key(self, seat: int) -> bytes:
        """What the seat sees. Positions with one key share a node, and need one mask."""

    def play(self, actions: list[list[int]]) -> Sequence[float] | None:
        """Plays each acting seat's action, and returns every seat's reward.

        None is for a move that has only been sent. It is made again after `Batch.settle`.
        """


class Simulator(Protocol):
    """A slot's position at one decision."""

    #: It changes with each new episode, and is from 0 to 2**64 - 1.
    episode: int
    #: Whether nothing is hidden or left to chance, and a key tells the whole position.
    is_deterministic: bool

    def sample(self, seat: int, seed: int, spare: Copy | None) -> Copy:
        """A copy in which what `seat` cannot see, and all luck to come, follow from `seed`.

        `spare` is one that the search has finished with, maybe of another slot.
        """


class Copies:
    """What native/core/bindings/python_games.cpp calls."""

    def __init__(self, batch: Batch, settings: Settings) -> None:
        self._batch, self._spec, self._settings = batch, batch.spec, settings

    def aim(self, slot: int) -> tuple[Simulator, int, bool]:
        simulator: Simulator = self._batch.simulator(slot)
        return simulator, int(simulator.episode), bool(simulator.is_deterministic)

    @staticmethod
    def mask(copy: Copy, seat: int) -> np.ndarray:
        return np.ascontiguousarray(copy.observe(seat)[1])

    @staticmethod
    def show(copy: Copy, seat: int, observations: Mapping[str, np.ndarray], row: int) -> np.ndarray:
        """Writes the seat's observation, and returns its mask."""
        seen, mask = copy.observe(seat)
        for name, array in observations.items():
            array[row] = seen[name]
        return np.ascontiguousarray(mask)

    def play_out(self, copy: Copy, seed: int) -> list[float]:
        """Each seat's return from random play, for at most `max_depth` moves."""
        spec, luck = self._spec, random.Random(seed)
        totals, weights = [0.0] * spec.seats, [1.0] * spec.seats
        for _ in range(self._settings.max_depth):
            seats = [seat for seat, acts in enumerate(copy.acting) if acts]
            masks = [copy.observe(seat)[1] for seat in seats]
            if not seats or not all(mask.any() for mask in masks):
                break
            uniforms = np.array([[luck.random() for _ in spec.components] for _ in seats])
            actions = np.zeros((spec.seats, len(spec.components)), np.int64)
            actions[seats] = sample_actions(spec, np.array(masks), uniforms)
            while (rewards := copy.play(actions.tolist())) is None:
                self._batch.settle()
            for seat, reward in enumerate(rewards):
                totals[seat] += weights[seat] * float(reward)
                weights[seat] *= self._settings.discount if seat in seats else 1
        return totals
