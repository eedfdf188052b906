"""A position from the keys of a position file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from _sparring_native import slay, slay_position

from envs.errors import SparringError
from envs.names import NameIndex
from envs.slay.content import HIGHEST_ASCENSION, LAST_ACT, name_of, table
from envs.slay.fights import FLOORS_PER_ACT, HIGHEST_FLOOR, usual_floor
from envs.slay.lookup import Row, find, find_among
from envs.slay.positions import fight, offers
from envs.slay.positions.hero import character_of, listed_card, read_deck, read_hero
from envs.slay.positions.keys import LEAVE_OUT, Notes, checked_keys, number, tidy_key, with_max_hp
from envs.slay.positions.offers import Offer
from envs.slay.positions.position import Position

HERO_KEYS = (
    *("character", "ascension", "floor", "hp", "max_hp", "deck", "relics", "potions", "gold"),
    *("keys", "act", "boss", "final_act", "modded"),
)
#: What is to be decided, with the keys that go with it. A position has at most one.
QUESTIONS: dict[str, tuple[str, ...]] = {
    "monsters": fight.FIGHT_KEYS,
    "event": ("page", "wants"),
    **dict.fromkeys(("cards", "paths", "shop", "campfire", "choose", "boss_relics", "neow"), ()),
    "encounter": (),
}
KEYS = (*HERO_KEYS, *(key for question, more in QUESTIONS.items() for key in (question, *more)))
ALIASES = {
    **{key.removesuffix("s"): key for key in ("monsters", "paths", "relics", "potions")},
    **{f"{pile}_pile": pile for pile in ("draw", "discard", "exhaust")},
    **dict.fromkeys(("card_reward", "reward", "card_choices"), "cards"),
    **dict.fromkeys(("rest", "rest_site"), "campfire"),
    **{"class": "character", "ascension_level": "ascension", "health": "hp", "current_hp": "hp"},
    **{"enemies": "monsters", "enemy": "monsters", "boss_relic": "boss_relics"},
    "against": "encounter",
}
#: Headings that a file may group its keys under.
GROUPS = ("player", "hero", "run", "fight", "combat", "choice", "offer")
#: Where in its act a choice is taken to be made.
USUAL_ROW, BOSS_FLOOR, USUAL_FINAL_ACT = 5, 16, 0
ROOMS = {"Elite": "E", "Boss": "MonsterRoomBoss", "Event": "EventRoom"}


def read_keys(given: Mapping[Any, Any]) -> dict[str, Any]:
    pairs: list[tuple[Any, Any]] = []
    for key, value in given.items():
        is_group = tidy_key(key) in GROUPS and isinstance(value, Mapping)
        pairs += value.items() if is_group else [(key, value)]
    fight.refuse_loose_powers(dict(pairs), (*KEYS, *ALIASES), of_monster=False)
    keys = checked_keys("key", pairs, KEYS, ALIASES)
    return with_max_hp({key: keys[key] for key in keys if (key, keys[key]) != ("campfire", False)})


def written_position(keys: Mapping[str, Any]) -> Position:
    """`keys` are from `read_keys`."""
    question, notes = _question(keys), Notes(_is_modded(keys.get("modded", False)))
    character = character_of(keys, notes)
    ascension = _ascension(keys, notes)
    act, floor = _place(keys, question, ascension)
    monsters, encounter = [], None
    if question == "monsters":
        monsters = fight.read_monsters(keys["monsters"], ascension, notes)
    if "encounter" in keys:
        encounter = find("encounters", keys["encounter"])
    elif monsters:
        encounter = fight.encounter_of(monsters, act)
        if [encounter["name"]] != [name_of("monsters", monster["id"]) for monster in monsters]:
            notes.assume("encounter", encounter["name"])
    boss = _boss(keys, act)
    act = act or _usual_act(keys, encounter or boss)
    if floor is None:
        floor = _usual_floor(keys, question, act, ascension, encounter)
        notes.assume("floor", floor)

    final_act = (
        number("final_act", keys["final_act"], act, LAST_ACT) if "final_act" in keys else None
    )
    state = {"class": character, "ascension_level": ascension, "act": act, "floor": floor}
    state |= read_hero(keys, character, ascension, floor, notes)
    deck = read_deck(keys, character, ascension, notes)
    piles = fight.read_piles(keys, character, notes) if monsters else {}
    if "deck" not in keys and monsters:
        deck = fight.usual_deck(piles, deck, notes)
    elif "deck" not in keys:
        notes.assume("deck", "the starter deck")
    state["deck"] = [listed_card(card) for card in deck]
    if encounter and encounter["kind"] == "Boss" and encounter["act"] == act:
        boss = encounter if monsters else boss or encounter
    if encounter and monsters:
        combat = fight.combat_state(keys, state, deck, piles, notes)
        offer = _fight_offer(combat | {"monsters": monsters}, encounter, state)
    else:
        offer = _offer(keys, question, state, notes)

    state |= {"screen_type": offer.screen, "room_type": offer.room, "screen_state": offer.state}
    state |= {"act_boss": boss and boss["id"], "final_act": final_act or USUAL_FINAL_ACT}
    run = _build(state | offer.fields, question)
    if monsters:
        fight.tell_defaults(run, keys, offer.fields["combat_state"], notes)
    if not boss and act < LAST_ACT and question != "boss_relics":
        notes.assume("boss", name_of("encounters", run.boss))
    if not final_act:
        notes.assume("final_act", run.final_act)
    if question not in ("paths", "encounter", "boss_relics") and act < LAST_ACT:
        notes.assume("map", "a usual one")
    return Position.of(
        run,
        kind="deck" if question in (None, "encounter") else None,
        encounter=encounter["id"] if encounter else None,
        labels=offer.labels,
        defaults=notes.defaults,
        left_out=notes.left_out,
        source=dict(keys),
    )


def refusal(error: SparringError, what: str = "This position is impossible") -> SparringError:
    """The engine's reason, as a sentence."""
    return SparringError(f"{what}: {str(error).rstrip('.')}.")


