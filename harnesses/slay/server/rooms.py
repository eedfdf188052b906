"""The screens between fights. Each script plays one step of the engine."""

from __future__ import annotations

from harnesses.slay.server import state as mod
from harnesses.slay.server.fights import grid_state, toggled
from harnesses.slay.server.state import Json, Screen, Script, Session, name_of, names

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
#: Pages with one button, before the first that has a choice.
OPENING_PAGES = {
    **dict.fromkeys(("Neow Event", "Colosseum", "Nest", "Falling", "SensoryStone", "Lab"), 1),
    **dict.fromkeys(("Winding Halls", "Designer", "FaceTrader", "Knowing Skull", "The Joust"), 1),
    **dict.fromkeys(("NoteForYourself", "Wheel of Change"), 1),
    **dict.fromkeys(("Match and Keep!", "Bonfire Elementals"), 2),
}
#: Options that take effect only after one more such page.
CONFIRMED = {("Liars Game", 0)}
#: The words are ours. The order of an event's options is the game's.
BLESSINGS = {
    "THREE_CARDS": "Pick a card",
    "ONE_RANDOM_RARE_CARD": "Get a random rare card",
    "REMOVE_CARD": "Remove one card",
    "UPGRADE_CARD": "Upgrade one card",
    "TRANSFORM_CARD": "Transform one card",
    "RANDOM_COLORLESS": "Pick a colorless card",
    "THREE_SMALL_POTIONS": "Get 3 potions",
    "RANDOM_COMMON_RELIC": "Get a common relic",
    "THREE_ENEMY_KILL": "For three fights enemies have 1 HP",
    "HUNDRED_GOLD": "Get 100 gold",
    "RANDOM_COLORLESS_2": "Pick a rare colorless card",
    "REMOVE_TWO": "Remove 2 cards",
    "ONE_RARE_RELIC": "Get a rare relic",
    "THREE_RARE_CARDS": "Pick a rare card",
    "TWO_FIFTY_GOLD": "Get 250 gold",
    "TRANSFORM_TWO_CARDS": "Transform 2 cards",
    "BOSS_RELIC": "Swap your first relic for a boss relic",
}


def walk(session: Session) -> Script:
    run, (x, y) = session.run, session.run.position
    nodes = {(node["x"], node["y"]): node for node in session.act_fields()["map"]}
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
    words = yield from session.ask(Screen("MAP", state, choices, ("return",) * (y >= 0)))
    if words[0] == "choose":
        run.apply(steps[int(words[1])])
    else:
        yield from session.ask(Screen("COMPLETE", buttons=("proceed",)))


def _card_reward(session: Session, number: int) -> Script:
    """Returns whether it was settled, and not skipped."""
    cards = [session.uuids.offered(text) for text in session.run.offer()["cards"][number]]
    bowl = session.has("Singing Bowl")
    state = {"cards": cards, "bowl_available": bowl, "skip_available": True}
    screen = Screen("CARD_REWARD", state, names(cards) + ["bowl"] * bowl, ("skip",))
    words = yield from session.ask(screen)
    if words[0] == "choose":
        took_bowl = int(words[1]) == len(cards)
        session.run.apply(f"bowl {number}" if took_bowl else f"card {number} {words[1]}")
    return words[0] == "choose"


def lone_card_reward(session: Session) -> Script:
    """Neow's and the Dream Catcher's have no list of rewards behind them."""
    yield from _card_reward(session, 0)
    session.run.apply("leave")


def _listed_rewards(offer: Json, stolen_gold: bool) -> list[tuple[str, Json]]:
    """The engine has stolen gold after the other gold, and the game before it."""
    listed: list[tuple[str, Json]] = [
        (f"gold {at}", {"reward_type": "GOLD", "gold": gold})
        for at, gold in enumerate(offer["gold"])
    ]
    if stolen_gold:
        move, reward = listed.pop()
        listed.insert(0, (move, reward | {"reward_type": "STOLEN_GOLD"}))
    for at, relic in enumerate(offer["relics"]):
        listed.append((f"relic {at}", {"reward_type": "RELIC", "relic": mod.relic(relic, 1)}))
    if offer.get("key") == "B" and offer["relics"]:
        listed.append(("key", {"reward_type": "SAPPHIRE_KEY", "link": listed[-1][1]["relic"]}))
    elif offer.get("key") == "G":
        listed.append(("key", {"reward_type": "EMERALD_KEY"}))
    for at, potion in enumerate(offer["potions"]):
        reward = {"reward_type": "POTION", "potion": mod.potion(potion)}
        listed.append((f"take_potion {at}", reward))
    return listed + [(f"card {at}", {"reward_type": "CARD"}) for at in range(len(offer["cards"]))]


