"""Works out on which floor a history's hero gained, upgraded and lost each card and relic.

The game records most changes. The rest show as a difference between those and the final deck and
relics, which are listed in the order gained. Each is put down to something that makes such changes,
such as Pandora's Box, or else spread over the floors on which it can have happened.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from envs.errors import SparringError
from envs.slay.conformance.history_file import NOT_CARDS, Floor, History, plain
from envs.slay.content import table
from evaluation.advisor.review.run_file import MAX_ENTRIES

#: The floor of what the hero starts with, and of what never happens.
START, NEVER = -1, MAX_ENTRIES + 1
ANY_NUMBER = MAX_ENTRIES
MAX_UPGRADES = 99
OMAMORI_USES, BELL_RELICS = 2, 3
STARTER_UPGRADES = ("Black Blood", "Ring of the Serpent", "FrozenCore", "HolyWater")
NEOWS_RELICS = ("RANDOM_COMMON_RELIC", "ONE_RARE_RELIC", "BOSS_RELIC", "THREE_ENEMY_KILL")
EGGS = {"Attack": "Molten Egg 2", "Skill": "Toxic Egg 2", "Power": "Frozen Egg 2"}

Fits = Callable[[str], bool]
Rule = tuple[int, Fits]


def type_of(card: str) -> str | None:
    return table("cards").get(card, {}).get("type")


def _any(card: str) -> bool:
    return True


def _is_basic(card: str) -> bool:
    return card.startswith(("Strike_", "Defend_"))


def _is(kind: str) -> Fits:
    return lambda card: type_of(card) == kind


def _no_curse(card: str) -> bool:
    return type_of(card) != "Curse"


def _is_strike(card: str) -> bool:
    return card.startswith("Strike_")


class Cause(NamedTuple):
    """How many cards something changes with no record, and which."""

    gain: Rule = (0, _any)
    lose: Rule = (0, _any)
    upgrade: Rule = (0, _any)


A_CURSE = Cause(gain=(1, _is("Curse")))
#: By Neow's gift or price, a relic, an event's choice or a fight.
UNRECORDED = {
    "CURSE": A_CURSE,
    "ONE_RANDOM_RARE_CARD": Cause(gain=(1, _no_curse)),
    "REMOVE_CARD": Cause(lose=(1, _any)),
    "REMOVE_TWO": Cause(lose=(2, _any)),
    "TRANSFORM_CARD": Cause(gain=(1, _no_curse), lose=(1, _any)),
    "TRANSFORM_TWO_CARDS": Cause(gain=(2, _no_curse), lose=(2, _any)),
    "UPGRADE_CARD": Cause(upgrade=(1, _any)),
    "Astrolabe": Cause(gain=(3, _any), lose=(3, _any)),
    "Calling Bell": A_CURSE,
    "DollysMirror": Cause(gain=(1, _any)),
    "Empty Cage": Cause(lose=(2, _any)),
    "Necronomicon": A_CURSE,
    # It gains as many as it loses.
    "Pandora's Box": Cause(lose=(ANY_NUMBER, _is_basic)),
    "Tiny House": Cause(upgrade=(1, _any)),
    "War Paint": Cause(upgrade=(2, _is("Skill"))),
    "Whetstone": Cause(upgrade=(2, _is("Attack"))),
    "Became a vampire": Cause(lose=(ANY_NUMBER, _is_strike)),
    "Became a vampire (Vial)": Cause(lose=(ANY_NUMBER, _is_strike)),
    "Simplicity": Cause(upgrade=(ANY_NUMBER, _is_basic)),
    "MindBloom Upgrade": Cause(upgrade=(ANY_NUMBER, _any)),
    "cursed chest": A_CURSE,
    "Writhing Mass": Cause(gain=(1, lambda card: card == "Parasite")),
    # A custom run may start with any deck.
    "custom": Cause(gain=(ANY_NUMBER, _any), lose=(ANY_NUMBER, _any)),
}


@dataclass(eq=False)
class Item:
    """A card or a relic."""

    id: str
    #: The first and the last floor on which it can have come. They are equal once it is dated.
    gained: int
    gained_by: int
    lost: int = NEVER
    #: The floor of each upgrade.
    upgrades: list[int] = field(default_factory=list)

    def is_held(self, floor: int) -> bool:
        return self.gained <= floor < self.lost

    def spelt(self, floor: int = NEVER) -> str:
        count = sum(upgraded <= floor for upgraded in self.upgrades)
        return f"{self.id}+{count}" if count else self.id

    def date(self, floor: int) -> None:
        self.gained = self.gained_by = floor

    @property
    def is_dated(self) -> bool:
        return self.gained == self.gained_by

    @property
    def last_seen(self) -> int:
        return max([self.gained, *self.upgrades])


def upgrades_of(card: str) -> int:
    _, plus, count = card.partition("+")
    return min(int(count), MAX_UPGRADES) if count.isascii() and count.isdigit() else len(plus)


class Belongings:
    """`floors` are all of the history's, and `chests` the floors of its bosses' chests."""

    def __init__(self, history: History, floors: Sequence[Floor], chests: Sequence[int]) -> None:
        self._record, self._floors, self._last = history.record, floors, len(floors) - 1
        self._starter = table("characters")[self._record["character_chosen"]]
        self.cards: list[Item] = []
        #: Those that the record dates nowhere, and that nothing explains.
        self.guessed: list[Item] = []
        #: The floors on which Omamori stopped a curse.
        self.warded: list[int] = []
        self.relics = self._date_relics(chests)
        self._held: dict[str, list[Item]] = defaultdict(list)
        #: A card for each upgrade that it turns out to have, and that the record does not date.
        self._owed: list[Item] = []
        self._follow_record()
        self._explain_the_rest()

    def has(self, relic: str, floor: int) -> bool:
        return relic in self.relics and self.relics[relic].is_held(floor)

    def _date_relics(self, chests: Sequence[int]) -> dict[str, Item]:
        final, starter = self._record["relics"], self._starter["relic"]
        gained = {starter: START}
        lost: dict[str, int] = {}
        for chest, offer in zip(chests, self._record["boss_relics"], strict=False):
            gained |= {offer["picked"]: chest} if "picked" in offer else {}
        for floor in self._floors:
            bought = [item for item in floor.purchases if item in final or item in table("relics")]
            for relic in (*floor.relics_taken, *floor.listed("relics_obtained"), *bought):
                gained.setdefault(relic, floor.number)
            lost |= dict.fromkeys(floor.listed("relics_lost"), floor.number)
        relics = {
            relic: Item(relic, gained.get(relic, 0), gained.get(relic, self._last))
            for relic in (*final, *gained, *lost)
        }
        # An upgrade of the starter takes its place in the order.
        swapped = next((relics[relic] for relic in STARTER_UPGRADES if relic in relics), None)
        lost.setdefault(starter, swapped.gained if swapped else 0)
        for relic in relics.keys() - {*final}:
            relics[relic].lost = lost.get(relic, self._last)
            relics[relic].gained_by = relics[relic].gained
        ordered = [relics[relic] for relic in dict.fromkeys(final) if relics[relic] is not swapped]
        _narrow(ordered)
        undated = [relic for relic in ordered if not relic.is_dated]
        if undated and undated[0].gained == 0 and self._record.get("neow_bonus") in NEOWS_RELICS:
            undated[0].date(0)
        if (bell := relics.get("Calling Bell")) in ordered:
            for relic in ordered[ordered.index(bell) + 1 :][:BELL_RELICS]:
                if relic in undated:
                    relic.date(bell.gained)
        self._spread(ordered)
        return relics

    def _follow_record(self) -> None:
        bane = ["AscendersBane"] * (self._record["ascension_level"] >= 10)
        for card in (*bane, *self._starter["deck"]):
            self._add(card, START, START)
        known = {*table("cards"), *map(plain, self._record["master_deck"])}
        for floor in self._floors:
            number, gifts = floor.number, floor.listed("cards_obtained")
            for card in (*floor.picks["remove"], *floor.picks["transform"]):
                if card:
                    self._take(card, max(number - 1, 0)).lost = number
            picked = [offer["picked"] for offer in floor.card_offers]
            # An event may list its card as a choice too.
            picked = [
                card for card in picked if plain(card) not in [*NOT_CARDS, *map(plain, gifts)]
            ]
            bought = [item for item in floor.purchases if plain(item) in known]
            for card in (*gifts, *picked, *bought):
                wards = self.has("Omamori", number - 1) and len(self.warded) < OMAMORI_USES
                if wards and type_of(card) == "Curse":
                    self.warded.append(number)
                else:
                    self._add(card, number, number)
            for card in filter(None, (*floor.picks["upgrade"], *floor.lessons)):
                held = self._held[plain(card)]
                fit = [each for each in held if not each.upgrades or each.id == "Searing Blow"]
                (fit[0] if fit else self._add(plain(card), 0, number)).upgrades.append(number)

    def _add(self, card: str, first: int, last: int) -> Item:
        if len(self.cards) > MAX_ENTRIES:
            raise SparringError(f"it has over {MAX_ENTRIES:,} cards")
        item = Item(plain(card), first, last, upgrades=[first] * upgrades_of(card))
        if not item.upgrades and first == last and self._has_egg(item):
            item.upgrades.append(first)
        self.cards.append(item)
        self._held[item.id].append(item)
        return item

    def _has_egg(self, card: Item) -> bool:
        return self.has(EGGS.get(type_of(card.id) or "", ""), card.gained - 1)

    def _take(self, card: str, by_floor: int) -> Item:
        """Out of the deck: its oldest copy, with the same upgrades if there is one."""
        if not (held := self._held[plain(card)]):
            self._add(plain(card), 0, by_floor)
        item = min(held, key=lambda each: len(each.upgrades) != upgrades_of(card))
        held.remove(item)
        self._owed += [item] * (upgrades_of(card) - len(item.upgrades))
        return item

    def _explain_the_rest(self) -> None:
        final = [self._take(card, self._last) for card in self._record["master_deck"]]
        for item, card in zip(final, self._record["master_deck"], strict=True):
            del item.upgrades[upgrades_of(card) :]
        # Where a card has several copies, their places do not tell which is which.
        copies = Counter(item.id for item in final)
        single = [item for item in final if copies[item.id] == 1]
        undated = [item for item in dict.fromkeys([*single, *self.cards]) if not item.is_dated]
        _narrow(single)
        gone, owed = [item for held in self._held.values() for item in held], self._owed
        for floor, cause in self._causes():
            lost = _pop(gone, cause.lose, [item for item in gone if item.last_seen < floor])
            for item in lost:
                item.lost = floor
            gain = (len(lost), _any) if cause is UNRECORDED["Pandora's Box"] else cause.gain
            could = [item for item in undated if item.gained <= floor <= item.gained_by]
            for item in _pop(undated, gain, could):
                item.date(floor)
                if cause is UNRECORDED["Astrolabe"] or self._has_egg(item):
                    item.upgrades += [floor] * len(_pop(owed, (1, _any), [item] * (item in owed)))
            could = [item for item in dict.fromkeys(owed) if item.gained_by <= floor < item.lost]
            for item in _pop(owed, cause.upgrade, could):
                item.upgrades.append(floor)
        self._spread(undated)
        for item, floor in zip(gone, _evenly(len(gone), 0, self._last), strict=True):
            item.lost = max(floor, item.last_seen + 1)
        for item in owed:
            item.upgrades.append((item.last_seen + min(item.lost, self._last) + 1) // 2)
        self.guessed += [*gone, *owed]

    def _causes(self) -> Iterator[tuple[int, Cause]]:
        record, by_floor = self._record, defaultdict(list)
        for relic in self.relics.values():
            by_floor[relic.gained].append(relic.id)
        if "neow_bonus_log" not in record:
            by_floor[0] += [record.get("neow_bonus", ""), record.get("neow_cost", "")]
        by_floor[0] += ["custom"] * bool(record.get("is_daily") or record.get("is_trial"))
        for floor in self._floors:
            name, choice = (floor.event.get(key, "") for key in ("event_name", "player_choice"))
            cursed = floor.room == "T" and self.has("Cursed Key", floor.number - 1)
            causes = [*by_floor[floor.number], choice, f"{name} {choice}", *floor.fights]
            for cause in (*causes, *["cursed chest"] * cursed):
                if cause in UNRECORDED:
                    yield floor.number, UNRECORDED[cause]

    def _spread(self, items: Sequence[Item]) -> None:
        undated = [item for item in items if not item.is_dated]
        self.guessed += undated
        for ends, group in groupby(undated, lambda item: (item.gained, item.gained_by)):
            alike = list(group)
            for item, floor in zip(alike, _evenly(len(alike), *ends), strict=True):
                item.date(floor)


def _narrow(ordered: Sequence[Item]) -> None:
    """An undated item came between its neighbours."""
    first = 0
    for item in ordered:
        if not item.is_dated:
            item.gained = min(first, item.gained_by)
        else:
            first = max(item.gained, 0)
    last = NEVER
    for item in reversed(ordered):
        if not item.is_dated:
            item.gained_by = max(min(last, item.gained_by), item.gained)
        elif item.gained != START:
            last = item.gained


def _pop(waiting: list[Item], rule: Rule, could: list[Item]) -> list[Item]:
    """Takes out of `waiting` those of `could` that the rule explains."""
    count, fits = rule
    explained = [item for item in could if fits(item.id)][:count]
    for item in explained:
        waiting.remove(item)
    return explained


def _evenly(count: int, first: int, last: int) -> list[int]:
    return [first + round((last - first) * (at + 1) / (count + 1)) for at in range(count)]