def _build(state: Mapping[str, Any], question: str | None) -> slay.Run:
    try:
        run, lacking = slay_position.written(json.dumps(state))
    except SparringError as error:
        raise refusal(error) from None
    if lacking:
        power = name_of("powers", lacking.split("'")[1])
        raise SparringError(f"This position is impossible: that monster cannot have {power}.")
    if run.screen == "map" and question not in (None, "encounter", "paths"):
        raise SparringError(f"This deck has no card for the {question}, so there is no choice.")
    return run


def _question(keys: Mapping[str, Any]) -> str | None:
    asked = [key for key in QUESTIONS if key in keys]
    # A fight's file may name its encounter as well.
    asked = ["monsters"] if asked == ["monsters", "encounter"] else asked
    if len(asked) > 1:
        fix = (
            "Call the hero's cards deck" if "cards" in asked and "deck" not in keys else "Keep one"
        )
        raise SparringError(
            f"A position asks one thing, and this has {' and '.join(asked)}. {fix}."
        )
    for question, more in QUESTIONS.items():
        if question not in keys and (stray := next((key for key in more if key in keys), None)):
            raise SparringError(f"{stray} goes with {question}. Add {question}, or leave it out.")
    return asked[0] if asked else None


def _is_modded(value: object) -> bool:
    if not isinstance(value, bool) and tidy_key(value) != tidy_key(LEAVE_OUT):
        raise SparringError(f'modded is {value!r:.100}. Write modded = "{LEAVE_OUT}".')
    return value is not False


def _ascension(keys: Mapping[str, Any], notes: Notes) -> int:
    if "ascension" not in keys:
        notes.assume("ascension", 0)
    given = keys.get("ascension", 0)
    given = given.strip().casefold().removeprefix("a") if isinstance(given, str) else given
    return number("ascension", given, 0, HIGHEST_ASCENSION)


