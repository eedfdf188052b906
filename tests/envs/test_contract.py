"""What every registered env must do."""

import copy
import json
import pickle
import re
import subprocess
import sys
from functools import partial
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test
from sb3_contrib import MaskablePPO

import envs
import evaluation
import training
from envs.__main__ import describe
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.game import Benchmark, Play
from envs.masks import forced_actions, split_mask
from envs.pictures.reading import read_picture
from envs.registry import GAMES, make_batch
from envs.slay import run_schema, schema
from envs.sources import open_batch
from envs.spec import unpack_masks
from envs.views.multi_agent import BatchAECEnv, BatchParallelEnv
from envs.workloads import workloads_of
from envs.wrappers import SkipForced
from evaluation.arena import play_games
from tests.envs.toys import assert_same_play, random_play, seeds_from

every_id = pytest.mark.parametrize("env_id", GAMES)
#: In decisions, so that a test sees episodes end however long the game is.
SHORT_EPISODE = 50
#: Options under which a whole game is quick to play.
QUICK = {"civ/Duel-v0": {"max_turns": 22}, "civ/FivePlayer-v0": {"max_turns": 3}}
QUICK |= {env_id: {"max_turns": 60} for env_id in GAMES if env_id.startswith("orbit/")}
QUICK["tank/Duel-v1"] = {"rounds": 1, "width": 400, "height": 400, "gun_cooling": 1}
QUICK["harness/Game-v0"] = {"env_vars": {"CP_MAX_TURNS": 4}}
#: Options under which no slot is left waiting, so that two batches can be compared step by step.
IN_STEP = {"harness/Game-v0": {"lockstep": True}}
#: Their games are in other programs, which cannot be saved.
STATELESS = {"harness/Game-v0"}


def slots_for(env_id, wanted):
    """Few, where each is a process."""
    return 2 if GAMES[env_id].max_slots else wanted


def run_python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_importing_our_packages_loads_no_torch_and_no_game():
    script = (
        "import sys, envs, evaluation, training; evaluation.load_agent('random')\n"
        "print(*sorted({'torch', '_sparring_native', 'envs.slay'} & set(sys.modules)))\n"
        "print(envs.slay.__name__)"
    )
    assert run_python("-c", script).stdout == "\nenvs.slay\n"


@every_id
def test_its_record_loads_every_part_that_it_declares(env_id):
    game = GAMES[env_id]
    assert game.id == env_id and set(game.text_options + game.code_options) <= set(game.defaults())
    assert all(map(callable, (*game.agents().values(), *game.formats().values())))
    assert isinstance(game.play(), Play) and isinstance(game.benchmark(), Benchmark)
    assert game.conformance is None or callable(game.conformance().check_file)


def test_making_an_env_loads_no_part_that_only_a_command_needs():
    script = (
        "import sys, gymnasium, envs\n"
        "for env_id in envs.registry.GAMES: gymnasium.make(env_id).close()\n"
        "print(*sys.modules)"
    )
    loaded = run_python("-c", script).stdout.split()
    parts = re.compile(r"torch|pettingzoo|envs\.\w+\.(conformance|formats|benchmark|play|kaggle)")
    assert "envs.royale.batch" in loaded and not [*filter(parts.fullmatch, loaded)]


@every_id
def test_the_listing_describes_every_option(env_id):
    listing = describe(GAMES[env_id])
    lines = listing.splitlines()
    assert env_id in lines[0] and "random" in listing
    for name, default in GAMES[env_id].defaults().items():
        assert lines[lines.index(f"    {name}={default!r}") + 1].startswith(" " * 8), name


@every_id
def test_it_passes_gymnasiums_checker_without_a_wrapper(env_id):
    env = gym.make(env_id, render_mode="ansi")
    assert env is env.unwrapped
    check_env(env)


