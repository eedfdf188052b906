"""Follows a `.run` history through the engine: all that the seed and the recorded choices decide.

A history has no card plays, so each fight is skipped. What it changed is read from the record, and
so are HP and gold after each floor.
"""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from itertools import combinations, product
from typing import Any, Self

from _sparring_native import slay

from envs.slay.conformance.history_checks import (
    ALCHEMIZE,
    ALL_THIEVES,
    BREW,
    IMPLANTER,
    FloorChecks,
    without,
)
from envs.slay.conformance.history_file import Entry, Floor, find_route, plain
from envs.slay.conformance.history_reading import Stop
from envs.slay.content import LAST_ACT, table

#: Foreign Influence draws on the card stream for each of its three cards, and for each repeat.
FOREIGN_DRAWS = (0, *range(3, 41))
#: Alchemize draws a potion even with no room for it, and the record has only those that were kept.
MAX_LOST_POTIONS = 8
#: The Secret Portal waits for so many seconds of play.
PORTAL_SECONDS = 800
#: Lent in a shop, so that no purchase is refused and the bill can be compared afterwards.
CREDIT = 10_000
MAX_JOUSTS = 200
SHOP_KINDS = {"card": "card offers", "relic": "relics", "potion": "potions"}
CAMPFIRE = {"PURGE": "toke"}
FIGHT_KINDS = {
    "Weak": "hallway fights",
    "Strong": "hallway fights",
    "Elite": "elites",
    "Boss": "bosses",
}


def _upgradable(card: str) -> bool:
    return table("cards")[card]["type"] not in ("Status", "Curse")


