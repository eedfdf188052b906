"""The game's own autosave. It is written as a room is entered, and again after a fight."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from _sparring_native import slay, slay_position
from msgspec import Meta, Struct

from envs.errors import SparringError, one_line
from envs.slay.content import HIGHEST_ASCENSION, LAST_ACT, table
from envs.slay.fights import FLOORS_PER_ACT, HIGHEST_FLOOR, MAX_HP, MAX_POTION_SLOTS
from envs.slay.lookup import MAX_CARDS, MAX_ENTRIES, most_upgrades
from envs.slay.positions.follower import sentences
from envs.slay.positions.hero import EMPTY_SLOT, likeliest_character
from envs.slay.positions.keys import Notes
from envs.slay.positions.position import Position
from envs.slay.positions.written import USUAL_FINAL_ACT, refusal
from envs.slay.screens import action_text

#: The game hides the file's JSON by XOR with this, and then writes that in Base64.
XOR_KEY = b"key"
OBFUSCATED = re.compile(r"[A-Za-z0-9+/\s]{16,}=?\s*=?\s*")
ACTS = {"Exordium": 1, "TheCity": 2, "TheBeyond": 3, "TheEnding": 4}
POOLS = ("common_relics", "uncommon_relics", "rare_relics", "shop_relics", "boss_relics")
BOTTLES = ("bottled_flame", "bottled_lightning", "bottled_tornado")

Count = Annotated[int, Meta(ge=0, le=1_000_000)]
Ids = Annotated[list[str], Meta(max_length=MAX_ENTRIES)]


class SavedCard(Struct):
    id: str
    upgrades: int = 0
    misc: int = 0


class Reward(Struct):
    type: str
    id: str | None = None
    amount: int = 0
    bonusGold: int = 0


class FightFought(Struct):
    enemies: str | None = None
    floor: float = 0


class EventMet(Struct):
    event_name: str | None = None
    floor: float = 0


class Autosave(Struct, omit_defaults=True):
    """The fields that are read. The player's name is not among them."""

    current_health: Annotated[int, Meta(ge=1, le=MAX_HP)]
    max_health: Annotated[int, Meta(ge=1, le=MAX_HP)]
    cards: Annotated[list[SavedCard], Meta(max_length=MAX_CARDS)]
    floor_num: Annotated[int, Meta(ge=0, le=HIGHEST_FLOOR)]
    #: The game names the character only by the file's name.
    character: str | None = None
    final_act: Annotated[int, Meta(ge=1, le=LAST_ACT)] | None = None
    gold: Annotated[int, Meta(ge=0)] = 0
    relics: Ids = []
    relic_counters: list[int] = []
    potions: list[str | None] = []
    potion_slots: int | None = None
    ascension_level: Annotated[int, Meta(ge=0, le=HIGHEST_ASCENSION)] = 0
    is_ascension_mode: bool = True
    level_name: str | None = None
    act_num: Annotated[int, Meta(ge=1, le=LAST_ACT)] | None = None
    boss: str | None = None
    is_final_act_on: bool = True
    has_ruby_key: bool = False
    has_emerald_key: bool = False
    has_sapphire_key: bool = False
    bottled_flame: str | None = None
    bottled_lightning: str | None = None
    bottled_tornado: str | None = None
    bottled_flame_upgrade: int | None = None
    bottled_lightning_upgrade: int | None = None
    bottled_tornado_upgrade: int | None = None
    purgeCost: int = 75
    daily_mods: list[str] | None = None
    custom_mods: list[str] | None = None
    blights: list[str] | None = None

    current_room: str = ""
    room_x: int = -1
    room_y: int = -1
    chose_neow_reward: bool = False
    post_combat: bool = False
    smoked: bool = False
    combat_rewards: list[Reward] | None = None
    metric_path_per_floor: list[str | None] = []
    metric_damage_taken: list[FightFought] = []
    metric_event_choices: list[EventMet] = []

    # The rest is secret, and serves only to rebuild the screen that the player is looking at.
    seed: Annotated[int, Meta(ge=-(2**63))] | None = None
    card_seed_count: Count = 0
    event_seed_count: Count = 0
    merchant_seed_count: Count = 0
    monster_seed_count: Count = 0
    potion_seed_count: Count = 0
    relic_seed_count: Count = 0
    treasure_seed_count: Count = 0
    card_random_seed_randomizer: int | None = None
    event_chances: list[Annotated[float, Meta(ge=0, le=100)]] = []
    monster_list: Ids = []
    elite_monster_list: Ids = []
    event_list: Ids | None = None
    one_time_event_list: Ids | None = None
    common_relics: Ids | None = None
    uncommon_relics: Ids | None = None
    rare_relics: Ids | None = None
    shop_relics: Ids | None = None
    boss_relics: Ids | None = None


