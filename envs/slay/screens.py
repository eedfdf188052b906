"""The screens of a run as readable text, and each legal action in words."""

from __future__ import annotations

from typing import Any

from _sparring_native import slay

from envs.slay.content import card_name, name_of
from envs.slay.text import cards_text, fight_text, listed, potions_text

ROOMS = {
    "M": "fight",
    "E": "elite",
    "R": "campfire",
    "$": "shop",
    "?": "unknown",
    "T": "chest",
    "B": "boss",
}
KEYS = {"R": "ruby", "G": "emerald", "B": "sapphire"}
GRIDS = {
    "remove": "to remove",
    "upgrade": "to upgrade",
    "transform": "to transform",
    "transform_upgrade": "to transform and upgrade",
    "duplicate": "to copy",
    "bottle": "to bottle",
    "bonfire": "to offer to the bonfire",
    "obtain": "to take",
}
GRID_DEEDS = {
    "remove": "Remove {}",
    "upgrade": "Upgrade {}",
    "transform": "Transform {}",
    "transform_upgrade": "Transform and upgrade {}",
    "duplicate": "Copy {}",
    "bottle": "Bottle {}",
    "bonfire": "Offer {} to the bonfire",
    "obtain": "Take {}",
}
PERKS = {
    "random_relic": "gain a random relic",
    "remove": "remove {count} card{s}",
    "upgrade": "upgrade {count} card{s}",
    "upgrade_random": "upgrade {count} random card{s}",
    "transform": "transform {count} card{s}",
    "duplicate": "copy {count} card{s}",
    "potions": "gain {count} potion{s}",
}
FIXED_ACTIONS = {
    "end": "End the turn",
    "skip": "Skip",
    "leave": "Leave",
    "open": "Open it",
    "rest": "Rest",
    "smith": "Upgrade a card",
    "recall": "Take the ruby key",
    "lift": "Lift, for 1 Strength in every fight",
    "toke": "Remove a card",
    "dig": "Dig for a relic",
    "bowl": "Gain 2 max HP in place of a card",
}
#: What is done, to an item of which list in the state, and of which content table.
ITEM_ACTIONS = {
    "play": ("Play", "hand", "cards"),
    "potion": ("Use", "potions", "potions"),
    "discard_potion": ("Throw away", "potions", "potions"),
}
COLUMN_WIDTH = 4
KEYS_NEEDED = "Act 4 needs all three keys."


def hero_text(run: slay.Run) -> str:
    state = run.state()
    relics = (
        name_of("relics", relic) + (f" ({count})" if count else "")
        for relic, count in state["relics"]
    )
    lines = [
        f"Deck ({len(state['deck'])}): {cards_text(state['deck'])}",
        f"Relics: {listed(relics)}",
    ]
    if state["keys"]:
        lines.append(f"Keys: {listed(KEYS[key] for key in state['keys'])}")
    return "\n".join(lines)