class Replay(FloorChecks):
    #: The columns of the act's path.
    route: list[int]

    def follow(self) -> Self:
        with suppress(Stop):
            if self.floor_number == 0:
                self._meet_neow()
            else:
                self._begin_floor()
            while not self.run.outcome:
                if self.run.floor != self.floor.number:
                    self._reach_floor(self.run.floor)
                    self._begin_floor()
                getattr(self, f"_on_{self.run.screen}")()
        if not self.misses:
            with suppress(Stop):
                self._check_ending()
        return self

    def found_options(self) -> tuple[str, ...]:
        bosses = [f"first_bosses={boss}" for boss in self.options["first_bosses"]]
        return (*["rng_fix"] * self.options["rng_fix"], *bosses)

    # The start

    def _meet_neow(self) -> None:
        record = self.record
        self.options: dict[str, Any] = {"rng_fix": self._ask("RNG Fix", (False, True))}
        self.options["first_bosses"] = self._ask("new profile", self.history.first_bosses())
        blessing = [record.get("neow_bonus"), record.get("neow_cost")]
        skipped = [record.get(f"neow_{kind}_skipped_log", []) for kind in ("bonuses", "costs")]
        recorded = [blessing, *map(list, zip(*skipped, strict=True))]
        self._start(two_options=len(recorded) == 2)
        if len(recorded) == 1 and blessing not in self.run.offer()["neow"]:
            self._start(two_options=True)
        # From Ascension 1 to 14, the note needs a higher one to be unlocked.
        if 0 < self.history.ascension < 15 and self._ask("highest Ascension", (False, True)):
            self.run.allow_event("NoteForYourself", False)
        offer = self.run.offer()["neow"]
        if not blessing[0]:  # the run was given up at once, or is a profile's first
            hero = {key: self._hero(key) for key in ("hp", "max_hp")}
            self.run.apply("event 1")
            return self.run.set_hero(hero)
        is_offered = len(recorded) == 1 and blessing in offer
        self._require("Neow's offer", sorted(recorded), sorted(offer), or_if=is_offered)
        self._apply(f"event {offer.index(blessing)}")

    def _start(self, two_options: bool) -> None:
        history = self.history
        self.run = slay.Run(
            history.seed,
            history.ascension,
            LAST_ACT,
            character=self.record["character_chosen"],
            two_option_neow=two_options,
            **self.options,
        )
        self._begin_floor()

    # The map and fights

    def _on_map(self) -> None:
        self._end_floor()
        row = self.run.position[1] + 1
        if row == 0:
            self._plan_route()
        if "boss" in self.run.legal():
            if self.run.act == 3 and not self.history.detailed and self.history.path(LAST_ACT):
                self.run.gain_emerald_key()
            return self._apply("boss")
        if (ahead := self.history.floor(self.run.floor + 1)).room == "?":
            self._prepare_event(ahead)
        self._apply(f"map {self.route[min(row, len(self.route) - 1)]}")

    def _plan_route(self) -> None:
        symbols, plan = self.history.path(self.run.act), self.run.act_plan()
        if not symbols:
            raise Stop
        burning_row = self.record.get("green_key_taken_log", 0) - self.run.floor - 1
        if plan["burning_elite"] and not self.history.detailed and "Black Star" in self._relics():
            # The key would have left no room for a potion among that elite's rewards.
            burning_row = self._ask("burning elite", (-1, plan["burning_elite"]["y"]))
        route = find_route(plan, symbols, burning_row)
        self._require("paths", "".join(symbols), "no such route", or_if=bool(route))
        self.route, self.shrines = route or [], ()

    def _on_combat(self) -> None:
        run, floor = self.run, self.floor
        assert run.encounter is not None
        if not floor.fights:
            if floor.number == self.history.last_floor:
                raise Stop
            self._require("? rooms and events", "no fight", run.encounter)
        recorded = floor.fights.pop(0)
        if run.room != "?":
            kind = table("encounters")[run.encounter]["kind"]
            self._check(FIGHT_KINDS[kind], recorded, run.encounter)
        elif run.event != "MindBloom":  # the record does not say which boss came
            self._check("event fights", recorded, run.encounter)
        self.fought.append(run.encounter)
        self._follow_potions_made()
        self._follow_other_draws()
        fled = run.encounter in ALL_THIEVES and self._ask("thieves fled", (False, True))
        run.skip_fight(fled=fled, smoke_bomb=self._used_smoke_bomb())
        if self.fought[-1] == IMPLANTER and self._ask("implant", (False, True)):
            run.add_card("Parasite")
        if floor.lessons and run.screen != "combat":
            deck = self._hero("deck")
            for card in filter(deck.__contains__, floor.lessons):
                deck[deck.index(card)] += "+1"
            self._set_deck(deck)
        if run.act == LAST_ACT and run.screen == "map" and floor.number < run.floor:
            # Act 3's last fight, the door and the healing between acts came in one step.
            self.floor = self.history.floor(run.floor)
            run.set_hero(self.floor.hero or {})

    def _follow_potions_made(self) -> None:
        """Alchemize and Entropic Brew, in whichever order gives the recorded potions."""
        run, floor = self.run, self.floor
        lost = 0
        while floor.alchemized or BREW in floor.potions_used:
            first = run.copy().draw_potion(in_fight=True)
            if floor.alchemized[:1] == [first]:
                self._check("potions", floor.alchemized.pop(0), run.draw_potion(in_fight=True))
                lost = 0
            elif floor.brewed[:1] == [first] and self._brews_in_fight():
                self._check_brew(self._brew(run, in_fight=True))
            elif not floor.alchemized or floor.fights:
                break  # the brew was drunk after the fight, or another fight follows
            elif (lost := lost + 1) > MAX_LOST_POTIONS:
                self._check("potions", floor.alchemized.pop(0), first)
            else:
                run.draw_potion(in_fight=True)
        if ALCHEMIZE in self._cards():
            self._lose_potion_stream()
        if ALCHEMIZE in self._cards() and self.history.detailed:
            for _ in range(self._ask(f"potion draws {len(self.fought)}", range(MAX_LOST_POTIONS))):
                run.draw_potion(in_fight=True)

    def _brews_in_fight(self) -> bool:
        left = self.floor.potions_used.count(BREW)
        return left > 0 and self._ask(f"brew {left} in fight {len(self.fought)}", (True, False))

    def _follow_other_draws(self) -> None:
        run, floor, cards = self.run, self.floor, self._cards()
        if "ForeignInfluence" in cards or self.record["character_chosen"] == "WATCHER":
            run.waste_draws("card", self._ask(f"card draws {len(self.fought)}", FOREIGN_DRAWS))
        if self.history.detailed:
            run.waste_draws("misc", len(floor.lessons))
        elif "LessonLearned" in cards and run.room == "B":
            run.waste_draws("misc", self._ask("lessons", (0, 1, 2)))

    def _used_smoke_bomb(self) -> bool:
        floor = self.floor
        if self.history.detailed:
            return "SmokeBomb" in floor.potions_used
        if self.run.room == "B" or floor.card_offers or floor.potions or floor.relics_taken:
            return False
        return self._ask("smoke bomb", (False, True))

    # Events

    def _prepare_event(self, ahead: Floor) -> None:
        """Settles what an event depends on, and the record does not show."""
        run, history = self.run, self.history
        # A potion may have saved the hero from the event, or been drunk before it.
        held = "FairyPotion" if ahead.number < history.last_floor else None
        if ahead.event.get("event_name") == "WeMeetAgain":
            # Whether he has a potion to ask for moves the roll for his gold. Which one does not.
            holds = history.holds_potion(run.floor)
            held = "Block Potion" if self._ask("holds a potion", (holds, not holds)) else None
        run.set_hero({"potions": [held] + [None] * (len(self._hero("potions")) - 1)})
        # Loading a saved game brings the act's shrines back.
        reloaded = self._ask("reloaded", (False, True)) if self.shrines else False
        if reloaded:
            for shrine in self.shrines:
                run.allow_event(shrine, True)
        if run.act == 3 and "SecretPortal" not in history.events_before(ahead.number):
            times = self.record.get("floor_exit_playtime", [])[run.floor - 1 : run.floor]
            late = times[0] >= PORTAL_SECONDS if times else self._ask("portal", (True, False))
            run.allow_event("SecretPortal", late)

    def _on_event(self) -> None:
        run, event = self.run, self.floor.event
        if not event and self.floor.number == self.history.last_floor:
            raise Stop
        if run.event == "Match and Keep!":
            return self._match_cards()
        options = run.event_options()
        if not event:
            return self._guess_option(sum(option["enabled"] for option in options))
        if event.get("relics_lost") and run.event == "N'loth":
            self.event_options = [int(options[1]["lose_relic"] in event["relics_lost"])]
        if run.event == "Scrap Ooze" and event["player_choice"] != "Success":
            self.ooze_damage += options[0]["damage"] - ("TungstenRod" in self._relics())
            self.event_options = [0] * (self.ooze_damage <= event["damage_taken"])
        place = self.event_options.pop(0) if self.event_options else len(options) - 1
        self._require("choices", options[place] | {"enabled": True}, options[place])
        action = f"event {sum(option['enabled'] for option in options[:place])}"
        if run.event == "The Joust":
            self._rig_joust(action, won=event["gold_gain"] > 0)
        self._choose(action)
        if run.event == "NoteForYourself" and event.get("cards_obtained"):
            self._trade_note(event["cards_obtained"][0], event["cards_removed"][0])
        if (given := options[place]["lose_card"]) and event.get("cards_removed"):
            self._take_instead(event["cards_removed"][0], given)

    def _guess_option(self, count: int) -> None:
        """The game leaves some choices out of its record."""
        self.pages += 1
        self.run.apply(f"event {self._ask(f'option {self.pages}', range(count)[::-1])}")

    def _rig_joust(self, bet: str, won: bool) -> None:
        """Its winner does not follow from the seed. The stake and the prize are still checked."""
        for _ in range(MAX_JOUSTS):
            trial = self.run.copy()
            trial.apply(bet)
            if (trial.state()["gold"] > self._hero("gold")) == won:
                return
            self.run.waste_draws("misc", 1)

    def _trade_note(self, taken: str, left: str) -> None:
        """Its card is one that an earlier run left."""
        self.run.add_card(taken)
        deck = self._hero("deck")
        place = deck.index(left) if left in deck else self._cards().index(plain(left))
        del deck[place]
        self._set_deck(deck, [at - (at > place) for at in self.run.bottled if at != place])

    def _take_instead(self, recorded: str, given: str) -> None:
        """A roll on the deck depends on its order, and so on which of equal cards once left it."""
        cards = self._cards()
        if plain(recorded) != plain(given) and plain(recorded) in cards:
            deck = self._hero("deck")
            deck[cards.index(plain(recorded))] = given
            self._set_deck(deck)

    def _match_cards(self) -> None:
        board = [card and plain(card) for card in self.run.offer()["cards"]]
        legal, kept = self.run.legal(), self.floor.picks["obtain"]
        picks = [*map(plain, kept)]
        pairs = [(a, b) for a, b in combinations(range(len(board)), 2) if f"match {a} {b}" in legal]
        wanted = [(a, b) for a, b in pairs if board[a] == board[b] and board[a] in picks]
        first, second = (wanted or [(a, b) for a, b in pairs if board[a] != board[b]] or pairs)[0]
        if wanted:
            del kept[picks.index(board[first])]
        self.run.apply(f"match {first} {second}")

    # Cards and rewards

    def _on_grid(self) -> None:
        offer = self.run.offer()
        if offer["kind"] == "obtain":
            self.shown["cards"].append(offer["cards"])
        picks = self.floor.picks.get(offer["kind"], [])
        if offer["kind"] == "bottle":
            picks = [str(self.history.relic_stats.get(self._relics()[-1]))]
        for card, spell in product(picks, (str, plain)):
            if spell(card) in (cards := [*map(spell, offer["cards"])]):
                picks.remove(card)
                return self._choose(f"pick {cards.index(spell(card))}")
        self.run.apply(f"pick {self._unrecorded_pick(offer)}")

    def _unrecorded_pick(self, offer: Entry) -> int:
        """The likeliest, by what the deck comes to hold."""
        if changes_deck := offer["kind"] not in ("upgrade", "bottle"):
            self.dropped.add("final decks")
        later = [*self.record["master_deck"], *self.history.removed_after(self.floor.number)]
        cards = [*map(plain, offer["cards"])]
        spare = Counter(cards)
        spare.subtract(map(plain, later))
        leaves = changes_deck and offer["kind"] != "duplicate"
        picks = sorted(range(len(cards)), key=lambda pick: spare[cards[pick]], reverse=leaves)
        if offer["kind"] == "transform_upgrade":
            picks.sort(key=lambda pick: not self._gives_astrolabes_card(pick, offer["remaining"]))
        different = [pick for pick in picks if cards.index(cards[pick]) == pick]
        pick = self._ask(f"pick {len(cards)}", different) if changes_deck else picks[0]
        self.replaced += (cards[pick],) * leaves
        return pick

    def _gives_astrolabes_card(self, pick: int, remaining: int) -> bool:
        """The mod records its new cards, but not the old."""
        if len(made := self.history.relic_stats.get("Astrolabe", [])) < remaining:
            return False
        run = self.run.copy()
        run.apply(f"pick {pick}")
        while run.screen == "grid":
            run.apply("pick 0")
        return plain(run.state()["deck"][-remaining]) == plain(made[-remaining])

    def _on_rewards(self) -> None:
        run, floor = self.run, self.floor
        offer = run.offer()
        for kind, shown in self.shown.items():
            shown += offer[kind]
        as_poor = floor.hero and floor.hero["gold"] == self._hero("gold")
        if offer["gold"] and not (as_poor and self._ask("left gold", (False, True))):
            for _ in offer["gold"]:
                run.apply("gold 0")
        kept = [relic for relic in offer["relics"] if relic in self.record["relics"]]
        for relic in [*floor.relics_taken, *floor.listed("relics_obtained"), *kept]:
            if relic in run.offer()["relics"] and relic not in self._relics():
                run.apply(f"relic {run.offer()['relics'].index(relic)}")
                while run.screen == "grid":
                    self._on_grid()
        for recorded in floor.card_offers:
            self._take_card(recorded)
        if not floor.card_offers:
            self.unrecorded += tuple(plain(card) for cards in offer["cards"] for card in cards)
        key = run.offer().get("key")
        took_green = self.record.get("green_key_taken_log", floor.number) == floor.number
        if key == "B" or (key == "G" and took_green):
            run.apply("key")
        if run.room == "B":
            self._end_floor()
        (self._choose if floor.card_offers else run.apply)("leave")

    def _take_card(self, recorded: Entry) -> None:
        picked = plain(recorded["picked"])
        cards = {picked, *map(plain, recorded["not_picked"])}
        for index, offer in enumerate(self.run.offer()["cards"]):
            names = [*map(plain, offer)]
            if cards.issuperset(names):
                if picked in names:
                    self._choose(f"card {index} {names.index(picked)}")
                elif picked != "SKIP":
                    self._apply(f"bowl {index}")
                return

    def _on_chest(self) -> None:
        # One that gave no relic may have been left shut, or opened for its key.
        emptied = self.floor.relics_taken or self.floor.relics_left
        likeliest_first = ("open", "leave") if self._may_hold_key() else ("leave", "open")
        self.run.apply("open" if emptied else self._ask("chest", likeliest_first))

    def _may_hold_key(self) -> bool:
        """Without the mod's record of it, the last chest that gave no relic is the likeliest."""
        later = map(self.history.floor, range(self.floor.number + 1, self.history.last_floor))
        is_last = all(floor.room != "T" or floor.relics_taken for floor in later)
        return is_last and not self.history.detailed

    def _on_boss_relic(self) -> None:
        offers, offered = self.record["boss_relics"], self.run.offer()["relics"]
        if self.run.act > len(offers):
            raise Stop
        recorded = offers[self.run.act - 1]
        picked = [recorded["picked"]] if "picked" in recorded else []
        self._require("boss relic offers", sorted(picked + recorded["not_picked"]), sorted(offered))
        self._choose(f"relic {offered.index(picked[0])}" if picked else "leave")

    def _on_rest(self) -> None:
        choice = self.floor.campfire.get("key", "leave")
        action = CAMPFIRE.get(choice, choice.lower())
        if action == "leave" and "LessonLearned" in self._cards() and not self.history.detailed:
            # It may have left nothing to upgrade.
            self._set_deck([f"{card}+1" if _upgradable(card) else card for card in self._cards()])
        if action == "leave" and action not in self.run.legal():
            raise Stop
        self._apply(action)

    # Shops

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
        self._choose("leave")

    def _buy(self, item: str, restocked: set[int]) -> None:
        """`restocked` has the slots that The Courier filled by the game's unseeded generator."""
        run, name = self.run, plain(item)
        ware = next((kind for kind in ("relic", "potion") if name in table(f"{kind}s")), "card")
        wares, cards = run.offer()[f"{ware}s"], table("cards")
        stock = [item_and_price and plain(item_and_price[0]) for item_and_price in wares]
        unseeded = restocked if ware == "card" else set()
        slots = [slot for slot, found in enumerate(stock) if found == name and slot not in unseeded]
        slots.sort(key=lambda slot: wares[slot][1])
        if not slots:
            slots = [slot for slot in unseeded if cards[stock[slot]]["type"] == cards[name]["type"]]
        if not self._check(SHOP_KINDS[ware], name, stock, or_if=bool(slots)) or not slots:
            return
        slot = self._ask(f"{name} {self._hero('gold')}", slots) if len(slots) > 1 else slots[0]
        deck = self._hero("deck")
        run.set_hero({"potions": [None] * len(self._hero("potions"))})
        self._apply(f"buy_{ware} {slot}")
        if ware == "card":
            if stock[slot] != name:
                self._set_deck([*deck, item])
            if "The Courier" in self._relics() and cards[name]["color"] != "Colourless":
                restocked.add(slot)
        while run.screen != "shop":
            getattr(self, f"_on_{run.screen}")()

    def _check_unsold(self, unsold: Entry, restocked: set[int]) -> None:
        offer = self.run.offer()
        for ware, kind in SHOP_KINDS.items():
            unseeded = restocked if ware == "card" else set()
            seeded = (each for slot, each in enumerate(offer[f"{ware}s"]) if slot not in unseeded)
            stock = [plain(item) for item, _ in filter(None, seeded)]
            recorded = [*map(plain, unsold[f"{ware}s"])]
            fits = not without(stock, recorded) and len(stock) + len(unseeded) == len(recorded)
            if self._check(kind, recorded, stock, or_if=fits) and len(stock) > 1:
                self._settle(f"{ware} draws")
