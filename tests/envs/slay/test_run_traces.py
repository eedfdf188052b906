import copy
import json
from pathlib import Path

import pytest

from envs.records import read_records
from envs.slay.conformance import check_file
from envs.slay.conformance.histories import check_history
from envs.slay.conformance.logs import check_log
from envs.slay.conformance.runs import check_generator, check_run, check_start

DATA = Path(__file__).parent / "data"
BASIC_FIELDS_ONLY = ("_log", "_per_floor", "relic_stats", "rewards_skipped", "shop_contents")
KEPT_FIELDS = ("path_per_floor", "gold_per_floor", "current_hp_per_floor", "max_hp_per_floor")


@pytest.fixture(scope="module")
def exact_run():
    return next(run for run in read_records(DATA / "runs.jsonl.gz") if run.get("outcome") == "win")


@pytest.fixture(scope="module")
def histories(reference_dir):
    paths = sorted((reference_dir / "slay/recordings/runs").glob("*.run"))
    return {path.stem: json.loads(path.read_text()) for path in paths if path.stem <= "c16"}


@pytest.fixture
def log(reference_dir):
    return list(read_records(reference_dir / "slay/recordings/logs/ironclad_a0_act1.jsonl"))


@pytest.mark.parametrize(("name", "records"), [("rng.json", 8), ("starts.jsonl.gz", 40)])
def test_the_sample_matches_whole(name, records):
    assert [verdict.difference for verdict in check_file(DATA / name)] == [None] * records


def test_the_sample_of_runs_is_exact_and_cutting_has_left_most_of_it():
    runs = list(read_records(DATA / "runs.jsonl.gz"))
    assert [verdict for verdict in map(check_run, runs) if not verdict.exact] == []
    assert sum(len(run["steps"]) for run in runs) >= 2500


def test_a_wrong_vector_or_start_is_named():
    vector = next(read_records(DATA / "rng.json"))
    vector["int_5_to_15"][3] += 1
    assert check_generator(vector).difference.field == "int_5_to_15[3]"
    start = next(read_records(DATA / "starts.jsonl.gz"))
    start["relic_pools"]["rare"].reverse()
    assert check_start(start).difference.field == "relic_pools.rare[0]"


@pytest.mark.parametrize(
    ("screen", "spoil", "field"),
    [
        ("map", lambda step: step["legal"].append("map 9"), "legal"),
        ("rewards", lambda step: step["offer"]["gold"].append(1), "offer.gold"),
        ("rest", lambda step: step["state"].update(gold=-1), "state.gold"),
        ("combat", lambda step: step["start"].update(energy=9), "start.energy"),
        ("combat", lambda step: step["steps"][0]["legal"].pop(), "steps[0].legal"),
        ("combat", lambda step: step["steps"][0]["state"].update(hp=999), "steps[0].state.hp"),
    ],
)
def test_a_spoiled_run_is_a_mismatch_whatever_it_says_is_suspect(exact_run, screen, spoil, field):
    run = copy.deepcopy(exact_run)
    index = next(at for at, step in enumerate(run["steps"]) if step["screen"] == screen)
    spoil(run["steps"][index])
    run["suspect"] = [{"why": "thief_escape", "step": 0}]
    verdict = check_run(run)
    assert (verdict.difference.decision, verdict.difference.field) == (index, field)


def test_first_act_ignores_what_comes_later(exact_run):
    run = copy.deepcopy(exact_run)
    assert run["steps"][-1]["state"]["act"] > 1
    run["steps"][-1]["state"]["floor"] = 99
    assert check_run(run, last_act=1).exact and not check_run(run).exact


def test_every_reference_start_matches(reference_dir):
    verdicts = list(check_file(reference_dir / "slay/traces/starts.jsonl.gz"))
    assert sum(verdict.exact for verdict in verdicts) == 400


@pytest.mark.slow
@pytest.mark.parametrize(("first_act", "floor"), [(True, 150), (False, 50)])
def test_the_reference_runs_are_exact_but_where_their_simulator_errs(
    reference_dir, first_act, floor
):
    verdicts = list(check_file(reference_dir / "slay/traces/runs.jsonl.gz", first_act=first_act))
    assert sum(verdict.exact for verdict in verdicts) >= floor


def test_the_real_games_log_replays_to_its_end(log):
    assert check_log(iter(log)).exact


def test_the_log_is_compared_up_to_the_bosss_last_turn(log):
    last = [line for line in log if "combat_state" in line][-1]
    last["combat_state"]["draw_pile"].reverse()
    assert check_log(iter(log)).difference.field.startswith("draw")


def test_the_real_games_histories_follow_from_their_seeds(histories):
    verdicts = {name: check_history(history) for name, history in histories.items()}
    misses = {
        name: verdict.difference.field for name, verdict in verdicts.items() if not verdict.exact
    }
    # The Joust in a30 went as the stream's second draw says, not its first.
    assert misses == {"a30": "gold outside fights"}
    checked = [kind for verdict in verdicts.values() for kind, _ in verdict.checks]
    least = {
        "Neow's offer": 76,
        "bosses": 188,
        "? rooms and events": 574,
        "card offers": 1973,
        "potions": 1874,
        "relics": 1028,
        "boss relic offers": 123,
    }
    assert all(checked.count(kind) >= count for kind, count in least.items())


def test_a_history_without_the_mods_fields_is_followed_too(histories):
    for name in histories.keys() - {"a30"}:
        basic = {
            key: value
            for key, value in histories[name].items()
            if key in KEPT_FIELDS or not key.endswith(BASIC_FIELDS_ONLY)
        }
        verdict = check_history(basic)
        assert verdict.difference is None, name
        fights = sum(kind in ("hallway fights", "elites", "bosses") for kind, _ in verdict.checks)
        assert fights >= len(basic["damage_taken"]) - len(basic["event_choices"])


@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (lambda run: run.update(seed_played="1"), "Neow's offer"),
        (lambda run: run["damage_taken"][1].update(enemies="Looter"), "hallway fights"),
        (lambda run: run["card_choices"][5]["not_picked"].append("Bash"), "card offers"),
        (lambda run: run["relics_obtained"][0].update(key="Circlet"), "relics"),
        (lambda run: run["potions_obtained"].pop(0), "potions"),
        (lambda run: run["campfire_choices"].clear(), "floors followed"),
        (lambda run: run["boss_relics"][0]["not_picked"].pop(), "boss relic offers"),
        (lambda run: run["event_choices"][0].update(event_name="Lab"), "? rooms and events"),
        (lambda run: run["shop_contents"][0]["relics"].append("Circlet"), "relics"),
    ],
)
def test_a_spoiled_history_misses(histories, spoil, kind):
    history = copy.deepcopy(histories["a02"])
    spoil(history)
    assert check_history(history).difference.field == kind