def map_text(run: slay.Run) -> str:
    """The act from its boss down. `*` marks the burning elite, and brackets the hero."""
    plan = run.act_plan()
    burning = plan["burning_elite"] or {}
    height = 1 + max(y for _, y, _, _ in plan["map"])
    width = COLUMN_WIDTH * (1 + max(x for x, _, _, _ in plan["map"]))
    canvas = [[" "] * (width + 1) for _ in range(2 * height)]
    for x, y, symbol, exits in plan["map"]:
        row, middle = canvas[2 * y], COLUMN_WIDTH * x + 1
        row[middle] = symbol
        if (x, y) == (burning.get("x"), burning.get("y")):
            row[middle + 1] = "*"
        if (x, y) == run.position:
            row[middle - 1], row[middle + 1] = "[]"
        for step in (to - x for to in exits):
            canvas[2 * y + 1][middle + step * COLUMN_WIDTH // 2] = "\\|/"[step + 1]
    columns = "".join(f" {x + 1}".ljust(COLUMN_WIDTH) for x in range(width // COLUMN_WIDTH))
    legend = listed(f"{symbol} {room}" for symbol, room in ROOMS.items() if symbol != "B")
    lines = [f"Boss: {name_of('encounters', plan['boss'])}", *map("".join, canvas[-2::-1]), columns]
    return "\n".join(line.rstrip() for line in [*lines, f"{legend}, * burning"])


def screen_text(run: slay.Run, frozen_eye: bool = True) -> str:
    """Pass `frozen_eye=False` for a run whose draw pile has been shuffled anew."""
    state, offer = run.state(), run.offer()
    place = f"Act {state['act']}, floor {state['floor']}"
    if run.screen == "combat":
        assert run.encounter is not None
        fight = run.fight_state()
        relics = dict(state["relics"])
        text = fight_text(fight, intents="Runic Dome" not in relics)
        if frozen_eye and "Frozen Eye" in relics:
            text += f"\nNext to be drawn: {listed(map(card_name, fight['draw'][::-1]))}"
        return f"== {place}: {name_of('encounters', run.encounter)}\n{text}"
    hero = f"{state['hp']}/{state['max_hp']} HP, {state['gold']} gold"
    potions = potions_text(state["potions"])
    return f"== {place}. {hero}. Potions: {potions}\n{screen_body(run, offer)}"


def ending_text(run: slay.Run) -> str:
    if run.outcome == "win":
        return f"You won on floor {run.floor}."
    killed = run.encounter and run.fight_outcome == "loss"
    killer = f", to {name_of('encounters', str(run.encounter))}" if killed else ""
    return f"You died on floor {run.floor}{killer}."


def screen_title(run: slay.Run, offer: dict[str, Any]) -> str:
    return "Choose a path" if run.screen == "map" else screen_body(run, offer).splitlines()[0]


def screen_body(run: slay.Run, offer: dict[str, Any]) -> str:
    match run.screen:
        case "map":
            return map_text(run)
        case "event":
            rule = ": turn over two cards, and keep a pair" if "cards" in offer else ""
            return name_of("events", offer["event"]) + rule
        case "grid":
            count = offer["remaining"]
            return f"Choose {count} card{'s' * (count > 1)} {GRIDS[offer['kind']]}"
        case "shop":
            return _shop(offer)
        case "chest":
            return f"A {offer['size'].lower()} chest"
        case "rewards":
            full = offer["potions"] and None not in run.state()["potions"]
            return "Rewards" + (f". No room for {potions_text(offer['potions'])}" if full else "")
    return "Campfire" if run.screen == "rest" else "The boss's chest"


def _shop(offer: dict[str, Any]) -> str:
    lines = ["Shop"]
    for kind in ("cards", "relics", "potions"):
        wares = (f"{_name(kind, item)} {price}" for item, price in filter(None, offer[kind]))
        lines.append(f"{kind.title()}: {listed(wares)}")
    return "\n".join(lines)


def _name(kind: str, item: str) -> str:
    return card_name(item) if kind == "cards" else name_of(kind, item)


def option_text(option: dict[str, Any]) -> str:
    """An event's option, from its terms."""
    count = option["count"]
    terms = []
    for key, unit in (("max_hp", "max HP"), ("gold", "gold")):
        if option[key]:
            terms.append(f"{'gain' if option[key] > 0 else 'lose'} {abs(option[key])} {unit}")
    for key, verb in (("damage", "lose"), ("heal", "heal")):
        if option[key]:
            terms.append(f"{verb} {option[key]} HP")
    for thing in ("relic", "potion", "card"):
        if lost := option[f"lose_{thing}"]:
            terms.append(f"lose {_name(f'{thing}s', lost)}")
    if option["relic"]:
        terms.append(f"gain {name_of('relics', option['relic'])}")
    if option["perk"]:
        terms.append(PERKS[option["perk"]].format(count=count, s="s" * (count > 1)))
    if option["card"]:
        terms.append(f"gain {card_name(option['card'])}" + (f" x{count}" if count > 1 else ""))
    terms += filter(None, [option["note"]])
    return str(option["label"]) + (f": {listed(terms)}" if terms else "")


def action_text(run: slay.Run, action: str) -> str:
    verb, *words = action.split()
    numbers = [*map(int, words)]
    if verb in FIXED_ACTIONS:
        return FIXED_ACTIONS[verb]
    state = run.fight_state() if run.screen == "combat" else run.state()
    if verb in ITEM_ACTIONS:
        does, place, kind = ITEM_ACTIONS[verb]
        text = f"{does} {_name(kind, state[place][numbers[0]])}"
        for at in numbers[1:]:
            text += f" on {name_of('monsters', state['monsters'][at]['id'])} (monster {at + 1})"
        return text
    if run.screen == "combat":
        select = state["select"]
        cards = select.get("offer") or state[select["from"]]
        return listed(card_name(cards[at]) for at in numbers) if numbers else "No cards"
    return _choice_text(run, verb, numbers)


def deed_text(run: slay.Run, action: str) -> str:
    """`action_text` between fights, in words that stand without their screen."""
    text = action_text(run, action)
    return GRID_DEEDS[run.offer()["kind"]].format(text) if action.startswith("pick") else text


def _choice_text(run: slay.Run, verb: str, numbers: list[int]) -> str:
    offer = run.offer()
    at = next(iter(numbers), 0)
    match verb:
        case "map":
            plan = run.act_plan()
            place = [at, run.position[1] + 1]
            symbol = next(room[2] for room in plan["map"] if room[:2] == place)
            burns = place == [*(plan["burning_elite"] or {}).values()][:2]
            return f"Column {at + 1}: {'burning ' * burns}{ROOMS[symbol]}"
        case "boss":
            return f"Fight {name_of('encounters', run.act_plan()['boss'])}"
        case "event":
            return option_text([option for option in run.event_options() if option["enabled"]][at])
        case "gold":
            return f"Take {offer['gold'][at]} gold"
        case "card":
            reward = f" (reward {at + 1})" if len(offer["cards"]) > 1 else ""
            return f"Add {card_name(offer['cards'][at][numbers[1]])} to the deck{reward}"
        case "relic" | "take_potion":
            kind = verb.removeprefix("take_") + "s"
            return f"Take {name_of(kind, offer[kind][at])}"
        case "key":
            linked = offer["relics"][-1:] if offer["key"] == "B" else []
            instead = "".join(f", and not {name_of('relics', relic)}" for relic in linked)
            return f"Take the {KEYS[offer['key']]} key{instead}"
        case "pick":
            return card_name(offer["cards"][at])
        case "match":
            first, second = (
                card_name(offer["cards"][place]) if place in run.seen_cards() else "face down"
                for place in numbers
            )
            return f"Turn over cards {at + 1} ({first}) and {numbers[1] + 1} ({second})"
        case "buy_remove":
            return f"Remove a card for {offer['remove']} gold"
    kind = verb.removeprefix("buy_") + "s"
    item, price = offer[kind][at]
    return f"Buy {_name(kind, item)} for {price} gold"
