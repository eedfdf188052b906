"""For each character, a deck that could reach the elites and bosses of each of Acts 1 to 3."""

from __future__ import annotations

from typing import Any

from envs.slay.content import character_row

DECKS: dict[str, tuple[dict[str, int], ...]] = {
    "ironclad": (
        {"Strike": 5, "Defend": 4, "Bash": 1, "Pommel Strike": 1, "Shrug It Off": 1}
        | {"Carnage": 1, "Inflame": 1, "Armaments": 1},
        {"Strike": 4, "Defend": 4, "Bash+": 1, "Pommel Strike+": 1, "Shrug It Off": 2}
        | {"Carnage+": 1, "Inflame+": 1, "Armaments+": 1, "Immolate": 1, "Disarm": 1}
        | {"Impervious": 1, "Battle Trance": 1, "Headbutt": 1, "Shockwave": 1},
        {"Strike": 2, "Defend": 4, "Bash+": 1, "Pommel Strike+": 1, "Shrug It Off+": 2}
        | {"Carnage+": 1, "Inflame+": 1, "Demon Form+": 1, "Immolate+": 1, "Disarm+": 1}
        | {"Impervious+": 1, "Battle Trance+": 1, "Shockwave+": 1, "Offering": 1, "Reaper": 1}
        | {"Feel No Pain+": 1, "True Grit+": 1, "Heavy Blade+": 1},
    ),
    "silent": (
        {"Strike": 5, "Defend": 5, "Neutralize": 1, "Survivor": 1, "Dagger Throw": 1, "Dash": 1}
        | {"Blade Dance": 1, "Deadly Poison": 1, "Predator": 1},
        {"Strike": 3, "Defend": 5, "Neutralize+": 1, "Survivor": 1, "Dagger Throw": 1, "Dash+": 1}
        | {"Blade Dance+": 1, "Deadly Poison+": 1, "Predator": 1, "Footwork+": 1, "Backflip": 1}
        | {"Leg Sweep": 1, "Crippling Cloud": 1, "Glass Knife": 1, "Piercing Wail": 1},
        {"Strike": 1, "Defend": 5, "Neutralize+": 1, "Survivor": 1, "Dash+": 1, "Blade Dance+": 1}
        | {"Deadly Poison+": 1, "Footwork+": 2, "Backflip+": 2, "Leg Sweep+": 1, "Catalyst+": 1}
        | {"Crippling Cloud+": 1, "Noxious Fumes+": 1, "Corpse Explosion": 1, "Adrenaline": 1}
        | {"Piercing Wail": 1, "Well-Laid Plans+": 1},
    ),
    "defect": (
        {"Strike": 4, "Defend": 4, "Zap": 1, "Dualcast": 1, "Ball Lightning": 1, "Cold Snap": 1}
        | {"Doom and Gloom": 1, "Coolheaded": 1, "Streamline": 1},
        {"Strike": 3, "Defend": 4, "Zap+": 1, "Dualcast+": 1, "Ball Lightning": 2, "Cold Snap": 1}
        | {"Doom and Gloom": 1, "Coolheaded+": 1, "Defragment+": 1, "Glacier": 1, "Hologram": 1}
        | {"Electrodynamics": 1, "Sunder": 1, "Charge Battery": 1},
        {"Strike": 1, "Defend": 4, "Zap+": 1, "Dualcast+": 1, "Ball Lightning+": 2, "Glacier+": 1}
        | {"Doom and Gloom+": 1, "Coolheaded+": 2, "Defragment+": 2, "Hologram+": 1, "Loop": 1}
        | {"Electrodynamics+": 1, "Echo Form": 1, "Capacitor": 1, "Skim": 1, "Cold Snap": 1},
    ),
    "watcher": (
        {"Strike": 4, "Defend": 4, "Eruption": 1, "Vigilance": 1, "Cut Through Fate": 1}
        | {"Empty Fist": 1, "Third Eye": 1, "Wallop": 1},
        {"Strike": 3, "Defend": 3, "Eruption+": 1, "Vigilance": 1, "Cut Through Fate+": 1}
        | {"Empty Fist": 1, "Third Eye": 1, "Wallop+": 1, "Tantrum": 1, "Fear No Evil": 1}
        | {"Mental Fortress": 1, "Conclude": 1, "Deceive Reality": 1},
        {"Strike": 1, "Defend": 3, "Eruption+": 1, "Vigilance+": 1, "Cut Through Fate+": 2}
        | {"Empty Fist+": 1, "Third Eye+": 1, "Wallop+": 1, "Tantrum+": 1, "Fear No Evil+": 1}
        | {"Mental Fortress+": 1, "Talk to the Hand+": 1, "Rushdown": 1, "Ragnarok+": 1}
        | {"Inner Peace": 1, "Deceive Reality+": 1},
    ),
}
#: By act: the relics gained in it, the potions held and the HP missing.
RELICS = (
    ["Vajra"],
    ["Coffee Dripper", "Anchor", "Bag of Preparation"],
    ["Cursed Key", "Orichalcum", "Pen Nib", "Horn Cleat"],
)
POTIONS = (["Fire Potion"], ["Block Potion", "Strength Potion"], ["Block Potion", "Weak Potion"])
HP_MISSING = (10, 5, 0)


def hero_in(act: int, character: str) -> dict[str, Any]:
    """The keys of a `fight`, but for its encounter."""
    starter = character_row(character)
    return {
        "deck": DECKS[character][act - 1],
        "relics": [starter["relic"], *(relic for gained in RELICS[:act] for relic in gained)],
        "potions": POTIONS[act - 1],
        "hp": starter["max_hp"] - HP_MISSING[act - 1],
        "max_hp": starter["max_hp"],
    }