@every_id
def test_its_pictures_keep_one_size_follow_the_game_and_change_nothing(env_id):
    watched, unwatched = (gym.make(env_id, **QUICK.get(env_id, {})) for _ in range(2))
    bot, pictures, done = evaluation.load_agent("random", env=watched, seed=0), [], False
    for env in (watched, unwatched):
        env.reset(seed=2)
    while not done:
        action = bot(None, watched.action_masks())
        if len(pictures) < SHORT_EPISODE:
            pictures.append(watched.batch.picture(0))
            assert any(map(str.isalnum, name := watched.batch.action_name(0, 0, action)))
            assert not name.startswith("Illegal") and "\n" not in name
        seen, *result, _ = watched.step(action)
        same_seen, *same_result, _ = unwatched.step(action)
        assert np.array_equal(seen, same_seen) and result == same_result
        done = any(result[1:])
    pictures.append(watched.batch.picture(0))
    ((width, height),) = {(picture.width, picture.height) for picture in pictures}
    assert width % 2 == height % 2 == 0
    for picture in pictures[::10] + pictures[-1:]:
        assert read_picture(json.loads(json.dumps(picture.as_json())), env_id) == picture
    assert not np.array_equal(pictures[0].pixels(), pictures[-1].pixels())


def kinds_of_screen(env_id, batch):
    """By slot: numbers that differ wherever the text or the picture takes another course."""
    out, spec = batch.buffers, batch.spec
    labelled = out.stats[:, [spec.stats.index(name) for name in spec.labels]]
    columns = [out.routes, out.outcomes, out.truncated[:, None], labelled]
    seen = out.observations["observation"][:, 0]
    if env_id == "slay/Run-v4":
        choices = run_schema.INDEX["candidates"]
        verbs = np.bitwise_or.reduce(1 << seen[:, choices["kind"]].astype(int), axis=1)
        # An event's page is known by its first option.
        columns[-1] = np.stack([seen[:, choices["option"][0]], verbs], axis=1)
    elif env_id == "slay/Combat-v2":
        columns.append(seen[:, schema.INDEX["fight"]["task"], None])
    return np.concatenate(columns, axis=1).astype(int)


@every_id
def test_every_kind_of_screen_is_drawn_described_and_recorded(env_id, tmp_path):
    """Many games are played, and each kind of screen is looked at where it first comes up."""
    quick = QUICK.get(env_id, {"final_act": 4} if env_id.startswith("slay") else {})
    slots = 200 if env_id.startswith("slay") else slots_for(env_id, 4)
    batch, kinds, rare_seed = started(env_id, slots, **quick), set(), 0
    scripted = next(name for name in batch.agents if name != "random")
    out, playing, random = batch.buffers, np.ones(slots, bool), np.random.default_rng(0)
    while playing.any():
        rows = kinds_of_screen(env_id, batch)
        _, firsts = np.unique(rows[playing] @ random.random(rows.shape[1]), return_index=True)
        for slot in np.flatnonzero(playing)[firsts].tolist():
            if (kind := tuple(rows[slot])) not in kinds:
                kinds.add(kind)
                look_at(batch, slot)
                rare_seed = slot
        playing &= ~out.game_over
        batch.reset(fresh := playing & out.ended)
        # Mostly the script, to get far, and sometimes at random, to get where it does not go.
        explores = random.random((slots, 1, 1)) < 0.05
        actions = np.where(explores, *map(batch.agent_actions, ("random", scripted)))
        batch.step(actions, playing & ~fresh)
    if env_id == "slay/Run-v4":
        verbs = np.bitwise_or.reduce([kind[-1] for kind in kinds])
        unseen = {name for at, name in enumerate(run_schema.NAMES["kind"]) if not verbs >> at & 1}
        assert not unseen
    elif env_id == "slay/Combat-v2":
        assert len({kind[-2] for kind in kinds}) > 0.9 * len(schema.NAMES["encounter"])
    for seed in (7, rare_seed) if env_id.startswith("slay") else (rare_seed,):
        options = quick | ({} if env_id.startswith("slay") else {"max_decisions": SHORT_EPISODE})
        path = tmp_path / f"{seed}.replay"
        evaluation.record_game(env_id, scripted, seed=seed, options=options, save_to=path)
        assert evaluation.load_replay(path).ending is not None


