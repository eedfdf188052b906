import json
import os
import shlex
import shutil
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from envs.agents.loading import load_agent
from envs.errors import SparringError
from envs.spec import pack_masks
from evaluation.tank_server import main as server_main
from tests.training.rounds.trainers import EagerTrainer, wait_until
from tests.training.tank_bot.tables import open_learner, serving
from training.rounds import store
from training.tank_bot.__main__ import main
from training.tank_bot.fixed import FixedPolicy
from training.tank_bot.folder import write_bot_dir
from training.tank_bot.layouts import BATTLE, ROUND, find_layout

AWKWARD = "a b'$(touch owned)`touch owned`;%PATH%"


@pytest.mark.skipif(os.name == "nt", reason="it boots the shell script")
def test_a_booted_bot_trains_in_a_real_process_and_a_kill_costs_at_most_a_round(tmp_path):
    saves, bot_dir = tmp_path / AWKWARD, tmp_path / "MyTank"
    flags = ["--save-dir", str(saves), "--init-from", "pretrained", "--niceness", "1"]
    assert main(["--write-bot-dir", str(bot_dir), *flags]) == 0
    assert json.loads((bot_dir / "MyTank.json").read_text())["name"] == "MyTank"
    with serving(secret="sesame", rounds=2, games=2, turns_per_second=100) as (url, played):
        # As the GUI does.
        bot = subprocess.Popen(
            ["bash", "-c", str(bot_dir / "MyTank.sh")],
            cwd=bot_dir,
            env=os.environ | {"SERVER_URL": url, "SERVER_SECRET": "sesame"},
            stderr=subprocess.PIPE,
        )
        try:
            wait_until(lambda: played or bot.poll() is not None, 240)
            assert played and played[0].names == ["MyTank", "walls"]
            (trainer,) = psutil.Process(bot.pid).children()
            wait_until(lambda: list(saves.glob("tensorboard/*")))
            assert trainer.nice() == min(psutil.Process().nice() + 1, 19)
            assert "libtorch" not in str(psutil.Process(bot.pid).memory_maps())
        finally:
            bot.kill()
            said = bot.communicate(timeout=60)[1]  # The trainer holds this pipe until it ends too.
    assert b"Traceback" not in said and not list(tmp_path.rglob("owned"))
    assert not any(
        b"sesame" in data
        for data in (said, *(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()))
    )
    with open_learner(saves, layout=BATTLE, warn=pytest.fail) as learner:
        assert learner.progress.rounds >= 1


@pytest.mark.skipif(os.name == "nt", reason="it boots the shell script")
def test_the_path_of_python_stays_text_in_the_scripts(tmp_path):
    python = tmp_path / AWKWARD
    python.symlink_to(shutil.which("echo"))
    write_bot_dir(tmp_path / "Bot", [], str(python))
    said = subprocess.check_output(["./Bot.sh"], cwd=tmp_path / "Bot", text=True)
    assert said == "./launch.py\n" and not list(tmp_path.rglob("owned"))
    assert "%%PATH%%" in (tmp_path / "Bot" / "Bot.cmd").read_text()


@pytest.mark.skipif(os.name == "nt", reason="it boots the shell script")
def test_a_link_with_no_space_boots_a_folder_with_one(tmp_path):
    (tmp_path / "my bots").mkdir()
    (tmp_path / "bots").symlink_to(tmp_path / "my bots")
    assert main(["--write-bot-dir", str(tmp_path / "bots/Bot")]) == 0
    done = subprocess.run(["bash", "-c", f"{tmp_path}/bots/Bot/Bot.sh"], capture_output=True)
    assert done.returncode == 2 and b"not a WebSocket address" in done.stderr


@pytest.mark.parametrize("weights", ["pretrained", "pretrained_v0"])
def test_a_bot_that_does_not_learn_wins_and_writes_nothing(tmp_path, weights):
    flags = ["--no-learning", "--init-from", weights, "--save-dir", str(tmp_path / "bot")]
    with serving(opponent=("trackfire",), rounds=1, gun_cooling=0.1, width=800) as (url, played):
        assert main([*flags, "--server-url", url]) == 0
    assert played[0].ranks == [1, 2] and not list(tmp_path.iterdir())


