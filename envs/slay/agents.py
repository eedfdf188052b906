"""Slay's `search`: a search of each turn in fights, and a look-ahead between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from _sparring_native import slay, slay_search

from envs.agents.bots import Bot
from envs.agents.loading import PRETRAINED, find_pretrained, load_agent
from envs.agents.policies import ExportBot
from envs.agents.protocol import Decisions, sees_forced_moves
from envs.batch import SEARCH, Batch
from envs.errors import SparringError, one_line, whole_number
from envs.native import checked_budget
from envs.slay.batch import COMBAT_ID, CombatBatch, combat_spec
from envs.slay.choices import Choice, LookAhead, win_chances
from envs.slay.climb_batch import CLIMB_ID, ClimbBatch
from envs.slay.content import CHARACTERS
from envs.slay.leaves import RUN_ID, Leaves
from envs.slay.options import read_character
from envs.slay.run_batch import RunBatch
from envs.spec import OBSERVATION


@dataclass(frozen=True)
class Line:
    """Actions of slay/Combat-v2 that a player can settle on at once, and what they led to.

    The numbers are means over its simulations, each taken where that one stopped.
    """

    actions: tuple[int, ...]
    simulations: int
    #: With a pretrained policy: the share of the run's prospects that the hero keeps, where 1 is
    #: this hero at full HP with no potions and 0 is death.
    value: float
    hp_loss: float
    #: The shares of the simulations in which the fight was over.
    won: float
    died: float
    #: Whether it wins the fight with no luck needed.
    sure_win: bool


class FightSearchBot(Bot):
    """The search of fights, which sees only what a player can."""

    def __init__(self, budget: int, policy: str = PRETRAINED) -> None:
        self.name, self.budget = SEARCH, budget
        self.policy = None if policy == PRETRAINED else _fight_policy(policy)
        self._planners: dict[str, tuple[slay_search.Planner, Leaves]] = {}
        self._look_aheads: dict[str, LookAhead] = {}
        #: By slot, of its latest choice between fights.
        self._prospects: dict[int, list[slay_search.Prospect]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_planners": {}, "_look_aheads": {}, "_prospects": {}}

    def check(self, batch: Batch) -> None:
        is_ours = isinstance(batch.searched, CombatBatch | RunBatch)
        if not is_ours or batch.spec.action_space != combat_spec().action_space:
            raise SparringError(f"This search was loaded for {COMBAT_ID}. Pass load_agent the env.")
        if self.policy:
            self.policy.check(batch)

    def choose(self, decisions: Decisions) -> np.ndarray:
        slots = decisions.slots.tolist()
        actions = self.fight(_positions(decisions.batch, slots))
        return np.array([actions[slot] for slot in slots])[:, None]

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        return self.fight(_positions(self._env_batch(), [0]))[0]

    def fight(self, positions: dict[int, slay_search.Position]) -> dict[int, int]:
        """An action for each position, by its slot, which has a plan of its own for the turn."""
        groups: dict[int, list[int]] = defaultdict(list)
        actions: dict[int, int] = {}
        for slot, position in positions.items():
            groups[position.character].append(slot)
        for character, slots in groups.items():
            planner, answer = self._planner(CHARACTERS[character])
            chosen = planner.choose([positions[slot] for slot in slots], slots, self.budget, answer)
            actions.update(zip(slots, chosen, strict=True))
        return actions

    def lines(self, run: slay.Run | None = None, turns: int = 1) -> list[Line]:
        """The best lines in the fight of `run`, or else of its env, best first.

        Each is measured after so many `turns`, this one included, or at the end of the fight.
        """
        turns = whole_number("turns", turns, 1, slay_search.max_turns)
        position = (
            slay_search.position_of(run) if run else _positions(self._env_batch(), [0]).get(0)
        )
        if position is None:
            raise SparringError("The search has lines only in a fight. Ask for them in one.")
        planner, answer = self._planner(CHARACTERS[position.character])
        return [_line(each) for each in planner.lines(position, self.budget, turns, answer)]

    def between_fights(self, batch: Any, slots: list[int]) -> dict[int, int]:
        """An action of slay/Run-v4 for each of these slots."""
        groups: dict[str, dict[int, slay.Run]] = defaultdict(dict)
        for slot in slots:
            run = batch.searched.run(slot)
            groups[run.character][slot] = run
        for character, runs in groups.items():
            found = self._look_ahead(character).prospects(list(runs.values()))
            self._prospects.update(zip(runs, found, strict=True))
        return {slot: next((each.action for each in self._prospects[slot]), 0) for slot in slots}

    def plan(self, slot: int, run: slay.Run) -> list[int]:
        """Once it has chosen in a slot's fight, which `run` copies: the line that it follows."""
        return self._planner(run.character)[0].plan(slay_search.position_of(run), slot)

    def weighed(self, slot: int, run: slay.Run) -> list[Choice]:
        """Once it has chosen for a slot between fights: the choices that it tried, best first."""
        return self._look_ahead(run.character).choices(run, self._prospects[slot])

    def choices(self, run: slay.Run) -> list[Choice]:
        """All that `run` offers between fights, best first."""
        return self._look_ahead(run.character).choices(run)

    def _look_ahead(self, name: str) -> LookAhead:
        if (character := read_character(name)) not in self._look_aheads:
            planner = self._planner(character)[0]
            self._look_aheads[character] = LookAhead(character, planner, self.budget)
        return self._look_aheads[character]

    def _planner(self, character: str) -> tuple[slay_search.Planner, Any]:
        if character not in self._planners:
            bot = self.policy or _fight_policy(str(find_pretrained(COMBAT_ID, character)))
            combat_spec(character=character).check_variant(bot.name, bot.spec)
            leaves = Leaves(bot.policy.meta, bot.policy.model)
            planner = slay_search.Planner(leaves.weights)
            if leaves.tower:
                planner.use_tower(character, leaves.tower)
            self._planners[character] = planner, leaves
        planner, leaves = self._planners[character]

        def answer(*questions: bytes) -> bytes:
            try:
                return leaves(*questions)
            except Exception as error:  # onnxruntime's errors have no base class of their own.
                raise SparringError(
                    f"The policy of {self.name} failed ({one_line(error)}). Export it again."
                ) from error

        return planner, answer