def look_at(batch, slot):
    spec, out, picture = batch.spec, batch.buffers, batch.picture(slot)
    assert batch.render(slot).strip()
    assert read_picture(json.loads(json.dumps(picture.as_json())), "picture") == picture
    for seat in np.flatnonzero(out.acting[slot]).tolist():
        legal = np.flatnonzero(unpack_masks(out.masks[slot, seat], spec.components[0]))
        for value in legal[:: 1 + len(legal) // 40].tolist():
            name = batch.choice_name(slot, seat, [value])
            assert any(map(str.isalnum, name)) and not name.startswith("Illegal")


@every_id
def test_every_view_renders_the_same_text_and_frames(env_id):
    for mode, kind in (("ansi", str), ("rgb_array", np.ndarray)):
        env = gym.make(env_id, render_mode=mode)
        venv = gym.make_vec(env_id, 2, render_mode=mode)
        sb3 = training.make_vec_env(env_id, 2, seed=3, render_mode=mode)
        env.reset(seed=4), venv.reset(seed=3), sb3.reset()
        assert isinstance(shown := env.render(), kind) and len(shown)
        assert np.array_equal(venv.render()[1], shown)
        assert np.array_equal(sb3.env_method("render", indices=1)[0], shown)
        for view in (env, venv, sb3):
            assert view.metadata["render_fps"] == env.batch.render_fps > 0
            view.close()
    assert shown.dtype == np.uint8 and shown.shape[2] == 3


@every_id
def test_an_unknown_option_gets_the_nearest_match(env_id):
    option = next(iter(GAMES[env_id].defaults()))
    with pytest.raises(SparringError, match=f"Did you mean '{option}'"):
        gym.make(env_id, **{option + "s": 1})


@every_id
def test_the_vector_env_plays_as_single_envs_do(env_id):
    venv = gym.make_vec(
        env_id, 3, threads=2, autoreset_mode="SameStep", max_decisions=SHORT_EPISODE
    )
    singles = [gym.make(env_id, max_decisions=SHORT_EPISODE) for _ in range(3)]
    bot, ends = evaluation.load_agent("random", env=singles[0], seed=0), 0
    observations = venv.reset(seed=5)[0]
    alone = [env.reset(seed=5 + index)[0] for index, env in enumerate(singles)]
    for _ in range(SHORT_EPISODE + 20):
        assert venv.observation_space.contains(observations) and np.array_equal(observations, alone)
        actions = [bot(None, mask) for mask in venv.action_masks()]
        observations, rewards, terminated, truncated, info = venv.step(actions)
        for index, env in enumerate(singles):
            alone[index], *result, _ = env.step(actions[index])
            assert result == [rewards[index], terminated[index], truncated[index]]
            if any(result[1:]):
                assert np.array_equal(info["final_obs"][index], alone[index])
                alone[index], ends = env.reset()[0], ends + 1
    assert ends


@every_id
def test_threads_change_nothing(env_id):
    make = partial(open_batch, env_id, slots_for(env_id, 9), options=IN_STEP.get(env_id))
    assert_same_play(make(), make(threads=3), 100)


@every_id
def test_its_own_forced_moves_are_those_of_the_wrapper(env_id):
    make = partial(make_batch, env_id, slots_for(env_id, 8), **IN_STEP.get(env_id, {}))
    own, wrapped = make(skip_forced=True), SkipForced(make())
    for batch in (own, wrapped):
        batch.reset(seeds=seeds_from(0, own.slots))
    name = own.agents[-1]
    for _ in range(100):
        acting, free = own.buffers.acting, np.zeros_like(own.buffers.acting)
        free[acting] = ~forced_actions(own.spec, own.buffers.masks[acting])[0]
        assert free.any(axis=1).all()
        actions = own.agent_actions(name)
        for batch in (own, wrapped):
            batch.step(actions)
        assert own.buffers.elapsed.tolist() == wrapped.buffers.elapsed.tolist()
        assert own.buffers.rewards == pytest.approx(wrapped.buffers.rewards, abs=1e-5)
        for batch in (own, wrapped):
            batch.reset(batch.buffers.ended)


@every_id
def test_elapsed_adds_up_to_the_seats_own_moves_whoever_plays_the_forced_ones(env_id):
    def total(skip_forced):
        options = QUICK.get(env_id, {}) | IN_STEP.get(env_id, {})
        with open_batch(
            env_id, 2, skip_forced=skip_forced, opponent=opponent, options=options
        ) as batch:
            batch.reset(seeds=seeds_from(0, 2))
            playing, has_decided, moves = np.ones(2, bool), np.zeros(2, bool), np.zeros(2, int)
            while playing.any():
                # Forced moves before the first decision belong to the reset.
                has_decided |= ~forced_actions(batch.spec, batch.buffers.masks[:, 0])[0]
                # Unlike a random agent, this plays the same game either way.
                batch.step(batch.agent_actions(scripted, playing), playing)
                moves += batch.buffers.elapsed * playing * has_decided
                playing &= ~batch.buffers.ended
            return moves.tolist()

    with make_batch(env_id, 1) as batch:
        scripted = next(name for name in batch.agents if name != "random")
        opponent = scripted if batch.spec.seats > 1 else None
    assert total(True) == total(False)


@pytest.mark.parametrize("env_id", [each for each in GAMES if each not in STATELESS])
def test_a_restored_state_plays_on_the_same(env_id):
    first, second = open_batch(env_id, 4), open_batch(env_id, 4)
    list(random_play(first, 60))
    second.set_state(first.get_state())
    for _ in range(60):
        actions = first.agent_actions(first.agents[-1])
        for batch in (first, second):
            batch.step(actions)
            batch.reset(batch.buffers.ended)
    for name, array in first.buffers.observations.items():
        assert np.array_equal(array, second.buffers.observations[name])


@every_id
def test_the_cap_ends_an_episode_of_legal_or_illegal_actions(env_id):
    env = gym.make(env_id, max_decisions=3)
    with make_batch(env_id, 1) as batch:
        spec = batch.spec
    for pick in (np.argmax, np.argmin):
        env.reset(seed=0)
        steps, truncated = 0, False
        while not truncated and steps < 4:
            action = [pick(mask) for mask in split_mask(spec, env.action_masks())]
            steps, truncated = steps + 1, env.step(np.squeeze(action))[3]
        # Other seats' decisions count towards the cap too.
        assert steps == 3 if spec.seats == 1 else steps <= 3


@every_id
def test_each_built_in_agent_plays_a_seed_the_same_in_any_batch(env_id):
    options = QUICK.get(env_id)
    games = 3 if GAMES[env_id].max_slots else 6
    small = open_batch(env_id, 2, options=options)
    large = open_batch(env_id, 2 * games, threads=2, options=options)
    for name in small.agents:
        agent = evaluation.load_agent(name, env=env_id)
        first, second = (play_games(batch, agent, seeds_from(0, games)) for batch in (small, large))
        # A batch that waits adds up its float32 rewards in whatever groups they come.
        rounding = 1e-5 if small.may_wait else 0
        assert first.returns == pytest.approx(second.returns, abs=rounding) and not first.failures


@every_id
def test_each_built_in_agent_plays_a_gymnasium_env(env_id):
    env = gym.make(env_id, strict=True, **QUICK.get(env_id, {}))
    for name in env.batch.agents:
        bot, observation, done = evaluation.load_agent(name, env=env), env.reset(seed=1)[0], False
        while not done:
            observation, _, done, _, info = env.step(bot(observation))
        assert info["outcome"] in (1, -1)


@every_id
def test_stock_maskable_ppo_trains_on_it(env_id):
    env = training.make_vec_env(env_id, num_envs=4, max_decisions=12)
    model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0, device="cpu").learn(64)
    assert len(model.ep_info_buffer) > 0


