import itertools
from dataclasses import replace

import numpy as np
import pytest

from envs.agents.bots import BuiltInBot, FunctionBot, RandomBot
from envs.errors import SparringError
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_all_seats
from evaluation.arena import Arena, Observer, Stopped, play, play_games
from evaluation.intervals import mean_interval, wilson_interval
from evaluation.results import Results, compare
from tests.envs.toys import Corridor, Nim, SlowTower, Tower, perfect_nim, seeds_from


class DoorZero:
    def choose(self, decisions):
        return np.zeros((len(decisions.slots), 1), int)


@pytest.mark.parametrize("tower", [Tower, SlowTower])
def test_a_game_is_all_of_its_episodes(tower):
    results = play_games(tower(4), DoorZero(), seeds_from(0, 9))
    assert results.scores.tolist() == [1, 0, 0] * 3
    assert results.returns.tolist() == results.moves.tolist() == [4, 2, 2] * 3
    summary = results.summary()
    assert (summary["episodes"], summary["wins"], summary["losses"]) == (9, 0, 9)
    assert summary["mean_floor"] == summary["mean_score"] == pytest.approx(1 / 3)
    assert summary["losses_by_guard"] == {"Rat": 6, "Orc": 3}
    assert play_games(Tower(4), BuiltInBot("oracle"), seeds_from(0, 9)).win_rate == 1


@pytest.mark.parametrize("slots", [3, 50, 64])
def test_each_seed_has_one_result_at_any_slot_count(slots):
    seeds = draw_seeds(SeedRange.TEST, 0, 50)
    alone = play_games(Tower(1), RandomBot(), seeds).scores
    assert play_games(Tower(slots), RandomBot(), seeds).scores.tolist() == alone.tolist()
    assert len(set(alone)) > 2


def test_perfect_nim_wins_just_the_games_in_which_it_moves_first():
    results = play(perfect_nim, Nim, 40, opponent=perfect_nim)
    assert results.outcomes.tolist() == [-1 if seed % 2 else 1 for seed in results.seeds.tolist()]
    assert (results.seeds >> np.uint64(62) == SeedRange.TEST).all()


def test_an_agent_is_not_asked_where_one_action_is_legal():
    asked = []
    results = play(lambda observation, mask: asked.append(observation[0]) or 1, Corridor, 1)
    assert asked == [0, 1, 4, 5] and results.moves.tolist() == [6]


def test_an_endless_game_counts_as_truncated():
    summary = play(lambda observation, mask: 0, Corridor, 3, options={"max_decisions": 5}).summary()
    assert (summary["truncated"], summary["draws"], summary["mean_turns"]) == (3, 0, 5)


class Log(Observer):
    def __init__(self):
        self.movers, self.winners = [], {}

    def before_step(self, arena, actions):
        self.movers += np.nonzero(arena.batch.buffers.acting & arena.playing[:, None])[1].tolist()

    def after_step(self, arena, over):
        for slot in np.flatnonzero(over):
            self.winners[int(arena.seeds[slot])] = int(arena.returns[slot].argmax())


def test_each_seat_has_its_own_agent_and_seeds_may_be_endless():
    def careless(observation, mask):
        return 1

    log, agents = Log(), [FunctionBot(careless), FunctionBot(perfect_nim)]
    arena = Arena(open_all_seats(Nim, 3), agents, [log])
    ended = sum(over.sum() for over in itertools.islice(arena.play(itertools.count(100)), 40))
    assert sorted(log.winners)[:4] == [100, 101, 102, 103] and len(log.winners) == ended
    assert len(log.movers) == 3 * 40 and log.movers[:6] == [0, 0, 0, 1, 1, 1]
    assert set(log.winners.values()) == {1}


@pytest.mark.parametrize("choice", [7, -1, 2**16, 0.5])
def test_an_illegal_choice_is_blamed_on_its_agent_and_never_rounded(choice):
    class Wild:
        def choose(self, decisions):
            return np.full(len(decisions.slots), choice)

    with pytest.raises(SparringError, match=r"Wild.*illegal action"):
        play_games(Tower(2), Wild(), seeds_from(0, 2))


def test_a_harder_kind_of_win_is_counted_beside_the_win_rate():
    spec = replace(Tower.spec, stats=("floor", "heart_wins"))
    results = Results.blank(spec, seeds_from(0, 4))
    results.outcomes[:3], results.stats[0, 1] = 1, 1
    assert (results.summary()["wins"], results.summary()["heart_wins"]) == (3, 1)
    assert ">heart wins</td><td>1<" in results._repr_html_()


def test_a_stop_gives_no_partial_result():
    answers = iter([False, False, True])
    with pytest.raises(Stopped):
        play_games(Tower(2), DoorZero(), seeds_from(0, 9), stop=lambda: next(answers))


@pytest.mark.parametrize(
    ("wins", "games", "expected"),
    [(81, 263, [0.2553, 0.3662]), (15, 148, [0.0624, 0.1605]), (0, 20, [0, 0.1611])],
)
def test_wilson_intervals_match_known_ones(wins, games, expected):
    assert wilson_interval(wins, games) == pytest.approx(expected, abs=5e-5)


def test_a_paired_comparison_matches_students_sleep_data():
    blank = Results.blank(replace(Tower.spec, stats=("floor",)), seeds_from(0, 10))
    first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    baseline, results = (replace(blank, stats=np.array([hours]).T) for hours in (first, second))
    paired = compare(results, baseline)
    assert paired["difference"] == pytest.approx(1.58) and paired["significant"]
    assert paired["ci95"] == pytest.approx([0.7001, 2.4599], abs=1e-3)
    assert not compare(results, results)["significant"]
    assert paired["win_rate_ci95"] == pytest.approx([-1.96 / 12, 1.96 / 12], abs=1e-4)
    assert mean_interval(np.ones(1)) is None
    with pytest.raises(SparringError, match="same seeds"):
        compare(results, replace(baseline, seeds=seeds_from(1, 10)))
