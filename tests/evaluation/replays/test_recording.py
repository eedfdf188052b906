import itertools
import sys
from functools import partial
from importlib import metadata

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from envs.agents.bots import RandomBot
from envs.agents.loading import pretrained_folder
from envs.agents.thoughts import likeliest
from envs.errors import SparringError
from envs.extras import MissingExtra
from envs.registry import GAMES, UntrustedOption, make_batch
from envs.sources import open_batch
from envs.spec import Spec
from envs.views.single import SingleEnv
from evaluation import load_agent, load_replay, play_back, record_game
from tests.envs.exports import counting_export, write_export
from tests.envs.toys import Corridor, Pennies, Tower
from tests.evaluation.replays.toys import DrawnNim, edited, take_one

TANK = "tank/Duel-v0"


@pytest.fixture(scope="module")
def duel():
    return record_game(TANK, seed=3, options={"max_decisions": 20})


@pytest.mark.parametrize("env", GAMES)
def test_every_env_is_recorded_with_its_own_pictures_and_plays_back(env, tmp_path):
    agent = "pretrained" if pretrained_folder(env) else "random"
    try:
        with make_batch(env, 1) as batch:
            opponent = agent if batch.spec.seats > 1 else "random"
        record_game(env, agent, opponent, options={"max_decisions": 4}, save_to=tmp_path / "game")
    except MissingExtra as missing:
        pytest.skip(str(missing))
    replay = load_replay(tmp_path / "game")
    assert play_back(replay) and replay.ending.state != "stopped"
    assert b"cannot be kept" not in replay.as_bytes()
    moves = [move for step in replay for move in step.moves]
    assert moves and all(bool(move.top) == (agent == "pretrained") for move in moves)


def test_a_game_of_several_episodes_is_one_replay():
    replay = record_game(SingleEnv(Tower(1)), "oracle", seed=5)
    assert [len(step.moves) for step in replay] == [1, 1, 0] * 3
    assert (replay.ending.returns, replay.ending.summary) == ([6], "oracle won.")
    assert play_back(replay, SingleEnv(Tower(1)))


def test_an_env_that_draws_nothing_shows_its_observation_and_how_to_get_more():
    replay = record_game(Corridor, take_one)
    shown = " ".join(shape[3] for shape in replay.picture(4).shapes)
    assert 'render_mode="rgb_array"' in shown and "[4." in shown


def test_a_builder_that_can_draw_is_asked_to():
    replay = record_game(DrawnNim, take_one, take_one)
    assert [replay.picture(step).pixels()[0, 0, 0] for step in (0, 1, -1)] == [210, 180, 0]


def test_a_builder_of_any_keywords_is_asked_to_draw_and_may_refuse():
    def passes_them_on(**keywords):
        return DrawnNim(**keywords)

    def refuses(**keywords):
        return DrawnNim(render_mode=None, **keywords)

    assert record_game(passes_them_on, take_one, take_one).picture(0).pixels()[0, 0, 0] == 210
    assert "renders no picture" in record_game(refuses, take_one, take_one).picture(0).shapes[0][3]


def test_a_registered_env_is_drawn_in_a_mode_that_it_declares():
    class Written(Corridor):
        metadata = {"render_modes": ["ansi"], "render_fps": 9}  # noqa: RUF012

        def __init__(self, render_mode=None):
            super().__init__()
            self.render_mode = render_mode

        def render(self):
            return f"cell {self.cell}"

    gym.register("WrittenCorridor-v0", Written, disable_env_checker=True)
    for env in (Written, "WrittenCorridor-v0"):
        replay = record_game(env, take_one)
        assert (replay.picture(2).shapes[0][3], replay.header.pace) == ("cell 2", 9)


def test_numpys_numbers_are_stored_as_options():
    replay = record_game(TANK, "random", options={"max_decisions": np.int64(2)})
    assert replay.header.options == {"max_decisions": 2} and play_back(replay)


def test_an_option_that_json_would_change_plays_back_as_it_was_given(tmp_path, monkeypatch):
    given = []

    def spy(env, slots, **options):
        given.append(options["ascension"])
        return make_batch(env, slots, **options)

    monkeypatch.setattr("envs.sources.make_batch", spy)
    for ascension in (0, 20), range(3):
        options = {"ascension": ascension, "max_decisions": 1}
        record_game("slay/Run-v4", "random", options=options, save_to=tmp_path / "game")
        assert play_back(tmp_path / "game") and given[-1] == ascension