def in_step(env_id, slots=3, **options):
    """A batch of every seat, in which no slot is left waiting."""
    return make_batch(env_id, slots, **IN_STEP.get(env_id, {}), **options)


def advance(batch, steps, where=None):
    for _ in range(steps):
        batch.reset(batch.buffers.ended if where is None else batch.buffers.ended & where)
        batch.step(batch.agent_actions("random", where), where)
    return batch


def started(env_id, slots=3, first_seed=0, **options):
    batch = in_step(env_id, slots, **options)
    batch.reset(seeds=seeds_from(first_seed, slots))
    return batch


def contents(batch, slots=slice(None)):
    return {name: array[slots].tobytes() for name, array in batch.buffers.arrays().items()}


@every_id
def test_its_buffers_mean_what_the_protocol_says(env_id):
    batch, endings = started(env_id, max_decisions=SHORT_EPISODE), 0
    spec, out = batch.spec, batch.buffers
    for _ in range(2 * SHORT_EPISODE):
        fresh = out.ended
        batch.reset(fresh)
        assert not (out.ended.any() or out.rewards[fresh].any() or out.elapsed[fresh].any())
        batch.step(batch.agent_actions("random"))
        assert (out.acting.any(axis=1) != out.ended).all() and (out.elapsed >= 1).all()
        assert not (out.terminated & out.truncated).any() and not out.failed.any()
        assert out.ended[out.game_over].all() and not out.outcomes[~out.terminated].any()
        assert np.isin(out.outcomes, (-1, 0, 1)).all() and (out.routes < len(spec.routes)).all()
        assert np.isfinite(out.rewards).all() and np.isfinite(out.stats).all()
        masks = unpack_masks(out.masks[out.acting], spec.flat_mask_bits)
        assert all(part.any() for mask in masks for part in split_mask(spec, mask))
        assert out.masks[out.truncated].any(axis=(1, 2)).all()
        for name, box in spec.fields.items():
            assert all(map(box.contains, out.observations[name][out.acting]))
        endings += out.ended.sum()
    assert endings


