"""slay/Run-v4."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from _sparring_native import slay
from _sparring_native.slay import macro as native

from envs.agents.bots import HEURISTIC
from envs.agents.loading import AgentSource, as_agent
from envs.agents.names import has_program
from envs.agents.protocol import Agent, choose_actions
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch, Options, Seeds, Where
from envs.buffers import Buffers
from envs.checks import check_known, chosen_slots
from envs.errors import SparringError
from envs.pictures import Picture
from envs.rewards import Reward, RewardOption
from envs.slay import run_schema, schema
from envs.slay.batch import (
    COMBAT_ID,
    FIGHTS,
    PICKS,
    SlayBatch,
    check_same_character,
    combat_spec,
    slay_spec,
)
from envs.slay.content import HIGHEST_ASCENSION, IRONCLAD, LAST_ACT
from envs.slay.named import named
from envs.slay.options import read_character, read_draws, read_game_seed, read_profile
from envs.slay.screens import KEYS_NEEDED, action_text, ending_text, hero_text, screen_text
from envs.slay.view import View
from envs.spec import OBSERVATION, Spec

REWARD_WEIGHTS = {"outcome": 1.0, "floors": 0.5, "fights_won": 0.01}
ROUTE = schema.INDEX["fight"]["route"]


def run_spec(*arguments: Any) -> Spec:
    """`slay_spec`, for an env in which a fight that reaches a cap loses the run."""
    spec = slay_spec(*arguments)
    return replace(spec, labels={**spec.labels, "fight_cap": tuple(native.caps)})


def run_options(character: str, game: Mapping[str, Any], heuristic_fights: bool = False) -> Any:
    return native.Options(
        character,
        slay.Profile(**read_profile(game["rng_fix"], game["first_bosses"])),
        read_draws("ascension", game["ascension"], 0, HIGHEST_ASCENSION),
        read_draws("final_act", game["final_act"], 1, LAST_ACT),
        None if game["game_seed"] is None else read_game_seed(game["game_seed"]),
        heuristic_fights,
    )


class WholeRuns(SlayBatch):
    """What the envs whose episode is a run have in common: the screens between its fights."""

    breakdowns = (FIGHTS, PICKS)

    def run(self, slot: int) -> slay.Run:
        """A copy of a slot's run, hidden parts and all."""
        return self._read(self._core.run, slot)

    def view(self, slot: int) -> View:
        return View(self.run(slot))

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        return self.view(slot).action_words(action[0])

    def render(self, slot: int) -> str:
        return self.ending(slot) or "\n".join(self.screen(self.run(slot)))

    def screen(self, run: slay.Run) -> list[str]:
        actions = (f"{at}: {action_text(run, text)}" for at, text in enumerate(native.menu(run)))
        return [screen_text(run), hero_text(run), *actions]

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return self.view(slot).picture(self.ending(slot))

    def fight_cap(self, slot: int) -> str:
        """What a fight had too many of, if that lost the run."""
        cap = int(self.buffers.stats[slot, self.spec.stats.index("fight_cap")])
        return native.caps[cap] if cap else ""

    def ending(self, slot: int) -> str:
        if failure := self.failure(slot):
            return f"The run was cut short: {failure}."
        if self.buffers.truncated[slot]:
            return "The run reached its cap on decisions."
        if not (run := self.run(slot)).outcome:
            return ""
        if cap := self.fight_cap(slot):
            return f"You lost on floor {run.floor}: a fight reached its cap on {cap}."
        lacked = slay.story.lacked_keys(run)
        return f"You stopped on floor {run.floor}. {KEYS_NEEDED}" if lacked else ending_text(run)


