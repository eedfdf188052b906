"""Pictures of a fight, and of the screens between fights."""

from __future__ import annotations

import math
import textwrap
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from _sparring_native import slay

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
    TEAL,
    YELLOW,
    faded,
    mixed,
)
from envs.pictures.parts import LETTER_WIDTH, bar, chips, placed, regular, tag
from envs.pictures.scene import HEIGHT, WIDTH, Point
from envs.slay.content import IRONCLAD, card_name, name_of, printed
from envs.slay.fights import find
from envs.slay.screens import KEYS, ROOMS, action_text, screen_body
from envs.slay.text import task_text

# Cards, and what else the hero carries.

TYPES = {"Attack": RED, "Skill": BLUE, "Power": YELLOW, "Status": NEUTRAL, "Curse": PURPLE}
COSTS = {-1: "X", -2: ""}
#: A card's numbers, as the table and the observation both name them.
NUMBERS = ("cost", "damage", "hits", "block")
MAX_CARD_WIDTH, MAX_CARD_HEIGHT, GAP = 96, 128, 6
#: A shorter card has room for its name alone, and a narrower one for no name.
MIN_FULL_HEIGHT, MIN_CARD_WIDTH = 84, 62


@dataclass(frozen=True)
class Card:
    #: As the game prints it, such as Bash+.
    name: str
    cost: int
    damage: int
    hits: int
    block: int
    #: Whether it can be played, picked or bought now.
    available: bool = True
    price: int | None = None
    retained: bool = False

    @classmethod
    def printed(cls, name: str, available: bool = True, price: int | None = None) -> Card:
        """With the numbers that it has outside a fight."""
        plain, plus, upgrades = name.partition("+")
        cost, damage, hits, block = (find("cards", plain)[key][bool(plus)] for key in NUMBERS)
        # The table has no damage for a Searing Blow beyond its first upgrade.
        return cls(name, cost, 0 if upgrades else damage, hits, block, available, price)


def _card_colour(name: str) -> str:
    return TYPES[find("cards", name.partition("+")[0])["type"]]


