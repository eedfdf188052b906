"""The hero on leaving each floor, rebuilt from a history's record with no use of its seed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from _sparring_native import slay

from envs.slay.conformance.history_file import Entry, Floor, History
from envs.slay.content import LAST_ACT, table
from evaluation.advisor.review.belongings import OMAMORI_USES, Belongings

#: Act 3's first boss, unless the Secret Portal skips floors.
THIRD_BOSS_FLOOR = 50
BOSS_FLOORS = (16, 33, THIRD_BOSS_FLOOR)
LAMENT, LIZARD_TAIL, FAIRY = "NeowsBlessing", "Lizard Tail", "FairyPotion"
LAMENT_FIGHTS, MATRYOSHKA_CHESTS, BELT_SLOTS = 3, 2, 2
NEOWS_GOLD = {"HUNDRED_GOLD": 100, "TWO_FIFTY_GOLD": 250}
#: The HP that comes with a relic, and so says nothing about the fight that gave it.
FRUITS = {"Strawberry": 7, "Pear": 10, "Mango": 14}


@dataclass(frozen=True)
class Page:
    """One floor. Its figures and potions are those with which the hero left it."""

    record: Floor
    act: int
    #: Its number in a run that skips no floor.
    usual_number: int
    hp: int
    max_hp: int
    gold: int
    potions: tuple[str, ...]
    #: Of the potions that the hero came with.
    drunk: tuple[str, ...]
    #: The damage taken in each of its fights.
    damage: tuple[int, ...]


class Ledger:
    def __init__(self, history: History) -> None:
        self.history, self.record = history, history.record
        self.character = table("characters")[self.record["character_chosen"]]["name"]
        floors = [*map(history.floor, range(self.record["floors_played"] + 1))]
        bosses = [floor.number for floor in floors if floor.room == "B"]
        is_portal = len(bosses) > 2 and BOSS_FLOORS[1] < bosses[2] < THIRD_BOSS_FLOOR
        self.third_boss = bosses[2] if is_portal else THIRD_BOSS_FLOOR
        #: The floor between Act 3's last boss and Act 4.
        self.door = self.third_boss + 1 + (history.ascension == 20)
        self.chests = [floor + 1 for floor in BOSS_FLOORS[:2]]
        self.belongings = Belongings(history, floors, self.chests)
        self.pages: list[Page] = []
        self._start = slay.Run(0, history.ascension, character=self.character).state()
        for floor in floors[: history.last_floor + 1]:
            self.pages.append(self._page(floor))

    def deck(self, floor: int) -> list[str]:
        return [card.spelt(floor) for card in self.belongings.cards if card.is_held(floor)]

    def relics(self, floor: int) -> dict[str, int | None]:
        """Each with its counter, or None where the record does not tell it."""
        held = (relic for relic in self.belongings.relics.values() if relic.is_held(floor))
        return {relic.id: self._counter(relic.id, relic.gained, floor) for relic in held}

    def keys(self, floor: int) -> list[str]:
        """The game itself records only the ruby, so the others count as held from Act 3 on."""
        pages, record = self.pages[: floor + 1], self.record
        assumed = pages[-1].act >= 3 and not self.history.detailed
        chests = [page.record for page in pages if page.record.room == "T"]
        is_traded = (
            any(("blue_key_relic_skipped_log", c.number) in self.history.by_floor for c in chests)
            if self.history.detailed
            else "relics_obtained" in record and any(not chest.relics_taken for chest in chests)
        )
        held = {
            "ruby": any(page.record.campfire.get("key") == "RECALL" for page in pages),
            "emerald": assumed or record.get("green_key_taken_log", floor + 1) <= floor,
            "sapphire": assumed or is_traded,
        }
        return [key for key in held if held[key] or pages[-1].act == LAST_ACT]

    def boss(self, act: int) -> str | None:
        """The map shows it from the act's start. The record has it only if it was fought."""
        floors = (*BOSS_FLOORS[:2], self.third_boss)[act - 1 : act]
        fought = [name for floor in floors for name in self.history.floor(floor).fights]
        row = table("encounters").get(next(iter(fought), ""), {})
        return row["id"] if (row.get("kind"), row.get("act")) == ("Boss", act) else None

    def hp_after_fight(self, floor: int) -> int:
        page = self.pages[floor]
        fruit = sum(FRUITS.get(relic, 0) for relic in page.record.relics_taken)
        return max(page.hp - fruit, min(page.hp, 1))

    def _page(self, floor: Floor) -> Page:
        number, record = floor.number, self.record
        act = 1 + sum(number >= first for first in (*self.chests, self.door))
        skipped = (THIRD_BOSS_FLOOR - self.third_boss) * (number >= self.third_boss)
        fights = self.history.by_floor.get(("damage_taken", number), ())
        damage = tuple(max(fight.get("damage", 0), 0) for fight in fights)
        hero = floor.hero or (self._unrecorded(number, damage) if number else self._after_neow())
        is_last = number == record["floors_played"] and not record["victory"]
        max_hp = max(hero["max_hp"], 1)
        hp = min(max(hero["hp"], 0 if is_last else 1), max_hp)
        figures = hp, max_hp, max(hero["gold"], 0)
        return Page(floor, act, number + skipped, *figures, *self._potions(floor), damage)

    def _after_neow(self) -> Entry:
        record, start = self.record, self._start
        bonus, cost = record.get("neow_bonus", ""), record.get("neow_cost")
        max_hp = next(iter(record.get("max_hp_per_floor", ())), start["max_hp"])
        hp = start["hp"] - start["hp"] // 10 * 3 * (cost == "PERCENT_DAMAGE")
        gold = start["gold"] * (cost != "NO_GOLD") + NEOWS_GOLD.get(bonus, 0)
        return {"hp": hp + max(max_hp - start["max_hp"], 0), "max_hp": max_hp, "gold": gold}

    def _unrecorded(self, number: int, damage: tuple[int, ...]) -> Entry:
        """Early versions have no figures for the floor of a death."""
        before = self.pages[-1]
        died = number == self.record["floors_played"] and self.record.get("killed_by")
        hp = 0 if died else max(before.hp - sum(damage), 1)
        return {"hp": hp, "max_hp": before.max_hp, "gold": before.gold}

    def _potions(self, floor: Floor) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those left, and those drunk. Where the record does not say which, the oldest."""
        held = [*self.pages[-1].potions] if self.pages else []
        bought = [item for item in floor.purchases if item in table("potions")]
        gained = [*floor.potions, *floor.listed("potions_obtained"), *bought]
        gained += [*floor.brewed, *floor.alchemized]
        used = floor.potions_used
        if not self.history.detailed:
            count = self.record.get("potions_floor_usage", []).count(floor.number)
            used = [potion for potion in (*held, *gained) if potion != FAIRY][:count]
            used += [FAIRY] * (FAIRY in held and self._seems_revived(floor))
        drunk = _take_out(held, used)
        held += gained
        _take_out(used, drunk)
        _take_out(held, [*used, *floor.potions_discarded])
        belt = BELT_SLOTS * self.belongings.has("Potion Belt", floor.number)
        return tuple(held[-(len(self._start["potions"]) + belt) :]), tuple(drunk)

    def _seems_revived(self, floor: Floor) -> bool:
        fights = self.history.by_floor.get(("damage_taken", floor.number), ())
        return any(fight.get("damage", 0) >= self.pages[floor.number - 1].hp for fight in fights)

    def _counter(self, relic: str, gained: int, floor: int) -> int | None:
        since = [page.record for page in self.pages[max(gained, 0) + 1 : floor + 1]]
        match relic:
            case "NeowsBlessing":
                return max(LAMENT_FIGHTS - sum(len(each.fights) for each in since), 0)
            case "Lizard Tail":
                return int(not any(map(self._seems_revived, since)))
            case "Omamori":
                return OMAMORI_USES - sum(at <= floor for at in self.belongings.warded)
            case "Girya":
                return min(sum(each.campfire.get("key") == "LIFT" for each in since), 3)
            case "MawBank":
                return int(not any(each.purchases or each.removals for each in since))
            case "Matryoshka":
                return max(MATRYOSHKA_CHESTS - sum(each.room == "T" for each in since), 0)
        return None


def _take_out(items: list[Any], wanted: list[Any]) -> list[Any]:
    """Returns those that were there."""
    found = []
    for item in wanted:
        if item in items:
            items.remove(item)
            found.append(item)
    return found
