"""The screens between fights, other than an event's. Each script plays one step of the engine."""

from __future__ import annotations

from evaluation.live.server import listing
from evaluation.live.server.fights import grid_state
from evaluation.live.server.listing import Json, Screen, names
from evaluation.live.server.stage import Script, Stage

CAMPFIRE = ("rest", "smith", "recall", "lift", "toke", "dig")
#: The flag of a grid that takes one card and then asks for confirmation.
GRID_FLAGS = {
    "upgrade": "for_upgrade",
    "transform": "for_transform",
    "remove": "for_purge",
    "bonfire": "for_purge",
}
#: Relics that show their cards in a grid that is only to be confirmed.
SHOWING = ("Pandora's Box", "Calling Bell")


def walk(stage: Stage) -> Script:
    run, (x, y) = stage.run, stage.run.position
    nodes = {(node["x"], node["y"]): node for node in stage.act_fields()["map"]}
    steps = [move for move in run.legal() if move.startswith(("map", "boss"))]
    ahead = [nodes[int(move.split()[1]), y + 1] for move in steps if move != "boss"]
    boss = not ahead or ahead[0]["symbol"] == "B"
    state = {
        "current_node": {"x": x if y >= 0 else 0, "y": y},
        "next_nodes": [{key: node[key] for key in ("x", "y", "symbol")} for node in ahead],
        "first_node_chosen": y >= 0,
        "boss_available": boss,
    }
    choices = ["boss"] if boss else [f"x={node['x']}" for node in ahead]
    words = yield from stage.ask(Screen("MAP", state, choices, ("return",) * (y >= 0)))
    if words[0] == "choose":
        run.apply(steps[int(words[1])])
    else:
        yield from stage.ask(Screen("COMPLETE", buttons=("proceed",)))


def _card_reward(stage: Stage, number: int) -> Script:
    """Returns whether it was settled, and not skipped."""
    cards = [stage.uuids.offered(text) for text in stage.run.offer()["cards"][number]]
    bowl = stage.has("Singing Bowl")
    state = {"cards": cards, "bowl_available": bowl, "skip_available": True}
    screen = Screen("CARD_REWARD", state, names(cards) + ["bowl"] * bowl, ("skip",))
    words = yield from stage.ask(screen)
    if words[0] == "choose":
        took_bowl = int(words[1]) == len(cards)
        stage.run.apply(f"bowl {number}" if took_bowl else f"card {number} {words[1]}")
    return words[0] == "choose"


def lone_card_reward(stage: Stage) -> Script:
    """Neow's and the Dream Catcher's have no list of rewards behind them."""
    yield from _card_reward(stage, 0)
    stage.run.apply("leave")


def _listed_rewards(offer: Json) -> list[tuple[str, Json]]:
    listed: list[tuple[str, Json]] = []
    for at, gold in enumerate(offer["gold"]):
        listed.append(
            (f"gold {at}", {"reward_type": "STOLEN_GOLD" if at else "GOLD", "gold": gold})
        )
    for at, relic in enumerate(offer["relics"]):
        listed.append((f"relic {at}", {"reward_type": "RELIC", "relic": listing.relic(relic, 1)}))
    if offer.get("key") == "B" and offer["relics"]:
        listed.append(("key", {"reward_type": "SAPPHIRE_KEY", "link": listed[-1][1]["relic"]}))
    elif offer.get("key") == "G":
        listed.append(("key", {"reward_type": "EMERALD_KEY"}))
    for at, potion in enumerate(offer["potions"]):
        reward = {"reward_type": "POTION", "potion": listing.potion(potion)}
        listed.append((f"take_potion {at}", reward))
    return listed + [(f"card {at}", {"reward_type": "CARD"}) for at in range(len(offer["cards"]))]


def rewards(stage: Stage) -> Script:
    run, listed = stage.run, _listed_rewards(stage.run.offer())
    in_shop = run.room == "$"
    buttons = ("proceed", "skip") if in_shop and not stage.old_release else ("proceed",)
    choices = [reward["reward_type"].lower() for _, reward in listed]
    state = {"rewards": [reward for _, reward in listed]}
    words = yield from stage.ask(Screen("COMBAT_REWARD", state, choices, buttons))
    if words[0] != "choose":
        run.apply("leave")
        if in_shop and words[0] == "confirm":
            run.apply("leave")
        return
    move = listed[int(words[1])][0]
    if move.startswith("card"):
        yield from _card_reward(stage, int(move.split()[1]))
    else:
        stage.attempt(move)


