"""An agent that is named as `module:function`."""

import numpy as np
import psutil
import pytest

from envs.agents.loading import load_agent
from envs.agents.mix import Mix
from envs.agents.names import program_files
from envs.errors import SparringError
from envs.sources import open_batch
from evaluation.arena import play
from tests.envs.agents import named
from tests.envs.toys import Corridor, Nim, perfect_nim
from training.settings.stored import inherit

MODULE = named.__name__


def test_a_named_function_plays_as_the_function_does_and_leaves_no_process(capfd):
    before = set(psutil.Process().children(recursive=True))
    theirs = play("random", Nim, 40, opponent=f"{MODULE}:perfect:3,random:1")
    assert set(psutil.Process().children(recursive=True)) <= before
    output = capfd.readouterr()
    assert not output.out and "thinking" in output.err
    ours = play("random", Nim, 40, opponent=Mix([perfect_nim, "random"], [3, 1]))
    assert theirs.outcomes.tolist() == ours.outcomes.tolist() and not theirs.forfeits


def test_each_way_of_going_wrong_forfeits_its_own_game_and_no_other(capsys):
    sticks = iter(())

    class Dealt(Nim):
        def __init__(self):
            super().__init__(9)

        def reset(self, seed=None, options=None):
            super().reset()
            self.sticks = next(sticks, 5)

    name = f"{MODULE}:fragile+timeout=2"
    with open_batch(Dealt, 7, opponent=name) as batch:
        sticks = iter([9, 7, 6, 5, 5, 8, 5])
        batch.reset(seeds=np.arange(1, 15, 2, dtype=np.uint64))  # The opponent moves first.
        batch.step(np.zeros((7, 1, 1), np.int64))
        reasons = {slot: each.reason for (slot, _), each in batch.forfeits.items()}
        assert batch.buffers.outcomes[:, 0].tolist() == [1, 1, 1, 0, 0, 1, 0]
        assert batch.buffers.game_over.tolist() == [1, 1, 1, 0, 0, 1, 0]
        batch.reset(batch.buffers.ended)
        assert not batch.forfeits
    assert reasons.pop(2).startswith("returned no action")
    assert reasons.pop(1).startswith("raised ZeroDivisionError") and reasons == {
        0: "exited with code 4",
        5: "timed out: it gave no answer in 2 s",
    }
    assert f"warning: {name} has forfeited a game: exited with code 4" in capsys.readouterr().err


def test_the_agent_that_is_evaluated_loses_by_an_illegal_action():
    def crowder(observation, mask):
        return 2 if mask[2] else 0

    summary = play(f"{MODULE}:strider", "connect_four/Duel-v0", 2, opponent=crowder).summary()
    assert (summary["losses"], summary["forfeits"][0]["by"]) == (2, "agent")
    assert summary["forfeits"][1]["reason"] == "chose 2, which its mask forbids"


def test_half_a_game_gets_no_score_where_the_return_is_the_score():
    with pytest.raises(SparringError, match="strider chose 2, which its mask forbids"):
        play(f"{MODULE}:strider", Corridor, 2, reset_options={"cell": 5})


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nowhere_at_all:play", "there is no module nowhere_at_all"),
        (f"{MODULE}:perfekt", "Did you mean 'perfect'"),
        (f"{MODULE}:Strider", "is a class"),
        (f"{MODULE}:NOT_A_FUNCTION", "no function"),
        (f"{MODULE}:perfect+timeout=-1", "Give seconds"),
        (f"{MODULE}:perfect+timout=1", "Did you mean 'timeout'"),
        ("bot.py:play", "Write it as my_module:my_bot"),
        (f"search+policy={MODULE}:perfect", "is a program"),
    ],
)
def test_a_bad_name_is_refused_with_its_cause(name, cause):
    with pytest.raises(SparringError, match=cause):
        load_agent(name, env="connect_four/Duel-v0")


@pytest.mark.parametrize("stored", ["os:abort", "self:2,os:abort:1", "os:abort+timeout=1"])
def test_a_stored_run_never_supplies_a_function(stored):
    with pytest.raises(SparringError, match="Pass opponent again"):
        inherit({"env": "connect_four/Duel-v0", "opponent": stored}, {}, "run")


@pytest.mark.parametrize("combat", ["os:abort", "search+policy=os:abort"])
def test_an_envs_option_never_supplies_a_function(combat):
    with pytest.raises(SparringError, match="program"):
        open_batch("slay/Run-v4", 1, options={"combat": combat})


def test_the_files_of_a_function_are_found_without_importing_it(tmp_path, monkeypatch):
    (file := tmp_path / "never_imported.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    assert dict(program_files("random,never_imported:play:2")) == {"never_imported:play": [file]}
