"""Run histories: the real game's where they are at hand, and ones written from our own runs."""

import copy
import json

import pytest
from _sparring_native import slay

from envs.records import read_records
from envs.slay.conformance.histories import check_history
from envs.slay.content import CHARACTERS, table
from evaluation.conformance import check, summarise

MODS_FIELDS = ("_log", "_per_floor", "relic_stats", "rewards_skipped", "shop_contents")
MODS_FIELDS += ("_alchemize", "_entropic_brew", "floor_exit_playtime")
KEPT_FIELDS = ("path_per_floor", "gold_per_floor", "current_hp_per_floor", "max_hp_per_floor")
GAME_IDS = {row["name"]: game_id for game_id, row in table("characters").items()}
LISTS = "damage_taken card_choices potions_obtained relics_obtained event_choices boss_relics"
LISTS += " campfire_choices path_taken " + " ".join(KEPT_FIELDS)


def written(seed, character="silent", floors=20, meddle=lambda run, record: None, **options):
    """What the game would record of a hero who rests, buys nothing and dies after so many floors.

    No event's choice is recorded, as happens with some in the game.
    """
    run = slay.Run(seed, 0, 4, character=character, **options)
    record = {key: [] for key in LISTS.split()}
    record["neow_bonus"], record["neow_cost"] = run.offer()["neow"][1]
    run.apply("event 1")
    while run.floor < floors or run.screen != "combat":
        meddle(run, record)
        floor, state, rooms = run.floor, run.state(), (run.room, run.mapped_room)
        noted(run, record)
        if run.floor > floor > 0:
            left(record, run.state() if rooms[0] is None else state, *rooms)
        elif floor == 17 and run.act == 2 and len(record["gold_per_floor"]) < 17:
            left(record, run.state(), None, None)
    record["damage_taken"].append({"floor": run.floor, "enemies": run.encounter})
    state = run.state()
    left(record, state, run.room, run.mapped_room)
    return record | {
        "seed_played": str(seed),
        "character_chosen": GAME_IDS[character],
        "ascension_level": 0,
        "floor_reached": run.floor,
        "victory": False,
        "killed_by": run.encounter,
        "master_deck": state["deck"],
        "relics": [relic for relic, _ in state["relics"]],
    }


def left(record, state, room, symbol):
    if room is None and len(record["gold_per_floor"]) != 16:
        return
    values = (room, state["gold"], state["hp"], state["max_hp"])
    for key, value in zip(KEPT_FIELDS, values, strict=True):
        record[key].append(value)
    record["path_taken"] += [{"B": "BOSS"}.get(symbol, symbol)] if room else []


def noted(run, record):
    """Makes one choice, and writes it down."""
    offer, legal, floor = run.offer(), run.legal(), {"floor": run.floor}
    if run.screen == "combat":
        record["damage_taken"].append(floor | {"enemies": run.encounter})
        return run.skip_fight()
    action = "leave" if run.screen == "shop" else legal[0]
    if run.screen == "event":
        action = [each for each in legal if "potion" not in each][-1]
    if action == "rest":
        record["campfire_choices"].append(floor | {"key": "REST"})
    elif action.startswith("card"):
        first, *others = offer["cards"][0]
        record["card_choices"].append(floor | {"picked": first, "not_picked": others})
    elif run.screen == "boss_relic":
        first, *others = offer["relics"]
        record["boss_relics"].append({"picked": first, "not_picked": others})
    elif action.startswith(("relic", "take_potion")):
        kind = "relics" if action.startswith("relic") else "potions"
        record[f"{kind}_obtained"].append(floor | {"key": offer[kind][0]})
    run.apply(action)


@pytest.fixture(scope="module")
def ours():
    return written(3)


@pytest.fixture(scope="module")
def real(reference_dir):
    folder = reference_dir / "slay"
    paths = sorted((folder / "recordings/runs").glob("*.run"))
    histories = {path.stem: json.loads(path.read_text()) for path in paths}
    for name in CHARACTERS[1:]:
        records = read_records(folder / f"characters/{name}.jsonl.gz")
        histories |= {f"{name} {number}": record for number, record in enumerate(records)}
    return histories


@pytest.mark.parametrize("character", CHARACTERS)
@pytest.mark.parametrize("rng_fix", [False, True])
def test_a_history_is_followed_and_the_rng_fix_mod_is_found(character, rng_fix):
    verdict = check_history(written(5, character, rng_fix=rng_fix))
    assert (verdict.difference, verdict.found_options) == (None, ("rng_fix",) * rng_fix)
    assert sum(kind == "card offers" for kind, _ in verdict.checks) > 5


def test_a_new_profiles_boss_is_found_even_where_the_seed_gives_the_same():
    boss = slay.Run(5).act_plan()["boss"]
    verdict = check_history(written(5, floors=24, first_bosses=[boss]))
    assert (verdict.difference, verdict.found_options) == (None, (f"first_bosses={boss}",))


def test_an_event_that_the_record_omits_is_worked_out_from_what_follows():
    paid = []

    def take_gold(run, record):
        gains = [option["gold"] for option in run.event_options() if option["enabled"]]
        if run.floor and max(gains, default=0) > 0:
            paid.append(run.floor)
            run.apply(f"event {gains.index(max(gains))}")

    histories = (written(seed, floors=15, meddle=take_gold) for seed in range(50))
    assert check_history(next(history for history in histories if paid)).exact