def test_a_folders_own_weights_decide_the_layout(tmp_path):
    with open_learner(tmp_path / "v0"):
        assert find_layout(str(tmp_path / "v0"), "pretrained") is ROUND
    assert find_layout(str(tmp_path / "new"), str(tmp_path / "v0")) is ROUND
    assert find_layout(str(tmp_path / "new"), "pretrained_v0") is ROUND
    assert find_layout(str(tmp_path / "new"), None).spec is BATTLE.spec


@pytest.mark.parametrize(("init_from", "lr"), [(None, 3e-4), ("pretrained", 1e-5)])
def test_a_folder_keeps_the_rate_that_suits_its_first_weights(tmp_path, init_from, lr):
    def trainer(start):  # This stand-in saves only weights of its own.
        return EagerTrainer(replace(start, model=None))

    assert find_layout(str(tmp_path), init_from).settings["lr"] == lr
    for _ in range(2):
        with open_learner(tmp_path, None, trainer, BATTLE, init_from=init_from) as learner:
            seen = {"observation": np.zeros(BATTLE.spec.shape, np.float32)}
            learner.act(seen, pack_masks(np.ones(BATTLE.spec.mask_bits, bool)))
            learner.end_round()
        assert find_layout(str(tmp_path), None).settings["lr"] == lr
    assert not load_agent(tmp_path / "latest").greedy, "an enemy learns to dodge a greedy gun"


def test_writing_a_folder_again_loses_no_file_of_the_users(tmp_path):
    write_bot_dir(tmp_path / "Bot", [])
    (tmp_path / "Bot/Bot.json").write_text("edited")
    backups = write_bot_dir(tmp_path / "Bot", ["--lr=0.1"])
    assert [path.name for path in backups] == ["launch.json.bak", "Bot.json.bak"]
    assert backups[1].read_text() == "edited"
    (tmp_path / "Bot/launch.json").write_text('{"configurations": []}')
    with pytest.raises(SparringError, match="not a sparring-tank-launch file"):
        write_bot_dir(tmp_path / "Bot", [])


def test_no_server_is_said_before_anything_is_written(tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"ws://user:sesame@127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(SparringError, match=r"No Tank Royale server answers at 127") as error:
            main(["--server-url", url, "--save-dir", str(tmp_path / "bot")])
    assert "sesame" not in str(error.value) and not (tmp_path / "bot").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--server-url http://127.0.0.1:1", "not a WebSocket address"),
        ("--no-learning --rollback 1", "changes the folder"),
        ("--lr 0", "more than 0"),
        ("--write-bot-dir a;b", "cannot name a bot"),
        ("--write-bot-dir Bot --server-secret s", "does not keep --server-secret"),
        ("--write-bot-dir Bot --init-from walls", "no weights"),
        ("--write-bot-dir Bot --init-from model.zip", "no weights"),
        ("--write-bot-dir Used", "holds notes.txt"),
        ("--write-bot-dir 'my bots/Bot'", "holds a space"),
        ("--write-bot-dir bots(2)/Bot", "does not quote the path"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    Path("Used").mkdir()
    Path("Used/notes.txt").touch()
    with pytest.raises(SparringError, match=message):
        main(shlex.split(flags))
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["Used", "notes.txt"]


def test_another_games_weights_are_refused(tmp_path):
    slay = Path(store.__file__).parents[2] / "envs" / "slay" / "pretrained"
    with pytest.raises(SparringError, match=r"holds weights for .* but this game has"):
        open_learner(tmp_path, init_from=str(slay))


def test_the_server_names_a_bad_flag_and_a_port_in_use():
    with pytest.raises(SparringError, match="Did you mean 'walls'"):
        server_main(["--port", "0", "--opponent", "wals"])
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(SparringError, match="Cannot listen"),
    ):
        server_main(["--port", str(taken.getsockname()[1])])


def test_a_bot_that_does_not_learn_never_takes_pretrained_for_another_folders_weights(tmp_path):
    (tmp_path / "policy.json").touch()
    with pytest.raises(SparringError, match="pass it as --init-from"):
        FixedPolicy(str(tmp_path), None, 0)