def rewards(session: Session) -> Script:
    run, listed = session.run, _listed_rewards(session.run.offer(), session.stolen_gold)
    in_shop = run.room == "$"
    buttons = ("proceed", "skip") if in_shop and not session.old_release else ("proceed",)
    choices = [reward["reward_type"].lower() for _, reward in listed]
    state = {"rewards": [reward for _, reward in listed]}
    words = yield from session.ask(Screen("COMBAT_REWARD", state, choices, buttons))
    session.stolen_gold &= words[0] == "choose" and words[1] != "0"
    if words[0] != "choose":
        run.apply("leave")
        if in_shop and words[0] == "confirm":
            run.apply("leave")
        return
    move = listed[int(words[1])][0]
    if move.startswith("card"):
        yield from _card_reward(session, int(move.split()[1]))
    else:
        session.attempt(move)


def grid(session: Session, gold: int | None = None) -> Script:
    """Returns whether the cards were picked. With `gold`, it is unpaid and can be cancelled."""
    extra, buttons = ({}, ()) if gold is None else ({"gold": gold}, ("cancel",))
    run, offer = session.run, session.run.offer()
    session.hero()
    kind, count, indexes = offer["kind"], offer["remaining"], offer["deck_index"]
    cards = [
        session.uuids.offered(text) if index < 0 else session.uuids.deck[index]
        for text, index in zip(offer["cards"], indexes, strict=True)
    ]
    confirms = count == 1 and kind in GRID_FLAGS and run.event != "NoteForYourself"
    caged = kind == "remove" and session.hero()["relics"][-1:] == [("Empty Cage", 0)]
    flags = {GRID_FLAGS[kind]: True} if confirms or caged else {}
    picked: list[int] = []
    while len(picked) < count:
        state = grid_state(cards, [cards[place] for place in picked], count, **flags)
        words = yield from session.ask(Screen("GRID", state, names(cards), buttons, extra))
        if words[0] == "cancel":
            return False
        place = int(words[1])
        picked = toggled(picked, place)
        if confirms:
            screen = Screen("GRID", state | {"confirm_up": True}, [], ("confirm", "cancel"), extra)
            picked *= (yield from session.ask(screen))[0] == "confirm"
    for place in picked:
        now = place if kind == "obtain" else run.offer()["deck_index"].index(indexes[place])
        run.apply(f"pick {now}")
    if kind in ("remove", "bonfire", "transform", "transform_upgrade"):
        session.uuids.drop([cards[place]["uuid"] for place in picked])
    return True


def grid_or_undo(session: Session, move: str) -> Script:
    """Makes a move that opens a grid, which the game lets the player back out of."""
    before = session.run.copy()
    if session.attempt(move) and not (yield from grid(session, before.state()["gold"])):
        session.run = before


def shop(session: Session) -> Script:
    """One step in the open shop. Returns whether it is still open."""
    offer, gold = session.run.offer(), session.hero()["gold"]
    removal = offer["remove"]
    state: Json = {"purge_available": removal is not None, "purge_cost": removal or 0}
    moves = {"buy_remove": "purge"} if removal is not None and removal <= gold else {}
    shelves: Json = {"card": session.uuids.offered, "relic": mod.relic, "potion": mod.potion}
    for kind, describe in shelves.items():
        wares = {at: ware for at, ware in enumerate(offer[f"{kind}s"]) if ware}
        state[f"{kind}s"] = [{**describe(item), "price": price} for item, price in wares.values()]
        for at, ware in zip(wares, state[f"{kind}s"], strict=True):
            if ware["price"] <= gold:
                moves[f"buy_{kind} {at}"] = ware["name"].lower()
    words = yield from session.ask(Screen("SHOP_SCREEN", state, list(moves.values()), ("leave",)))
    if words[0] == "cancel":
        return False
    move, deck = list(moves)[int(words[1])], session.uuids.deck
    if move == "buy_remove":
        yield from grid_or_undo(session, move)
    elif session.attempt(move) and move.startswith("buy_card"):
        session.late_deck = deck
    return True


def shop_room(session: Session) -> Script:
    """Returns whether the shop was opened."""
    words = yield from session.ask(Screen("SHOP_ROOM", choices=["shop"], buttons=("proceed",)))
    if words[0] == "confirm":
        session.run.apply("leave")
    return words[0] == "choose"


def campfire(session: Session) -> Script:
    options = [move for move in session.run.legal() if move in CAMPFIRE]
    move = "leave"
    if options:
        state = {"has_rested": False, "rest_options": options}
        screen = Screen("REST", state, options, extra={"room_phase": "INCOMPLETE"})
        move = options[int((yield from session.ask(screen))[1])]
    if move in ("smith", "toke"):
        yield from grid_or_undo(session, move)
    else:
        session.run.apply(move)
    if move == "rest" and session.run.screen == "rewards":
        yield from lone_card_reward(session)
    if session.run.screen == "map":
        state = {"has_rested": True, "rest_options": []}
        yield from session.ask(Screen("REST", state, buttons=("proceed",)))


def _chest(size: str, is_open: bool = False) -> Screen:
    state = {"chest_type": f"{size}Chest", "chest_open": is_open}
    return Screen("CHEST", state, [] if is_open else ["open"], ("proceed",))


def chest(session: Session) -> Script:
    words = yield from session.ask(_chest(session.run.offer()["size"]))
    session.run.apply("open" if words[0] == "choose" else "leave")


