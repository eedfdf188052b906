import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from envs.errors import SparringError
from evaluation import compare
from evaluation.arena import play
from evaluation.compare import main
from evaluation.curves import line_of, usual_charts
from evaluation.intervals import mean_over_seeds
from tests.browser import DESKTOP, PHONE, assert_readable, find, resize, texts, wait_until

ROOT = Path(__file__).parents[2]
MARKUP = "<img src=x onerror=alert(1)>"


def write_run(folder, scores, seed=0, opponent=None, **settings):
    """A validation every 100 steps and 2 seconds, whose score is the floor or the win rate."""
    usual = {"env": "slay/Combat-v2", "timestep_limit": 100 * len(scores), "policy_lr": 0.1}
    folder.mkdir(parents=True)
    record = {"format": "sparring-run", "version": 2, "seed": seed, **usual, **settings}
    (folder / "settings.json").write_text(json.dumps(record))
    with (folder / "metrics.jsonl").open("w") as file:
        for at, score in enumerate(scores, 1):
            row = {"steps": 100 * at, "seconds": 2.0 * at, "eval/games": 100, "eval/score": score}
            row |= {"eval/score_margin": 0.5, "eval/win_rate": score if opponent else 0.0}
            print(
                json.dumps(
                    row | ({f"eval/win_rate_against/{opponent}": score} if opponent else {})
                ),
                file=file,
            )
    return folder


@pytest.fixture
def runs(tmp_path):
    for seed, end in enumerate([30, 32, 34]):
        write_run(tmp_path / "runs" / "fast" / f"seed-{seed}", [10 + seed, 20, end], seed)
        write_run(tmp_path / "runs" / f"slow{seed}", [5, 8, end - 20], seed, policy_lr=0.01)
    return tmp_path / "runs"


def test_seeds_are_grouped_and_ranked_with_students_interval(runs):
    result = compare(runs, runs / "slow1", episodes=0)
    fast, slow = result["settings"]
    assert (result["measure"], result["differing"], result["notes"]) == ("floor", ["policy_lr"], [])
    assert (fast["name"], fast["seeds"], fast["score"]) == ("policy_lr=0.1", 3, 32)
    assert fast["ci95"] == pytest.approx([27.03, 36.97], abs=0.01)  # 4.303 * 2 / sqrt(3)
    assert (slow["difference"], slow["significant"], slow["interval_over"]) == (-20, True, "seeds")
    by_steps, by_time = (chart.lines[0] for chart in result.curves[0])
    assert (by_steps.steps, by_time.seconds) == ([100, 200, 300], [2, 4, 6])
    assert (by_steps.values, by_steps.low, by_steps.high) == (
        [11, 20, 32],
        [10, 20, 30],
        [12, 20, 34],
    )


def test_one_seed_says_so_and_gets_no_verdict(runs, capsys):
    assert main([str(runs / "slow0"), str(runs / "fast" / "seed-0"), "--episodes", "0"]) == 0
    out, err = capsys.readouterr()
    first, second = json.loads(out)["settings"]
    assert (first["ci95"], first["interval_over"]) == ([29.5, 30.5], "games")
    assert "significant" not in second and "With one seed" in err


def test_an_unfinished_seed_is_drawn_but_not_scored_and_a_copy_is_no_new_seed(runs):
    early = write_run(runs / "fast" / "seed-3", [3], 3, timestep_limit=300)
    with (early / "metrics.jsonl").open("a") as file:
        file.write('{"steps": 200, "eval/ga')
    shutil.copytree(runs / "fast" / "seed-0", runs / "copy")
    result = compare(runs / "fast", runs / "copy", episodes=0)
    assert [(each["seeds"], each["score"]) for each in result["settings"]] == [(3, 32), (1, 30)]
    assert result.curves[0].by_steps.lines[0].values == [9, 20, 32]
    assert result["notes"][0].startswith("Unfinished") and "seed-3" in result["notes"][0]


def test_other_games_are_refused_and_other_opponents_or_options_are_not_ranked(runs, tmp_path):
    for name, rate in (("random", 0.9), ("heuristic", 0.1)):
        write_run(tmp_path / name, [rate], opponent=name, env="connect_four/Duel-v0")
    with pytest.raises(SparringError, match=r"connect_four/Duel-v0.*do not compare"):
        compare(runs, tmp_path / "random")
    result = compare(tmp_path / "heuristic", tmp_path / "random", episodes=0)
    assert not result["comparable"] and "differ in opponent" in result["notes"][0]
    assert [each["opponent"] for each in result["settings"]] == ["heuristic", "random"]
    result["comparable"] = True  # As it is after test games against one opponent.
    assert "curves are of different games" in result.plot().get_suptitle()

    same = write_run(tmp_path / "same", [1], env_args={"ascension": 0, "reward": {"hp": 1}})
    hard = write_run(tmp_path / "hard", [1], env_args={"ascension": 20})
    assert compare(runs, same, episodes=0)["comparable"]
    assert "differ in ascension" in compare(runs, hard, episodes=0)["notes"][0]