def _draw_cards(
    picture: Picture, cards: Sequence[Card], x: float, y: float, width: float, height: float
) -> None:
    """Centred in a box, in as few rows as leave their names readable."""
    if not cards:
        return
    rows = math.ceil(len(cards) / ((width + GAP) // (MIN_CARD_WIDTH + GAP)))
    columns = math.ceil(len(cards) / rows)
    across = min(MAX_CARD_WIDTH + GAP, (width + GAP) / columns)
    down = min(MAX_CARD_HEIGHT + GAP, (height + GAP) / rows)
    left = x + (width + GAP - columns * across) / 2
    top = y + (height + GAP - rows * down) / 2
    for at, card in enumerate(cards):
        row, column = divmod(at, columns)
        _draw_card(
            picture, card, left + column * across, top + row * down, across - GAP, down - GAP
        )


def _draw_card(
    picture: Picture, card: Card, x: float, y: float, width: float, height: float
) -> None:
    def lit(colour: str) -> str:
        return colour if card.available else mixed(colour, BACKGROUND, 0.48)

    colour, middle = lit(_card_colour(card.name)), x + width / 2
    picture.rect(x, y, width, height, mixed(colour, BACKGROUND, 0.8), colour, 1.5, radius=7)
    in_full, size = height >= MIN_FULL_HEIGHT, 13 if width > 80 else 11
    lines = textwrap.wrap(card.name, int(width / (size * LETTER_WIDTH)), break_long_words=False)
    lines = lines if len(lines) * (size + 2) < height else [card.name]
    for at, line in enumerate(lines):
        down = height * (0.44 if in_full else 0.5) + (at - (len(lines) - 1) / 2) * (size + 2)
        ink = lit(GREEN if "+" in card.name else INK)
        picture.text(middle, y + down, line, size, ink, "center", width - 6, "bold")
    if not in_full:
        return
    if cost := COSTS.get(card.cost, str(card.cost)):
        picture.circle(x + 14, y + 14, 9, colour)
        picture.text(x + 14, y + 14, cost, 12, BACKGROUND, "center", style="bold")
    if card.price is not None:
        picture.text(x + width - 6, y + 14, card.price, 13, lit(YELLOW), "right", style="bold")
    if card.retained:
        picture.text(x + width - 6, y + 14, "retain", 10, lit(TEAL), "right", style="bold")
    numbers = [f"{card.block} block"] * bool(card.block)
    numbers += [f"{_damage_text(card.damage, card.hits)} damage"] * bool(card.damage)
    for at, line in enumerate(numbers):
        picture.text(middle, y + height - 13 - 13 * at, line, 11, lit(MUTED), "center", width - 6)


def _damage_text(damage: int, hits: int) -> str:
    return f"{damage}x{hits}" if hits > 1 else str(damage)


def _draw_belongings(
    picture: Picture,
    potions: Iterable[str | None],
    relics: Iterable[tuple[str, int]],
    x: float,
    y: float,
    width: float,
) -> None:
    """Potions, and then relics with their counters."""
    items = [(potion, TEAL) for potion in potions if potion]
    items += [(f"{relic} {count}" if count > 0 else relic, SAND) for relic, count in relics]
    chips(picture, x, y, width, 3, items)


# A fight. It is drawn from the observation, so that it shows what the agent knows.

MARGIN, HEADER, GROUND, HAND_TOP = 14, 100, 272, 424
HERO_WIDTH, MAX_MONSTER_WIDTH, POWER_ROWS = 210, 180, 5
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


def fight_picture(seen: Seen, ending: str, character: str = IRONCLAD) -> Picture:
    """`seen` is what `decode_observation` gives."""
    picture = Picture()
    picture.rect(0, 0, WIDTH, HEADER, PANEL)
    picture.rect(0, HAND_TOP, WIDTH, HEIGHT - HAND_TOP, PANEL)
    picture.line([(MARGIN, GROUND), (WIDTH - MARGIN, GROUND)], RULE, 2)
    _header(picture, seen)
    _fighting_hero(picture, seen, character)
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
    _draw_belongings(picture, seen["potions"], seen["relics"].items(), MARGIN, 47, width)


def _fighting_hero(picture: Picture, seen: Seen, character: str) -> None:
    x, width, alive = HERO_WIDTH / 2, HERO_WIDTH - 2 * MARGIN, seen["hp"] > 0
    if aura := STANCES.get(stance := seen.get("stance", "")):
        picture.circle(x, GROUND - HERO_HEIGHT / 2, HERO_HEIGHT / 2, faded(aura, 0.25), aura, 2)
    _hero_figure(picture, character, x, GROUND - 1, HERO_HEIGHT, alive)
    _orbs(picture, x, seen.get("orbs", ()), seen.get("orb_slots", 0))
    bombs = {f"Bomb in {turns}:": seen[f"bomb_in_{turns}"] for turns in (1, 2, 3)}
    powers = seen["powers"] | {name: damage for name, damage in bombs.items() if damage}
    name = character.title() + f", in {stance}" * bool(aura)
    _status(picture, x, width, name, {**seen, "powers": powers})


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
        words = words.replace(
            "Attack", f"Attack {_damage_text(monster['damage'], monster['hits'])}"
        )
    tag(picture, x, y, "Will rise" if monster["half_dead"] else words, colour, 13, width)


def _status(picture: Picture, x: float, width: float, name: str, body: Seen) -> None:
    """Under a creature: its name, HP, block and powers."""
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
    elif known := seen.get("known_cards"):
        picture.text(WIDTH * 0.42, y, f"Next: {', '.join(known)}", 13, MUTED, "center", 420)
    offered = [Card.printed(_name(card)) for card in seen["candidates"]]
    held = [_held(card, bool(card["playable"] or seen["task"])) for card in seen["hand"]]
    _draw_cards(picture, offered or held, MARGIN, y + 20, width, HEIGHT - y - 28)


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


# Between fights: the map, the screen's choices, and what the hero has.

MAP_WIDTH, COLUMNS, ROW_HEIGHT, FIRST_ROW = 240, 7, 31, 518
LEFT, RIGHT = MAP_WIDTH + 16, WIDTH - 16
CHOICES_TOP, CHOICES_BOTTOM, DECK_TOP = 150, 448, 474
BUTTON_HEIGHT, BUTTON_GAP, MAX_IN_A_COLUMN, MAX_UNDER_CARDS = 32, 6, 7, 3
MATCH_COLUMNS = 4
ROOM_COLOURS = {"M": MUTED, "E": RED, "R": ORANGE, "$": YELLOW, "?": BLUE, "T": SAND, "B": PURPLE}
KEY_COLOURS = {"R": RED, "G": GREEN, "B": BLUE}
#: A button's words, and whether it can be pressed.
Button = tuple[str, bool]


def run_picture(run: slay.Run, menu: Sequence[str], ending: str) -> Picture:
    """`menu` holds the legal actions, as the run writes them."""
    picture, state = Picture(), run.state()
    _map(picture, run, menu)
    _hero(picture, state)
    if ending:
        middle = (LEFT + RIGHT) / 2, (CHOICES_TOP + CHOICES_BOTTOM) / 2 - 20
        picture.text(*middle, ending, 26, INK, "center", RIGHT - LEFT, "bold")
        return picture
    offer = run.offer()
    title = "Choose a path" if run.screen == "map" else screen_body(run, offer).splitlines()[0]
    picture.text(LEFT, CHOICES_TOP - 22, title, 20, fit=RIGHT - LEFT, style="bold")
    if run.screen == "event" and "cards" in offer:
        _match_board(picture, run, offer["cards"])
    else:
        _choices(picture, *(_wares if run.screen == "shop" else _options)(run, offer, menu))
    return picture


def _map(picture: Picture, run: slay.Run, menu: Sequence[str]) -> None:
    def point(column: float, row: float) -> Point:
        return MAP_WIDTH * (column + 1) / (COLUMNS + 1), FIRST_ROW - row * ROW_HEIGHT

    plan, here = run.act_plan(), run.position
    top = max(row for _, row, _, _ in plan["map"])
    boss = point(COLUMNS // 2, top + 1.7)
    picture.rect(0, 0, MAP_WIDTH, HEIGHT, PANEL)
    for column, row, _, exits in plan["map"]:
        for end in [point(to, row + 1) for to in exits] if row < top else [boss]:
            picture.line([point(column, row), end], mixed(RULE, MUTED, 0.2), 1.5)
    burning = plan["burning_elite"] or {}
    for column, row, symbol, _ in plan["map"]:
        (x, y), colour = point(column, row), ROOM_COLOURS[symbol]
        if (column, row) == here:
            picture.circle(x, y, 13, INK)
        elif row == here[1] + 1 and f"map {column}" in menu:
            picture.circle(x, y, 13, faded(INK, 0.2), INK, 1.5)
        elif row <= here[1]:
            colour = mixed(colour, PANEL, 0.6)
        burns = (column, row) == (burning.get("x"), burning.get("y"))
        picture.circle(x, y, 9, colour, GREEN if burns else "", 3)
        picture.text(x, y, symbol, 11, BACKGROUND, "center", style="bold")
    tag(picture, *boss, name_of("encounters", plan["boss"]), PURPLE, 13)
    for column in range(COLUMNS):
        picture.text(*point(column, -0.75), column + 1, 10, MUTED, "center")
    key = [(f"{mark} {room}", ROOM_COLOURS[mark]) for mark, room in ROOMS.items() if mark != "B"]
    chips(picture, 24, HEIGHT - 38, MAP_WIDTH - 40, 2, key, 10)


def _hero(picture: Picture, state: Mapping[str, Any]) -> None:
    hp, width = max(state["hp"], 0), RIGHT - LEFT
    picture.text(LEFT, 22, f"Act {state['act']}, floor {state['floor']}", 18, style="bold")
    bar(picture, LEFT + 150, 14, 160, 16, hp / max(state["max_hp"], 1), faded(RED, 0.8))
    picture.text(LEFT + 230, 22, f"{hp}/{state['max_hp']} HP", 11, INK, "center", style="bold")
    picture.text(LEFT + 326, 22, f"{state['gold']:,} gold", 14, YELLOW, style="bold")
    for at, key in enumerate(state["keys"]):
        picture.text(RIGHT, 11 + 11 * at, f"{KEYS[key]} key", 10, KEY_COLOURS[key], "right")
    potions = (potion and name_of("potions", potion) for potion in state["potions"])
    relics = ((name_of("relics", relic), count) for relic, count in state["relics"])
    _draw_belongings(picture, potions, relics, LEFT, 54, width)
    picture.line([(LEFT, DECK_TOP - 16), (RIGHT, DECK_TOP - 16)], RULE)
    picture.text(LEFT, DECK_TOP, f"Deck ({len(state['deck'])})", 13, style="bold")
    deck = [
        (name + f" x{count}" * (count > 1), _card_colour(name))
        for name, count in sorted(Counter(map(card_name, state["deck"])).items())
    ]
    chips(picture, LEFT, DECK_TOP + 22, width, 5, deck)


def _match_board(picture: Picture, run: slay.Run, cards: Sequence[str | None]) -> None:
    """Match and Keep's cards, by number. Only those that have been turned over show their names."""
    across = (RIGHT - LEFT + BUTTON_GAP) / MATCH_COLUMNS
    down = (CHOICES_BOTTOM - CHOICES_TOP) / math.ceil(len(cards) / MATCH_COLUMNS)
    width, height = across - BUTTON_GAP, down - BUTTON_GAP
    for at, card in enumerate(cards):
        if not card:
            continue
        x, y = LEFT + at % MATCH_COLUMNS * across, CHOICES_TOP + at // MATCH_COLUMNS * down
        if at in run.seen_cards():
            _draw_card(picture, Card.printed(card_name(card)), x, y, width, height)
        else:
            picture.rect(x, y, width, height, PANEL, RULE, 1.5, radius=7)
            picture.text(x + width / 2, y + height / 2, "?", 26, MUTED, "center", style="bold")
        picture.text(x + width - 8, y + 14, at + 1, 12, MUTED, "right")


def _options(
    run: slay.Run, offer: Mapping[str, Any], menu: Sequence[str]
) -> tuple[list[Card], list[Button]]:
    cards, buttons = [], []
    for action in menu:
        match action.split():
            case ["card", reward, at]:
                cards.append(Card.printed(card_name(offer["cards"][int(reward)][int(at)])))
            case ["pick", at]:
                cards.append(Card.printed(card_name(offer["cards"][int(at)])))
            case _:
                buttons.append((action_text(run, action), True))
    return cards, buttons


def _wares(
    run: slay.Run, offer: Mapping[str, Any], menu: Sequence[str]
) -> tuple[list[Card], list[Button]]:
    """All that is on sale, whether or not the hero can pay for it."""
    cards = [
        Card.printed(card_name(ware[0]), f"buy_card {at}" in menu, ware[1])
        for at, ware in enumerate(offer["cards"])
        if ware
    ]
    buttons = [
        (f"{name_of(f'{kind}s', ware[0])}: {ware[1]} gold", f"buy_{kind} {at}" in menu)
        for kind in ("relic", "potion")
        for at, ware in enumerate(offer[f"{kind}s"])
        if ware
    ]
    shown = ("buy_card", "buy_relic", "buy_potion")
    others = [(action_text(run, action), True) for action in menu if not action.startswith(shown)]
    return cards, buttons + others


def _choices(picture: Picture, cards: list[Card], buttons: list[Button]) -> None:
    width, room = RIGHT - LEFT, CHOICES_BOTTOM - CHOICES_TOP
    columns = math.ceil(len(buttons) / (MAX_UNDER_CARDS if cards else MAX_IN_A_COLUMN)) or 1
    rows, step = math.ceil(len(buttons) / columns), BUTTON_HEIGHT + BUTTON_GAP
    _draw_cards(picture, cards, LEFT, CHOICES_TOP, width, room - rows * step - BUTTON_GAP)
    top = CHOICES_BOTTOM - rows * step + BUTTON_GAP if cards else CHOICES_TOP
    across = (width + BUTTON_GAP) / columns
    for at, (words, available) in enumerate(buttons):
        x, y = LEFT + at // rows * across, top + at % rows * step
        picture.rect(x, y, across - BUTTON_GAP, BUTTON_HEIGHT, PANEL, RULE, radius=6)
        ink = INK if available else mixed(MUTED, PANEL, 0.3)
        picture.text(x + 10, y + BUTTON_HEIGHT / 2, words, 13, ink, fit=across - BUTTON_GAP - 20)
