"""The Kaggle player, and the archive that carries it."""

import io
import json
import os
import runpy
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from envs.agents.export_files import pack_export
from envs.agents.exported import ExportedPolicy
from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from envs.matches import Conditions
from envs.orbit import formats, kaggle_libraries
from envs.orbit.deployed.player import PolicyPlayer
from envs.orbit.deployed.runtime import Model, Runtime
from envs.orbit.deployed.session import Session
from envs.orbit.game import Game
from envs.registry import make_batch
from envs.spec import OBSERVATION, unpack_masks
from evaluation import load_agent
from evaluation.arena import Arena
from evaluation.matches import load_players, play_match
from harnesses.kaggle.programs import unpack
from tests.envs.exports import counting_export, write_export
from training.export.shipping import export

DUEL, FOUR = "orbit/Duel-v1", "orbit/FourPlayer-v1"
LINUX_X86 = sys.platform == "linux" and os.uname().machine == "x86_64"
needs_kaggles_platform = pytest.mark.skipif(not LINUX_X86, reason="the archive is Linux x86-64's")

# Plays the archives against each other in Kaggle's engine, with all that is ours out of reach.
BARE_GAME = """
import json, sys
ours = "envs evaluation training harnesses _sparring_native"
for name in f"{ours} gymnasium torch onnx onnxruntime".split():
    sys.modules[name] = None
from kaggle_environments import make
env = make("orbit_wars", configuration={"seed": 9, "episodeSteps": 61}, debug=True)
steps = env.run(sys.argv[1:])
print(json.dumps([[seat.action for seat in step] for step in steps[1:]]))
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The pretrained policy, and a copy whose weights have been shaken."""
    pretrained, shaken = pretrained_folder(DUEL), tmp_path_factory.mktemp("shaken")
    policy, rng = ExportedPolicy.load(pretrained), np.random.default_rng(0)
    model = onnx.load_from_string(policy.model.data)
    del model.metadata_props[:]
    for tensor in model.graph.initializer:
        if (array := onnx.numpy_helper.to_array(tensor)).dtype.kind == "f" and array.ndim == 2:
            tensor.raw_data = (array * rng.uniform(0.5, 1.5, array.shape).astype("f")).tobytes()
    for name, contents in pack_export(policy.meta, model.SerializeToString(), {}).items():
        (shaken / name).write_bytes(contents)
    return pretrained, shaken


@pytest.fixture
def any_glibc(monkeypatch):
    """So that this system's own build is carried. test_kaggle_libraries.py has the check."""
    monkeypatch.setattr(kaggle_libraries, "_is_on_kaggle", lambda version: True)
    monkeypatch.setattr(formats, "COMPRESSION", 0)


def actions_in_process(agents):
    game, actions = Game.start(9, len(agents), {"episodeSteps": 61}), []
    while not game.over:
        seen = game.observation()
        actions.append(
            [
                agent({**seen, "player": seat}, {"episodeSteps": 61, "actTimeout": 1000})
                for seat, agent in enumerate(agents)
            ]
        )
        game.step(actions[-1])
    return actions


@pytest.mark.parametrize("env_id", ["orbit/Duel-v0", FOUR])
def test_the_library_sees_what_the_env_shows(env_id):
    with make_batch(env_id, 1) as batch:
        batch.reset(seeds=np.array([4], np.uint64))
        sessions, out = (
            [Session(wide=env_id == FOUR) for _ in range(batch.spec.seats)],
            batch.buffers,
        )
        for _ in range(170):
            for seat, session in enumerate(sessions):
                session.read({**batch.game(0).observation(), "player": seat})
                features, legal = session.observe()
                mask = unpack_masks(out.masks[0, seat], batch.spec.mask_bits)
                np.testing.assert_array_equal(features, out.observations[OBSERVATION][0, seat])
                np.testing.assert_array_equal(legal, np.flatnonzero(mask))
            batch.step(batch.agent_actions("heuristic"))
            if out.ended[0]:
                break


def test_a_model_plays_on_kaggle_as_it_does_in_the_env(models):
    agents = load_players([models[0], "heuristic"], DUEL, Conditions())
    match = play_match(DUEL, agents, 3, Conditions(crosscheck=True, inspect=True))
    assert match.difference is None and match.seats[0].figures["launches"] > 0


def test_pretrained_plays_four_on_kaggle_with_the_policy_that_was_trained_for_four():
    def played(policy):
        return actions_in_process([load_agent(policy, env=DUEL).to_kaggle_agent()] * 4)

    assert played("pretrained") == played(pretrained_folder(FOUR))


@needs_kaggles_platform
@pytest.mark.parametrize(("env_id", "searches"), [(DUEL, True), ("orbit/Duel-v0", False)])
def test_a_submission_of_the_wide_layout_searches_by_default(env_id, searches, any_glibc):
    (data,) = formats.kaggle(ExportedPolicy.load(pretrained_folder(env_id))).values()
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        (name,) = (name for name in archive.getnames() if name.endswith("submission.json"))
        manifest = json.load(archive.extractfile(name))
    assert bool(manifest["search"]) == searches
    assert len(manifest["models"]) == (2 if env_id == DUEL else 1)


def test_a_submission_has_one_layout():
    with pytest.raises(SparringError, match="one layout"):
        formats.kaggle(ExportedPolicy.load(pretrained_folder(DUEL)), four_player="pretrained_v0")