def grid(stage: Stage, gold: int | None = None) -> Script:
    """Returns whether the cards were picked. With `gold`, it is unpaid and can be cancelled."""
    extra, buttons = ({}, ()) if gold is None else ({"gold": gold}, ("cancel",))
    run, offer = stage.run, stage.run.offer()
    stage.hero()
    kind, count, indexes = offer["kind"], offer["remaining"], offer["deck_index"]
    cards = [
        stage.uuids.offered(text) if index < 0 else stage.uuids.deck[index]
        for text, index in zip(offer["cards"], indexes, strict=True)
    ]
    confirms = count == 1 and kind in GRID_FLAGS and run.event != "NoteForYourself"
    caged = kind == "remove" and stage.hero()["relics"][-1:] == [("Empty Cage", 0)]
    flags = {GRID_FLAGS[kind]: True} if confirms or caged else {}
    picked: list[int] = []
    while len(picked) < count:
        state = grid_state(cards, [cards[place] for place in picked], count, **flags)
        words = yield from stage.ask(Screen("GRID", state, names(cards), buttons, extra))
        if words[0] == "cancel":
            return False
        place = int(words[1])
        picked = [each for each in picked if each != place] + [place] * (place not in picked)
        if confirms:
            screen = Screen("GRID", state | {"confirm_up": True}, [], ("confirm", "cancel"), extra)
            picked *= (yield from stage.ask(screen))[0] == "confirm"
    for place in picked:
        now = place if kind == "obtain" else run.offer()["deck_index"].index(indexes[place])
        run.apply(f"pick {now}")
    if kind in ("remove", "bonfire", "transform", "transform_upgrade"):
        stage.uuids.drop([cards[place]["uuid"] for place in picked])
    return True


def grid_or_undo(stage: Stage, move: str) -> Script:
    """Makes a move that opens a grid, which the game lets the player back out of."""
    before = stage.run.copy()
    if stage.attempt(move) and not (yield from grid(stage, before.state()["gold"])):
        stage.run = before


def shop(stage: Stage) -> Script:
    """One step in the open shop. Returns whether it is still open."""
    offer, gold = stage.run.offer(), stage.hero()["gold"]
    removal = offer["remove"]
    state: Json = {"purge_available": removal is not None, "purge_cost": removal or 0}
    moves = {"buy_remove": "purge"} if removal is not None and removal <= gold else {}
    shelves: Json = {"card": stage.uuids.offered, "relic": listing.relic, "potion": listing.potion}
    for kind, describe in shelves.items():
        wares = {at: ware for at, ware in enumerate(offer[f"{kind}s"]) if ware}
        state[f"{kind}s"] = [{**describe(item), "price": price} for item, price in wares.values()]
        for at, ware in zip(wares, state[f"{kind}s"], strict=True):
            if ware["price"] <= gold:
                moves[f"buy_{kind} {at}"] = ware["name"].lower()
    words = yield from stage.ask(Screen("SHOP_SCREEN", state, list(moves.values()), ("leave",)))
    if words[0] == "cancel":
        return False
    move, deck = list(moves)[int(words[1])], stage.uuids.deck
    if move == "buy_remove":
        yield from grid_or_undo(stage, move)
    elif stage.attempt(move) and move.startswith("buy_card"):
        stage.late_deck = deck
    return True


def shop_room(stage: Stage) -> Script:
    """Returns whether the shop was opened."""
    words = yield from stage.ask(Screen("SHOP_ROOM", choices=["shop"], buttons=("proceed",)))
    if words[0] == "confirm":
        stage.run.apply("leave")
    return words[0] == "choose"


def campfire(stage: Stage) -> Script:
    options = [move for move in stage.run.legal() if move in CAMPFIRE]
    move = "leave"
    if options:
        state = {"has_rested": False, "rest_options": options}
        screen = Screen("REST", state, options, extra={"room_phase": "INCOMPLETE"})
        move = options[int((yield from stage.ask(screen))[1])]
    if move in ("smith", "toke"):
        yield from grid_or_undo(stage, move)
    else:
        stage.run.apply(move)
    if move == "rest" and stage.run.screen == "rewards":
        yield from lone_card_reward(stage)
    if stage.run.screen == "map":
        state = {"has_rested": True, "rest_options": []}
        yield from stage.ask(Screen("REST", state, buttons=("proceed",)))


def _chest(size: str, is_open: bool = False) -> Screen:
    state = {"chest_type": f"{size}Chest", "chest_open": is_open}
    return Screen("CHEST", state, [] if is_open else ["open"], ("proceed",))


def chest(stage: Stage) -> Script:
    words = yield from stage.ask(_chest(stage.run.offer()["size"]))
    stage.run.apply("open" if words[0] == "choose" else "leave")


def boss_chest(stage: Stage) -> Script:
    """Skipping its relics closes it again."""
    if (yield from stage.ask(_chest("Boss")))[0] == "confirm":
        stage.run.apply("leave")
        return
    relics = [listing.relic(each) for each in stage.run.offer()["relics"]]
    words = yield from stage.ask(
        Screen("BOSS_REWARD", {"relics": relics}, names(relics), ("skip",))
    )
    if words[0] == "cancel":
        return
    stage.run.apply(f"relic {words[1]}")
    if relics[int(words[1])]["id"] in SHOWING:
        state = grid_state([], [], 0, confirm_up=True)
        yield from stage.ask(Screen("GRID", state, buttons=("confirm",)))
    if stage.run.screen == "map":
        yield from stage.ask(_chest("Boss", is_open=True))
