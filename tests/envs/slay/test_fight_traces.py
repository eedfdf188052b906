"""Fights against the reference traces: a sample that is kept here, and the full set."""

import copy
from pathlib import Path

import pytest

from envs.records import read_records
from envs.slay.conformance.fights import check_fight
from envs.slay.content import table

SAMPLE = Path(__file__).parent / "data" / "fights.jsonl.gz"


@pytest.fixture(scope="module")
def fights():
    return list(read_records(SAMPLE))


@pytest.fixture
def exact_fight(fights):
    return copy.deepcopy(
        next(f for f in fights if f["tier"] == "starter" and "after" in f and f["steps"])
    )


def test_the_sample_meets_every_encounter_and_is_exact(fights):
    assert {fight["setup"]["encounter"] for fight in fights} == set(table("encounters"))
    assert [verdict for verdict in map(check_fight, fights) if not verdict.exact] == []


def test_cutting_the_sample_has_left_most_of_it(fights):
    assert sum("outcome" in fight for fight in fights) >= 70
    assert sum(len(fight["steps"]) for fight in fights) >= 2900


def test_a_wrong_number_is_named_by_decision_and_field(exact_fight):
    exact_fight["steps"][1]["state"]["monsters"][0]["hp"] += 1
    verdict = check_fight(exact_fight)
    assert (verdict.difference.decision, verdict.difference.field) == (1, "monsters[0].hp")


def test_legal_moves_and_what_is_left_afterwards_are_compared(exact_fight):
    exact_fight["after"]["hp"] -= 1
    assert check_fight(exact_fight).difference.field == "after.hp"
    exact_fight["steps"][0]["legal"].append("potion 0")
    assert check_fight(exact_fight).difference.field == "legal"


def test_a_suspect_mark_excuses_nothing(exact_fight):
    exact_fight["suspect"] = [{"why": "magic_flower", "step": 0}]
    exact_fight["steps"][1]["state"]["block"] += 1
    assert check_fight(exact_fight).difference.field == "block"


@pytest.mark.slow
def test_the_reference_fights_are_exact_but_where_their_simulator_errs(reference_dir):
    fights = read_records(reference_dir / "slay" / "traces" / "combats.jsonl.gz")
    assert sum(check_fight(fight).exact for fight in fights) >= 2300