class RunSearchBot(Bot):
    """For slay/Run-v4: the env's `combat` is the search. A named policy chooses with no help."""

    def __init__(self, budget: int, policy: str = PRETRAINED) -> None:
        #: Then it is another for each character.
        self._is_pretrained = policy == PRETRAINED
        source = find_pretrained(RUN_ID, None) if self._is_pretrained else policy
        self.policy, self.budget, self.name = load_agent(source, env=RUN_ID), budget, SEARCH
        is_default = budget == slay_search.default_budget
        self.combat = SEARCH if is_default else f"{SEARCH}+budget={budget}"
        self.needs_options = {"combat": self.combat}
        self._search = FightSearchBot(budget)
        self.sees_forced_moves = sees_forced_moves(self.policy)

    @property
    def chooser(self) -> Any:
        """Who makes its choices: the search, or the policy that was named."""
        return self._search if self._is_pretrained else self.policy

    def reset(self) -> None:
        self.policy.reset()

    def check(self, batch: Batch) -> None:
        if self._is_pretrained:
            folder = find_pretrained(RUN_ID, batch.spec.variant)
            if getattr(self.policy, "path", None) != folder:
                self.policy = load_agent(folder)
        self.policy.check(batch)
        fighter = getattr(batch.searched, "fighter", None)
        if not isinstance(fighter, FightSearchBot) or fighter.budget != self.budget:
            raise SparringError(
                f"{self.name} needs an env in which it fights. Give the env the option "
                f"combat={self.combat}."
            )

    def choose(self, decisions: Decisions) -> np.ndarray:
        if not self._is_pretrained:
            return self.policy.choose(decisions)
        slots = decisions.slots.tolist()
        actions = self._search.between_fights(decisions.batch, slots)
        return np.array([actions[slot] for slot in slots])[:, None]

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        # With no env, or for an observation that is not its latest, there is no run to look into.
        if self._is_pretrained and self._is_latest(observation):
            return self._search.between_fights(self._env_batch(), [0])[0]
        self.policy.env = self.env
        return self.policy(observation, mask)

    def _is_latest(self, observation: Any) -> bool:
        batch = getattr(self.env and self.env.unwrapped, "batch", None)
        if batch is None or batch.slots != 1 or not batch.buffers.acting[0, 0]:
            return False
        seen = observation.get(OBSERVATION) if isinstance(observation, Mapping) else observation
        return np.array_equal(batch.searched.seen_by(0, 0), np.asarray(seen))

    def choices(self, run: slay.Run | None = None) -> list[Choice]:
        """All that `run`, or else its env, offers between fights, best first."""
        batch: Any = None if run else self._env_batch()
        return self._search.choices(run or batch.searched.run(0))

    def win_chance(self, observations: np.ndarray) -> np.ndarray:
        """Its chance of winning the run, for one observation or rows."""
        if not (self._is_pretrained and isinstance(self.policy, ExportBot)):
            raise SparringError("Only the pretrained policy knows its chance. Leave out +policy.")
        chances = win_chances(self.policy, np.atleast_2d(observations))
        return chances.reshape(np.shape(observations)[:-1])