class RunBatch(WholeRuns):
    """A character's choices between fights. An episode is a run, and a frozen agent fights.

    Args:
        character: ironclad, silent, defect or watcher. Each has its own observation.
        ascension: 0 to 20, or a list that each run draws from.
        final_act: The act whose boss ends a run, 1 to 4, or a list that each run draws from. With
            4 the run needs the three keys, and only killing the Heart wins it.
        combat: Who fights: `heuristic`, `search`, `pretrained` or any other agent of
            slay/Combat-v2. It never learns.
        game_seed: A seed as the game shows it, such as "1VKGN2DPUYVCJ", for every run.
        rng_fix: Whether seeds play as they do with the RNG Fix mod.
        first_bosses: Bosses to meet whatever the seed, as a new profile does. At most one an act.
        reward: Weights by reward term, or a function of a dict of the terms.
        max_decisions: The decisions between fights after which a run is truncated.
    """

    def __init__(
        self,
        slots: int,
        *,
        character: str = IRONCLAD,
        ascension: int | Sequence[int] = 0,
        final_act: int | Sequence[int] = 3,
        combat: AgentSource = HEURISTIC,
        game_seed: str | None = None,
        rng_fix: bool = False,
        first_bosses: Sequence[str] = (),
        reward: RewardOption = None,
        max_decisions: int = native.RunBatch.decision_cap,
        **common: Any,
    ) -> None:
        self._fights_itself = isinstance(combat, str) and combat == HEURISTIC
        self._game: dict[str, Any] = {
            "character": character,
            "ascension": ascension,
            "final_act": final_act,
            "game_seed": game_seed,
            "rng_fix": rng_fix,
            "first_bosses": first_bosses,
        }
        self.character = read_character(character)
        options, weights = self.reset_options({}), Reward(REWARD_WEIGHTS, reward)
        layout, variants = run_schema.schema_for(self.character), run_schema.VARIANTS
        spec = run_spec(native.RunBatch, layout, "screen", max_decisions, final_act, variants)
        super().__init__(native.RunBatch, spec, slots, options, weights, **common)
        self._fights = None if self._fights_itself else Fights(self, combat)

    def named(self, observations: np.ndarray) -> np.ndarray:
        return named(observations, run_schema.schema_for(self.character))

    @property
    def fights(self) -> Fights | None:
        return self._fights

    @property
    def fighter(self) -> Agent | None:
        """The combat agent, or None for the heuristic, which the engine plays by itself."""
        return self._fights.agent if self._fights else None

    def reset_options(self, options: Mapping[str, Any]) -> Any:
        check_known("reset option", options, self._game)
        game = self._game | dict(options)
        check_same_character(self.character, game["character"])
        return run_options(self.character, game, self._fights_itself)

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        super().reset(where, seeds, options)
        if self._fights is not None and seeds is not None:
            self._fights.streams.seed(chosen_slots(self, where), np.asarray(seeds, np.uint64))

    def blank(self, slots: int) -> Self:
        twin = super().blank(slots)
        twin._fights = self._fights and Fights(twin, self._fights.agent)
        return twin

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        super().copy_slots(source, slots, seat, seeds)
        if self._fights and isinstance(source, RunBatch) and source._fights:
            streams, copied = self._fights.streams, np.asarray(slots) >= 0
            streams.state[copied] = source._fights.streams.state[np.asarray(slots)[copied]]
            if seeds is not None:
                streams.seed(copied, np.asarray(seeds, np.uint64))

    @property
    def adds_to_step(self) -> bool:
        return self._fights is not None

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        if self._fights is None:
            return super().step(actions, where)
        out, chosen = self.buffers, chosen_slots(self, where)
        if (stuck := self._fighting(chosen)).any():
            raise SparringError(
                f"Slot {stuck.argmax()} has not started, or was interrupted in a fight. "
                "Call reset() before step()."
            )
        before = self._reward.look(self, chosen)
        self._move(actions, chosen)
        elapsed = out.elapsed.copy()
        self._fights.streams.begin(chosen)
        while (fighting := self._fighting(chosen)).any():
            moves = self._fights.choose(fighting)
            try:
                self._move(moves, fighting)
            except SparringError as error:
                raise SparringError(f"The combat agent made a bad move. {error}") from None
            np.add(elapsed, out.elapsed, elapsed, where=fighting)
        out.elapsed[...] = elapsed
        self._reward.apply_function(self, chosen, before)

    def forest(self, settings: Any, guided: bool) -> Any:
        if self._fights is not None:
            raise SparringError(
                "A search between fights can imagine only the heuristic's fights. "
                "Use combat=heuristic."
            )
        return super().forest(settings, guided)

    def _fighting(self, chosen: np.ndarray) -> np.ndarray:
        return chosen & ~self.buffers.acting[:, 0] & ~self.buffers.ended


class Fights(Batch):
    """The fights of a RunBatch's slots as slay/Combat-v2 would show them, and who plays them."""

    def __init__(self, runs: RunBatch, combat: AgentSource) -> None:
        self._runs = runs
        self.spec = combat_spec(character=runs.character)
        self.slots, self.agents = runs.slots, runs.agents
        self.buffers = Buffers.allocate(self.spec, self.slots)
        self.streams = Streams(self.slots, 1, Purpose.ENV)
        #: For a replay. It is given the actions before they are played, and the memory before that.
        self.on_choice: Callable[[np.ndarray, np.ndarray], None] | None = None
        if has_program(combat):  # The option may come from a stored run.
            raise SparringError(f"combat is the program {combat}. Pass a function from Python.")
        try:
            self.agent = as_agent(combat, self, COMBAT_ID, greedy=True)
        except SparringError as error:
            raise SparringError(f"combat must be an agent of {COMBAT_ID}. {error}") from None

    def choose(self, fighting: np.ndarray) -> np.ndarray:
        """One call of the agent, for all the slots that are in a fight."""
        out = self.buffers
        features = out.observations[OBSERVATION]
        self._runs._core.show_fights(self._runs.character, fighting, features, out.masks)
        out.routes[...] = features[..., ROUTE]
        out.acting[:, 0] = fighting
        memory = self.streams.memory.copy() if self.on_choice else self.streams.memory
        actions = choose_actions(self.agent, self, out.acting, self.streams)
        if self.on_choice:
            self.on_choice(actions, memory)
        return actions

    def agent_actions(self, name: str, where: Where = None) -> np.ndarray:
        return self._runs.agent_actions(name, where)

    @property
    def searched(self) -> Batch:
        return self._runs

    def reset(self, *_: Any, **__: Any) -> None:
        raise SparringError("A combat agent cannot reset the run. Only return its actions.")

    def step(self, *_: Any, **__: Any) -> None:
        raise SparringError("A combat agent cannot step the run. Only return its actions.")
