"""The advisor, which keeps its networks between questions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
from _sparring_native import slay

from envs.batch import SEARCH
from envs.errors import SparringError, whole_number
from envs.slay.positions import Position
from evaluation.advisor.advice import Advice, Fight
from evaluation.advisor.choice import advise_choice
from evaluation.advisor.fights import FIGHTS, MAX_FIGHTS, fight_advice, play_fights, read_agent
from evaluation.advisor.networks import Meter, Networks, Progress
from evaluation.advisor.turn import advise_turn

MAX_BUDGET, MAX_SEED = 100, 2**62
FEWEST_FIGHTS = 2
THIS_DECK = "this deck"


class Advisor:
    """It serves one thread at a time, and prints nothing.

    A `budget` scales the work, which is counted in moves, so the same `seed` gives the same answer.
    """

    def __init__(self) -> None:
        self._networks: dict[str, Networks] = {}

    def advise(
        self,
        position: Position,
        budget: float = 1.0,
        seed: int = 0,
        progress: Progress | None = None,
        *,
        fights: bool = True,
    ) -> Advice:
        """On whatever the position asks. With `fights`, a card is tried against those to come."""
        budget, seed = checked_budget(budget), whole_number("seed", seed, 0, MAX_SEED)
        networks = self._networks_of(position.character)
        if position.kind == "fight":
            return advise_turn(position, networks, budget, seed, progress)
        if position.kind == "deck" and position.encounter:
            return self.compare(position, None, budget, seed, progress)
        return advise_choice(position, networks, budget, seed, progress, fights)

    def compare(
        self,
        position: Position,
        rival: Position | str | None,
        budget: float = 1.0,
        seed: int = 0,
        progress: Progress | None = None,
        names: tuple[str, str] = (THIS_DECK, "the other deck"),
    ) -> Advice:
        """The position's deck against its encounter, beside another deck or agent."""
        sides = [(names[0], position, SEARCH)]
        if isinstance(rival, str):
            read_agent(rival)
            sides = [(SEARCH, position, SEARCH), (rival, position, rival)]
        elif rival is not None:
            sides.append((names[1], rival, SEARCH))
            position = _with_caveats_of(position, rival, names[1])
        count = max(round(checked_budget(budget) * FIGHTS), FEWEST_FIGHTS)
        meter = Meter(count * len(sides), progress)
        played = [
            (name, self._fight(hero, position.encounter, count, agent, seed, meter))
            for name, hero, agent in sides
        ]
        return fight_advice(position, played)

    def fight(
        self,
        position: Position,
        encounter: str | None = None,
        fights: int = FIGHTS,
        agent: str = SEARCH,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> Fight:
        """The deck against an encounter. With none, the position's own fight is played on."""
        fights = whole_number("fights", fights, 1, MAX_FIGHTS)
        if encounter is None and position.kind != "fight":
            encounter = position.encounter
        return self._fight(position, encounter, fights, agent, seed, Meter(fights, progress))

    def win_chances(self, runs: Sequence[slay.Run]) -> np.ndarray:
        """The search's chance of winning from each of one character's runs, between fights."""
        return self._networks_of(runs[0].character).win_chances(runs) if runs else np.zeros(0)

    def _fight(
        self, hero: Position, encounter: str | None, count: int, agent: str, seed: int, meter: Meter
    ) -> Fight:
        if encounter is None and hero.kind != "fight":
            raise SparringError('The position names no fight. Add one, as encounter = "Hexaghost".')
        seed, fighter = whole_number("seed", seed, 0, MAX_SEED), read_agent(agent)
        run = hero.facing(encounter, seed) if encounter else hero.run
        networks = self._networks_of(hero.character)
        return play_fights(run, bool(encounter), networks, fighter, count, seed, meter)

    def _networks_of(self, character: str) -> Networks:
        if character not in self._networks:
            self._networks[character] = Networks(character)
        return self._networks[character]


def _with_caveats_of(position: Position, rival: Position, name: str) -> Position:
    assumed = [each for each in rival.defaults if each not in position.defaults]
    return replace(
        position,
        defaults=(*position.defaults, *(f"in {name}, {each}" for each in assumed)),
        left_out=(*position.left_out, *(f"In {name}: {each}" for each in rival.left_out)),
    )


def checked_budget(budget: float) -> float:
    is_number = isinstance(budget, Real) and not isinstance(budget, bool) and not math.isnan(budget)
    if not (is_number and 0 < budget <= MAX_BUDGET):
        raise SparringError(f"budget is {budget!r}. Use a number above 0, up to {MAX_BUDGET}.")
    return float(budget)