def test_a_bug_in_a_users_render_is_raised_as_it_is():
    class Broken(DrawnNim):
        def render(self):
            return {}["colour"]

    with pytest.raises(KeyError, match="colour"):
        record_game(Broken, take_one, take_one)


def test_a_run_through_match_and_keep_is_recorded():
    replay = record_game("slay/Run-v4", seed=7, options={"max_decisions": 150})
    assert any(move.name.startswith("Turn over cards") for step in replay for move in step.moves)


def test_a_pettingzoo_games_winner_has_the_best_total_and_not_the_last_reward():
    # The second seat matches in the first two rounds, and misses in the last.
    guesses = iter([0, 0, 1])
    replay = record_game(Pennies, lambda seen: 0, lambda seen: next(guesses))
    returns, outcomes = replay.ending.returns, replay.ending.outcomes
    assert sorted(returns) == [1, 2] and replay[-1].rewards[returns.index(1)] == 1
    assert outcomes == [1 if total == 2 else -1 for total in returns]


def test_a_model_of_a_users_env_is_recorded_with_the_options_that_its_builder_leaves_open():
    class Trained(RandomBot):
        env_options = {"sticks": 3}  # noqa: RUF012

    def sticks(build, **options):
        return record_game(build, Trained(), options=options).picture(0).pixels()[0, 0, 0] // 30

    assert (sticks(DrawnNim), sticks(DrawnNim, sticks=4)) == (3, 4)
    assert (sticks(partial(DrawnNim, sticks=5)), sticks(lambda: DrawnNim(6, "rgb_array"))) == (5, 6)
    Trained.env_options = {"sticks": UntrustedOption("runs/a", "<count>")}
    with pytest.raises(SparringError, match="Pass --env-arg sticks="):
        sticks(DrawnNim)


def test_a_mix_seats_the_member_that_the_seed_draws():
    def opponent(seed):
        short = {"max_decisions": 1}
        replay = record_game(TANK, "random", "walls:1,spin:1", seed=seed, options=short)
        return replay.header.players[1]

    drawn = [*map(opponent, range(8))]
    assert set(drawn) == {"walls", "spin"} and drawn == [*map(opponent, range(8))]


def test_ctrl_c_leaves_the_game_so_far_in_the_file(tmp_path):
    def tires(observation, mask):
        if observation["observation"] == 3:
            raise KeyboardInterrupt
        return 1

    with pytest.raises(KeyboardInterrupt):
        record_game(DrawnNim, tires, take_one, save_to=tmp_path / "game")
    replay = load_replay(tmp_path / "game")
    assert (len(replay), replay.ending.state) == (5, "stopped") and play_back(replay, DrawnNim)


def test_the_chances_are_those_with_which_the_policy_samples(duel):
    policy, (move, _) = load_agent("pretrained", env=TANK).policy, duel[0].moves
    with SingleEnv(TANK) as env:
        env.batch.inner.reset(seeds=np.array([3], np.uint64))
        out = env.batch.inner.buffers
        seen = {"observation": out.observations["observation"][:, 0].repeat(4000, axis=0)}
        masks = out.masks[:, 0].repeat(4000, axis=0)
    drawn = policy.act(seen, masks, greedy=False, rng=np.random.default_rng(0))
    assert move.pick == 0
    assert (drawn == move.action).all(axis=1).mean() == pytest.approx(move.top[0][1], abs=0.03)
    scale = policy.meta["returns"]
    expected = policy.values(seen)[0] * scale["deviation"] + scale["mean"]
    assert move.value == pytest.approx(expected, rel=1e-3)


@given(st.integers(0, 2**32), st.sampled_from([{}, {1: 0}, {1: 0, 2: 1}, {2: 0}]))
def test_the_likeliest_actions_are_those_that_listing_them_all_finds(seed, depends_on):
    sizes, rng = (3, 4, 3), np.random.default_rng(seed)
    spec = Spec(spaces.Box(0, 1), spaces.MultiDiscrete(sizes), depends_on=depends_on)
    scores = rng.normal(size=spec.mask_bits)
    scores[[1, 5, 9]] = np.where(rng.random(3) < 0.5, -np.inf, scores[[1, 5, 9]])

    def chance(action):
        total = 1.0
        for component, start in enumerate((0, 3, 7)):
            logits = scores[start : start + sizes[component]]
            if component in depends_on:
                row = spec.mask_tables[component] + action[depends_on[component]] * len(logits)
                logits = logits + scores[row : row + len(logits)]
            total *= np.exp(logits[action[component]]) / np.exp(logits).sum()
        return total

    ranked = sorted(filter(chance, itertools.product(*map(range, sizes))), key=chance, reverse=True)
    played = ranked[rng.integers(len(ranked))]
    actions, chances, pick = likeliest(spec, scores, np.array(played), 5)
    expected = [*dict.fromkeys([*ranked[:5], played])]
    assert [*map(tuple, actions)] == expected and expected[pick] == played
    assert chances == pytest.approx([*map(chance, expected)])