@every_id
def test_a_slot_follows_its_own_seed_alone_and_starts_afresh_from_it(env_id):
    three, one = started(env_id, max_decisions=9), started(env_id, 1, 77, max_decisions=9)
    advance(one, 5).reset(seeds=seeds_from(1, 1))
    others, before = [0, 2], contents(three, [0, 2])
    advance(three, 25, where=np.array([False, True, False]))
    assert contents(three, others) == before
    assert contents(three, [1]) == contents(advance(one, 25))


@every_id
def test_a_refused_step_moves_no_slot(env_id):
    batch, twin = in_step(env_id, 2, max_decisions=4), started(env_id, 2, max_decisions=4)
    actions = twin.agent_actions("random").astype(np.int64)
    with pytest.raises(SparringError, match="reset"):
        batch.step(actions)
    batch.reset(seeds=seeds_from(0, 2))
    for value in (-1, max(batch.spec.components), 2**16):
        with pytest.raises(SparringError, match="slot 1"):
            batch.step(np.where(np.arange(2)[:, None, None], value, actions))
    for wrong in (actions[:1], actions.astype(float)):
        with pytest.raises(SparringError, match="actions has shape"):
            batch.step(wrong)
    while not batch.buffers.ended.any():
        assert contents(batch) == contents(twin)
        batch.step(actions), twin.step(actions)
        actions = twin.agent_actions("random")
    with pytest.raises(SparringError, match=r"ended.*reset"):
        batch.step(actions)


@every_id
def test_a_slot_or_an_agent_that_is_not_there_is_named(env_id):
    with in_step(env_id, 1) as batch:
        for look in (batch.render, batch.picture):
            with pytest.raises(SparringError, match=r"(?i)reset"):
                look(0)
        batch.reset()
        assert batch.failure(0) == "" and batch.render(0).strip()
        for look, slot in product((batch.render, batch.picture, batch.failure), (-1, 1, 0.5)):
            with pytest.raises(SparringError, match=f"slot is {slot}"):
                look(slot)
        with pytest.raises(SparringError, match="Did you mean 'random'"):
            batch.agent_actions("randon")


@every_id
def test_it_writes_into_the_callers_arrays(env_id):
    batch = started(env_id, 2)
    mine = Buffers.allocate(batch.spec, 2)
    batch.use_buffers(mine)
    assert advance(batch, 5).buffers is mine
    assert contents(batch) == contents(advance(started(env_id, 2), 5))