@pytest.mark.parametrize(
    ("seed", "card", "stream", "draws"),
    [(5, "ForeignInfluence", "card", 7), (142, "LessonLearned", "misc", 1)],
)
def test_draws_made_in_a_skipped_fight_are_worked_out(seed, card, stream, draws):
    def play_it(run, record):
        if run.screen == "combat" and run.room == "B":
            assert card in run.state()["deck"]
            run.waste_draws(stream, draws)

    history = written(seed, "watcher", 17, play_it)
    assert history != written(seed, "watcher", 17) and check_history(history).exact


@pytest.mark.parametrize(("prize", "exact"), [(0, True), (100, True), (150, False)])
def test_the_jousts_winner_is_the_records_but_its_prize_is_checked(prize, exact):
    def bet(run, record):
        if run.screen == "event" and run.event == "The Joust":
            gold = run.state()["gold"]
            run.apply("event 0")
            run.set_hero({"gold": gold - 50 + prize})
            choice = {"event_name": run.event, "player_choice": "Bet on Murderer"}
            record["event_choices"].append(choice | {"floor": run.floor, "gold_gain": prize})

    history = written(63, floors=31, meddle=bet)
    assert history["event_choices"] and check_history(history).exact == exact


@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (lambda run: run["damage_taken"][1].update(enemies="Red Slaver"), "hallway fights"),
        (lambda run: run["card_choices"][2]["not_picked"].append("Bash"), "card offers"),
        (lambda run: run["relics_obtained"][0].update(key="Circlet"), "relics"),
        (lambda run: run["potions_obtained"][0].update(key="BloodPotion"), "potions"),
        (lambda run: run["campfire_choices"].clear(), "floors followed"),
        (lambda run: run["boss_relics"][0]["not_picked"].pop(), "boss relic offers"),
        (lambda run: run["gold_per_floor"].__setitem__(0, 7), "gold rewards"),
        (lambda run: run["path_per_floor"].__setitem__(0, "E"), "paths"),
        (lambda run: run["master_deck"].append("Bash"), "final decks"),
        (lambda run: run["relics"].append("Circlet"), "final relics"),
        (lambda run: run.update(character_chosen="DEFECT"), "card offers"),
    ],
)
def test_an_altered_history_fails(ours, spoil, kind):
    history = copy.deepcopy(ours)
    assert check_history(history).exact
    spoil(history)
    assert check_history(history).difference.field == kind


def test_a_modded_run_is_skipped_with_its_reason_and_the_others_are_judged(ours, tmp_path):
    records = [ours | {"character_chosen": "THE_HERMIT"}, ours | {"relics": ["mod:Hat"]}, ours]
    for number, record in enumerate(records):
        (tmp_path / f"{number}.run").write_text(json.dumps(record))
    found = check("slay", sorted(map(str, tmp_path.iterdir())))
    assert summarise(found.verdicts)["exact"] == 1
    assert "THE_HERMIT" in found.skipped[0] and "mod:Hat" in found.skipped[1]


@pytest.mark.parametrize(
    ("name", "key", "entry"),
    [
        ("Haste", "master_deck", "Haste+1"),
        ("Honey Jar", "relics", "Honey Jar"),
        ("mod:Card", "card_choices", {"floor": 1, "picked": "SKIP", "not_picked": ["mod:Card"]}),
        ("mod:Fair", "event_choices", {"floor": 2, "event_name": "mod:Fair"}),
        ("mod:Ogre", "damage_taken", {"floor": 1, "enemies": "mod:Ogre"}),
    ],
)
def test_a_run_that_holds_or_meets_anything_of_a_mods_is_skipped(ours, name, key, entry):
    assert name in check_history(ours | {key: [*ours[key], entry]}).skipped


@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.slow)])
def test_the_real_games_histories_follow_from_their_seeds(real, stride):
    assert len(real) == 226
    verdicts = {name: check_history(real[name]) for name in list(real)[::stride]}
    for name, verdict in verdicts.items():
        options = ("rng_fix",) if "c17" <= name <= "c46" else ()
        assert (verdict.difference, verdict.found_options) == (None, options), name
    checked = [kind for verdict in verdicts.values() for kind, _ in verdict.checks]
    least = {"Neow's offer": 1, "bosses": 2, "card offers": 18, "potions": 18, "final decks": 0.5}
    assert all(checked.count(kind) >= each * len(verdicts) for kind, each in least.items())


@pytest.mark.slow
def test_a_real_history_without_the_mods_fields_is_followed_too(real):
    exact = 0
    for history in real.values():
        kept = [key for key in history if key in KEPT_FIELDS or not key.endswith(MODS_FIELDS)]
        exact += check_history({key: history[key] for key in kept}).exact
    assert exact >= len(real) - 1


def swap_boss(fights):
    fight = next(fight for fight in fights if fight["floor"] == 16)
    fight["enemies"] = "Hexaghost" if fight["enemies"] == "The Guardian" else "The Guardian"


@pytest.mark.parametrize("name", ["a02", "c20", "silent 1", "defect 0", "watcher 4"])
@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (lambda run: run.update(seed_played="1"), None),
        (lambda run: run["card_choices"][5]["not_picked"].__setitem__(0, "Bash"), "card offers"),
        (lambda run: swap_boss(run["damage_taken"]), "bosses"),
        (lambda run: run["potions_obtained"].pop(0), "potions"),
        (lambda run: run["event_choices"][0].update(event_name="Lab"), "? rooms and events"),
        (lambda run: run["shop_contents"][0]["relics"].append("Circlet"), "relics"),
    ],
)
def test_an_altered_real_history_fails(real, name, spoil, kind):
    history = copy.deepcopy(real[name])
    spoil(history)
    difference = check_history(history).difference
    assert difference and kind in (None, difference.field)
