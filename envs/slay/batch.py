"""slay/Combat-v2."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from _sparring_native import slay
from _sparring_native.slay import env as native
from gymnasium import spaces

from envs.breakdowns import Breakdown
from envs.checks import check_known
from envs.errors import SparringError, whole_number
from envs.native import NativeBatch, native_spec
from envs.pictures import Picture
from envs.rewards import Reward, RewardOption
from envs.slay import schema
from envs.slay.content import CHARACTERS, HIGHEST_ASCENSION, IRONCLAD, LAST_ACT
from envs.slay.decode import decode_observation, whole_observation
from envs.slay.fights import FIGHT_KEYS, read_fight
from envs.slay.leaves import REWARD_WEIGHTS
from envs.slay.named import named
from envs.slay.options import read_character, read_draws, read_game_seed, read_profile
from envs.slay.picture import fight_picture
from envs.slay.text import fight_text, listed
from envs.slay.view import View
from envs.spec import Spec, Variants

COMBAT_ID = "slay/Combat-v2"
ENDINGS = {1: "You won.", -1: "You died.", 0: "The fight ended with no winner."}
FIGHTS = Breakdown(
    "encounter",
    "fights",
    schema.NAMES["encounter"],
    means=("hp_lost",),
    rates=("deaths",),
    costs=("deaths", "hp_lost"),
)
#: Only where the agent picks them. The last character's layout names every card.
PICKS = Breakdown(
    "card", "offers", schema.schema_for(CHARACTERS[-1]).NAMES["card"], rates=("picks",)
)


def slay_spec(
    core: Any,
    layout: Any,
    route: str,
    max_decisions: int,
    final_act: Any,
    variants: Variants | None = None,
) -> Spec:
    """`route` is the field of `layout` that names the decision."""
    limits = np.iinfo(schema.FEATURE)
    return native_spec(
        core,
        spaces.Box(limits.min, limits.max, (layout.FEATURES,), np.int16),
        action_space=spaces.Discrete(layout.ACTIONS),
        routes=layout.NAMES[route],
        labels={"encounter": ("an event", *schema.NAMES["encounter"][1:])},
        hidden_stats=() if LAST_ACT in np.ravel(final_act) else ("heart_wins",),
        score="score",
        max_decisions=max_decisions,
        variants=variants,
    )


def combat_spec(
    max_decisions: int = native.CombatBatch.decision_cap,
    final_act: Any = 3,
    character: str = IRONCLAD,
) -> Spec:
    layout = schema.schema_for(character)
    return slay_spec(native.CombatBatch, layout, "route", max_decisions, final_act, schema.VARIANTS)


class SlayBatch(NativeBatch):
    """What all of Slay's envs have in common."""

    render_fps = 2
    breakdowns: tuple[Breakdown, ...] = (FIGHTS,)

    def events(self, kind: Breakdown, slots: np.ndarray) -> np.ndarray:
        ledger = slay.story.fights if kind.by == FIGHTS.by else slay.story.picks
        rows = np.frombuffer(ledger(self._core, slots.tolist()), np.int32)
        return rows.reshape(-1, 2 + len(kind.figures))

    def actions_played(self, slot: int) -> np.ndarray:
        """Those of the slot's game so far, with a combat agent's but not the heuristic's."""
        _, _, actions = self._read(self._core.history, slot)
        return np.frombuffer(actions, np.uint16)


