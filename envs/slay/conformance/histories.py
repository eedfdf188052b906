"""The real game's `.run` histories: all that follows from the seed and the recorded choices.

A history has no card plays, so each fight is skipped, and HP and gold are read from the record
after each floor. Each kind of check stops at its first miss, since later ones would follow from it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, combinations
from typing import Any

from _sparring_native import slay

from envs.conformance import Difference, Verdict
from envs.slay.conformance.history_file import (
    ALL_THIEVES,
    NOT_CARDS,
    Entry,
    Floor,
    History,
    find_route,
)
from envs.slay.conformance.runs import LAST_ACT, seed_of
from envs.slay.content import table

BREW = "EntropicBrew"
THIEVES = (*ALL_THIEVES, "Exordium Thugs")
HAND_OF_GREED_GOLD = {20 * plain + 25 * upgraded for plain in range(8) for upgraded in range(8)}
#: Lent in a shop, so that no purchase is refused and the bill can be compared afterwards.
CREDIT = 10_000
CARD_MAKERS = ("Astrolabe", "Pandora's Box")
SHOP_KINDS = {"card": "card offers", "relic": "relics", "potion": "potions"}
CAMPFIRE = {"PURGE": "toke"}
FIGHT_KINDS = {
    "Weak": "hallway fights",
    "Strong": "hallway fights",
    "Elite": "elites",
    "Boss": "bosses",
}


class _Diverged(Exception):
    """The record has ended, or the engine has left it, so it cannot be followed any further."""


def check_history(record: Entry) -> Verdict:
    """A difference's `decision` is its floor. Of the ways to read the record, the best counts."""
    if (character := record["character_chosen"]) != "IRONCLAD":
        return Verdict("history", skipped=f"it is a run of {character}, not of the Ironclad")
    if any(record.get(mode) for mode in ("is_daily", "is_endless", "is_trial")):
        return Verdict("history", skipped="it is a daily, endless or custom run, with other rules")
    history = History(record)
    verdicts = []
    unclear = history.unclear_floors()
    for empty_handed in chain(*(combinations(unclear, count) for count in range(len(unclear) + 1))):
        verdicts.append(_Replay(history, empty_handed).verdict())
        if verdicts[-1].exact:
            break
    return max(verdicts, key=lambda verdict: sum(agrees for _, agrees in verdict.checks))


def _plain(card: str) -> str:
    return card.partition("+")[0]


def _without(items: Iterable[str], others: Iterable[str]) -> list[str]:
    return sorted((Counter(items) - Counter(others)).elements())