def test_a_name_needs_no_env_to_become_a_kaggle_agent():
    game = Game.start(2)
    for _ in range(45):
        game.step([[], []])
    seen = {**game.observation(), "player": 1}
    assert load_agent("starter").to_kaggle_agent()(seen) == game.state.starter_action(1) != []
    assert load_agent("heuristic").to_kaggle_agent()(seen, {})


def test_a_game_of_four_stays_one_when_two_are_out():
    session, seen = Session(), {**Game.start(1, 4).observation(), "player": 0}
    session.read(seen)
    for planet in seen["planets"]:
        planet[1] = planet[1] if planet[1] < 2 else -1
    session.read(seen | {"step": 1})
    assert session.players == 4
    session.read(seen | {"step": 0})
    assert session.players == 2


def test_the_player_outlasts_more_fleets_than_the_engine_holds():
    fleets = [[number, 1, 50.0, 1.0, 0.0, 0, 1] for number in range(3000)]
    seen = {**Game.start(2).observation(), "player": 0, "step": 5}
    agent = load_agent("heuristic").to_kaggle_agent()
    assert isinstance(agent(seen | {"fleets": fleets}), list)


@pytest.mark.parametrize(
    "change",
    [{"player": 9}, {"planets": [[0, 0]]}, {"fleets": None}, {"step": float("nan")}],
    ids=range(4),
)
def test_a_bad_observation_is_refused_and_leaves_no_position(change):
    session = Session()
    with pytest.raises(ValueError, match="Cannot play this observation"):
        session.read({**Game.start(2).observation(), "player": 0, **change})
    with pytest.raises(ValueError, match="no observation has been read"):
        session.ask("heuristic")


@needs_kaggles_platform
def test_archives_play_the_policy_alone_side_by_side_with_nothing_of_ours_installed(
    models, tmp_path, any_glibc
):
    options = [{"budget": 0}, {"budget": 0, "four_player": str(models[1])}]
    for index, format_args in enumerate(options):
        folder = tmp_path / f"bot {index}"
        export(models[0], folder, format="kaggle", format_args=format_args, check_states=0)
        unpack(folder / "submission.tar.gz", folder)
    seats = [0, 1, 0, 1]
    words = [sys.executable, "-I", "-c", BARE_GAME, *(f"bot {seat}/main.py" for seat in seats)]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    expected = actions_in_process([load_agent(models[seat]).to_kaggle_agent() for seat in seats])
    assert json.loads(done.stdout.splitlines()[-1]) == expected
    assert expected != actions_in_process([load_agent(models[0]).to_kaggle_agent()] * 4)


@needs_kaggles_platform
def test_an_archive_searches_when_it_is_asked_to_and_as_the_search_agent_does(
    models, tmp_path, any_glibc
):
    options = {"budget": 6, "depth": 3, "value": "learned", "opponent_model": "policy", "trust": 0}
    export(models[0], tmp_path, format="kaggle", format_args=options, check_states=0)
    unpack(tmp_path / "submission.tar.gz", tmp_path)
    carried = runpy.run_path(str(tmp_path / "main.py"))["agent"]
    name = "+".join(["search", *(f"{key}={value}" for key, value in options.items())])
    search, alone = (load_agent(each, env=DUEL).to_kaggle_agent() for each in (name, "pretrained"))
    played, *expected = (actions_in_process([each, alone]) for each in (carried, search, alone))
    assert played == expected[0] != expected[1]


@needs_kaggles_platform
def test_an_archive_is_the_same_each_time_and_has_the_runtimes_licence(models, any_glibc):
    first, second = (formats.kaggle(ExportedPolicy.load(models[0])) for _ in range(2))
    assert first == second
    with tarfile.open(fileobj=io.BytesIO(first["submission.tar.gz"])) as archive:
        assert any(name.endswith("/onnxruntime/LICENSE") for name in archive.getnames())


def test_nothing_is_written_with_another_platforms_library(models, tmp_path):
    (library := tmp_path / "arm.so").write_bytes(b"\x7fELF\x02\x01" + bytes(12) + b"\xb7\0")
    with pytest.raises(SparringError, match="Linux on x86-64"):
        export(models[0], tmp_path / "bot", format="kaggle", format_args={"library": str(library)})
    assert [*tmp_path.iterdir()] == [library]


def test_another_games_model_is_refused_with_both_named(tmp_path):
    with pytest.raises(SparringError, match=r"slay/Combat-v2.*orbit/Duel-v1"):
        export("envs/slay/pretrained", tmp_path, format="kaggle")
    with pytest.raises(SparringError, match=r"slay/Combat-v2.*orbit/Duel-v1"):
        load_agent("envs/slay/pretrained").to_kaggle_agent()


@needs_kaggles_platform
def test_a_policy_with_memory_plays_on_kaggle_as_in_the_env_game_after_game(tmp_path):
    with make_batch(DUEL, 1, max_turns=60) as batch:
        files = counting_export(batch.spec, sparse=True, env_id=DUEL)
        bot = load_agent(write_export(tmp_path, files))
        for _ in Arena(batch, [bot, bot]).play([9]):
            pass
        expected = batch.game(0).observation()
    library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
    carried = Model(Runtime(library), bot.policy.model.data, **formats._describe(bot.policy))
    for player in (bot.to_kaggle_agent(), PolicyPlayer(Session(wide=True), {2: carried})):
        for _ in range(2):
            game = Game.start(9, 2, {"episodeSteps": 61})
            for actions in actions_in_process([player, player]):
                game.step(actions)
            assert game.observation() == expected and expected["next_fleet_id"] > 0
    with pytest.raises(SparringError, match="cannot carry a policy's memory"):
        formats.kaggle(bot.policy, budget=8)