def _place(
    keys: Mapping[str, Any], question: str | None, ascension: int
) -> tuple[int | None, int | None]:
    """The act and the floor, as far as they are given."""
    act = number("act", keys["act"], 1, LAST_ACT) if "act" in keys else None
    if "floor" not in keys:
        return act, None
    floor = number("floor", keys["floor"], 0, HIGHEST_FLOOR)
    # The floor of a boss's chest is also where the next act's map is first seen.
    shifted = floor - (floor > 3 * FLOORS_PER_ACT - 1 and ascension == HIGHEST_ASCENSION)
    earlier, later = (
        min(1 + max(at, 0) // FLOORS_PER_ACT, LAST_ACT) for at in (shifted - 1, shifted)
    )
    if act not in (None, earlier, later):
        raise SparringError(f"Floor {floor} is in Act {earlier}, and act is {act}. Correct one.")
    if question == "neow" and floor > 1:
        raise SparringError(f"Neow is on floor 0, and floor is {floor}. Leave floor out.")
    act = act or (later if question in (None, "encounter", "paths") else earlier)
    if question == "boss_relics":
        if floor < FLOORS_PER_ACT * act - 1:
            raise SparringError(f"A boss's chest is on floor 17 or 34, and floor is {floor}.")
        floor = FLOORS_PER_ACT * act
    return act, 0 if question == "neow" else floor


def _boss(keys: Mapping[str, Any], act: int | None) -> Row | None:
    if "boss" not in keys:
        return None
    bosses = (row for row in table("encounters").values() if row["kind"] == "Boss")
    index = NameIndex("boss", ((row["name"], row["id"], row) for row in bosses))
    boss = find_among("boss", keys["boss"], {"": index}, "")[1]
    if act not in (None, boss["act"]):
        raise SparringError(
            f"{boss['name']} is a boss of Act {boss['act']}, and this is Act {act}. Correct one."
        )
    return boss


def _usual_act(keys: Mapping[str, Any], encounter: Row | None) -> int:
    pool = find("events", keys["event"])["pool"] if "event" in keys else ""
    if pool.startswith("Act"):
        return int(pool[-1])
    return encounter["act"] if encounter and "neow" not in keys else 1


def _usual_floor(
    keys: Mapping[str, Any], question: str | None, act: int, ascension: int, encounter: Row | None
) -> int:
    first = FLOORS_PER_ACT * (act - 1) + (act == LAST_ACT and ascension == HIGHEST_ASCENSION)
    if question == "neow" and act > 1:
        raise SparringError(f"Neow is in Act 1, and act is {act}. Leave act out.")
    if encounter and encounter["act"] == act:
        at_door = question == "encounter"
        return usual_floor(act, encounter["kind"]) + first % FLOORS_PER_ACT - at_door
    if question == "paths":
        ways = offers.read_paths(keys["paths"])
        latest = max(offers.MAP_ROWS - max(map(len, ways)), 0)
        return first + (0 if len(ways) > offers.MAX_EXITS else min(USUAL_ROW, latest))
    if question == "boss_relics":
        return FLOORS_PER_ACT * act
    if question in (None, "neow"):
        return first
    return first + (1 + (question != "campfire") if act == LAST_ACT else USUAL_ROW + 1)


def _fight_offer(combat: dict[str, Any], encounter: Row, state: Mapping[str, Any]) -> Offer:
    if any(relic["id"] == "Runic Dome" for relic in state["relics"]) and any(
        "intent" in monster for monster in combat["monsters"]
    ):
        raise SparringError("Runic Dome hides the monsters' intents. Leave them out.")
    # An earlier act's elite or boss comes back only in an event.
    room = ROOMS.get(encounter["kind"], "M")
    room = room if room == "M" or encounter["act"] == state["act"] else "EventRoom"
    return Offer("NONE", room, fields={"combat_state": combat | {"encounter": encounter["id"]}})


def _offer(
    keys: Mapping[str, Any], question: str | None, state: Mapping[str, Any], notes: Notes
) -> Offer:
    character, act, floor = state["class"], state["act"], state["floor"]
    given, held = keys.get(question or ""), [relic["id"] for relic in state["relics"]]
    match question:
        case "cards":
            after_boss = act < LAST_ACT and floor >= FLOORS_PER_ACT * (act - 1) + BOSS_FLOOR
            return offers.card_reward(given, character, after_boss, notes)
        case "paths":
            return offers.paths(offers.read_paths(given), act, floor, notes)
        case "shop":
            return offers.shop(given, character, held, notes)
        case "campfire":
            return offers.campfire(given)
        case "choose":
            return offers.grid(given)
        case "event":
            return offers.event(keys, act, state, notes)
        case "boss_relics":
            return offers.boss_relics(given, character, held, notes)
        case "neow":
            return offers.neow(given)
    return Offer("", "")