class _Replay:
    """Follows a history. On the floors in `empty_handed`, the hero is taken to gain nothing."""

    def __init__(self, history: History, empty_handed: tuple[int, ...]) -> None:
        self.empty_handed = empty_handed
        self.history = history
        self.record, self.relic_stats = history.record, history.record.get("relic_stats", {})
        self.checks: list[tuple[str, bool]] = []
        self.misses: dict[str, Difference] = {}
        #: Kinds of check that the record says too little about to go on with.
        self.dropped: set[str] = set()
        self.route: list[int] = []
        self.run = self._start(two_options=False)
        skipped = self.record.get("neow_bonuses_skipped_log")
        if len(skipped) == 1 if skipped else self._blessing() not in self.run.offer()["neow"]:
            self.run = self._start(two_options=True)
        self._begin_floor()

    def verdict(self) -> Verdict:
        with suppress(_Diverged):
            self._meet_neow()
            while not self.run.outcome:
                if self.run.floor != self.floor.number:
                    self._begin_floor()
                getattr(self, f"_on_{self.run.screen}")()
        if not self.misses:
            # The last floor of a win over Act 3 or the Heart is one on which nothing happens.
            last = self.history.last_floor
            self._check("floors followed", last, self.run.floor, self.run.floor_reached >= last)
        name = f"history {slay.seed_text(seed_of(self.record['seed_played']))}"
        return Verdict(name, next(iter(self.misses.values()), None), checks=tuple(self.checks))

    def _start(self, two_options: bool) -> slay.Run:
        seed, ascension = seed_of(self.record["seed_played"]), int(self.record["ascension_level"])
        return slay.Run(seed, ascension, LAST_ACT, two_option_neow=two_options)

    def _check(self, kind: str, expected: Any, found: Any, or_if: bool = False) -> bool:
        """Notes whether the engine agrees with the record: they are equal, `or_if` holds."""
        agrees = bool(or_if or expected == found)
        if kind not in self.misses and kind not in self.dropped:
            self.checks.append((kind, agrees))
            if not agrees:
                self.misses[kind] = Difference(self.floor.number, kind, expected, found)
        return agrees

    def _require(self, kind: str, expected: Any, found: Any, or_if: bool = False) -> None:
        if not self._check(kind, expected, found, or_if):
            raise _Diverged

    def _apply(self, action: str) -> None:
        if action not in self.run.legal():
            self._require("choices", action, self.run.legal())
        self.run.apply(action)

    def _hero(self, key: str) -> Any:
        return self.run.state()[key]

    def _relics(self) -> list[str]:
        return [relic for relic, _ in self._hero("relics")]

    def _new_relics(self) -> list[str]:
        return _without(self._relics(), self.relics_before)

    # Floors

    def _begin_floor(self) -> None:
        self.floor: Floor = self.history.floor(self.run.floor)
        if self.floor.number > self.history.last_floor:
            raise _Diverged
        self.options = self.floor.event_options()
        self.ooze_damage = 0
        self.fought: list[str] = []
        self.shown: dict[str, list[Any]] = {"relics": [], "potions": [], "cards": []}
        self.deck_before, self.relics_before = self._hero("deck"), self._relics()
        self.picks = self.floor.listed("cards_removed", "cards_transformed", "cards_upgraded")
        self.picks += [*self.floor.listed("cards_obtained"), *self.floor.removals]
        self.picks += filter(None, [self.floor.campfire.get("data")])
        symbol = self.floor.room
        if symbol is not None and self.run.mapped_room == "?":
            expected = self.floor.event.get("event_name", symbol) if symbol == "?" else symbol
            found = self.run.event if expected != symbol else self.run.room
            self._require("? rooms and events", expected, found)

    def _end_floor(self) -> None:
        floor = self.floor
        if floor.number >= self.history.last_floor:
            raise _Diverged
        for _ in range(floor.potions_used.count(BREW)):
            self._check_brew(self.run.spend_brew(in_fight=False))
        self._check_cards()
        self._check_relics()
        self._check_potions()
        if floor.hero:
            self._check_numbers(floor.hero)
            self.run.set_hero(floor.hero)
        if self.history.floor(floor.number + 1).event.get("event_name") == "WeMeetAgain":
            # Whether he has a potion to ask for moves the roll for his gold. Which one does not.
            held = "Block Potion" if self.history.holds_potion(floor.number) else None
            self.run.set_hero({"potions": [held] + [None] * (len(self._hero("potions")) - 1)})
            if not self.history.detailed:
                self.dropped.add("gold outside fights")

    def _check_cards(self) -> None:
        floor = self.floor
        # An egg that is taken first upgrades the cards beside it.
        has_new_egg = any("Egg" in relic for relic in floor.relics_taken + floor.purchases)
        spell = _plain if has_new_egg else str
        shown = [sorted(map(spell, offer)) for offer in self.shown["cards"]]
        for offer in floor.card_offers:
            offered = [offer["picked"], *offer["not_picked"]]
            cards = sorted(spell(card) for card in offered if card not in NOT_CARDS)
            self._check("card offers", cards, shown, or_if=cards in shown)
        gained = _without(map(_plain, self._hero("deck")), map(_plain, self.deck_before))
        makers = [relic for relic in CARD_MAKERS if relic in self._new_relics()]
        made = [card for relic in makers for card in self.relic_stats.get(relic, [])]
        expected = [*map(_plain, made or floor.listed("cards_obtained"))]
        if "Omamori" in self._relics():
            expected = [card for card in expected if table("cards")[card]["type"] != "Curse"]
        if expected:
            changed = floor.listed("cards_transformed", "cards_removed")
            missing = _without(expected, [*gained, *map(_plain, changed)])
            self._check("cards from events and relics", expected, gained, or_if=not missing)

    def _check_relics(self) -> None:
        floor, found = self.floor, sorted({*self.shown["relics"], *self._new_relics()})
        recorded = {*floor.relics_taken, *floor.relics_left, *floor.listed("relics_obtained")}
        for relic in sorted(recorded):
            self._check("relics", relic, found, or_if=relic in found)

    def _check_potions(self) -> None:
        recorded, shown = sorted(self.floor.potions), sorted(self.shown["potions"])
        # With Sozu, a potion that is clicked on vanishes from both of the record's lists.
        if self.history.detailed and "Sozu" not in self._relics():
            if self.fought or recorded or shown:
                self._check("potions", recorded, shown)
        elif recorded:
            self._check("potions", recorded, shown, or_if=not _without(recorded, shown))
        if not self.history.detailed and BREW in recorded + self.floor.purchases:
            self.dropped |= {"potions", "shop bills"}

    def _check_brew(self, potions: list[str]) -> None:
        self.floor.potions_used.remove(BREW)
        if self.floor.brewed:
            self._check("potions", self.floor.brewed[0], potions[0])
        while potions and self.floor.brewed[:1] == potions[:1]:
            self.floor.brewed.pop(0)
            potions.pop(0)

    def _check_numbers(self, hero: dict[str, int]) -> None:
        state = self.run.state()
        gold = state["gold"]
        if self.run.room == "$":
            self._check("shop bills", hero["gold"], gold)
        elif not self.fought:
            self._check("gold outside fights", hero["gold"], gold)
        elif self.fought[-1] not in THIEVES:
            is_greed = hero["gold"] - gold in HAND_OF_GREED_GOLD
            self._check("gold rewards", hero["gold"], gold, or_if=is_greed)
        if self.history.detailed and not self.fought and not self.floor.potions_used:
            recorded, found = ([each["hp"], each["max_hp"]] for each in (hero, state))
            self._check("HP outside fights", recorded, found)

    # Screens

    def _blessing(self) -> list[str]:
        return [self.record["neow_bonus"], self.record["neow_cost"]]

    def _meet_neow(self) -> None:
        offer = self.run.offer()["neow"]
        bonuses = self.record.get("neow_bonuses_skipped_log", [])
        costs = self.record.get("neow_costs_skipped_log", [])
        recorded = sorted([self._blessing(), *map(list, zip(bonuses, costs, strict=True))])
        is_offered = len(recorded) == 1 and recorded[0] in offer
        self._require("Neow's offer", recorded, sorted(offer), or_if=is_offered)
        self._apply(f"event {offer.index(self._blessing())}")

    def _on_map(self) -> None:
        self._end_floor()
        row = self.run.position[1] + 1
        if row == 0:
            self._plan_route()
        if "boss" in self.run.legal():
            return self._apply("boss")
        self._apply(f"map {self.route[min(row, len(self.route) - 1)]}")

    def _plan_route(self) -> None:
        symbols, plan = self.history.path(self.run.act), self.run.act_plan()
        if not symbols:
            raise _Diverged
        burning_row = self.record.get("green_key_taken_log", 0) - self.run.floor - 1
        route = find_route(plan, symbols, burning_row)
        self._require("paths", "".join(symbols), "no such route", or_if=bool(route))
        self.route = route or []

    def _on_combat(self) -> None:
        run, floor = self.run, self.floor
        assert run.encounter is not None
        if not floor.fights:
            if floor.number == self.history.last_floor:
                raise _Diverged
            self._require("? rooms and events", "no fight", run.encounter)
        recorded = floor.fights.pop(0)
        if run.room != "?":
            kind = table("encounters")[run.encounter]["kind"]
            self._check(FIGHT_KINDS[kind], recorded, run.encounter)
        elif run.event != "MindBloom":  # the record does not say which boss came
            self._check("event fights", recorded, run.encounter)
        self.fought.append(run.encounter)
        # A brew was drunk in the fight, and not after it, if that gives the recorded potions.
        while BREW in floor.potions_used:
            if run.copy().spend_brew(in_fight=True)[:1] != floor.brewed[:1]:
                break
            self._check_brew(run.spend_brew(in_fight=True))
        fled = floor.number in self.empty_handed
        run.skip_fight(fled=fled, smoke_bomb="SmokeBomb" in floor.potions_used)
        if run.act == LAST_ACT and run.screen == "map" and floor.number < run.floor:
            # Act 3's last fight, the door and the healing between acts came in one step.
            self.floor = self.history.floor(run.floor)
            self.fought, self.options = [run.encounter], []
            run.set_hero(self.floor.hero or {})

    def _on_event(self) -> None:
        if not self.floor.event:
            raise _Diverged
        if self.run.event == "Match and Keep!":
            return self._match_cards()
        options = self.run.event_options()
        if self.floor.event.get("relics_lost") and self.run.event == "N'loth":
            self.options = [int(options[1]["lose_relic"] in self.floor.event["relics_lost"])]
        if self.run.event == "Scrap Ooze" and self.floor.event["player_choice"] != "Success":
            self.ooze_damage += options[0]["damage"] - ("TungstenRod" in self._relics())
            self.options = [0] * (self.ooze_damage <= self.floor.event["damage_taken"])
        place = self.options.pop(0) if self.options else len(options) - 1
        self._require("choices", options[place] | {"enabled": True}, options[place])
        self.run.apply(f"event {sum(option['enabled'] for option in options[:place])}")

    def _match_cards(self) -> None:
        board = [card and _plain(card) for card in self.run.offer()["cards"]]
        legal, picks = self.run.legal(), [*map(_plain, self.picks)]
        pairs = [(a, b) for a, b in combinations(range(len(board)), 2) if f"match {a} {b}" in legal]
        wanted = [(a, b) for a, b in pairs if board[a] == board[b] and board[a] in picks]
        first, second = (wanted or [(a, b) for a, b in pairs if board[a] != board[b]] or pairs)[0]
        self.run.apply(f"match {first} {second}")

    def _on_grid(self) -> None:
        offer = self.run.offer()
        if offer["kind"] == "transform_upgrade":
            return self._use_astrolabe()
        if offer["kind"] == "obtain":
            self.shown["cards"].append(offer["cards"])
        if offer["kind"] == "bottle":
            bottled = self.relic_stats.get(self._relics()[-1])
            self.picks.insert(0, str(bottled))
        for spell in (str, _plain):
            cards = [*map(spell, offer["cards"])]
            for card in self.picks:
                if spell(card) in cards:
                    self.picks.remove(card)
                    return self.run.apply(f"pick {cards.index(spell(card))}")
        self.run.apply("pick 0")

    def _use_astrolabe(self) -> None:
        """The record has the new cards but not the old, so this looks for ones that give them."""

        def result(pick: int, place: int) -> str:
            run = self.run.copy()
            run.apply(f"pick {pick}")
            while run.screen == "grid":
                run.apply("pick 0")
            return _plain(run.state()["deck"][place])

        offer = self.run.offer()
        made = self.relic_stats.get("Astrolabe", [])
        place = -offer["remaining"]
        picks = range(len(offer["cards"]) if made else 0)
        fitting = (pick for pick in picks if result(pick, place) == made[place])
        self.run.apply(f"pick {next(fitting, 0)}")

    def _on_rewards(self) -> None:
        run, floor = self.run, self.floor
        offer = run.offer()
        for kind, shown in self.shown.items():
            shown += offer[kind]
        for _ in offer["gold"]:
            run.apply("gold 0")
        for relic in [*floor.relics_taken, *floor.listed("relics_obtained")]:
            if relic in run.offer()["relics"]:
                run.apply(f"relic {run.offer()['relics'].index(relic)}")
                while run.screen == "grid":
                    self._on_grid()
        for recorded in floor.card_offers:
            self._take_card(recorded)
        key = run.offer().get("key")
        took_green = self.record.get("green_key_taken_log", floor.number) == floor.number
        if key == "B" or (key == "G" and took_green):
            run.apply("key")
        if run.room == "B":
            self._end_floor()
        run.apply("leave")

    def _take_card(self, recorded: Entry) -> None:
        picked = _plain(recorded["picked"])
        cards = {picked, *map(_plain, recorded["not_picked"])}
        for index, offer in enumerate(self.run.offer()["cards"]):
            names = [*map(_plain, offer)]
            if cards.issuperset(names):
                if picked in names:
                    self.run.apply(f"card {index} {names.index(picked)}")
                elif picked != "SKIP":
                    self._apply(f"bowl {index}")
                return

    def _on_chest(self) -> None:
        self.run.apply("leave" if self.floor.number in self.empty_handed else "open")

    def _on_boss_relic(self) -> None:
        offers, offered = self.record["boss_relics"], self.run.offer()["relics"]
        if self.run.act > len(offers):
            raise _Diverged
        recorded = offers[self.run.act - 1]
        picked = [recorded["picked"]] if "picked" in recorded else []
        self._require("boss relic offers", sorted(picked + recorded["not_picked"]), sorted(offered))
        self.run.apply(f"relic {offered.index(picked[0])}" if picked else "leave")

    def _on_rest(self) -> None:
        choice = self.floor.campfire.get("key", "leave")
        action = CAMPFIRE.get(choice, choice.lower())
        if action == "leave" and action not in self.run.legal():
            raise _Diverged
        self._apply(action)

    def _on_shop(self) -> None:
        run, floor = self.run, self.floor
        run.set_hero({"gold": self._hero("gold") + CREDIT})
        restocked: set[int] = set()
        for item in floor.purchases:
            self._buy(item, restocked)
        for _ in floor.removals:
            self._apply("buy_remove")
            self._on_grid()
        if floor.unsold:
            self._check_unsold(floor.unsold, restocked)
        run.set_hero({"gold": max(0, self._hero("gold") - CREDIT)})
        run.apply("leave")

    def _buy(self, item: str, restocked: set[int]) -> None:
        """`restocked` has the slots that The Courier filled by the game's unseeded generator."""
        run, name = self.run, _plain(item)
        ware = next((kind for kind in ("relic", "potion") if name in table(f"{kind}s")), "card")
        wares, cards = run.offer()[f"{ware}s"], table("cards")
        stock = [item_and_price and _plain(item_and_price[0]) for item_and_price in wares]
        unseeded = restocked if ware == "card" else set()
        slots = [slot for slot, found in enumerate(stock) if found == name and slot not in unseeded]
        slots.sort(key=lambda slot: wares[slot][1])
        if not slots:
            slots = [slot for slot in unseeded if cards[stock[slot]]["type"] == cards[name]["type"]]
        if not self._check(SHOP_KINDS[ware], name, stock, or_if=bool(slots)):
            return
        deck = self._hero("deck")
        run.set_hero({"potions": [None] * len(self._hero("potions"))})
        self._apply(f"buy_{ware} {slots[0]}")
        if ware == "card":
            if stock[slots[0]] != name:
                run.set_hero({"deck": [*deck, item]})
            if "The Courier" in self._relics() and cards[name]["color"] == "Red":
                restocked.add(slots[0])
        while run.screen != "shop":
            getattr(self, f"_on_{run.screen}")()

    def _check_unsold(self, unsold: Entry, restocked: set[int]) -> None:
        offer = self.run.offer()
        for ware, kind in SHOP_KINDS.items():
            unseeded = restocked if ware == "card" else set()
            seeded = (each for slot, each in enumerate(offer[f"{ware}s"]) if slot not in unseeded)
            stock = [_plain(item) for item, _ in filter(None, seeded)]
            recorded = [*map(_plain, unsold[f"{ware}s"])]
            fits = not _without(stock, recorded) and len(stock) + len(unseeded) == len(recorded)
            self._check(kind, recorded, stock, or_if=fits)
