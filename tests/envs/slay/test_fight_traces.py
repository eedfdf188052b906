"""Fights against the reference traces: a sample that is kept here, and the full set."""

import copy
from collections import Counter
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
        next(f for f in fights if f["tier"] == "starter" and f["outcome"] == "win" and f["steps"])
    )


def test_the_sample_meets_every_encounter_and_none_of_it_mismatches(fights):
    assert {fight["setup"]["encounter"] for fight in fights} == set(table("encounters"))
    verdicts = [check_fight(fight, as_traced=True) for fight in fights]
    assert [verdict for verdict in verdicts if not verdict.exact and not verdict.excused] == []
    assert sum(verdict.exact for verdict in verdicts) >= 0.92 * len(verdicts)


def test_a_wrong_number_is_named_by_decision_and_field(exact_fight):
    exact_fight["steps"][1]["state"]["monsters"][0]["hp"] += 1
    verdict = check_fight(exact_fight)
    assert (verdict.difference.decision, verdict.difference.field) == (1, "monsters[0].hp")
    assert not verdict.excused


def test_legal_moves_and_what_is_left_afterwards_are_compared(exact_fight):
    exact_fight["after"]["hp"] -= 1
    assert check_fight(exact_fight).difference.field == "after.hp"
    exact_fight["steps"][0]["legal"].append("potion 0")
    assert check_fight(exact_fight).difference.field == "legal"


def test_a_suspect_mark_excuses_nothing(exact_fight):
    exact_fight["suspect"] = [{"why": "magic_flower", "step": 0}]
    exact_fight["steps"][1]["state"]["block"] += 1
    assert not check_fight(exact_fight).excused


def test_a_mispriced_card_excuses_only_its_own_difference(fights):
    fight = next(f for f in fights if check_fight(f).excused and check_fight(f, True).exact)
    assert check_fight(fight).difference.field.startswith("costs")
    fight = copy.deepcopy(fight)
    fight["steps"][-1]["state"]["hp"] += 1
    verdict = check_fight(fight)
    assert (verdict.excused, verdict.difference.field) == (False, "hp")


@pytest.mark.slow
def test_all_the_reference_fights_are_exact_or_excused(reference_dir):
    tally = Counter()
    for fight in read_records(reference_dir / "slay" / "traces" / "combats.jsonl.gz"):
        verdict = check_fight(fight, as_traced=True)
        assert verdict.exact or verdict.excused, verdict
        tally[verdict.exact] += 1
    assert tally[True] >= 0.92 * tally.total()


def test_a_fight_holds_as_traced_only_if_undoing_our_rules_makes_it_exact(fights):
    verdicts = [check_fight(fight) for fight in fights]
    assert any(verdict.holds_as_traced for verdict in verdicts)
    for fight, verdict in zip(fights, verdicts, strict=True):
        if not verdict.exact:
            assert verdict.holds_as_traced == check_fight(fight, as_traced=True).exact
