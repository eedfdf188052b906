"""A `.run` history as a story: from its seed as far as that agrees, and then from its record."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from envs.errors import SparringError, one_line
from envs.slay.content import LAST_ACT, name_of, table
from evaluation.advisor.review.ledger import Ledger, Page
from evaluation.advisor.review.rebuilt import Rebuilt
from evaluation.advisor.review.result import Outcome
from evaluation.advisor.review.run_file import read_history
from evaluation.advisor.review.seeded import Seeded, replay_from_seed
from evaluation.advisor.review.story import (
    BOSS_CHEST,
    DOOR,
    NEOW,
    ROOMS,
    Battle,
    Story,
    Visit,
    at_the_door,
    before_second_boss,
)

MAX_NAMED = 20


def history_story(record: Mapping[str, Any], origin: str, final_act: int | None) -> Story:
    try:
        history = read_history(record, origin)
        ledger = Ledger(history)
    except SparringError:
        raise
    # The types of a mod's fields are not all checked.
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise SparringError(
            f"{origin} is a damaged run history ({one_line(error)[:100]}). Give a file from the "
            "game's runs folder, as the game wrote it."
        ) from None
    return _Teller(ledger, final_act).story


class _Teller:
    def __init__(self, ledger: Ledger, final_act: int | None) -> None:
        self._ledger, record = ledger, ledger.record
        goal = final_act or _likely_goal(ledger)
        # An endless run starts Act 1 again at the door.
        stops = goal < LAST_ACT or record.get("is_endless")
        self._pages = ledger.pages[: ledger.door] if stops else ledger.pages
        self.story = story = Story(ledger.character, ledger.history.ascension, goal)
        self._seeded, self._rebuilt = replay_from_seed(ledger), Rebuilt(ledger, goal)
        self._rebuilt_from = self._seeded.end if self._seeded else 0
        story.outcome = self._outcome()
        for page in self._pages:
            number = page.record.number
            if number < self._rebuilt_from:
                assert self._seeded is not None
                story.decisions += [each for each in self._seeded.decisions if each.floor == number]
            else:
                story.decisions += self._rebuilt.decisions(number)
            story.battles += self._battle(page)
            # After the last boss of Act 4 there is a floor on which nothing happens.
            if page.record.room or page.record.fights or number <= ledger.door:
                story.visits.append(self._visit(page))
        story.notes += self._notes(final_act is None)

    def _outcome(self) -> Outcome:
        ledger, record = self._ledger, self._ledger.record
        if self.story.final_act < LAST_ACT:
            has_won = record["victory"] or record["floors_played"] >= ledger.door
        else:
            has_won = record["victory"] and record["floors_played"] > ledger.door
        return "won" if has_won else "lost" if self._pages[-1].hp == 0 else "unfinished"

    def _trusted(self, floor: int) -> Seeded | None:
        return self._seeded if floor < self._rebuilt_from else None

    def _visit(self, page: Page) -> Visit:
        floor, ledger = page.record, self._ledger
        number = floor.number
        room = NEOW if not number else ROOMS.get(floor.room or "", "")
        event, fights = floor.event.get("event_name"), [*filter(None, floor.fights)]
        what = name_of("encounters", fights[-1]) if fights else name_of("events", event or "")
        room = BOSS_CHEST if number in ledger.chests else DOOR if number == ledger.door else room
        visit = Visit(number, page.act, room, what, page.hp, page.max_hp, page.gold)
        is_third_boss = ledger.third_boss <= number < ledger.door
        if page.hp == 0 or number + 1 == ledger.door or (page.act, room) == (LAST_ACT, "boss"):
            return visit
        seeded = self._trusted(number)
        if is_third_boss:
            second = next(iter(ledger.history.floor(number + 1).fights), None)
            known = table("encounters").get(second or "", {}).get("kind") == "Boss"
            hero = self._rebuilt.hero(number).run
            visit.run = before_second_boss(hero, second if known else None)
        elif seeded and number in seeded.left:
            visit.run = seeded.left[number]
        else:
            visit.run = self._rebuilt.hero(number).run
        return visit

    def _battle(self, page: Page) -> Iterator[Battle]:
        """A floor's last fight. The record has no HP between the Colosseum's two."""
        ledger, number = self._ledger, page.record.number
        encounter = page.record.fights[-1] if page.record.fights else None
        was_given_up = page is ledger.pages[-1] and self.story.outcome == "unfinished"
        if not number or encounter not in table("encounters") or was_given_up:
            return
        before = ledger.pages[number - 1]
        hp = max(before.hp - sum(page.damage[:-1]), 1)
        potions = page.drunk if page.hp else before.potions
        if (seeded := self._trusted(number)) and number in seeded.fights:
            position = at_the_door(seeded.fights[number], self.story.final_act, potions, hp)
        else:
            position = self._rebuilt.hero(number - 1, number, hp=hp, potions=potions)
        hp = position.run.state()["hp"]
        yield Battle(number, position, encounter, hp, ledger.hp_after_fight(number))

    def _notes(self, goal_is_guessed: bool) -> Iterator[str]:
        ledger, record, first = self._ledger, self._ledger.record, self._rebuilt_from
        last = self._pages[-1].record.number
        if goal_is_guessed and last < ledger.door - 1 and self.story.outcome != "won":
            goal, other = ("the Heart", 3) if self.story.final_act == LAST_ACT else ("Act 3", 4)
            yield f"The goal is taken to be {goal}. For the other, give --final-act {other}."
        if modes := [mode for mode in ("daily", "trial", "endless") if record.get(f"is_{mode}")]:
            mode = {"trial": "a custom", "daily": "a daily"}.get(modes[0], "an endless")
            yield f"This is {mode} run, and is judged by the standard rules."
        if record["floors_played"] > last + 1:
            yield f"The floors after {last} are left out."
        if first <= last:
            floors = f"From floor {first} on the run" if first else "The run"
            yield (
                f"{floors} does not follow from its seed, as happens with mods, older versions and "
                "cards not yet unlocked. It is rebuilt from its record, on a typical map: paths, "
                "purchases and Neow's offer are not judged there, and bottles are empty."
            )
            if guessed := _named(item.id for item in ledger.belongings.guessed):
                yield f"When these came, went or were upgraded is guessed: {guessed}."
            if left_out := self._rebuilt.left_out:
                yield f"Left out, as a mod's or an older version's: {_named(left_out)}."
        fought = (name for page in self._pages for name in page.record.fights if name)
        if unknown := [name for name in fought if name not in table("encounters")]:
            yield f"Fights that are not judged, as their monsters are unknown: {_named(unknown)}."
        if not ledger.history.detailed and self.story.battles:
            yield (
                "The game does not record which potion you drank, which elite was burning, or the "
                "emerald and sapphire keys. The oldest potion is assumed, and the keys from Act 3 "
                "on. The Run History Plus mod records them."
            )


def _likely_goal(ledger: Ledger) -> int:
    """The Heart for a player who took a key, or at Ascension 20, unless the run shows otherwise."""
    record, last = ledger.record, ledger.pages[-1].record.number
    if record.get("is_endless"):
        return 3
    if last > ledger.door:
        return LAST_ACT
    keys = ledger.keys(last)
    if record["victory"] or (last >= ledger.third_boss and len(keys) < 3):
        return 3
    has_key = bool(keys) if ledger.history.detailed else "ruby" in keys
    return LAST_ACT if has_key or ledger.history.ascension == 20 else 3


def _named(ids: Iterable[str]) -> str:
    names = [*dict.fromkeys(name_of("relics", name_of("cards", each)) for each in ids)]
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more