@every_id
def test_its_reward_is_the_users_weights_or_function_of_its_terms(env_id):
    quick = QUICK.get(env_id, {})
    with in_step(env_id, 1) as plain:
        weights = {term: place + 2.0 for place, term in enumerate(plain.spec.reward_terms)}

    def function(terms):
        return sum(weights[term] * value for term, value in terms.items())

    for reward in (weights, function):
        batch = started(env_id, 1, reward=reward, **quick)
        out = batch.buffers
        while not out.reward_terms.any():
            advance(batch, 1)
        assert out.rewards == pytest.approx(out.reward_terms @ [*weights.values()], abs=1e-4)
    with pytest.raises(SparringError, match="Unknown reward term 'nothing'"):
        in_step(env_id, 1, reward={"nothing": 1})


@every_id
def test_a_damaged_state_changes_nothing(env_id):
    batch = advance(started(env_id, 2), 5)
    state, before = batch.get_state(), contents(batch)
    assert (state is None) == (env_id in STATELESS)
    for damaged in (b"", (state or b"nothing")[:-3]):
        with pytest.raises(SparringError, match=r"(?i)reset"):
            batch.set_state(damaged)
    assert contents(batch) == before


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("env_id", [each for each in GAMES if each not in STATELESS])
def test_a_copy_plays_on_as_the_original_does_and_apart_from_it(env_id, duplicate):
    def play_on(env):
        bot, steps = evaluation.load_agent("random", env=env, seed=0), []
        while not (steps and any(steps[-1][2:4])):
            steps.append(env.step(bot(None)))
        return [*steps, env.reset()]

    env = duplicate(gym.make(env_id, max_decisions=SHORT_EPISODE))
    assert env.batch.spec.max_decisions == SHORT_EPISODE
    env.reset(seed=3)
    env.step(evaluation.load_agent("random", env=env, seed=1)(None))
    before, twin = env.render(), duplicate(env)
    played = play_on(twin)
    assert env.render() == before
    np.testing.assert_equal(play_on(env), played)


@pytest.mark.parametrize(
    ("env_id", "option"), [("tank/Duel-v0", "opponent"), ("slay/Run-v4", "combat")]
)
def test_an_env_that_holds_a_model_can_be_pickled(env_id, option):
    env = gym.make(env_id, **{option: "pretrained"})
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    for _ in range(8):
        action = env.batch.agent_actions("random")[0, 0].squeeze()
        np.testing.assert_equal(twin.step(action), env.step(action))


@every_id
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_passes_pettingzoos_checks_of_both_apis(env_id):
    def view(api, strict=True):
        return api(make_batch(env_id, 1, max_decisions=SHORT_EPISODE), strict=strict)

    api_test(view(BatchAECEnv), num_cycles=2 * SHORT_EPISODE)
    parallel_api_test(view(BatchParallelEnv), num_cycles=2 * SHORT_EPISODE)
    seed_test(partial(view, BatchAECEnv), num_cycles=10)
    # This one samples without masks.
    parallel_seed_test(partial(view, BatchParallelEnv, strict=False), num_cycles=10)


@pytest.mark.parametrize(
    ("game", "function", "api", "players"),
    [
        ("civ", "env", BatchAECEnv, (2, 5)),
        ("orbit", "parallel_env", BatchParallelEnv, (2, 4)),
        ("tank", "parallel_env", BatchParallelEnv, (2, 4, 10)),
    ],
)
def test_a_games_package_makes_its_pettingzoo_envs(game, function, api, players):
    for count in players:
        env = getattr(getattr(envs, game), function)(count, strict=True, max_decisions=7)
        assert isinstance(env, api) and len(env.possible_agents) == count
        assert env.batch.spec.max_decisions == 7


@every_id
def test_the_benchmark_has_a_workload_for_its_engine(env_id):
    _, work = workloads_of(env_id)["engine_steps_per_s"]
    assert work(3, 0) >= 3