class CombatBatch(SlayBatch):
    """A character's fights. Each slot owns a run, and a heuristic plays it between them.

    Args:
        character: ironclad, silent, defect or watcher. Each has its own observation.
        ascension: 0 to 20, or a list that each run draws from.
        final_act: The act whose boss ends a run, 1 to 4.
        game_seed: A seed as the game shows it, such as "1VKGN2DPUYVCJ", for every run.
        rng_fix: Whether seeds play as they do with the RNG Fix mod.
        first_bosses: Bosses to meet whatever the seed, as a new profile does. At most one an act.
        fight: One fight to play in place of runs: a table with an `encounter` and, if you like,
            `deck`, `relics`, `potions`, `hp`, `max_hp`, `gold` and `floor`. It may also hold
            the options above, which then take their place.
        reward: Weights by reward term, or a function of a dict of the terms.
        max_decisions: The decisions after which a fight, and its run, is truncated.
    """

    def __init__(
        self,
        slots: int,
        *,
        character: str = IRONCLAD,
        ascension: int | Sequence[int] = 0,
        final_act: int = 3,
        game_seed: str | None = None,
        rng_fix: bool = False,
        first_bosses: Sequence[str] = (),
        fight: Mapping[str, Any] | None = None,
        reward: RewardOption = None,
        max_decisions: int = native.CombatBatch.decision_cap,
        **common: Any,
    ) -> None:
        game: dict[str, Any]
        game = {"ascension": ascension, "final_act": final_act, "game_seed": game_seed}
        game |= {"character": character, "rng_fix": rng_fix, "first_bosses": first_bosses}
        self._game = _lift_from_fight(game | {"fight": fight})
        self.character = read_character(self._game["character"])
        options, weights = _native_options(**self._game), Reward(REWARD_WEIGHTS, reward)
        spec = combat_spec(max_decisions, self._game["final_act"], self.character)
        super().__init__(native.CombatBatch, spec, slots, options, weights, **common)

    def reset_options(self, options: Mapping[str, Any]) -> Any:
        """Takes the options that shape a game, and a fight's keys outside their table."""
        check_known("reset option", options, (*self._game, *FIGHT_KEYS))
        game = _lift_from_fight({key: options.get(key, own) for key, own in self._game.items()})
        check_same_character(self.character, game["character"])
        if loose := {key: options[key] for key in FIGHT_KEYS if key in options}:
            game["fight"] = (game["fight"] if isinstance(game["fight"], dict) else {}) | loose
        return _native_options(**game)

    def named(self, observations: np.ndarray) -> np.ndarray:
        return named(observations, schema.schema_for(self.character))

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        return self.view(slot).action_words(action[0])

    def cap_reached(self, slot: int) -> str:
        seen = self._seen(slot)
        cards = seen["hand_size"] + seen["draw_summary"]["size"] + seen["discard_summary"]["size"]
        return "cards" if cards >= native.card_cap else "decisions"

    def render(self, slot: int) -> str:
        seen = self._seen(slot)
        title = f"Act {seen['act']}, floor {seen['floor']}: {seen['encounter']}"
        if ending := self.ending(slot):
            return f"{title}\n{ending} {max(seen['hp'], 0)}/{seen['max_hp']} HP"
        fight = fight_text(self._core.fight(slot).state(), "Runic Dome" not in seen["relics"])
        return f"{title}\n{fight}\nRelics: {listed(seen['relics'])}"

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return fight_picture(self._seen(slot), self.ending(slot), self.character)

    @property
    def has_lone_fights(self) -> bool:
        return self._game["fight"] is not None

    def view(self, slot: int) -> View:
        """Of a fight that is in progress."""
        return View(*self._read(partial(slay.story.run_in, self._core), slot))

    def _seen(self, slot: int) -> dict[str, Any]:
        return decode_observation(self._whole_observation(slot))

    def _whole_observation(self, slot: int) -> np.ndarray:
        """With all that a player sees, which the Ironclad's observation may have no room for."""
        own = self.seen_by(slot, 0)
        if self.character != IRONCLAD or self.buffers.ended[slot]:
            return own
        act, floor = (int(own[schema.INDEX["fight"][name]]) for name in ("act", "floor"))
        return whole_observation(self._core.fight(slot), act, floor)

    def ending(self, slot: int) -> str:
        if failure := self.failure(slot):
            return f"The fight was cut short: {failure}."
        if self.buffers.truncated[slot]:
            return f"The fight reached its cap on {self.cap_reached(slot)}."
        return ENDINGS[int(self.buffers.outcomes[slot, 0])] if self.buffers.ended[slot] else ""


def check_same_character(own: str, asked: object) -> None:
    if (character := read_character(asked)) != own:
        raise SparringError(
            f"This env has character={own}, and its observation cannot change at a reset. Make "
            f"another env with character={character}."
        )


def _lift_from_fight(game: dict[str, Any]) -> dict[str, Any]:
    """Moves the options that a fight's table holds, such as `ascension`, out beside it."""
    if not isinstance(fight := game["fight"], Mapping):
        return game
    lifted = {key: fight[key] for key in game if key in fight and key != "fight"}
    return game | lifted | {"fight": {key: fight[key] for key in fight if key not in lifted}}


def _native_options(
    character: Any, ascension: Any, final_act: Any, game_seed: Any, fight: Any, **profile: Any
) -> Any:
    character = read_character(character)
    ascensions = read_draws("ascension", ascension, 0, HIGHEST_ASCENSION)
    setup, floor = (None, 0) if fight is None else read_fight(fight, character)
    final_act = whole_number("final_act", final_act, 1, LAST_ACT)
    seed = None if game_seed is None else read_game_seed(game_seed)
    played_on = slay.Profile(**read_profile(**profile))
    return native.Options(character, played_on, ascensions, final_act, seed, setup, floor)