def test_another_game_diverges_at_once_and_the_other_version_is_named(duel, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda _: "2.0")
    result = play_back(edited(duel, 0, seed="4", versions={"sparring-rl": "0.9"}))
    assert not result and "step 0: the observation is not" in str(result)
    assert "recorded with sparring-rl 0.9, and this is 2.0" in str(result)


def test_another_version_of_a_games_engine_is_named():
    pytest.importorskip("royalesim")
    replay = record_game("royale/Battle-v0", "random", options={"max_decisions": 2})
    result = play_back(edited(edited(replay, 2, seen=0), 0, versions={"royalesim": "0.0.1"}))
    assert f"royalesim 0.0.1, and this is {metadata.version('royalesim')}." in str(result)
    assert replay.header.versions["royalesim"] == metadata.version("royalesim")


@pytest.mark.parametrize(
    ("line", "changes", "step", "cause"),
    [
        (8, {"legal": 1}, 7, "legal actions"),
        (8, {"rewards": [5, 5]}, 7, "and were [5.0, 5.0]"),
        (8, {"moves": []}, 7, "other seats are to move"),
        (3, {"moves": [{"seat": s, "action": [99], "name": "x"} for s in (0, 1)]}, 2, "not legal"),
        (-1, {"outcomes": [1, 1]}, 20, "and was truncated with [1, 1]"),
        (-1, {"stats": {"turns": 1}}, 20, "ends with turns 81.0, and it was 1.0"),
    ],
)
def test_playback_says_where_and_how_a_game_diverges(duel, line, changes, step, cause):
    result = play_back(edited(duel, line, **changes))
    assert result.steps == step and cause in result.difference


def test_a_users_env_must_be_given_and_is_then_checked():
    replay = record_game(DrawnNim, take_one, take_one)
    with pytest.raises(SparringError, match="Pass the env too"):
        play_back(replay)
    assert play_back(replay, DrawnNim()) and not play_back(replay, lambda: DrawnNim(6))
    # One stick is left, and the move takes two.
    greedy = edited(replay, 7, moves=[{"seat": 0, "action": [1], "name": "x"}])
    assert "not legal" in play_back(greedy, DrawnNim).difference


def test_code_and_secrets_are_left_out_and_must_be_given_again():
    options = {
        "command": [sys.executable, "-m", "harnesses.servers.civ"],
        "env_vars": {"TOKEN": "hunter2"},
        "reward": lambda terms: 1.0,
    }
    replay = record_game("harness/Game-v0", "random", options=options | {"max_decisions": 2})
    assert (replay.header.options, replay.header.withheld) == ({"max_decisions": 2}, [*options])
    assert b"hunter2" not in replay.as_bytes() and b"servers.civ" not in replay.as_bytes()
    with pytest.raises(SparringError, match="Pass --env-arg command="):
        play_back(replay)
    assert play_back(replay, options=options)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"env": "harness/Game-v0", "options": {"command": "touch ran"}}, "option command"),
        ({"env": "harness/Game-v0", "options": {"encoder": "this:s"}}, "option encoder"),
        ({"env": "slay/Run-v4", "options": {"combat": "model.ZIP"}}, "option combat"),
        ({"env": "this:Duel-v0"}, "can still be watched"),
        ({"options": {"threads": 1000}}, "Unknown tank/Duel-v0 option"),
    ],
)
def test_nothing_is_run_on_a_replays_word(duel, header, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replay = edited(duel, 0, **header)
    replay.save("page.html")
    with pytest.raises(SparringError, match=message):
        play_back(replay)
    assert [each.name for each in tmp_path.iterdir()] == ["page.html"] and "this" not in sys.modules


def test_a_policy_with_memory_is_shown_with_the_scores_that_it_chose_by(tmp_path):
    with open_batch("tank/Duel-v0", 1) as batch:
        path = write_export(tmp_path, counting_export(batch.spec))
    replay = record_game("tank/Duel-v0", path, path, options={"max_decisions": 9})
    moves = [move for step in replay for move in step.moves]
    assert {move.pick for move in moves} == {0}
    assert [move.value for move in moves] == [count // 2 for count in range(18)]
