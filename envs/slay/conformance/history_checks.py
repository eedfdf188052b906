"""What is compared with a history as each floor begins and ends, and when the run does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from _sparring_native import slay

from envs.slay.conformance.history_file import NOT_CARDS, History, plain
from envs.slay.conformance.history_reading import Answers, Reading, Stop
from envs.slay.content import table

BREW, ALCHEMIZE = "EntropicBrew", "Venomology"
IMPLANTER = "Writhing Mass"
ALL_THIEVES = ("Looter", "2 Thieves")
THIEVES = (*ALL_THIEVES, "Exordium Thugs")
#: What Hand of Greed can pay in a fight, and what Wish can.
GREED_GOLD = {20 * base + 25 * upgraded for base in range(8) for upgraded in range(8)}
WISH_GOLD = {25 * base + 30 * upgraded for base in range(8) for upgraded in range(8)}
CARD_MAKERS = ("Astrolabe", "Pandora's Box")


def without(items: Iterable[str], others: Iterable[str]) -> list[str]:
    return sorted((Counter(items) - Counter(others)).elements())


class FloorChecks(Reading):
    def __init__(self, history: History, answers: Answers, past_misses: bool = False) -> None:
        self.history, self.record = history, history.record
        #: Those met in this act.
        self.shrines: tuple[str, ...] = ()
        #: The cards on offer on floors for which the record has no choice. It can lose one.
        self.unrecorded: tuple[str, ...] = ()
        super().__init__(answers, past_misses)

    def _apply(self, action: str) -> None:
        if action not in self.run.legal():
            self._require("choices", action, self.run.legal())
        self._choose(action)

    def _choose(self, action: str) -> None:
        """Plays a choice that the record shows. A guess goes straight to the run."""
        self.run.apply(action)

    def _hero(self, key: str) -> Any:
        return self.run.state()[key]

    def _relics(self) -> list[str]:
        return [relic for relic, _ in self._hero("relics")]

    def _cards(self) -> list[str]:
        return [*map(plain, self._hero("deck"))]

    def _set_deck(self, deck: list[str], bottled: list[int] | None = None) -> None:
        bottled = self.run.bottled if bottled is None else bottled
        self.run.set_hero({"deck": deck, "bottled": bottled})

    def _begin_floor(self) -> None:
        floor = self.floor = self.history.floor(self.run.floor)
        if floor.number > self.history.last_floor:
            raise Stop
        self.event_options = floor.event_options()
        self.ooze_damage = self.pages = 0
        self.fought: list[str] = []
        #: Cards that left the deck unrecorded. Astrolabe may give one back.
        self.replaced: tuple[str, ...] = ()
        self.shown: dict[str, list[Any]] = {"relics": [], "potions": [], "cards": []}
        self.cards_before, self.relics_before = self._cards(), self._relics()
        if floor.room is not None and self.run.mapped_room != "?":
            self._require("paths", floor.room, self.run.room)
        elif floor.room is not None:
            name = floor.event.get("event_name") if floor.room == "?" else None
            found = self.run.event if name else self.run.room
            self._require("? rooms and events", name or floor.room, found)
            if self.run.event and table("events")[self.run.event]["pool"] == "Shrine":
                self.shrines += (self.run.event,)

    def _end_floor(self) -> None:
        floor = self.floor
        if floor.number >= self.history.last_floor:
            raise Stop
        for _ in range(floor.potions_used.count(BREW)):
            self._check_brew(self._brew(self.run, in_fight=False))
        self._check_cards()
        self._check_relics()
        self._check_potions()
        if floor.hero:
            self._check_numbers(floor.hero)
            self.run.set_hero(floor.hero)

    def _check_cards(self) -> None:
        floor, relics = self.floor, self._relics()
        new_relics = without(relics, self.relics_before)
        # An egg that is taken first upgrades the cards beside it.
        spell = plain if any("Egg" in relic for relic in new_relics) else str
        shown = [sorted(map(spell, offer)) for offer in self.shown["cards"]]
        for offer in floor.card_offers:
            offered = [offer["picked"], *offer["not_picked"]]
            cards = sorted(spell(card) for card in offered if card not in NOT_CARDS)
            if self._check("card offers", cards, shown, or_if=cards in shown) and len(cards) > 2:
                self._settle("card draws")
        gained = without(self._cards(), self.cards_before)
        makers = [relic for relic in CARD_MAKERS if relic in new_relics]
        made = [card for relic in makers for card in self.history.relic_stats.get(relic, [])]
        expected = [*map(plain, made or floor.listed("cards_obtained"))]
        if "Omamori" in relics:
            expected = [card for card in expected if table("cards")[card]["type"] != "Curse"]
        if expected:
            changed = floor.listed("cards_transformed", "cards_removed")
            missing = without(expected, [*gained, *map(plain, changed), *self.replaced])
            self._check("cards from events and relics", expected, gained, or_if=not missing)

    def _check_relics(self) -> None:
        floor, new_relics = self.floor, without(self._relics(), self.relics_before)
        found = sorted({*self.shown["relics"], *new_relics})
        recorded = {*floor.relics_taken, *floor.relics_left, *floor.listed("relics_obtained")}
        for relic in sorted(recorded):
            self._check("relics", relic, found, or_if=relic in found)

    def _check_potions(self) -> None:
        floor = self.floor
        recorded, shown = sorted(floor.potions + floor.potions_left), sorted(self.shown["potions"])
        # With Sozu, a potion that is clicked on vanishes from both of the record's lists.
        if self.history.detailed and "Sozu" not in self._relics():
            if self.fought or recorded or shown:
                self._check("potions", recorded, shown)
        elif recorded:
            self._check("potions", recorded, shown, or_if=not without(recorded, shown))
        if BREW in recorded + floor.purchases + floor.listed("potions_obtained"):
            self._lose_potion_stream()

    def _lose_potion_stream(self) -> None:
        """Only the mod records when Alchemize or a brew draws on it."""
        if not self.history.detailed:
            self.dropped |= {"potions", "shop bills"}

    def _brew(self, run: slay.Run, in_fight: bool) -> list[str]:
        return [run.draw_potion(in_fight) for _ in self._hero("potions")]

    def _check_brew(self, potions: list[str]) -> None:
        self.floor.potions_used.remove(BREW)
        if self.floor.brewed:
            self._check("potions", self.floor.brewed[0], potions[0])
        while potions and self.floor.brewed[:1] == potions[:1]:
            self.floor.brewed.pop(0)
            potions.pop(0)

    def _check_numbers(self, hero: dict[str, int]) -> None:
        state = self.run.state()
        gold, extra = state["gold"], hero["gold"] - state["gold"]
        if self.run.room == "$":
            self._check("shop bills", hero["gold"], gold)
        elif not self.fought:
            self._check("gold outside fights", hero["gold"], gold)
        elif self.fought[-1] not in THIEVES:
            wishes = WISH_GOLD if "Wish" in self.cards_before else (0,)
            earned = any(extra - wished in GREED_GOLD for wished in wishes)
            self._check("gold rewards", hero["gold"], gold, or_if=earned)
        if self.history.detailed and not self.fought and not self.floor.potions_used:
            recorded, found = ([each["hp"], each["max_hp"]] for each in (hero, state))
            self._check("HP outside fights", recorded, found)

    def _check_ending(self) -> None:
        record, last = self.record, self.history.last_floor
        # The last floor of a win over Act 3 or the Heart is one on which nothing happens.
        self._check("floors followed", last, self.run.floor, self.run.floor_reached >= last)
        # Any other last floor may have been left half way.
        if record["victory"] or (record.get("killed_by") and self.run.room != "?"):
            self._check("final relics", sorted({*record["relics"]}), sorted(self._relics()))
            cards, found = sorted(map(plain, record["master_deck"])), sorted(self._cards())
            possible = [*found, *self.unrecorded, *["Parasite"] * (self.fought == [IMPLANTER])]
            fits = not without(found, cards) and not without(cards, possible)
            self._check("final decks", cards, found, or_if=fits)
