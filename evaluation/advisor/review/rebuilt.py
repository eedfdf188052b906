"""The positions of a history that its record alone gives, on a typical map."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from _sparring_native import slay

from envs.errors import SparringError
from envs.slay.conformance.history_file import EVENT_OPTIONS, NOT_CARDS, Entry, plain
from envs.slay.conformance.history_replay import CAMPFIRE
from envs.slay.content import table
from envs.slay.fights import MAX_HP
from envs.slay.lookup import MAX_CARDS
from envs.slay.positions import Position, make_position
from envs.slay.positions.hero import MAX_GOLD
from evaluation.advisor.review.belongings import type_of, upgrades_of
from evaluation.advisor.review.ledger import Ledger
from evaluation.advisor.review.story import Decision

MAX_OFFERED = 4
#: What these offer is rolled, so that only the seed tells it.
ROLLED_EVENTS = ("Designer", "Falling", "WeMeetAgain")
REFUSALS = ("Ignored", "Leave")


class Rebuilt:
    def __init__(self, ledger: Ledger, final_act: int) -> None:
        self._ledger, self._final_act = ledger, final_act
        #: The ids that the engine lacks, in the order met.
        self.left_out: dict[str, None] = {}

    def hero(self, floor: int, place: int | None = None, **changes: Any) -> Position:
        """The hero who left `floor`, on that floor or at `place`. `changes` are a position's."""
        ledger = self._ledger
        page, at = ledger.pages[floor], ledger.pages[floor if place is None else place]
        # A boss's chest belongs to its act, though the hero leaves it for the next.
        boss = ledger.boss(at.act - ("boss_relics" in changes))
        keys: dict[str, Any] = {
            "character": ledger.character,
            "ascension": ledger.history.ascension,
            "final_act": max(self._final_act, at.act),
            "floor": at.usual_number,
            "boss": boss,
            "modded": True,
            "hp": max(page.hp, 1),
            "max_hp": min(page.max_hp, MAX_HP),
            "gold": min(page.gold, MAX_GOLD),
            "keys": ledger.keys(floor),
            "deck": self._deck(floor),
            "relics": self._relics(floor),
            "potions": page.potions,
        } | changes
        keys["hp"] = min(keys["hp"], keys["max_hp"])
        keys["potions"] = self._known("potions", keys["potions"])
        return make_position(**keys)

    def decisions(self, floor: int) -> Iterator[Decision]:
        """Those whose options the record has. It has no shop's wares, and no map."""
        for find in (self._card_rewards, self._boss_relic, self._campfire, self._shop, self._event):
            # Other rules may allow a choice that ours do not.
            with suppress(SparringError):
                for run, action in find(floor):
                    yield from [Decision(floor, run, action)] * (action in run.legal())

    def _card_rewards(self, floor: int) -> Iterator[tuple[slay.Run, str]]:
        page = self._ledger.pages[floor]
        deck = self._ledger.deck(floor)
        for offer in reversed(page.record.card_offers):
            picked = offer["picked"]
            for card in [card for card in deck if plain(card) == plain(picked)][-1:]:
                deck.remove(card)
            names = [card for card in (picked, *offer["not_picked"]) if card not in NOT_CARDS]
            cards = self._cards(names)
            action = {"SKIP": "leave", "Singing Bowl": "bowl 0"}.get(picked, "card 0 0")
            if 0 < len(cards) <= MAX_OFFERED and (picked in NOT_CARDS or type_of(plain(picked))):
                yield self.hero(floor, deck=self._cards(deck)[:MAX_CARDS], cards=cards).run, action

    def _boss_relic(self, floor: int) -> Iterator[tuple[slay.Run, str]]:
        offers = dict(zip(self._ledger.chests, self._ledger.record["boss_relics"], strict=False))
        offer: Entry = offers.get(floor, {})
        picked = [offer["picked"]] if "picked" in offer else []
        relics = self._known("relics", [*picked, *offer.get("not_picked", ())])
        if relics and relics[: len(picked)] == picked:
            yield (
                self.hero(floor - 1, floor, boss_relics=relics).run,
                "relic 0" if picked else "leave",
            )

    def _campfire(self, floor: int) -> Iterator[tuple[slay.Run, str]]:
        if floor and (choice := self._ledger.pages[floor].record.campfire):
            run = self.hero(floor - 1, floor, campfire=True).run
            yield run, (action := CAMPFIRE.get(choice["key"], choice["key"].lower()))
            yield from _pick(run, action, choice.get("data"))

    def _shop(self, floor: int) -> Iterator[tuple[slay.Run, str]]:
        for card in self._ledger.pages[floor].record.removals[:1] if floor else ():
            run = self.hero(floor, deck=self._deck(floor, plus=card), shop={"remove": 0}).run
            yield from _pick(run, "buy_remove", card)

    def _event(self, floor: int) -> Iterator[tuple[slay.Run, str]]:
        record = self._ledger.pages[floor].record
        name, choice = record.event.get("event_name"), record.event.get("player_choice")
        known = EVENT_OPTIONS.get(str(name), {})
        if not floor or name in ROLLED_EVENTS or not known or choice not in (*known, *REFUSALS):
            return
        run = self.hero(floor - 1, floor, event=name).run
        options = run.event_options()
        place = known.get(str(choice), [len(options) - 1])[0]
        if place < len(options) and options[place]["enabled"]:
            yield run, f"event {sum(option['enabled'] for option in options[:place])}"

    def _known(self, kind: str, ids: Any) -> list[str]:
        self.left_out |= dict.fromkeys(each for each in ids if each not in table(kind))
        return [each for each in ids if each in table(kind)]

    def _cards(self, cards: list[str]) -> list[str]:
        known = {*self._known("cards", [*map(plain, cards)])}
        return [_legal(card) for card in cards if plain(card) in known]

    def _deck(self, floor: int, plus: str | None = None) -> list[str]:
        deck = self._cards([*self._ledger.deck(floor), *filter(None, [plus])])
        return deck[:MAX_CARDS] or ["Strike"]

    def _relics(self, floor: int) -> dict[str, int | None]:
        counters = self._ledger.relics(floor)
        return {relic: counters[relic] for relic in self._known("relics", counters)}


def _legal(card: str) -> str:
    """Mods upgrade cards twice, and upgrade curses."""
    name, upgrades = plain(card), upgrades_of(card)
    if name != "Searing Blow":
        upgrades = min(upgrades, type_of(name) not in ("Status", "Curse"))
    return f"{name}+{int(upgrades)}" if upgrades else name


def _pick(run: slay.Run, action: str, card: str | None) -> Iterator[tuple[slay.Run, str]]:
    """The choice of `card` on the grid that `action` opens."""
    if card and action in run.legal():
        grid = run.copy()
        grid.apply(action)
        if grid.screen == "grid" and card in (cards := grid.offer()["cards"]):
            yield grid, f"pick {cards.index(card)}"
