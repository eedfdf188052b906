import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.breakdowns import Breakdown
from evaluation.arena import play
from evaluation.breakdowns import Tally
from evaluation.report import evaluate

LABELS = ("rat", "boss", "a", "b")
FIGHTS = Breakdown("encounter", "fights", LABELS, ("hp_lost",), ("deaths",), ("deaths", "hp_lost"))
DUEL = "connect_four/Duel-v0"


def tally(events):
    rows = [(game, LABELS.index(label), *figures) for game, label, figures in events]
    (made := Tally(FIGHTS)).add(np.reshape(rows, (-1, 4)))
    return made


def test_labels_are_added_up_with_the_deadliest_first():
    rows = tally(
        [(0, "rat", (50, 0)), *((n, "boss", (10 + 2 * n, n == 2)) for n in range(3))]
    ).rows()
    assert list(rows) == ["boss", "rat"] and rows["rat"]["hp_lost_ci95"] is None
    boss = rows["boss"]
    assert (boss["fights"], boss["mean_hp_lost"], boss["deaths"]) == (3, 12, 1)
    assert boss["hp_lost_ci95"] == pytest.approx([7.03, 16.97], abs=0.01)  # 4.303 * 2 / sqrt(3)


def test_repeating_an_event_within_its_game_narrows_no_interval():
    once = [(game, "rat", (game, 0)) for game in range(10)]
    assert (
        tally(once * 5).rows()["rat"]["hp_lost_ci95"] == tally(once).rows()["rat"]["hp_lost_ci95"]
    )


def test_costs_are_paired_by_game_and_compared_within_a_label():
    ours = [(game, "rat", (10 * game + extra, 0)) for game, extra in enumerate([1, 2, 3])]
    theirs = [(game, "rat", (10 * game, 0)) for game in range(3)]
    further = [(game, "boss", (70, 0)) for game in range(3)]
    cost = tally(ours + further).less(tally(theirs))["hp_lost"]
    assert cost["difference"] == pytest.approx(2)
    assert cost["ci95"] == pytest.approx([-0.48, 4.48], abs=0.01)  # 4.303 * 1 / sqrt(3)
    assert not tally(ours).less(tally(ours))["hp_lost"]["significant"]


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 99)), min_size=1), st.integers(0, 9)
)
def test_games_that_are_played_in_parts_add_up_the_same(fights, cut):
    events = [(100 * at, label, (hp, hp > 50)) for at, (label, hp) in enumerate(fights)]
    later = [(game - 100 * cut, label, values) for game, label, values in events[cut:]]
    assert tally(events[:cut]).followed_by(tally(later), 100 * cut).rows() == tally(events).rows()


def test_a_report_has_the_results_by_seat_and_by_member_of_a_mix():
    report = evaluate("heuristic", DUEL, 60, opponent="random:1,heuristic:1")
    seats, members = report["breakdowns"]["seat"], report["breakdowns"]["opponent"]
    assert [(seat, row["episodes"]) for seat, row in seats.items()] == [("0", 30), ("1", 30)]
    for rows in (seats, members):
        assert sum(row["wins"] for row in rows.values()) == report["wins"]
    assert members["random"]["win_rate"] > 0.8 > members["heuristic"]["win_rate"]
    assert {"By seat", "By opponent"} <= {part[0].partition(",")[0] for part in report.parts()}


@pytest.mark.parametrize("env", [DUEL, "orbit/FourPlayer-v1"])
def test_a_games_seat_follows_from_its_seed(env):
    results = play("random", env, 4, opponent="random")
    assert np.array_equal(results.seats, results.seeds % (2 if env == DUEL else 4))
