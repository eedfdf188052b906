"""Writes the fixtures of this folder that are missing: `python -m tests.formats.making`.

One that exists is never written again, since it stands for what users have stored.
"""

import json
import shutil
from pathlib import Path

import numpy as np

from envs.registry import make_batch
from envs.sources import open_batch
from tests.fuzz.targets import engine_ids
from training import Learner
from training.games import training_of
from training.initial import spaces_as_text
from training.networks.settings import ARCHITECTURES, NetworkSettings
from training.tank_bot.folder import SETTINGS, write_bot_dir

FOLDER = Path(__file__).with_name("version_1")
SEATS, RUN, BOT = FOLDER / "seats.npz", FOLDER / "self_play", FOLDER / "MyTank"
RUN_2 = FOLDER.with_name("version_2") / "self_play"
SEATED_ENV, MIX = "connect_four/Duel-v0", "random:1,heuristic:1"
SLOTS, STEPS, UPDATE = 2, 150, 16
#: The envs whose released state passes through a corrected rule, and that rule.
CORRECTED = {"slay/Combat-v2": "the order in which Distilled Chaos plays its cards"}


def released_state_file(env):
    return FOLDER / "states" / f"{env.replace('/', '_')}.safetensors"


def state_file(env):
    path = released_state_file(env)
    return path.with_suffix(".corrected.safetensors") if env in CORRECTED else path


def network_file(env):
    return FOLDER / "networks" / f"{env.replace('/', '_')}.json"


def checkpoint_layout(batch, env):
    """What a checkpoint of the env must agree with: its spaces, and each network's weights."""
    game, layout = training_of(env), spaces_as_text(batch.spec)
    for name in ["auto"] if game.architectures is ARCHITECTURES else game.architectures:
        weights = game.build_network(batch.spec, NetworkSettings(name, 32, 1, 16)).state_dict()
        layout[name] = {key: "x".join(map(str, each.shape)) for key, each in weights.items()}
    return layout


def played(batch, steps=STEPS):
    batch.reset(seeds=np.arange(SLOTS))
    for _ in range(steps):
        batch.step(batch.agent_actions("random"))
        batch.reset(batch.buffers.ended)
    return batch


def write_run(run):
    network = {"architecture": "mlp", "trunk_channels": 4, "trunk_blocks": 0, "critic_hidden": 4}
    sizes = {"n_envs": SLOTS, "steps_per_update": UPDATE, "ppo_batch_size": UPDATE, "eval_games": 2}
    league = {"opponent": "random:1,self:2", "pool_size": 2, "snapshot_every": UPDATE}
    plain = {"threads": 1, "precision": "fp32", "compile": False, "device": "cpu"}
    Learner(SEATED_ENV, save_dir=run, **network, **sizes, **league, **plain).learn(3 * UPDATE)
    for folder in (run / "tensorboard", run / "best", run / f"checkpoints/{UPDATE}"):
        shutil.rmtree(folder)
    (run / ".lock").unlink(missing_ok=True)


def write_bot():
    write_bot_dir(BOT, ["--rounds=0"], "python")
    settings = json.loads((BOT / SETTINGS).read_bytes()) | {"sparring": "."}
    (BOT / SETTINGS).write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
    for script in ("MyTank.sh", "MyTank.cmd"):
        (BOT / script).unlink()


def main():
    for env in engine_ids():
        if not state_file(env).exists():
            state_file(env).write_bytes(played(make_batch(env, SLOTS)).get_state())
        if not network_file(env).exists():
            layout = json.dumps(checkpoint_layout(make_batch(env, 1), env), indent=1)
            network_file(env).write_text(layout + "\n", encoding="utf-8")
    if not SEATS.exists():
        SEATS.write_bytes(played(open_batch(SEATED_ENV, SLOTS, opponent=MIX)).get_state())
    if not RUN_2.exists():
        write_run(RUN_2)
    if not BOT.exists():
        write_bot()


if __name__ == "__main__":
    main()