class ClimbSearchBot(FightSearchBot):
    """For slay/Climb-v0. `policy` is the agent between fights."""

    def __init__(self, budget: int, policy: str = PRETRAINED) -> None:
        super().__init__(budget)
        self.between = None if policy == PRETRAINED else load_agent(policy, env=CLIMB_ID)
        if isinstance(self.between, ExportBot):
            self.between.policy.refuse_memory("A search that takes over the fights")

    def check(self, batch: Batch) -> None:
        if not isinstance(batch.searched, ClimbBatch):
            raise SparringError(f"This search was loaded for {CLIMB_ID}. Pass load_agent the env.")
        if self.between:
            self.between.check(batch)

    def choose(self, decisions: Decisions) -> np.ndarray:
        slots = decisions.slots.tolist()
        actions = self.fight(_positions(decisions.batch, slots))
        rows = [row for row, slot in enumerate(slots) if slot not in actions]
        if self.between is None:
            actions |= self.between_fights(decisions.batch, [slots[row] for row in rows])
        elif rows:
            others = decisions.select(np.array(rows))
            chosen = np.ravel(self.between.choose(others)).tolist()
            actions.update(zip(others.slots.tolist(), chosen, strict=True))
        return np.array([actions[slot] for slot in slots])[:, None]

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        batch = self._env_batch()
        if actions := self.fight(_positions(batch, [0])):
            return actions[0]
        if self.between is None:
            return self.between_fights(batch, [0])[0]
        self.between.env = self.env
        return self.between(observation, mask)


def _positions(batch: Any, slots: list[int]) -> dict[int, slay_search.Position]:
    """By slot, for those that are in a fight."""
    found = ((slot, slay_search.position_in(batch.searched._core, slot)) for slot in slots)
    return {slot: position for slot, position in found if position is not None}


def _fight_policy(name: str) -> ExportBot:
    bot = load_agent(name, env=COMBAT_ID)
    if not isinstance(bot, ExportBot) or bot.spec.action_space != combat_spec().action_space:
        raise SparringError(
            f"In {COMBAT_ID} the search's policy is a trained one of that env, and {name} is not. "
            f"For an agent between fights, use --env {RUN_ID}."
        )
    bot.policy.refuse_memory("The search")
    return bot


def _line(found: slay_search.Line) -> Line:
    count = len(found.values)
    value, hp_loss = sum(found.values) / count, found.hp_lost / count
    won, died = found.wins / count, found.deaths / count
    return Line(tuple(found.actions), count, value, hp_loss, won, died, found.exact)


_BOTS: dict[str, Callable[[int, str], Bot]] = {
    COMBAT_ID: FightSearchBot,
    RUN_ID: RunSearchBot,
    CLIMB_ID: ClimbSearchBot,
}


def search(env_id: str, budget: int = slay_search.default_budget, policy: str = PRETRAINED) -> Bot:
    """`budget` is the simulations for a turn of ordinary weight.

    `policy` guides the search in slay/Combat-v2, and in the other envs plays between fights.
    """
    return _BOTS[env_id](checked_budget(budget), str(policy))


AGENTS = {SEARCH: search}
