"""What docs/adding-a-game.md says of its example. The contract suite runs on it too."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.classic.connect_four import connect_four

import envs.connect_four
from envs.errors import SparringError
from envs.registry import GAME_IDS, make_batch
from envs.rewards import Reward
from envs.spec import unpack_masks
from evaluation.arena import play
from training import Learner
from training.export.shipping import export

ENV, STORY = "connect_four/Duel-v0", "envs/connect_four/story.py"
ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/adding-a-game.md").read_text(encoding="utf-8")
LISTED = set(re.findall(r"^\| \[.*?\]\(\.\./(.*?)\)", PAGE, re.MULTILINE))
REGISTRY = "envs/registry.py"


def source(name):
    return (ROOT / name).read_text(encoding="utf-8")


def after(columns, **options):
    batch = make_batch(ENV, 1, **options)
    batch.reset()
    for column in columns:
        batch.step(np.full((1, 2), column))
    return batch


def test_it_is_about_200_lines_and_no_shared_code_knows_of_it():
    folders = ("native", "envs", "evaluation", "training", "tests/native")
    code = [path for folder in folders for path in (ROOT / folder).rglob("*.[chp]*")]
    names = [path.relative_to(ROOT).as_posix() for path in code if path.suffix != ".pyc"]
    its_own = {name for name in names if "connect_four" in name}
    assert its_own == LISTED
    (entry,) = [line for line in source(REGISTRY).splitlines() if "connect_four" in line]
    assert entry.strip() in PAGE
    assert 1 + sum(len(source(name).splitlines()) for name in LISTED - {STORY}) < 210
    # OpenSpiel has a Connect Four as well, which a harness serves.
    ours = re.compile(r"connect_four(/|::)|(envs|games|native)\.connect_four")
    knowing = {name for name in (*names, "CMakeLists.txt") if ours.search(source(name))}
    # The second lists what was released, so a new game needs no line in it.
    assert knowing - LISTED == {REGISTRY, "training/settings/released.py"}


def test_the_page_quotes_the_files_as_they_are():
    quotes = re.findall(r"```cpp\n// From (\S+)\n(.*?)```", PAGE, re.DOTALL)
    assert len(quotes) == PAGE.count("```cpp") > 0
    for name, quote in quotes:
        assert quote in source(name)


def test_it_is_left_out_of_the_list_of_games():
    assert "civ/Duel-v0" in GAME_IDS and ENV not in GAME_IDS


@given(st.randoms(use_true_random=True))
def test_its_games_are_those_of_pettingzoos_connect_four(random):
    theirs, ours = connect_four.env(), after([])
    theirs.reset()
    out = ours.buffers
    while not out.ended[0]:
        seat = theirs.agents.index(theirs.agent_selection)
        seen = theirs.observe(theirs.agent_selection)
        assert out.acting[0].tolist() == [seat == 0, seat == 1]
        assert np.array_equal(ours.seen_by(0, seat), seen["observation"].transpose(2, 0, 1))
        assert np.array_equal(unpack_masks(out.masks[0, seat], 7), seen["action_mask"])
        column = random.choice(np.flatnonzero(seen["action_mask"]).tolist())
        theirs.step(column)
        ours.step(np.full((1, 2), column))
        assert out.terminated[0] == all(theirs.terminations.values())
    assert out.rewards[0].tolist() == out.outcomes[0].tolist() == list(theirs.rewards.values())


def test_a_shorter_line_wins_sooner_and_the_text_shows_the_board():
    batch = after([3, 3, 4, 4, 5], line=3)
    assert batch.buffers.outcomes.tolist() == [[1, -1]]
    assert batch.render(0).splitlines()[-3:] == [". . . O O . .", ". . . X X X .", "1 2 3 4 5 6 7"]
    assert after([]).action_name(0, 0, 3) == "Column 4"


@pytest.mark.parametrize("agent", ["heuristic", "search"])
def test_an_agent_wins_if_it_can_and_otherwise_blocks(agent):
    assert after([0, 6, 0, 6, 0, 6]).agent_actions(agent)[0, 0] == 0
    assert after([0, 6, 0, 6, 0]).agent_actions(agent)[0, 1] == 0


def test_search_beats_random_and_a_larger_budget_beats_a_smaller():
    assert play("search+budget=100", ENV, 100, opponent="random").summary()["ci95"][0] > 0.9
    results = play(
        "search+policy=none", ENV, 40, opponent="search+policy=none+budget=20", opening=2
    )
    assert results.summary()["ci95"][0] > 0.7


@pytest.mark.parametrize(
    ("agent", "message"), [("search+budget=0", "budget is 0"), ("search+budgets=9", "'budget'")]
)
def test_a_bad_budget_is_named(agent, message):
    with pytest.raises(SparringError, match=message):
        play(agent, ENV, 1)


@pytest.mark.parametrize(
    ("name", "mistake", "message"),
    [
        ("DISCS", spaces.Box(0, 1, (6, 7), np.uint8), "Box of kFeatures values"),
        ("DISCS", spaces.Box(0, 1, (2, 6, 7), np.float32), "of the type Feature"),
        ("Reward", lambda weights, option: Reward({"won": 1}, option), "in their order: win"),
    ],
)
def test_python_that_disagrees_with_the_cpp_is_told_so(monkeypatch, name, mistake, message):
    monkeypatch.setattr(envs.connect_four, name, mistake)
    with pytest.raises(SparringError, match=message):
        make_batch(ENV, 1)


@pytest.mark.slow
def test_it_learns_in_the_league_and_its_export_plays_the_same(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARRING_CONFIG_DIR", str(tmp_path / "config"))
    run, shipped = tmp_path / "run", tmp_path / "export"
    league = {"opponent": "random:1,self:1", "snapshot_every": 16_384}
    Learner(ENV, save_dir=run, threads=1, device="cpu", test_games=2, **league).learn(65_536)
    first, *_, last = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    # These are of sampled actions: a greedy network beats random with no training at all.
    assert first["win_rate_against/random"] < 0.56 and last["win_rate_against/random"] > 0.63
    assert last["league/snapshots"] > 1 and last["games_against/self"] > 0

    checked = export(run, shipped, check_states=500)
    assert (checked["reference"], checked["states"], checked["passed"]) == ("network", 500, True)
    trained, exported = (play(agent, ENV, 400, opponent="random") for agent in (run, shipped))
    assert np.array_equal(trained.stats, exported.stats)
    assert np.array_equal(trained.outcomes, exported.outcomes)
