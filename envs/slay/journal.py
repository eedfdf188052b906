"""What a replay says of a run: a row for each floor, its charts, its moments and its end."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from _sparring_native import slay

from envs.slay.content import card_name, name_of, table
from envs.slay.screens import KEYS, KEYS_NEEDED, action_text, option_text
from envs.slay.text import listed
from envs.slay.view import View
from envs.story import Beat, Facts, Levels, Moment

#: Losing this share of max HP to one move is a moment.
HEAVY_BLOW = 0.25
#: By the room's symbol, for a floor that begins with no fight and no event.
ROOM_NAMES = {"R": "Campfire", "$": "Shop", "T": "Chest"}
#: The campfire's uses that a change of deck or keys does not tell.
CAMPFIRE_USES = {"rest": "rested", "lift": "lifted", "dig": "dug"}


@dataclass
class Fight:
    enemy: str
    #: "Elite", "Boss" or "".
    rank: str
    turns: int = 1
    potions: int = 0
    outcome: str | None = None

    def __str__(self) -> str:
        rank = f" ({self.rank.lower()})" * bool(self.rank)
        counts = {"turn": self.turns, "potion": self.potions}
        took = [f"{count} {unit}{'s' * (count > 1)}" for unit, count in counts.items() if count]
        return ", ".join([self.enemy + rank, *took, *["escaped"] * (self.outcome == "escape")])


@dataclass
class Chapter:
    """A floor, or a turn of a lone fight."""

    title: str
    hp_before: int
    act: int = 1
    place: str = ""
    fights: list[Fight] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    #: The terms of the event's option that was taken last, which need not be said twice.
    terms: str = ""

    def cells(self, last: View) -> Facts:
        change = f"{last.hp - self.hp_before:+}" if last.hp != self.hp_before else ""
        hp = {"HP": last.hp_text, "Change": change}
        if last.is_lone:
            return hp | {"Enemy HP": last.enemy_hp, "Played": _joined(self.taken)}
        is_named = any(fight.enemy == self.place for fight in self.fights)
        room = "; ".join(filter(None, ["" if is_named else self.place, *map(str, self.fights)]))
        choices = {"Taken": _joined(self.taken), "Passed over": _joined(self.passed)}
        return {"Act": self.act, "Room": room} | hp | choices


class Journal:
    """It is shown each position of one game in turn, and told of the move that is made there."""

    def __init__(self) -> None:
        #: The column and row of each room that the hero has entered in this act.
        self.route: list[tuple[int, int]] = []
        self._last: View | None = None
        self._last_in_fight: View | None = None
        self._chapter = Chapter("", 0)
        #: These two wait for the next beat.
        self._rows: dict[str, Facts] = {}
        self._moments: list[Moment] = []

    def beat(self, view: View) -> Beat:
        self.see(view)
        beat = Beat(view.facts(), [view.hero_facts()], _charts(view), self._rows, self._moments)
        self._rows, self._moments = {}, []
        return beat

    def see(self, view: View) -> None:
        """A position may be shown more than once."""
        last = self._last or view
        title = f"Turn {view.seen['turn']}" if view.is_lone else f"Floor {view.run.floor}"
        if title != self._chapter.title:
            if view.is_lone and self._last:  # The monsters' reply belongs to the turn that ended.
                self._rows[self._chapter.title] = self._chapter.cells(view)
            hp = view.hp if view.is_lone else last.hp
            self._chapter = Chapter(title, hp, view.run.act, _place(view))
        if view.in_fight:
            self._see_fight(last, view)
        if not view.is_lone:
            self._see_run(last, view)
        if (lost := last.hp - view.hp) >= HEAVY_BLOW * view.hero["max_hp"] and view.hp:
            self._say(f"Lost {lost} HP{f' to {view.enemy}' * view.in_fight}", view)
        if last.hp and not view.hp:
            self._say(f"Killed by {view.enemy}" if view.in_fight else "Died", view)
        self._rows[title], self._last = self._chapter.cells(view), view

    def note(self, view: View, move: str) -> None:
        """The move is about to be made."""
        self.see(view)
        chapter, (verb, *numbers) = self._chapter, move.split()
        if not view.in_fight:
            chapter.passed += _passed_over(view, move)
            if verb in CAMPFIRE_USES:
                chapter.taken.append(CAMPFIRE_USES[verb])
            elif verb == "event" and len(options := _event_options(view)) > 1:
                chapter.taken.append(options[int(numbers[0])])
                chapter.terms = chapter.taken[-1].rpartition(": ")[2]
        elif view.is_lone and verb in ("play", "potion"):
            held = view.run.fight_state()["hand" if verb == "play" else "potions"][int(numbers[0])]
            chapter.taken.append(card_name(held) if verb == "play" else name_of("potions", held))
        elif verb == "potion":
            chapter.fights[-1].potions += 1
        self._rows[chapter.title] = chapter.cells(view)

    def _see_fight(self, last: View, view: View) -> None:
        fights = self._chapter.fights
        self._last_in_fight = view
        if view.is_lone:
            return
        if not fights or fights[-1].enemy != view.enemy:
            kind = table("encounters")[str(view.run.encounter)]["kind"]
            fights.append(Fight(view.enemy, kind if kind in ("Elite", "Boss") else ""))
            if fights[-1].rank:
                self._say(f"{fights[-1].rank}: {view.enemy}", view)
        fight = fights[-1]
        if fight.rank == "Boss" and view.fight_outcome == "win" and not fight.outcome:
            self._say(f"Beat {view.enemy} with {view.hp} HP left", view)
        fight.turns, fight.outcome = view.seen["turn"], view.fight_outcome

    def _see_run(self, last: View, view: View) -> None:
        run = view.run
        if run.act != last.run.act:
            self.route = []
            self._moments.append(Moment(f"Act {run.act} begins", 0))
        if run.position[1] >= 0 and run.position not in self.route:
            self.route = [*self.route, run.position]
        if last.state != view.state:
            changes, terms = _changes(last.state, view.state, last.in_fight), self._chapter.terms
            self._chapter.taken += [verb + name for verb, name in changes if name not in terms]
        for key in sorted({*view.state["keys"]} - {*last.state["keys"]}):
            self._say(f"Took the {KEYS[key]} key", view)

    def _say(self, text: str, view: View) -> None:
        where = f"turn {view.seen['turn']}" if view.is_lone else f"floor {view.run.floor}"
        self._moments.append(Moment(f"{text}, on {where}", 0))

    def reason(self) -> str:
        """For a game that the rules have ended."""
        view, fight = self._last, self._last_in_fight
        assert view is not None
        run = view.run
        where = "" if view.is_lone else f" on floor {run.floor} (Act {run.act})"
        if fight and fight.fight_outcome == "loss":
            standing = ", ".join(
                f"{monster['monster']} at {monster['hp']}/{monster['max_hp']} HP"
                for monster in fight.seen["monsters"]
                if monster["hp"] > 0
            )
            death = f"Killed by {fight.enemy}{where}, on turn {fight.seen['turn']}."
            return death + f" Still standing: {standing}." * bool(standing)
        if run.outcome == "loss" and not view.is_lone:
            return f"Died{where}, outside a fight: {self._chapter.place}."
        if view.is_lone:
            verb = "Escaped from" if view.fight_outcome == "escape" else "Beat"
            return f"{verb} {view.enemy} on turn {view.seen['turn']}, with {view.hp_text} HP."
        won = f"Beat {view.enemy}, and ended the run{where} with {view.hp_text} HP."
        if not slay.story.lacked_keys(run):
            return won
        lacked = [name for key, name in KEYS.items() if key not in view.state["keys"]]
        return f"{won} {KEYS_NEEDED} Missing: {listed(lacked)}."


def _charts(view: View) -> dict[str, Levels]:
    hero, enemies = (view.hp, view.enemy_hp) if view.in_fight else (None, None)
    fighters = {view.run.character.title(): hero, "Enemies": enemies}
    if view.is_lone:
        return {"HP": fighters}
    return {
        "HP": {"HP": view.hp, "Max HP": view.hero["max_hp"]},
        "HP in fights": fighters,
        "Gold": {"Gold": view.hero["gold"]},
        "Deck and relics": {"Cards": len(view.state["deck"]), "Relics": len(view.state["relics"])},
    }


def _place(view: View) -> str:
    """What a floor holds, from its first position. A fight speaks for itself."""
    run = view.run
    if view.in_fight:
        return ""
    if run.screen == "boss_relic":
        return "Boss's chest"
    if run.event:
        return name_of("events", run.event)
    return ROOM_NAMES.get(run.room or "", "The door to Act 4")


def _changes(
    before: Mapping[str, Any], after: Mapping[str, Any], fought: bool
) -> list[tuple[str, str]]:
    """What the hero has gained and lost, whatever caused it: what became of each, and its name."""

    def gains_and_losses(read: Any) -> tuple[list[str], list[str]]:
        old, new = Counter(read(before)), Counter(read(after))
        return [*(new - old).elements()], [*(old - new).elements()]

    cards, removed = gains_and_losses(lambda state: map(card_name, state["deck"]))
    upgraded = []
    for old in [*removed]:
        plain = old.partition("+")[0]
        if new := next((card for card in cards if card.startswith(f"{plain}+")), None):
            cards.remove(new)
            removed.remove(old)
            upgraded.append(old)
    relics, lost = gains_and_losses(lambda state: (relic for relic, _ in state["relics"]))
    potions, spent = gains_and_losses(lambda state: filter(None, state["potions"]))
    keys, _ = gains_and_losses(lambda state: state["keys"])
    max_hp = after["max_hp"] - before["max_hp"]
    return [
        *(("spent ", name_of("potions", potion)) for potion in spent if not fought),
        *(("", card) for card in cards),
        *(("", name_of("relics", relic)) for relic in relics),
        *(("", name_of("potions", potion)) for potion in potions),
        *(("the ", f"{KEYS[key]} key") for key in keys),
        *(("upgraded ", card) for card in upgraded),
        *(("removed ", card) for card in removed),
        *(("lost ", name_of("relics", relic)) for relic in lost),
        *[("+" if max_hp > 0 else "-", f"{abs(max_hp)} max HP")] * bool(max_hp),
    ]


def _passed_over(view: View, move: str) -> list[str]:
    """What a choice gives up for good. In a shop, that is what the hero could still pay for."""
    run, (verb, *words) = view.run, move.split()
    offer, numbers = run.offer(), [*map(int, words)]
    match run.screen, verb:
        case "rewards", "card" | "bowl":
            return _others(map(card_name, offer["cards"][numbers[0]]), numbers[1:])
        case "rewards", "key" if offer["key"] == "B":
            return [name_of("relics", relic) for relic in offer["relics"][-1:]]
        case "rewards", "leave":
            cards = [card_name(card) for reward in offer["cards"] for card in reward]
            kinds = ("relics", "potions")
            return cards + [name_of(kind, item) for kind in kinds for item in offer[kind]]
        case "boss_relic", "relic" | "leave":
            return _others((name_of("relics", relic) for relic in offer["relics"]), numbers)
        case "shop", "leave":
            gold = view.state["gold"]
            return [
                card_name(item) if kind == "cards" else name_of(kind, item)
                for kind in ("cards", "relics")
                for item, price in filter(None, offer[kind])
                if price <= gold
            ]
        case "grid", "pick" if offer["kind"] == "obtain":
            return _others(map(card_name, offer["cards"]), numbers)
        case "event", "event":
            return _others(_event_options(view), numbers)
        case "rest", "rest" | "smith" | "recall" | "lift" | "toke" | "dig":
            others = [each for each in view.menu if each != move and "potion" not in each]
            return [action_text(run, each) for each in others]
        case "chest", "leave":
            return ["the chest"]
    return []


def _event_options(view: View) -> list[str]:
    """Neow's all have one label."""
    options = (option for option in view.run.event_options() if option["enabled"])
    return [option_text(option).removeprefix("Accept: ") for option in options]


def _others(names: Iterable[str], taken: list[int]) -> list[str]:
    return [name for at, name in enumerate(names) if at not in taken]


def _joined(items: list[str]) -> str:
    """An event's option has commas of its own."""
    return ("; " if any(", " in item or ": " in item for item in items) else ", ").join(items)
