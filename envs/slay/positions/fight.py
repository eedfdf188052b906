"""The fight of a position file, as the `combat_state` that native/slay/live/written.h reads."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from _sparring_native import slay, slay_position

from envs.errors import SparringError, printable, whole_number
from envs.names import NameIndex
from envs.slay.content import LAST_ACT, name_of, printed, table
from envs.slay.fights import MAX_HP
from envs.slay.lookup import (
    MAX_AMOUNT,
    MAX_CARDS,
    Card,
    Row,
    copies,
    entries,
    find,
    find_among,
    index_of,
    numbered,
)
from envs.slay.positions.hero import listed_card, read_cards
from envs.slay.positions.keys import Notes, checked_keys, number, tidy_key, with_max_hp
from envs.slay.text import cards_text, intent_text, listed

PILES = ("hand", "draw", "discard", "exhaust")
FIGHT_KEYS = (*PILES, "energy", "block", "powers", "turn", "played", "stance", "orbs", "orb_slots")
MONSTER_KEYS = ("name", "hp", "max_hp", "block", "intent", "powers", "last")
MONSTER_ALIASES = {"id": "name", "monster": "name", "health": "hp", "current_hp": "hp"} | {
    "move": "intent",
    "last_move": "last",
    "last_intent": "last",
}
MAX_HAND, MAX_MONSTERS, MAX_ORBS, MAX_TURN, MAX_BOMB_TURNS = 10, 5, 10, 999, 3
#: A burning elite has a quarter more HP.
MOST_HP_SHARE = 1.25
RISE_AGAIN = ("Darkling", "AwakenedOne")
LARGE_SLIMES = ("AcidSlime_L", "SpikeSlime_L")
SIGNED = ("Strength", "Dexterity", "Focus")
#: The hero keeps these from the relics, unless they are written.
LASTING = (*SIGNED, "Thorns")
#: The game shows these, and the engine knows them from the monster or the hero's facing.
IMPLIED = {name: name for name in ("Split", "Unawakened", "Explosive")} | {
    "Back Attack": "BackAttack"
}
#: What players call a power, often after its card, and its id.
POWER_NAMES = {
    "Str": "Strength",
    "Dex": "Dexterity",
    "Confused": "Confusion",
    "Caltrops": "Thorns",
    "Plated Armour": "Plated Armor",
    "Biased Cognition": "Bias",
    "Electrodynamics": "Electro",
    "Hello World": "Hello",
    "Self Repair": "Repair",
    "Blasphemy": "EndTurnDeath",
    "Talk to the Hand": "BlockReturnPower",
    "Pressure Points": "PathToVictoryPower",
    "Phantasmal Killer": "Phantasmal",
}
STANCES = ("Neutral", "Calm", "Wrath", "Divinity")
_STANCES = NameIndex("stance", ((each, "None" * (each == "Neutral"), each) for each in STANCES))
_ORBS = NameIndex(
    "orb",
    ((each, f"{each} orb", each) for each in ("Lightning", "Frost", "Dark", "Plasma", "Empty")),
)
#: A Dark orb's number is its damage, and not a count.
CHARGED_ORB, DARK_CHARGE = re.compile(r"\s*dark[\s:(]+(\d{1,4})\)?\s*", re.I), 6
PANACHE_CARDS = 5
#: As in `11`, `6x2` and `6 x 2`.
DAMAGE = re.compile(r"(\d{1,4})(?:\s*(?:[x\u00d7*]|times)\s*(\d{1,3}))?")
ICON_WORDS = {
    **{word: word for word in ("attack", "buff", "debuff", "defend", "strong", "unknown")},
    **{"attacks": "attack", "attacking": "attack", "atk": "attack", "damage": "attack"},
    **{"block": "defend", "defends": "defend", "defence": "defend", "defense": "defend"},
    **{"sleep": "sleep", "asleep": "sleep", "sleeping": "sleep", "zzz": "sleep"},
    **{"stun": "stun", "stunned": "stun", "escape": "escape", "flee": "escape", "?": "unknown"},
}


def read_monsters(given: object, ascension: int, notes: Notes) -> list[dict[str, Any]]:
    """Those that are still in the fight."""
    single = isinstance(given, Mapping)
    tables = [_monster_keys(each) for each in copies("monsters", [given] if single else given, 50)]
    monsters = [_monster(keys, ascension, notes) for keys in tables]
    standing = [each for each in monsters if each["current_hp"] or each["id"] in RISE_AGAIN]
    if not any(each["current_hp"] or each["id"] == "AwakenedOne" for each in standing):
        raise SparringError("No monster is alive, and so the fight is over. List those that are.")
    if len(standing) > MAX_MONSTERS:
        raise SparringError(f"monsters has {len(standing)}. A fight has at most {MAX_MONSTERS}.")
    return standing


def encounter_of(monsters: Sequence[Mapping[str, Any]], act: int | None) -> Row:
    """The fight that has these monsters, or comes closest."""
    ids = [each["id"] for each in monsters]
    row = _closest_fight(ids, act or 1)
    own = {monster: _closest_fight([monster], act or 1) for monster in ids}
    big = {each["id"]: key for key, each in own.items() if each["kind"] in ("Elite", "Boss")}
    # Two elites do meet in Act 2's Colosseum.
    if len(big) > 1 and _closest_fight(ids, 2)["kind"] != "Event":
        names = " and ".join(name_of("monsters", monster) for monster in big.values())
        raise SparringError(f"{names} are never in one fight. Correct the monsters.")
    if act and (row["act"] > act or (act == LAST_ACT and row["act"] < act)):
        raise SparringError(
            f"{row['name']} is a fight of Act {row['act']}, and this is Act {act}. Correct the "
            "floor or the monsters."
        )
    return row


def _closest_fight(monsters: list[str], act: int) -> Row:
    return table("encounters")[slay_position.encounter_of(monsters, act)]


def refuse_loose_powers(given: Mapping[Any, Any], known: Collection[str], of_monster: bool) -> None:
    """Players write `strength = 2` beside `hp`."""
    for key in given:
        if tidy_key(key) not in known and (row := _power_index(of_monster).get(key)):
            raise SparringError(f'{key} is a power. Write powers = {{ "{row["name"]}" = 2 }}.')


def _monster_keys(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return {"name": given}
    refuse_loose_powers(given, MONSTER_KEYS, of_monster=True)
    for key in given:
        if tidy_key(key) in (*FIGHT_KEYS, "deck", "relics", "potions") and (
            tidy_key(key) not in MONSTER_KEYS
        ):
            raise SparringError(
                f"{key} stands below [[monsters]], which makes it that monster's. Move the "
                "monsters to the end of the file."
            )
    keys = with_max_hp(checked_keys("monster key", given.items(), MONSTER_KEYS, MONSTER_ALIASES))
    if "name" not in keys:
        raise SparringError('A monster has no name. Give it one, as name = "Jaw Worm".')
    return keys


def _monster(keys: Mapping[str, Any], ascension: int, notes: Notes) -> dict[str, Any]:
    row = find("monsters", keys["name"])
    name, facts = row["name"], slay_position.monster(row["id"], ascension)
    monster: dict[str, Any] = {"id": row["id"], "given": [*keys]}
    if "intent" in keys:
        monster |= _intent(keys["intent"], name, facts["moves"])
    if "last" in keys:
        monster["last"] = _intent(keys["last"], name, facts["moves"])["moves"][0]
    if "block" in keys:
        monster["block"] = number(f"{name}'s block", keys["block"], 0, MAX_AMOUNT)
    if "powers" in keys:
        monster["powers"] = _powers(keys["powers"], name, notes)
    hp = number(f"{name}'s hp", keys["hp"], 0, MAX_HP) if "hp" in keys else None
    usual = max(sum(facts["hp"]) // 2, hp or 0)
    if "max_hp" not in keys and usual > facts["most_hp"] * MOST_HP_SHARE + 1:
        raise SparringError(
            f"{name} has {hp} HP, and the game gives it at most {facts['hp'][1]}. Correct that, "
            "or give its max_hp too."
        )
    # A slime that the boss has split into starts with whatever HP the boss had.
    splits = any(
        name == "Split" and at in monster.get("moves", [at]) for at, name, _ in facts["moves"]
    )
    if hp and row["id"] in LARGE_SLIMES and hp <= usual // 2 and not splits:
        usual = hp
    max_hp = number(f"{name}'s max_hp", keys.get("max_hp", usual), 1, MAX_HP)
    if hp is not None and hp > max_hp:
        raise SparringError(f"{name} has {hp} HP, which is over its max_hp of {max_hp}.")
    return monster | {"current_hp": max_hp if hp is None else hp, "max_hp": max_hp}


def _intent(given: object, monster: str, moves: list[tuple[int, str, str]]) -> dict[str, Any]:
    """The moves that its words allow, and the ways to read its numbers, the likeliest first."""
    text = str(given)[:100]
    damage, rest = DAMAGE.search(text.casefold()), DAMAGE.sub(" ", text.casefold(), count=1)
    words = [
        word for word in re.findall(r"\w+|\?", rest.replace("_", " ")) if word not in ("and", "for")
    ]
    icon = {ICON_WORDS.get(word, word) for word in words} | ({"attack"} if damage else set())

    def fit(move: tuple[int, str, str]) -> int:
        """Lower is better, and 3 is no fit."""
        its_name, its_icon = move[1].casefold().split(), set(move[2].casefold().split()) - {"and"}
        if icon == its_icon:
            return 0
        if words and ("".join(words) == "".join(its_name) or {*words} <= {*its_name} - {"attack"}):
            return 1
        # "Debuff" may be a strong one, and "attack 7" may come with more. "Buff" is no attack.
        return (
            2 if icon and icon <= its_icon and ("attack" in icon or "attack" not in its_icon) else 3
        )

    fitting = sorted((move for move in moves if fit(move) < 3), key=fit)
    if not fitting or isinstance(given, bool):
        known = dict.fromkeys(f"{name} ({shown.lower()})" for _, name, shown in moves)
        raise SparringError(f"{monster} has no intent {text!r}. Its moves are {listed(known)}.")
    numbers = []
    if damage:
        first, second = int(damage[1]), int(damage[2] or 1)
        # The game writes the damage and then the hits, and some players the other way round.
        numbers = [[first, second], [second, first] if damage[2] else [first, 0]]
    return {"intent": printable(text), "moves": [move[0] for move in fitting], "numbers": numbers}


@cache
def _power_index(of_monster: bool) -> NameIndex[Row]:
    names = slay.env.names("watcher")["monster_power" if of_monster else "power"]
    other = "IntangiblePlayer" if of_monster else "Intangible"
    rows = {
        key: row for key, row in table("powers").items() if row["name"] in names and key != other
    }
    named = [(row["name"], key, row) for key, row in rows.items()]
    named += [
        (row["name"], name, row) for name, key in POWER_NAMES.items() if (row := rows.get(key))
    ]
    shown = IMPLIED if of_monster else {"The Bomb": "TheBomb"}
    named += [(name, key, {"id": key, "name": name}) for name, key in shown.items()]
    return NameIndex("power", named)


def _powers(given: object, monster: str | None, notes: Notes) -> list[dict[str, Any]]:
    def read(name: object) -> Row:
        own, other = _power_index(bool(monster)), _power_index(not monster)
        if not own.get(name) and (row := other.get(name)):
            raise SparringError(f"{monster or 'The hero'} cannot have {row['name']}. Correct that.")
        if not own.get(name) and name and _STANCES.get(name):
            raise SparringError(f'{name} is no power. Write stance = "{name}".')
        return find_among("power", name, {"": own}, "")[1]

    powers: dict[str, dict[str, Any]] = {}
    for name, amount in numbered("powers", given):
        if not (row := notes.known("power", name, read)):
            continue
        whose = f"{monster}'s {row['name']}" if monster else row["name"]
        if row["id"] in powers:
            raise SparringError(f"{whose} is given twice. Keep one.")
        power = {"id": row["id"], "usual": amount is None or amount is True}
        lowest = -MAX_AMOUNT if row["id"] in SIGNED else 0
        most = {"Poison": MAX_HP, "TheBomb": MAX_BOMB_TURNS}.get(row["id"], MAX_AMOUNT)
        card = None if monster else index_of("cards").get(row["name"])
        usual = max(card["magic"][0], 1) if card and row["id"] != "TheBomb" else 1
        amount = usual if power["usual"] else 0 if amount is False else amount
        power["amount"] = number(whose, amount, lowest, most)
        if power["usual"] and not monster:
            notes.assume(whose, amount)
        powers[row["id"]] = power | _as_the_mod_lists(row, power["amount"], notes)
    # A 0 says that what a relic gave is gone.
    return [each for key, each in powers.items() if monster or each["amount"] or key in LASTING]


def _as_the_mod_lists(power: Row, amount: int, notes: Notes) -> dict[str, Any]:
    if power["id"] == "TheBomb":
        return {"damage": table("cards")["The Bomb"]["magic"][0]}
    if power["id"] == "Panache":  # Its icon counts the cards down.
        damage = table("cards")["Panache"]["magic"][0]
        return (
            {"damage": damage}
            if amount <= PANACHE_CARDS
            else {"damage": amount, "amount": PANACHE_CARDS}
        )
    if power["id"] in ("Night Terror", "Stasis"):
        notes.assume(f"the card in {power['name']}", "none")
        return {"amount": 0}
    return {}


def read_piles(keys: Mapping[str, Any], character: str, notes: Notes) -> dict[str, list[Card]]:
    """Those that are given."""
    if "hand" not in keys:
        raise SparringError(
            'The fight has no hand. Give it, as hand = ["Bash", "Strike x2"]. To try the deck '
            "against a whole fight, write encounter in place of monsters."
        )
    return {
        pile: read_cards(
            pile, keys[pile], MAX_HAND if pile == "hand" else MAX_CARDS, character, notes
        )
        for pile in PILES
        if pile in keys
    }


def usual_deck(piles: Mapping[str, list[Card]], starter: list[Card], notes: Notes) -> list[Card]:
    """The cards in the piles, and if the draw pile is not given, the rest of the starter deck."""
    seen = [replace(card, cost=None, growth=0) for pile in piles.values() for card in pile]
    rest = [] if "draw" in piles else _without(starter, seen)[0]
    notes.assume(
        "deck",
        "the cards in the piles" if "draw" in piles else "the starter deck, and the cards given",
    )
    return ([card for card in seen if not _is_made_in_fights(card)] + rest)[:MAX_CARDS] or starter


def _is_made_in_fights(card: Card) -> bool:
    made = ("Shiv", "Miracle", "Smite", "Safety", "Insight", "ThroughViolence", "Expunger")
    return card.id in (*made, "Beta", "Omega") or table("cards")[card.id]["type"] == "Status"


def _without(deck: Sequence[Card], cards: Sequence[Card]) -> tuple[list[Card], list[Card]]:
    """The deck less these cards, and those that it lacks. A fight may have upgraded one."""
    left, missing = [*deck], [*cards]
    for is_exact in (True, False):
        for card in [*missing]:
            twins = (each for each in left if each.id == card.id)
            if twin := next(
                (e for e in twins if not is_exact or e.upgrades == card.upgrades), None
            ):
                left.remove(twin)
                missing.remove(card)
    return left, missing


def combat_state(
    keys: Mapping[str, Any],
    hero: Mapping[str, Any],
    deck: list[Card],
    piles: Mapping[str, list[Card]],
    notes: Notes,
) -> dict[str, Any]:
    """All but the monsters."""
    character = hero["class"]
    player = {"current_hp": hero["current_hp"], "max_hp": hero["max_hp"]}
    if isinstance(energy := keys.get("energy"), str):  # The game shows "2/3".
        keys = {**keys, "energy": energy.partition("/")[0]}
    player |= {
        key: number(key, keys[key], 0, MAX_AMOUNT) for key in ("energy", "block") if key in keys
    }
    if "powers" in keys:
        player["powers"] = _powers(keys["powers"], None, notes)
    owners = {
        table("cards")[card.id]["character"] for pile in (deck, *piles.values()) for card in pile
    }
    has_shard = any(relic["id"] == "PrismaticShard" for relic in hero["relics"])
    player |= _stance(keys, has_shard or "watcher" in {character, *owners})
    player |= _orbs(keys, has_shard or "defect" in {character, *owners})

    rest, made = _without(deck, [card for pile in piles.values() for card in pile])
    if made := [card for card in made if not _is_made_in_fights(card)]:
        notes.assume("not in the deck, and so made in this fight", _cards_text(made))
    in_play = {name_of("powers", power["id"]) for power in player.get("powers", ())}
    played = {
        card.id: card
        for card in rest
        if (row := table("cards")[card.id])["type"] == "Power" and row["name"] in in_play
    }
    rest, piles = _without(rest, [*played.values()])[0], dict(piles)
    if pile := next((pile for pile in ("draw", "discard") if pile not in piles), None):
        piles[pile] = rest
        notes.assume(pile, f"the rest of the deck ({_cards_text(rest)})" if rest else "empty")
    for pile in PILES:
        if pile not in piles:
            notes.assume(pile, "empty")
    state: dict[str, Any] = {"player": player}
    for pile, cards in piles.items():
        state[pile if pile == "hand" else f"{pile}_pile"] = [*map(listed_card, cards)]
    if "turn" in keys:
        state["turn"] = number("turn", keys["turn"], 1, MAX_TURN)
    played_now = read_cards("played", keys.get("played", ()), MAX_CARDS, character, notes)
    return state | {"played": [*map(listed_card, played_now)]}


def _cards_text(cards: Sequence[Card]) -> str:
    return cards_text(printed(card.id, card.upgrades) for card in cards)


def _stance(keys: Mapping[str, Any], can_have: bool) -> dict[str, Any]:
    if "stance" not in keys:
        return {}
    stance = _STANCES.find(keys["stance"])
    if stance != "Neutral" and not can_have:
        raise SparringError(f"stance is {stance}, and only the Watcher has stances. Correct one.")
    return {"stance": STANCES.index(stance)}


def _orbs(keys: Mapping[str, Any], can_have: bool) -> dict[str, Any]:
    player: dict[str, Any] = {}
    if "orbs" in keys:
        orbs = []
        for entry, count in entries("orbs", keys["orbs"]):
            if charged := CHARGED_ORB.fullmatch(str(entry)):
                orbs.append({"id": "Dark", "evoke_amount": int(charged[1])})
            else:
                names = copies("orbs", [entry] if count is None else {entry: count}, MAX_ORBS)
                orbs += [{"id": _ORBS.find(name), "evoke_amount": DARK_CHARGE} for name in names]
        whole_number("The number of orbs", len(orbs), 0, MAX_ORBS)
        player["orbs"] = orbs
        if any(orb["id"] == "Empty" for orb in orbs):
            player["orb_slots"] = len(orbs)
    if "orb_slots" in keys:
        player["orb_slots"] = number("orb_slots", keys["orb_slots"], 0, MAX_ORBS)
    held = sum(orb["id"] != "Empty" for orb in player.get("orbs", ()))
    if (held or player.get("orb_slots")) and not can_have:
        raise SparringError("The position has orbs, and only the Defect has those. Correct one.")
    if held > player.get("orb_slots", MAX_ORBS):
        raise SparringError(
            f"orbs has {held}, and orb_slots is {player['orb_slots']}. Correct one."
        )
    return player


def tell_defaults(
    run: slay.Run, keys: Mapping[str, Any], fight: Mapping[str, Any], notes: Notes
) -> None:
    """Notes what the engine has filled in."""
    state = run.fight_state()
    usual = {key: state[key] for key in ("turn", "energy", "block")}
    if run.character == "watcher":
        usual["stance"] = state.get("stance", "none")
    if run.character == "defect":
        usual["orbs"] = listed(kind for kind, _, _ in state.get("orbs", ()))
        usual["orb_slots"] = state.get("orb_slots", 0)
    for key in (key for key in usual if key not in keys):
        notes.assume(key, usual[key])
    if (added := _added_powers(state, fight["player"])) or "powers" not in keys:
        notes.assume("powers", listed(added))
    has_dome = "Runic Dome" in dict(run.state()["relics"])
    for at, (shown, written) in enumerate(zip(state["monsters"], fight["monsters"], strict=True)):
        usual = {"hp": f"{shown['hp']} HP", "max_hp": f"{shown['max_hp']} max HP"}
        usual |= {"block": f"{shown['block']} block"} if shown["block"] else {}
        usual |= {} if has_dome else {"intent": f"intends {shown['move']}: {intent_text(shown)}"}
        is_unclear = len(written.get("moves", ())) > 1 and not written["numbers"]
        given = {*written["given"]} - ({"intent"} if is_unclear else set())
        assumed = [text for key, text in usual.items() if key not in given]
        if assumed := assumed + _added_powers(shown, written):
            place = f" (monster {at + 1})" * (len(state["monsters"]) > 1)
            notes.assume(name_of("monsters", shown["id"]) + place, listed(assumed))


def _added_powers(shown: Mapping[str, Any], written: Mapping[str, Any]) -> list[str]:
    is_monster = "id" in written
    given = {each["id"] for each in written.get("powers", ()) if not (is_monster and each["usual"])}
    return [
        f"{name_of('powers', power)} {amount}"
        for power, amount in shown["powers"].items()
        if power not in given
    ]