def test_final_scores_are_of_the_models_on_the_same_test_games(tmp_path):
    env = "connect_four/Duel-v0"
    run = write_run(tmp_path / "run", [0.0], opponent="heuristic", env=env)
    (fallen_back,) = (result := compare(run))["settings"]
    assert (result["source"], fallen_back["score"]) == ("validation", 0)
    assert result["notes"][0].startswith("No test games were played")
    shutil.copytree(ROOT / "envs/connect_four/pretrained", run / "best")
    (played,) = compare(run, episodes=8, opponent="random")["settings"]
    assert played["score"] == play("pretrained", env, 8, opponent="random").win_rate > 0.5


def test_a_sweeps_trials_are_named_by_what_it_varies(tmp_path):
    for trial, width in enumerate([8, 16], 1):
        write_run(tmp_path / "trials" / str(trial), [1] * trial, trunk_channels=width)
    record = {"settings": {"vary": {"trunk-channels": "8,16"}}, "winner": {"trial": "2"}}
    (tmp_path / "sweep.json").write_text(json.dumps(record))
    result = compare(tmp_path, episodes=0)
    assert [each["name"] for each in result["settings"]] == [
        "trunk_channels=8",
        "trunk_channels=16",
    ]
    assert result["notes"][0] == f"The sweep's winner: {tmp_path / 'trials' / '2'}."


def test_a_released_run_compares():
    run = ROOT / "tests/formats/version_1/self_play"
    last = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    assert compare(run, episodes=0)["settings"][0]["score"] == last["eval/win_rate"]


def test_bad_input_is_named_and_no_file_is_lost(runs, tmp_path):
    (notes := tmp_path / "notes.html").write_text("mine")
    (runs / "slow0" / "settings.json").write_text("{")
    for words, message in (
        ([tmp_path / "nowhere"], "does not exist"),
        ([ROOT / "envs/slay/pretrained"], "is a model"),
        ([runs], "slow0 cannot be read"),
        ([runs / "fast", "--figure", "eval/scor"], "Did you mean 'eval/score'"),
        ([runs / "fast", "--output", notes], "Name another file"),
    ):
        with pytest.raises(SparringError, match=message):
            main(list(map(str, words)))
    assert notes.read_text() == "mine"


def test_the_figure_has_both_axes_and_the_scores(runs):
    pytest.importorskip("matplotlib")
    steps, time, scores = compare(runs, episodes=0).plot().axes
    assert steps.lines[0].get_xydata().tolist() == [[100, 11], [200, 20], [300, 32]]
    assert list(time.lines[1].get_xdata()) == [2, 4, 6] and len(steps.collections) == 2
    assert [text.get_text() for text in scores.texts][1] == "policy_lr=0.01 (3 seeds)"


def test_the_page_reads_on_any_screen_and_keeps_names_as_text(browser, runs, tmp_path):
    write_run(runs / "odd", [1, 2, 3], policy_lr=MARKUP)
    for _ in range(2):  # It replaces its own page.
        main([str(runs), "--episodes", "0", "--output", str(page := tmp_path / "page.html")])
    browser.get(page.as_uri())
    wait_until(browser, lambda: texts(browser, ".band"))
    assert texts(browser, ".setting b") == ["32.0", "12.0", "3.0"]
    assert MARKUP in texts(browser, "#settings td") and not texts(browser, "img")
    for screen in (DESKTOP, PHONE):
        resize(browser, screen)
        assert_readable(browser)
    bands = len(texts(browser, ".band"))
    find(browser, ".setting input").click()
    assert len(texts(browser, ".band")) == bands - 2


@pytest.mark.parametrize(
    ("env", "title"),
    [("slay/Run-v4", "Floor"), ("orbit/Duel-v1", "Win rate"), ("CartPole-v1", "Return")],
)
def test_a_runs_charts_lead_with_what_ranks_runs(env, title):
    figures = {"eval/score": 20, "eval/win_rate": 0, "eval/return": 1}
    first = usual_charts([{"steps": 1, "eval/games": 8, **figures}], {"env": env})[0]
    assert (first.title, first.lines[0].values) == (title, [{"F": 20, "W": 0, "R": 1}[title[0]]])


def test_a_long_curve_is_averaged_by_its_games():
    rows = [
        {"steps": n, "game/count": 1 + 8 * (n % 2), "game/win_rate": n % 2} for n in range(4000)
    ]
    assert line_of(rows, "game/win_rate").values == pytest.approx([0.9] * 200)


@pytest.mark.parametrize("seeds", [2, 5])
def test_an_interval_over_seeds_holds_the_true_mean_and_is_never_a_point(seeds):
    samples = np.random.default_rng(seeds).normal(5, 2, (100, seeds))
    intervals = [mean_over_seeds([(score, None) for score in row])[1] for row in samples]
    assert sum(low < 5 < high for low, high in intervals) >= 88
    assert mean_over_seeds([(0.0, [0.0, 0.04])] * seeds, is_rate=True) == (0, [0, 0.04])
