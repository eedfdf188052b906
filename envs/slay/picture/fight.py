"""A fight. It is drawn from the observation, so that it shows what the agent knows."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from envs.pictures import Picture
from envs.pictures.palette import (
    BACKGROUND,
    BLUE,
    GREEN,
    INK,
    MUTED,
    NEUTRAL,
    ORANGE,
    PANEL,
    PURPLE,
    RED,
    RULE,
    SAND,
    SEATS,
    YELLOW,
    faded,
    mixed,
)
from envs.pictures.parts import Box, bar, chips, mark_move, placed, regular, tag
from envs.pictures.scene import HEIGHT, WIDTH
from envs.slay import schema
from envs.slay.content import CHARACTERS, IRONCLAD, printed
from envs.slay.picture.cards import NUMBERS, Card, belongings, damage_text, draw_cards, potion_box
from envs.slay.text import task_text

MARGIN, HEADER, GROUND, HAND_TOP = 14, 100, 272, 424
HERO_WIDTH, MAX_MONSTER_WIDTH, POWER_ROWS = 210, 180, 5
#: For a move that touches no card.
BUTTON = (WIDTH - MARGIN - 90, HAND_TOP - 34, 86, 26)
SHIELD = ((-0.85, -0.8), (0, -1), (0.85, -0.8), (0.8, 0.25), (0, 1), (-0.8, 0.25))
#: An intent takes the colour of the first of these words that it has.
INTENTS = {"attack": RED, "debuff": PURPLE, "defend": BLUE, "buff": GREEN}
DEBUFFS = {
    *("Vulnerable", "Weak", "Frail", "Entangled", "Confusion", "Constricted", "Hex", "No Draw"),
    *("Poison", "Choked", "Corpse Explosion", "Lock-On", "Mark", "Block Return", "Bias"),
    *("Wraith Form", "Fasting", "Blasphemer"),
}
STANCES = {"Calm": BLUE, "Wrath": RED, "Divinity": PURPLE}
ORBS = {"Lightning": YELLOW, "Frost": BLUE, "Dark": PURPLE, "Plasma": ORANGE}
HERO_HEIGHT, ORB_RADIUS, ORB_REACH, ORB_ARC = 112, 11, 84, 3.4
#: In the hero's heights, from between the feet.
CLOAK = ((-0.3, 0), (-0.2, -0.62), (0, -0.7), (0.2, -0.62), (0.26, 0))
VISOR = ((-0.02, -0.81), (0.11, -0.81))
#: By character: the colours of the cloak and the head, and the strokes of what the hand holds.
HEROES = {
    "ironclad": (RED, SAND, (((0.33, -0.28), (0.4, -1.0)), ((0.24, -0.43), (0.44, -0.4)))),
    "silent": (GREEN, INK, (((0.26, -0.42), (0.52, -0.58)), ((0.3, -0.52), (0.36, -0.4)))),
    "defect": (BLUE, SAND, (((0.2, -0.52), (0.36, -0.42), (0.46, -0.56)),)),
    "watcher": (
        PURPLE,
        SAND,
        (((0.36, 0), (0.36, -0.86), (0.29, -0.95), (0.36, -1.04), (0.43, -0.95), (0.36, -0.86)),),
    ),
}
#: In a monster's radii.
HORN = ((-0.16, 0.25), (0, -0.3), (0.16, 0.25))
OUTLINE_POINTS = 36
Seen = Mapping[str, Any]


def fight_picture(
    seen: Seen, ending: str, character: str = IRONCLAD, action: int | None = None
) -> Picture:
    """`seen` is what `decode_observation` gives. A legal `action` is marked."""
    picture = Picture()
    picture.rect(0, 0, WIDTH, HEADER, PANEL)
    picture.rect(0, HAND_TOP, WIDTH, HEIGHT - HAND_TOP, PANEL)
    picture.line([(MARGIN, GROUND), (WIDTH - MARGIN, GROUND)], RULE, 2)
    carried = _header(picture, seen)
    _fighting_hero(picture, seen, character)
    monsters = _monsters(picture, seen["monsters"])
    if ending:
        middle = (HAND_TOP + HEIGHT) / 2
        picture.text(WIDTH / 2, middle, ending, 32, INK, "center", WIDTH - 2 * MARGIN, "bold")
        return picture
    _incoming(picture, seen)
    cards = _hand(picture, seen)
    if action is not None:
        _mark(picture, seen, action, cards, carried, monsters)
    return picture


def _mark(
    picture: Picture,
    seen: Seen,
    action: int,
    cards: Sequence[Box],
    carried: Sequence[Box],
    monsters: Mapping[int, Box],
) -> None:
    index, slot = divmod(action, schema.MONSTER_SLOTS)
    if action < schema.FIRST_POTION:
        mark_move(
            picture, cards[index], monsters[slot] if seen["hand"][index]["targeted"] else None
        )
    elif action < schema.FIRST_DISCARD:
        index -= schema.HAND_SLOTS
        target = monsters[slot] if seen["potions"][index] in _thrown_potions() else None
        mark_move(picture, potion_box(carried, seen["potions"], index), target)
    elif action < schema.END_TURN:
        mark_move(picture, potion_box(carried, seen["potions"], action - schema.FIRST_DISCARD))
    elif action > schema.FIRST_SUBSET:
        for at, box in enumerate(cards):
            if (action - schema.FIRST_SUBSET) >> at & 1:
                mark_move(picture, box)
    elif 0 <= action - schema.FIRST_PICK < len(seen["candidates"]):
        mark_move(picture, cards[action - schema.FIRST_PICK])
    else:
        x, y, width, height = BUTTON
        picture.rect(*BUTTON, RULE, radius=7)
        words = "End turn" if action == schema.END_TURN else "No card"
        picture.text(x + width / 2, y + height / 2, words, 13, INK, "center", style="bold")
        mark_move(picture, BUTTON)


@cache
def _thrown_potions() -> set[str]:
    layout = schema.schema_for(CHARACTERS[-1])
    return {layout.NAMES["potion"][potion] for potion in layout.TARGETED_POTIONS}


def _header(picture: Picture, seen: Seen) -> list[Box]:
    title = f"Act {seen['act']}, floor {seen['floor']}: {seen['encounter']}"
    picture.text(MARGIN, 22, title, 18, fit=WIDTH * 0.6, style="bold")
    facts = f"Turn {seen['turn']} · {seen['gold']:,} gold · Ascension {seen['ascension']}"
    picture.text(WIDTH - MARGIN, 22, facts, 13, MUTED, "right")
    carried = belongings(seen["potions"], seen["relics"].items())
    return chips(picture, MARGIN, 47, WIDTH - 2 * MARGIN, 3, carried)


def _fighting_hero(picture: Picture, seen: Seen, character: str) -> None:
    x, width, alive = HERO_WIDTH / 2, HERO_WIDTH - 2 * MARGIN, seen["hp"] > 0
    if aura := STANCES.get(stance := seen.get("stance", "")):
        picture.circle(x, GROUND - HERO_HEIGHT / 2, HERO_HEIGHT / 2, faded(aura, 0.25), aura, 2)
    _hero_figure(picture, character, x, GROUND - 1, HERO_HEIGHT, alive)
    _orbs(picture, x, seen.get("orbs", ()), seen.get("orb_slots", 0))
    name = character.title() + f", in {stance}" * bool(aura)
    _status(picture, x, width, name, {**seen, "powers": hero_powers(seen)})


def hero_powers(seen: Seen) -> dict[str, int]:
    bombs = {f"Bomb in {turns}:": seen[f"bomb_in_{turns}"] for turns in (1, 2, 3)}
    return seen["powers"] | {name: damage for name, damage in bombs.items() if damage}


def _orbs(picture: Picture, x: float, orbs: Sequence[Seen], slots: int) -> None:
    """In an arc over the hero. The next to be evoked is on the right, as in the game."""
    step = min(0.6, ORB_ARC / max(slots - 1, 1))
    for at in range(slots):
        lean = step * ((slots - 1) / 2 - at)
        place = x + ORB_REACH * math.sin(lean), GROUND - 48 - ORB_REACH * math.cos(lean)
        if at >= len(orbs):
            picture.circle(*place, ORB_RADIUS - 2, PANEL, MUTED, 1.5)
            continue
        kind, charge = orbs[at]["orb"], orbs[at]["charge"]
        picture.circle(*place, ORB_RADIUS, ORBS[kind])
        picture.text(*place, charge or kind[0], 11, BACKGROUND, "center", 2 * ORB_RADIUS, "bold")


def _incoming(picture: Picture, seen: Seen) -> None:
    if seen["incoming"]:
        warning = f"{seen['incoming']} incoming, {seen['unblocked']} unblocked"
        colour = RED if seen["unblocked"] else MUTED
        picture.text(HERO_WIDTH / 2, HEADER + 15, warning, 13, colour, "center")


def _monsters(picture: Picture, monsters: list[Seen]) -> dict[int, Box]:
    """Returns where each stands, by its slot."""
    room, boxes = WIDTH - HERO_WIDTH, {}
    width = min(room / max(len(monsters), 1), MAX_MONSTER_WIDTH)
    for at, monster in enumerate(monsters):
        x = HERO_WIDTH + room / 2 + (at - (len(monsters) - 1) / 2) * width
        radius = min(18 + 2.1 * monster["max_hp"] ** 0.5, 56, 0.42 * width)
        awake = monster["intent"] not in ("Sleep", "Stun") and not monster["half_dead"]
        _monster_figure(picture, monster["monster"], x, GROUND - 1, radius, awake)
        top = GROUND - 2.1 * radius - 34
        _intent(picture, x, top + 14, width - 20, monster)
        # An action's name gives the slot too, which tells two of a kind apart.
        name = f"{monster['monster']} ({monster['slot']})"
        bottom = _status(picture, x, width - MARGIN, name, monster)
        boxes[monster["slot"]] = x - width / 2 + 5, top, width - 10, bottom - top + 2
    return boxes


def _intent(picture: Picture, x: float, y: float, width: float, monster: Seen) -> None:
    intent = monster["intent"].lower()
    colour = next((colour for word, colour in INTENTS.items() if word in intent), MUTED)
    tag(picture, x, y, intent_text(monster), colour, 13, width)


def intent_text(monster: Seen) -> str:
    if monster["half_dead"]:
        return "Will rise"
    words = monster["intent"].replace(" and", ",")
    attack = f"Attack {damage_text(monster['damage'], monster['hits'])}"
    return words.replace("Attack", attack) if monster["hits"] else words


def _status(picture: Picture, x: float, width: float, name: str, body: Seen) -> float:
    """Under a creature: its name, HP, block and powers. Returns where they end."""
    left, hp = x - width / 2, max(body["hp"], 0)
    picture.text(x, GROUND + 14, name, 13, INK, "center", width, "bold")
    bar(picture, left, GROUND + 26, width, 15, hp / max(body["max_hp"], 1), faded(RED, 0.8))
    if poison := min(body["powers"].get("Poison", 0), hp):
        unit = width / max(body["max_hp"], 1)
        start, green = left + (hp - poison) * unit, mixed(GREEN, BACKGROUND, 0.35)
        picture.rect(start, GROUND + 26, poison * unit, 15, green, radius=7.5)
    picture.text(x, GROUND + 33.5, f"{hp}/{body['max_hp']}", 11, INK, "center", style="bold")
    if body["block"]:
        picture.polygon(placed(SHIELD, left + 8, GROUND + 35, 13), BLUE, BACKGROUND, 1.5)
        picture.text(left + 8, GROUND + 34, body["block"], 11, BACKGROUND, "center", 18, "bold")
    powers = [
        (f"{power} {amount}", PURPLE if power in DEBUFFS or amount < 0 else GREEN)
        for power, amount in body["powers"].items()
    ]
    boxes = chips(picture, left, GROUND + 58, width, POWER_ROWS, powers)
    return max((y + height for _, y, _, height in boxes), default=GROUND + 46)


def _hand(picture: Picture, seen: Seen) -> list[Box]:
    y, width = HAND_TOP + 20, WIDTH - 2 * MARGIN
    picture.polygon(placed(regular(6), MARGIN + 14, y, 15), ORANGE)
    picture.text(MARGIN + 14, y, seen["energy"], 16, BACKGROUND, "center", 22, "bold")
    picture.text(MARGIN + 36, y, "energy", 13, MUTED)
    piles = (
        f"Draw {seen['draw_summary']['size']} · Discard {seen['discard_summary']['size']} · "
        f"Exhaust {seen['exhaust_size']}"
    )
    picture.text(WIDTH - MARGIN, y, piles, 13, MUTED, "right")
    if seen["task"]:
        picture.text(WIDTH * 0.42, y, task_text(seen["task"]), 15, INK, "center", 420, "bold")
    elif known := seen.get("known_cards"):
        picture.text(WIDTH * 0.42, y, f"Next: {', '.join(known)}", 13, MUTED, "center", 420)
    offered = [Card.printed(_name(card)) for card in seen["candidates"]]
    held = [_held(card, bool(card["playable"] or seen["task"])) for card in seen["hand"]]
    return draw_cards(picture, offered or held, MARGIN, y + 20, width, HEIGHT - y - 28)


def _held(card: Seen, available: bool) -> Card:
    cost, damage, hits, block = (card[number] for number in NUMBERS)
    return Card(_name(card), cost, damage, hits, block, available, None, bool(card.get("retained")))


def _name(card: Seen) -> str:
    return printed(card["card"], card["upgrades"])


def _hero_figure(
    picture: Picture, character: str, x: float, ground: float, height: float, alive: bool
) -> None:
    cloak, helmet, strokes = HEROES[character] if alive else (NEUTRAL, NEUTRAL, ())
    picture.polygon(placed(CLOAK, x, ground, height), mixed(cloak, BACKGROUND, 0.2))
    picture.circle(x, ground - 0.8 * height, 0.15 * height, helmet)
    picture.line(placed(VISOR, x, ground, height), BACKGROUND, 4)
    for stroke in strokes:
        picture.line(placed(stroke, x, ground, height), INK, 4)


def _monster_figure(
    picture: Picture, name: str, x: float, ground: float, radius: float, awake: bool
) -> None:
    """Its name picks its colour, shape, horns and eyes, so that each kind keeps one look."""
    shade, lobes, horns, eyes = zlib.crc32(name.partition(" (")[0].encode()).to_bytes(4, "little")
    colour, y = mixed(SEATS[shade % len(SEATS)], BACKGROUND, 0.3), ground - 0.8 * radius
    for at in range(count := horns % 4):
        lean = 0.7 * (at - (count - 1) / 2)
        root = x + radius * math.sin(lean), y - radius * math.cos(lean)
        picture.polygon(placed(HORN, *root, radius, lean), mixed(colour, INK, 0.5))
    body = []
    for turn in (math.tau * at / OUTLINE_POINTS for at in range(OUTLINE_POINTS)):
        reach = 1 + 0.06 * math.cos((2 + lobes % 5) * turn)
        body.append((reach * math.sin(turn), min(-reach * math.cos(turn), 0.8)))
    picture.polygon(placed(body, x, y, radius), colour)
    for at in range(count := 1 + eyes % 3):
        left, top = x + radius * (0.46 * (at - (count - 1) / 2) - 0.15), y - 0.2 * radius
        if awake:
            picture.circle(left, top, 0.19 * radius, INK)
            picture.circle(left - 0.06 * radius, top, 0.09 * radius, BACKGROUND)
        else:
            picture.line(placed(((-0.14, 0), (0.14, 0)), left, top, radius), BACKGROUND, 3)
    picture.line(placed(((-0.45, 0.33), (0.15, 0.33)), x, y, radius), BACKGROUND, 3)
