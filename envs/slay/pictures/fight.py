"""A fight as a picture, drawn from the observation, so that it shows what the agent knows."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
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
    faded,
    mixed,
)
from envs.pictures.parts import bar, chips, placed, regular, tag
from envs.pictures.scene import HEIGHT, WIDTH
from envs.slay.content import printed
from envs.slay.pictures.cards import Card, damage_text, draw_belongings, draw_cards
from envs.slay.text import task_text

MARGIN, HEADER, GROUND, HAND_TOP = 14, 100, 272, 424
HERO_WIDTH, MAX_MONSTER_WIDTH, POWER_ROWS = 210, 180, 5
SHIELD = ((-0.85, -0.8), (0, -1), (0.85, -0.8), (0.8, 0.25), (0, 1), (-0.8, 0.25))
#: By a word of the intent. The first that it has decides.
INTENTS = {"attack": RED, "debuff": PURPLE, "defend": BLUE, "buff": GREEN}
DEBUFFS = {"Vulnerable", "Weak", "Frail", "Entangled", "Confusion", "Constricted", "Hex", "No Draw"}
#: In the hero's heights, from between the feet.
CLOAK = ((-0.3, 0), (-0.2, -0.62), (0, -0.7), (0.2, -0.62), (0.26, 0))
BLADE = ((0.3, -0.42), (0.34, -0.92), (0.4, -1.02), (0.43, -0.9), (0.38, -0.41))
HILT = (((0.24, -0.43), (0.44, -0.4)), ((0.34, -0.41), (0.33, -0.28)))
VISOR = ((-0.02, -0.81), (0.11, -0.81))
#: In a monster's radii.
HORN = ((-0.16, 0.25), (0, -0.3), (0.16, 0.25))
OUTLINE_POINTS = 36
Seen = Mapping[str, Any]


def fight_picture(seen: Seen, ending: str) -> Picture:
    """`seen` is what `decode_observation` gives."""
    picture = Picture()
    picture.rect(0, 0, WIDTH, HEADER, PANEL)
    picture.rect(0, HAND_TOP, WIDTH, HEIGHT - HAND_TOP, PANEL)
    picture.line([(MARGIN, GROUND), (WIDTH - MARGIN, GROUND)], RULE, 2)
    _header(picture, seen)
    _hero(picture, seen)
    _monsters(picture, seen["monsters"])
    if ending:
        middle = (HAND_TOP + HEIGHT) / 2
        picture.text(WIDTH / 2, middle, ending, 32, INK, "center", WIDTH - 2 * MARGIN, "bold")
    else:
        _incoming(picture, seen)
        _hand(picture, seen)
    return picture


def _header(picture: Picture, seen: Seen) -> None:
    title = f"Act {seen['act']}, floor {seen['floor']}: {seen['encounter']}"
    picture.text(MARGIN, 22, title, 18, fit=WIDTH * 0.6, style="bold")
    facts = f"Turn {seen['turn']} · {seen['gold']:,} gold · Ascension {seen['ascension']}"
    picture.text(WIDTH - MARGIN, 22, facts, 13, MUTED, "right")
    width = WIDTH - 2 * MARGIN
    draw_belongings(picture, seen["potions"], seen["relics"].items(), MARGIN, 47, width)


def _hero(picture: Picture, seen: Seen) -> None:
    x, width, alive = HERO_WIDTH / 2, HERO_WIDTH - 2 * MARGIN, seen["hp"] > 0
    _hero_figure(picture, x, GROUND - 1, 112, alive)
    bombs = {f"Bomb in {turns}:": seen[f"bomb_in_{turns}"] for turns in (1, 2, 3)}
    powers = seen["powers"] | {name: damage for name, damage in bombs.items() if damage}
    _status(picture, x, width, "Ironclad", {**seen, "powers": powers})


def _incoming(picture: Picture, seen: Seen) -> None:
    if seen["incoming"]:
        warning = f"{seen['incoming']} incoming, {seen['unblocked']} unblocked"
        colour = RED if seen["unblocked"] else MUTED
        picture.text(HERO_WIDTH / 2, HEADER + 30, warning, 13, colour, "center")


def _monsters(picture: Picture, monsters: list[Seen]) -> None:
    room = WIDTH - HERO_WIDTH
    width = min(room / max(len(monsters), 1), MAX_MONSTER_WIDTH)
    for at, monster in enumerate(monsters):
        x = HERO_WIDTH + room / 2 + (at - (len(monsters) - 1) / 2) * width
        radius = min(18 + 2.1 * monster["max_hp"] ** 0.5, 56, 0.42 * width)
        awake = monster["intent"] not in ("Sleep", "Stun") and not monster["half_dead"]
        _monster_figure(picture, monster["monster"], x, GROUND - 1, radius, awake)
        _intent(picture, x, GROUND - 2.1 * radius - 20, width - 20, monster)
        # An action's name gives the slot too, which tells two of a kind apart.
        _status(picture, x, width - MARGIN, f"{monster['monster']} ({monster['slot']})", monster)


def _intent(picture: Picture, x: float, y: float, width: float, monster: Seen) -> None:
    words = monster["intent"].replace(" and", ",")
    colour = next((colour for word, colour in INTENTS.items() if word in words.lower()), MUTED)
    if monster["hits"]:
        words = words.replace("Attack", f"Attack {damage_text(monster['damage'], monster['hits'])}")
    tag(picture, x, y, "Will rise" if monster["half_dead"] else words, colour, 13, width)


def _status(picture: Picture, x: float, width: float, name: str, body: Seen) -> None:
    """Under a creature: its name, HP, block and powers."""
    left, hp = x - width / 2, max(body["hp"], 0)
    picture.text(x, GROUND + 14, name, 13, INK, "center", width, "bold")
    bar(picture, left, GROUND + 26, width, 15, hp / max(body["max_hp"], 1), faded(RED, 0.8))
    picture.text(x, GROUND + 33.5, f"{hp}/{body['max_hp']}", 11, INK, "center", style="bold")
    if body["block"]:
        picture.polygon(placed(SHIELD, left + 8, GROUND + 35, 13), BLUE, BACKGROUND, 1.5)
        picture.text(left + 8, GROUND + 34, body["block"], 11, BACKGROUND, "center", 18, "bold")
    powers = [
        (f"{power} {amount}", PURPLE if power in DEBUFFS or amount < 0 else GREEN)
        for power, amount in body["powers"].items()
    ]
    chips(picture, left, GROUND + 58, width, POWER_ROWS, powers)


def _hand(picture: Picture, seen: Seen) -> None:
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
    offered = [Card.printed(_name(card)) for card in seen["candidates"]]
    held = [_held(card, bool(card["playable"] or seen["task"])) for card in seen["hand"]]
    draw_cards(picture, offered or held, MARGIN, y + 20, width, HEIGHT - y - 28)


def _held(card: Seen, available: bool) -> Card:
    return Card(_name(card), card["cost"], card["damage"], card["hits"], card["block"], available)


def _name(card: Seen) -> str:
    return printed(card["card"], card["upgrades"])


def _hero_figure(picture: Picture, x: float, ground: float, height: float, alive: bool) -> None:
    cloak, helmet = (RED, SAND) if alive else (NEUTRAL, NEUTRAL)
    picture.polygon(placed(CLOAK, x, ground, height), mixed(cloak, BACKGROUND, 0.2))
    picture.circle(x, ground - 0.8 * height, 0.15 * height, helmet)
    picture.line(placed(VISOR, x, ground, height), BACKGROUND, 4)
    if alive:
        picture.polygon(placed(BLADE, x, ground, height), INK)
        for stroke in HILT:
            picture.line(placed(stroke, x, ground, height), SAND, 4)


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