def revealed(text: str) -> bytes | None:
    """The JSON of an obfuscated autosave, or None for any other text."""
    if not OBFUSCATED.fullmatch(text):
        return None
    letters = "".join(text.split()).rstrip("=")
    hidden = np.frombuffer(
        base64.b64decode(letters[: len(letters) - (len(letters) % 4 == 1)] + "=="), np.uint8
    )
    data = (hidden ^ np.resize(np.frombuffer(XOR_KEY, np.uint8), hidden.shape)).tobytes()
    return data if data.lstrip().startswith(b"{") else None


def is_autosave(record: Mapping[str, Any]) -> bool:
    return "current_health" in record or "floor_num" in record


def saved_position(
    record: Mapping[str, Any], file_name: str = "", final_act: int | None = None
) -> Position:
    try:
        save = msgspec.convert(record, Autosave, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        cause = one_line(error).removeprefix("ValidationError: ")
        raise SparringError(f"This is no autosave that can be read: {cause}.") from None
    save.character = _character(save, file_name)
    save.final_act = final_act or save.final_act
    notes = Notes()
    state = _state(save, notes)
    try:
        run, is_placed = _enter(state, save, notes)
    except SparringError as error:
        raise refusal(error, "Cannot use this autosave") from None
    if is_placed:
        run.resample(0)
        _take_gifts(run, notes)
    if not save.final_act:
        notes.assume("final_act", run.final_act)
    return Position.of(
        run,
        kind=None if is_placed else "deck",
        defaults=notes.defaults,
        left_out=notes.left_out,
        source=msgspec.to_builtins(save),
    )


def _character(save: Autosave, file_name: str) -> str:
    named = [
        row["name"]
        for key, row in table("characters").items()
        if row["name"] == save.character or key.removeprefix("THE_") in file_name.upper()
    ]
    pools = (getattr(save, pool) or () for pool in POOLS)
    rows = [table("relics").get(relic) for held in (save.relics, *pools) for relic in held]
    cards = [row for card in save.cards if (row := table("cards").get(card.id))]
    character = likeliest_character(filter(None, [*rows, *cards]))
    if len(named) == 1 and character in (None, named[0]):
        return str(named[0])
    if character is None or 2 * len(cards) < len(save.cards):
        raise SparringError(
            "This autosave is of a mod's character. Advice is only for the Ironclad, the Silent, "
            "the Defect and the Watcher."
        )
    return character


def _state(save: Autosave, notes: Notes) -> dict[str, Any]:
    """The hero and the place, as CommunicationMod would list them."""

    def known(kind: str, game_id: str) -> bool:
        if game_id not in table(kind):
            notes.leave_out(kind.removesuffix("s"), game_id)
        return game_id in table(kind)

    deck = [
        {"id": card.id, "misc": card.misc}
        | {"upgrades": min(card.upgrades, most_upgrades(table("cards")[card.id]))}
        for card in save.cards
        if known("cards", card.id)
    ]
    if not deck:
        raise SparringError("This autosave has no card of the base game, so there is no advice.")
    for bottle in BOTTLES:
        twins = [card for card in deck if card["id"] == getattr(save, bottle)]
        twins.sort(key=lambda card: card["upgrades"] != getattr(save, f"{bottle}_upgrade"))
        for card in twins[:1]:
            card["bottled"] = True
    counters = dict(zip(save.relics, save.relic_counters, strict=False))
    slots = min(save.potion_slots or len(save.potions), MAX_POTION_SLOTS)
    potions = [
        potion if potion and potion != EMPTY_SLOT and known("potions", potion) else EMPTY_SLOT
        for potion in [*save.potions[:slots], *[None] * slots][:slots]
    ]
    for modifier in [*(save.daily_mods or ()), *(save.custom_mods or ()), *(save.blights or ())][
        :20
    ]:
        notes.leave_out("modifier", modifier)
    if save.level_name and save.level_name not in ACTS:
        notes.leave_out("act", save.level_name)
    by_floor = min(1 + max(save.floor_num - 1, 0) // FLOORS_PER_ACT, LAST_ACT)
    return {
        "class": save.character,
        "ascension_level": save.ascension_level * save.is_ascension_mode,
        "final_act": save.final_act or USUAL_FINAL_ACT,
        "act": ACTS.get(save.level_name or "") or save.act_num or by_floor,
        "floor": save.floor_num,
        "act_boss": save.boss,
        "current_hp": save.current_health,
        "max_hp": max(save.max_health, save.current_health),
        "gold": save.gold,
        "deck": deck,
        "relics": [
            {"id": relic, "counter": counters.get(relic, -1)}
            for relic in save.relics
            if known("relics", relic)
        ],
        "potions": [{"id": potion} for potion in potions],
        "keys": {key: getattr(save, f"has_{key}_key") for key in ("ruby", "emerald", "sapphire")},
    }


def _enter(state: dict[str, Any], save: Autosave, notes: Notes) -> tuple[slay.Run, bool]:
    """The run, and whether it is on the screen that the player sees. If not, it is only a deck."""
    room, act = save.current_room.rpartition(".")[2], state["act"]
    if save.floor_num == 0:
        stage = "act_start" if save.chose_neow_reward else "neow"
    elif room.endswith("VictoryRoom"):
        if act == LAST_ACT or not all(state["keys"].values()):
            raise SparringError("the run is won, and so nothing is left to decide")
        stage = "act_end"
    else:
        stage = "rewards" if save.post_combat else "room"
    first_floor = FLOORS_PER_ACT * (act - 1)
    events = {row["name"]: key for key, row in table("events").items()}
    secrets = msgspec.to_builtins(save) | {
        "stage": stage,
        "room_odds": [round(1000 * chance) for chance in save.event_chances[1:]],
        "left_a_shop": save.metric_path_per_floor[-1:] == ["$"],
        "fights_of_act": [e.enemies for e in save.metric_damage_taken if e.floor > first_floor],
        "events_of_act": [
            events.get(each.event_name or "", each.event_name)
            for each in save.metric_event_choices
            if each.floor > first_floor
        ],
    }
    try:
        if save.seed is None:
            raise SparringError("it has no seed")
        run, lacking = slay_position.autosaved(
            json.dumps(state | {"room_type": room}), json.dumps(secrets)
        )
        if run.screen == "combat" and run.fight_outcome:
            raise SparringError("its fight is over at once")
    except SparringError as error:
        if "last boss is dead" in str(error):
            raise
        notes.assume("the room and the map", f"unknown, since {error}")
        run, _ = slay_position.written(json.dumps(state))
        return run, False
    notes.left_out += sentences(lacking)
    moment = {"rewards": "after the fight", "room": "on entering the room"}.get(stage, "here")
    notes.assume("the moment", f"as the game saved it {moment}, before any move")
    if run.screen in ("rewards", "shop"):
        notes.assume("the cards on offer", "those that a PC with every card unlocked shows")
    if stage == "neow":
        notes.assume("Neow's offers", "the four that follow a run which reached a boss")
    return run, True


def _take_gifts(run: slay.Run, notes: Notes) -> None:
    """Takes the rewards that need no thought, so that the choice of cards is what is left."""
    taken = []
    while run.screen == "rewards":
        menu = slay.macro.menu(run)
        gifts = menu if len(menu) == 1 else [each for each in menu if each.startswith("relic")]
        if not gifts or gifts[0] == "leave":
            break
        (after := run.copy()).apply(gifts[0])
        if after.screen != run.screen:  # A bottle asks for its card.
            break
        taken.append(action_text(run, gifts[0]).removeprefix("Take "))
        run.apply(gifts[0])
    if taken:
        notes.assume("already taken", ", ".join(taken))
