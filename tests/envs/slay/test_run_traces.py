import copy
from pathlib import Path

import pytest

from envs.records import read_records
from envs.slay.conformance import check_file
from envs.slay.conformance.logs import check_log
from envs.slay.conformance.runs import check_generator, check_run, check_start

DATA = Path(__file__).parent / "data"


@pytest.fixture(scope="module")
def exact_run():
    whole = (run for run in read_records(DATA / "runs.jsonl.gz") if "outcome" in run)
    return max(whole, key=lambda run: len(run["steps"]))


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
@pytest.mark.parametrize(("first_act", "floor"), [(True, 150), (False, 30)])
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
