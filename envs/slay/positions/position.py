"""The one type of a position."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from _sparring_native import slay, slay_live, slay_position

from envs.checks import MAX_SEED
from envs.errors import SparringError, whole_number
from envs.slay.content import HIGHEST_ASCENSION, LAST_ACT, printed
from envs.slay.fights import usual_floor
from envs.slay.lookup import GROW_FOR_GOOD, find
from envs.slay.screens import KEYS, action_text, hero_text, screen_text
from envs.slay.text import potions_text

Kind = Literal["fight", "choice", "deck"]


@dataclass(frozen=True, eq=False, repr=False)
class Position:
    """What a player sees at one moment of a run. `read_position` and `make_position` make one.

    All that is hidden has been drawn anew, in a way that depends on none of it. So two positions
    that look the same are equal, and get the same advice.
    """

    _run: slay.Run
    #: A turn of a fight, a choice between fights, or a hero with nothing on offer.
    kind: Kind
    #: The game's id of the fight that it is in, or that a deck is to be tried against.
    encounter: str | None
    #: Between fights: what is on offer, as `run.apply` takes it.
    actions: tuple[str, ...]
    #: What its source left out, and what was assumed for it.
    defaults: tuple[str, ...] = ()
    #: A sentence for each thing of a mod's, which the position does without.
    left_out: tuple[str, ...] = ()
    #: Plain data from which `read_position` makes it again, if it came from any.
    source: Mapping[str, Any] | None = None
    _labels: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        run: slay.Run,
        *,
        kind: Kind | None = None,
        encounter: str | None = None,
        actions: Iterable[str] | None = None,
        labels: Mapping[str, str] | None = None,
        defaults: Iterable[str] = (),
        left_out: Iterable[str] = (),
        source: Mapping[str, Any] | None = None,
    ) -> Position:
        """The decision that a run is at. The run is not changed."""
        fighting = run.screen == "combat"
        if run.outcome or (fighting and run.fight_outcome):
            over = "run" if run.outcome else "fight"
            raise SparringError(f"The {over} is over, and so nothing is left to decide in it.")
        run = run.copy()
        run.resample(0)
        if fighting and "Frozen Eye" in dict(run.state()["relics"]):
            defaults = [*defaults, "the draw pile's order: unknown, in spite of Frozen Eye"]
        if actions is None:
            actions = () if kind == "deck" else slay.macro.menu(run)
        return cls(
            run,
            kind or ("fight" if fighting else "choice"),
            run.encounter if fighting else encounter,
            tuple(actions),
            tuple(defaults),
            tuple(dict.fromkeys(left_out)),
            source,
            labels or {},
        )

    @property
    def run(self) -> slay.Run:
        """A copy of it in the engine. A deck stands on the map."""
        return self._run.copy()

    @property
    def character(self) -> str:
        return self._run.character

    @property
    def ascension(self) -> int:
        return self._run.ascension

    @property
    def final_act(self) -> int:
        return self._run.final_act

    @property
    def act(self) -> int:
        return self._run.act

    @property
    def floor(self) -> int:
        return self._run.floor

    @property
    def boss(self) -> str:
        """The game's id of this act's."""
        return self._run.boss

    def label(self, action: str) -> str:
        """An action of the run's, in words."""
        return self._labels.get(action) or action_text(self._run, action)

    def world(self, seed: int) -> slay.Run:
        """One of the runs that it may be: `seed` draws all that is hidden."""
        run = self.run
        run.resample(whole_number("seed", seed, 0, MAX_SEED))
        return run

    def facing(self, encounter: str, seed: int = 0) -> slay.Run:
        """This hero at the start of a fight, whose luck `seed` draws."""
        row = find("encounters", encounter)
        run = slay_position.approached(self._run, row["id"], self._floor_of(row))
        run.resample(whole_number("seed", seed, 0, MAX_SEED))
        run.start_fight(row["id"])
        return run

    def fight_option(self, encounter: str | None = None) -> dict[str, Any]:
        """This hero against a fight, as the `fight` option of slay/Combat-v2."""
        if not (name := encounter or self.encounter):
            raise SparringError('No fight is named. Name one, as encounter = "Gremlin Nob".')
        row, keys = find("encounters", name), self.hero_keys()
        hero = ("character", "ascension", "hp", "max_hp", "gold", "deck", "relics", "potions")
        floor = slay_position.approached(self._run, row["id"], self._floor_of(row)).floor
        return {key: keys[key] for key in hero} | {"encounter": row["id"], "floor": floor}

    def hero_keys(self) -> dict[str, Any]:
        """The keys of a position file for this hero and place, with nothing on offer."""
        hero, bottled = slay_live.hero(self._run), self._run.bottled
        deck = [
            printed(card, upgrades)
            + (f" ({GROW_FOR_GOOD[card]} {misc})" if misc and card in GROW_FOR_GOOD else "")
            + " (bottled)" * (at in bottled)
            for at, (card, upgrades, misc) in enumerate(hero["deck"])
        ]
        place = ("character", "ascension", "final_act", "act", "floor", "boss")
        return (
            {key: getattr(self, key) for key in place}
            | {key: hero[key] for key in ("hp", "max_hp", "gold")}
            | {"deck": deck, "relics": dict(hero["relics"])}
            | {"potions": [potion for potion in hero["potions"] if potion]}
            | {"keys": [KEYS[key] for key in self._run.state()["keys"]]}
        )

    def text(self) -> str:
        """For a terminal."""
        run, state = self._run, self._run.state()
        lines = [f"The {self.character.title()}, Ascension {self.ascension}"]
        if self.kind == "deck":
            hero = f"{state['hp']}/{state['max_hp']} HP, {state['gold']} gold"
            place = f"Act {self.act}, floor {self.floor}"
            lines.append(f"== {place}. {hero}. Potions: {potions_text(state['potions'])}")
        else:
            lines.append(screen_text(run, frozen_eye=False))
        return "\n".join([*lines, hero_text(run)])

    def caveats(self) -> str:
        """What it leaves out and what it assumes, as lines."""
        assumed = [f"Assumed: {'; '.join(self.defaults)}."] if self.defaults else []
        return "\n".join([*self.left_out, *assumed])

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Position: the {self.character.title()} on floor {self.floor}, a {self.kind}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Position) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        """Of the run as it was drawn anew, so that a secret that is left in it tells two apart."""
        run = self._run
        parts: list[Any] = [
            run.state(),
            run.offer(),
            run.event_options(),
            run.act_plan(),
            run.relic_pools(),
        ]
        parts += [run.position, run.bottled, run.fight_state() if self.kind == "fight" else None]
        seen = slay_live.observation(run)
        asked = self.kind, self.encounter, self.actions, self.final_act
        return *asked, self.left_out, repr(parts), seen

    def _floor_of(self, encounter: Mapping[str, Any]) -> int:
        after_two_bosses = encounter["act"] == LAST_ACT and self.ascension == HIGHEST_ASCENSION
        return usual_floor(encounter["act"], encounter["kind"]) + after_two_bosses
