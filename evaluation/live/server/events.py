"""Events, with the pages and the order of options that the game gives them. The words are ours."""

from __future__ import annotations

from envs.slay.content import card_name, name_of
from evaluation.live.server.listing import Json, Screen
from evaluation.live.server.stage import Script, Stage

#: Pages with one button, before the first that has a choice.
OPENING_PAGES = {
    **dict.fromkeys(("Neow Event", "Colosseum", "Nest", "Falling", "SensoryStone", "Lab"), 1),
    **dict.fromkeys(("Winding Halls", "Designer", "FaceTrader", "Knowing Skull", "The Joust"), 1),
    **dict.fromkeys(("NoteForYourself", "Wheel of Change"), 1),
    **dict.fromkeys(("Match and Keep!", "Bonfire Elementals"), 2),
}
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


def story(stage: Stage, event: str, pages: int, label: str = "Continue") -> Script:
    for number in range(pages):
        yield from stage.ask(page(event, [(f"[{label}]", True)], f"Page {number + 1}."))


def _terms(option: Json) -> str:
    numbers = (("damage", "Lose {} HP."), ("heal", "Heal {} HP."), ("max_hp", "Max HP {:+}."))
    terms = [text.format(option[key]) for key, text in numbers if option[key]]
    terms += [f"Gold {option['gold']:+}."] * bool(option["gold"])
    terms += [f"{option['perk']}, {option['count']} times."] * (option["count"] > 1)
    if option["lose_card"]:
        terms.append(f"Lose {card_name(option['lose_card'])}.")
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


def choose_option(stage: Stage) -> Script:
    run, event = stage.run, stage.run.event or ""
    if event == "Match and Keep!":
        yield from _match(stage, event)
        return
    options, hero = run.event_options(), stage.hero()
    texts = [_terms(option) for option in options]
    if event == "Neow Event":
        texts = [_blessing(bonus, cost, hero) for bonus, cost in run.offer()["neow"]]
    shown = _shown_places(event, options)
    buttons = [(texts[place], options[place]["enabled"]) for place in shown]
    words = yield page(event, [("spin", True)] if event == "Wheel of Change" else buttons)
    if words[0] == "potion":
        stage.use_potion(words)
        return
    place = [place for place in shown if options[place]["enabled"]][int(words[1])]
    deck = stage.uuids.deck
    run.apply(f"event {sum(option['enabled'] for option in options[:place])}")
    if run.screen == "map":
        stage.late_deck = deck


def _match(stage: Stage, event: str) -> Script:
    """A card that is face up drops out of the list."""
    cards, seen = stage.run.offer()["cards"], stage.run.seen_cards()
    turned: list[int] = []
    while len(turned) < 2:
        down = [place for place, card in enumerate(cards) if card and place not in turned]
        labels = [cards[at].partition("+")[0] if at in seen else f"card{at}" for at in down]
        words = yield from stage.ask(page(event, [(label, True) for label in labels]))
        turned.append(down[int(words[1])])
    stage.run.apply(f"match {min(turned)} {max(turned)}")
