"""One position of a run, in or between its fights, as a picture and in words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from _sparring_native import slay

from envs.pictures import Picture
from envs.slay.content import name_of, printed
from envs.slay.decode import decode_action, decode_observation, whole_observation
from envs.slay.picture import fight_picture, run_picture
from envs.slay.picture.cards import belongings
from envs.slay.picture.fight import hero_powers, intent_text
from envs.slay.screens import KEYS, action_text, deed_text, screen_title
from envs.slay.text import cards_text, listed, task_text

FIGHT_ENDINGS = {"win": "You won.", "escape": "You escaped.", "loss": "You died."}
MOVE_ON = "Move on"
#: What picking a card does to it, by the selection's task, where one word says so.
PICK_VERBS = {
    **dict.fromkeys(("DISCARD", "GAMBLE", "SCRY"), "discard"),
    **dict.fromkeys(("EXHAUST_ONE", "EXHAUST_MANY", "RECYCLE"), "exhaust"),
    **dict.fromkeys(("DUAL_WIELD", "NIGHTMARE"), "copy"),
    "ARMAMENTS": "upgrade",
    "RETAIN": "retain",
}
PILES = ("draw", "discard", "exhaust")


class View:
    """`run` must not change afterwards. A *move* is text that `Run.apply` takes.

    Args:
        is_lone: Whether its fight is all there is, so that the rest of `run` means nothing.
    """

    def __init__(self, run: slay.Run, is_lone: bool = False) -> None:
        self.run, self.is_lone = run, is_lone
        self.in_fight = run.screen == "combat"
        #: "win", "loss" or "escape", for a fight that is over and has not yet been left.
        self.fight_outcome = run.fight_outcome if self.in_fight else None

    def after(self, move: str | None) -> View:
        """A fight that is over is left with no move."""
        run = self.run.copy()
        if move is None:
            run.finish_fight()
        else:
            run.apply(move)
        return View(run, self.is_lone)

    @cached_property
    def state(self) -> dict[str, Any]:
        """In a fight, the hero is as when it began."""
        return self.run.state()

    @cached_property
    def _observation(self) -> np.ndarray:
        return whole_observation(slay.env.fight_of(self.run), self.run.act, self.run.floor)

    @cached_property
    def seen(self) -> dict[str, Any]:
        """All that a player sees of the fight, with the relics in the order of their gaining."""
        seen = decode_observation(self._observation)
        order = [name_of("relics", relic) for relic, _ in self.state["relics"]]
        relics = {relic: seen["relics"][relic] for relic in order if relic in seen["relics"]}
        return seen | {"relics": relics | seen["relics"]}

    @cached_property
    def menu(self) -> list[str]:
        return slay.macro.menu(self.run)

    @property
    def hero(self) -> Mapping[str, Any]:
        """It has `hp`, `max_hp`, `gold` and `potions`."""
        return self.seen if self.in_fight else self.state

    @property
    def hp(self) -> int:
        return max(self.hero["hp"], 0)

    @property
    def hp_text(self) -> str:
        return f"{self.hp}/{self.hero['max_hp']}"

    @property
    def enemy(self) -> str:
        """The current fight, or the latest."""
        return name_of("encounters", str(self.run.encounter))

    @property
    def enemy_hp(self) -> int:
        return 0 if self.fight_outcome == "win" else self.seen["monster_hp"]

    def move_for(self, action: int) -> str | None:
        """For a legal action of any of the envs."""
        if not self.in_fight:
            return self.menu[action]
        return None if self.fight_outcome else slay.story.move_for(self.run, action)

    def action_words(self, action: int) -> str:
        if not self.in_fight:
            return deed_text(self.run, self.menu[action])
        if self.fight_outcome:
            return MOVE_ON
        verb, _, rest = decode_action(action, self._observation).partition(" ")
        verb = PICK_VERBS.get(self.seen["task"], verb) if verb == "pick" else verb
        return f"{verb.title()} {rest}".rstrip()

    def move_words(self, move: str) -> str:
        if self.in_fight:
            return self.action_words(slay.story.action_for(self.run, move))
        return deed_text(self.run, move)

    def picture(
        self, ending: str = "", move: str | None = None, route: Sequence[tuple[int, int]] = ()
    ) -> Picture:
        if not self.in_fight:
            return run_picture(self.run, self._shown(move), ending, route, move or "")
        ending = ending or FIGHT_ENDINGS.get(self.fight_outcome or "", "")
        action = None if move is None else slay.story.action_for(self.run, move)
        return fight_picture(self.seen, ending, self.run.character, action)

    def _shown(self, move: str | None) -> list[str]:
        """A person and the heuristic can make a move that is not on a policy's menu."""
        if move is None or move in self.menu:
            return self.menu
        words = action_text(self.run, move)
        shown = [move if action_text(self.run, each) == words else each for each in self.menu]
        return shown if move in shown else [*shown, move]

    def hero_facts(self) -> dict[str, str]:
        """What bears on the next move."""
        facts = {"HP": self.hp_text}
        if self.in_fight:
            seen = self.seen
            orbs = [orb["orb"] + f" {orb['charge']}" * bool(orb["charge"]) for orb in seen["orbs"]]
            facts |= {
                "Block": str(seen["block"]),
                "Energy": str(seen["energy"]),
                "Hand": _card_names(seen["hand"]) or "none",
                "Stance": seen["stance"] if seen["stance"] != "Neutral" else "",
                "Orbs": ", ".join(orbs + ["empty"] * (seen["orb_slots"] - len(orbs))),
                "Powers": _amounts(hero_powers(seen)) or "none",
            }
        potions = (name_of("potions", each) for each in self.hero["potions"] if each)
        facts |= {"Potions": listed(potions), "Gold": f"{self.hero['gold']:,}"}
        return {label: text for label, text in facts.items() if text}

    def facts(self) -> dict[str, str]:
        """What the hero faces, and then the long lists."""
        run, state = self.run, self.state
        facts = {"Act": str(run.act)}
        if self.in_fight:
            facts |= self._fight_facts()
            relics = [*self.seen["relics"].items()]
        else:
            relics = [(name_of("relics", relic), count) for relic, count in state["relics"]]
            if not run.outcome:
                facts["Screen"] = screen_title(run, run.offer())
                facts["Choices"] = "; ".join(action_text(run, move) for move in self.menu)
        facts["Relics"] = listed(words for words, _ in belongings((), relics))
        if not self.is_lone:
            facts["Keys"] = ", ".join(KEYS[key] for key in state["keys"])
            facts["Deck"] = _counted(state["deck"])
        if self.in_fight:
            fight = run.fight_state()
            facts |= {f"{pile.title()} pile": _counted(fight[pile]) for pile in PILES}
        return {label: text for label, text in facts.items() if text}

    def _fight_facts(self) -> dict[str, str]:
        seen = self.seen
        facts = {"Fight": f"{self.enemy}, turn {seen['turn']}"}
        for monster in seen["monsters"] if self.fight_outcome != "win" else ():
            facts[f"{monster['monster']} ({monster['slot']})"] = _monster_text(monster)
        if seen["task"] and not self.fight_outcome:
            offered = _card_names(seen["candidates"])
            facts["Choice"] = task_text(seen["task"]) + f": {offered}" * bool(offered)
        return facts


def _monster_text(monster: Mapping[str, Any]) -> str:
    body = f"{max(monster['hp'], 0)}/{monster['max_hp']} HP"
    body += f", {monster['block']} block" * bool(monster["block"])
    return ". ".join(filter(None, [body, intent_text(monster), _amounts(monster["powers"])]))


def _amounts(powers: Mapping[str, int]) -> str:
    return ", ".join(f"{power} {amount}" for power, amount in powers.items())


def _card_names(cards: Iterable[Mapping[str, Any]]) -> str:
    return ", ".join(printed(card["card"], card["upgrades"]) for card in cards)


def _counted(cards: Sequence[str]) -> str:
    return f"({len(cards)}) {cards_text(cards)}" if cards else "none"