def boss_chest(session: Session) -> Script:
    """Skipping its relics closes it again."""
    if (yield from session.ask(_chest("Boss")))[0] == "confirm":
        session.run.apply("leave")
        return
    relics = [mod.relic(each) for each in session.run.offer()["relics"]]
    words = yield from session.ask(
        Screen("BOSS_REWARD", {"relics": relics}, names(relics), ("skip",))
    )
    if words[0] == "cancel":
        return
    session.run.apply(f"relic {words[1]}")
    if relics[int(words[1])]["id"] in SHOWING:
        state = grid_state([], [], 0, confirm_up=True)
        yield from session.ask(Screen("GRID", state, buttons=("confirm",)))
    if session.run.screen == "map":
        yield from session.ask(_chest("Boss", is_open=True))


def page(event: str, options: list[tuple[str, bool]], story: str = "") -> Screen:
    """`options` are each button's text, and whether it is enabled."""
    listed: list[Json] = []
    choices: list[str] = []
    for text, enabled in options:
        label = text.partition("]")[0].lstrip("[").strip()
        listed.append({"text": text, "label": label, "disabled": not enabled})
        if enabled:
            listed[-1]["choice_index"] = len(choices)
            choices.append(label.lower())
    state = {"event_id": event, "event_name": name_of("events", event), "body_text": story}
    return Screen("EVENT", {**state, "options": listed}, choices)


def story(session: Session, event: str, pages: int, label: str = "Continue") -> Script:
    for number in range(pages):
        yield from session.ask(page(event, [(f"[{label}]", True)], f"Page {number + 1}."))


def _terms(option: Json) -> str:
    numbers = (("damage", "Lose {} HP."), ("heal", "Heal {} HP."), ("max_hp", "Max HP {:+}."))
    terms = [text.format(option[key]) for key, text in numbers if option[key]]
    terms += [f"Gold {option['gold']:+}."] * bool(option["gold"])
    terms += [f"{option['perk']}, {option['count']} times."] * (option["count"] > 1)
    if option["lose_card"]:
        terms.append(f"Lose {mod.engine_card(option['lose_card'])['name']}.")
    for kind in ("relic", "potion"):
        if option[f"lose_{kind}"]:
            terms.append(f"Lose {name_of(f'{kind}s', option[f'lose_{kind}'])}.")
    return f"[{option['label']}] {' '.join(terms)}" if option["enabled"] else "[Locked]"


def _blessing(bonus: str, cost: str, hero: Json) -> str:
    tenth, hp = hero["max_hp"] // 10, hero["hp"]
    prices = {
        "NONE": "",
        "TEN_PERCENT_HP_LOSS": f"Max HP -{tenth}. ",
        "NO_GOLD": "Pay all gold. ",
        "CURSE": "Take a curse. ",
        "PERCENT_DAMAGE": f"Suffer {hp // 10 * 3} damage. ",
    }
    growth = tenth if bonus == "TEN_PERCENT_HP_BONUS" else 2 * tenth
    return f"[ {prices[cost]}{BLESSINGS.get(bonus, f'Max HP +{growth}')} ]"


def _shown_places(event: str, options: list[Json]) -> list[int]:
    """The engine's options that the game shows, in the game's order."""
    enabled = [place for place, option in enumerate(options) if option["enabled"]]
    if event == "Vampires":
        return [1, 0, 2] if 0 in enabled else [1, 2]
    if event == "Falling":
        return [3] if enabled == [3] else [0, 1, 2]
    if event == "MindBloom" or (event == "Tomb of Lord Red Mask" and 0 in enabled):
        return enabled
    return [2, 0, 1, 3] if event == "Knowing Skull" else list(range(len(options)))


def choose_option(session: Session) -> Script:
    run, event = session.run, session.run.event or ""
    if event == "Match and Keep!":
        yield from _match(session, event)
        return
    options, hero = run.event_options(), session.hero()
    texts = [_terms(option) for option in options]
    if event == "Neow Event":
        texts = [_blessing(bonus, cost, hero) for bonus, cost in run.offer()["neow"]]
    shown = _shown_places(event, options)
    buttons = [(texts[place], options[place]["enabled"]) for place in shown]
    words = yield page(event, [("spin", True)] if event == "Wheel of Change" else buttons)
    if words[0] == "potion":
        session.use_potion(words)
        return
    place = [place for place in shown if options[place]["enabled"]][int(words[1])]
    if (event, place) in CONFIRMED:
        yield from story(session, event, 1)
    deck = session.uuids.deck
    run.apply(f"event {sum(option['enabled'] for option in options[:place])}")
    if run.screen == "map":
        session.late_deck = deck


def _match(session: Session, event: str) -> Script:
    """A card that is face up drops out of the list."""
    cards, seen = session.run.offer()["cards"], session.run.seen_cards()
    turned: list[int] = []
    while len(turned) < 2:
        down = [place for place, card in enumerate(cards) if card and place not in turned]
        labels = [cards[at].partition("+")[0] if at in seen else f"card{at}" for at in down]
        words = yield from session.ask(page(event, [(label, True) for label in labels]))
        turned.append(down[int(words[1])])
    session.run.apply(f"match {min(turned)} {max(turned)}")
