"""The examples that play an export in C and in JavaScript agree with the Python bot."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

from envs.agents.exported import ExportedPolicy
from envs.agents.loading import pretrained_folder
from envs.agents.policies import ExportBot
from envs.sources import open_batch
from envs.spec import Spec, flat_action_space, pack_masks, unpack_masks
from evaluation.arena import Arena, Observer
from tests.docs.pages import ROOT
from tests.envs.exports import counting_export, linear_export, write_export
from training.export.exporter import Exporter
from training.networks.build import build_network
from training.networks.settings import NetworkSettings

EXAMPLES, TOOLS = ROOT / "docs/examples", ROOT / ".venv/onnxruntime"
DECISIONS = 30


@pytest.fixture(scope="module")
def c(tmp_path_factory):
    header = next(TOOLS.glob("c/include/**/onnxruntime_c_api.h"), None)
    library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"), None)
    if not (header and library and shutil.which("cc") and sys.platform == "linux"):
        pytest.skip("no header of ONNX Runtime's C API; `make setup` gets it with micromamba")
    folder = tmp_path_factory.mktemp("c")
    (folder / "libonnxruntime.so.1").symlink_to(library)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-isystem{header.parent}"]
    linked = [library, f"-Wl,-rpath,{folder}", "-lm"]
    subprocess.run(["cc", *flags, EXAMPLES / "bot.c", *linked, "-o", folder / "bot"], check=True)
    return lambda export: [folder / "bot", export / "policy.onnx"]


@pytest.fixture(scope="module")
def javascript(tmp_path_factory):
    if not (shutil.which("node") and (TOOLS / "node_modules/onnxruntime-web").is_dir()):
        pytest.skip("no Node.js with onnxruntime-web; `make setup` gets that with npm")
    folder = tmp_path_factory.mktemp("javascript")
    (folder / "node_modules").symlink_to(TOOLS / "node_modules")
    script = shutil.copy(EXAMPLES / "bot.mjs", folder)
    # Optimising the runtime's WebAssembly would take longer than these few decisions.
    return lambda export: ["node", "--liftoff-only", script, export]


def line_of(starts, fields, mask):
    legal = np.flatnonzero(mask).tolist()
    seen = [number for field in fields.values() for number in field.ravel().tolist()]
    return " ".join(map(str, [int(starts), *seen, len(legal), *legal]))


class Transcript(Observer):
    """The arena's first decisions, and what its bot chose."""

    def __init__(self):
        self.lines, self.actions, self.starts = [], [], True

    def before_step(self, arena, actions):
        out = arena.batch.buffers
        fields = {name: array[0, 0] for name, array in out.observations.items()}
        mask = unpack_masks(out.masks[0, 0], arena.batch.spec.mask_bits)
        self.lines.append(line_of(self.starts, fields, mask))
        self.actions.append(actions[0, 0].tolist())

    def after_step(self, arena, over):
        self.starts = arena.batch.buffers.ended[0]


def in_the_env(env, folder):
    transcript = Transcript()
    with open_batch(env, 1) as batch:
        steps = Arena(batch, [ExportBot(folder, True, None)], [transcript]).play(range(99))
        for _ in range(DECISIONS):
            next(steps)
    return folder, transcript.lines, transcript.actions


def on_noise(folder):
    """Three episodes of random observations and masks, played by calling the bot's policy."""
    policy, rng, lines, actions = ExportedPolicy.load(folder), np.random.default_rng(0), [], []
    spec = policy.spec
    for step in range(DECISIONS):
        if starts := step % 10 == 0:
            memory = np.zeros((1, policy.memory_size), np.float32)
        boxes = spec.fields.items()
        fields = {name: rng.uniform(0, 3, (1, *box.shape)).astype(box.dtype) for name, box in boxes}
        mask = rng.random((1, spec.mask_bits)) < 0.6
        mask[0, np.cumsum(spec.components) - 1] = True
        action, memory = policy.play(fields, pack_masks(mask), True, memory=memory)
        lines.append(line_of(starts, fields, mask))
        actions.append(action[0].tolist())
    return folder, lines, actions


def sparse_with_memory(folder):
    with open_batch("slay/Combat-v2", 1) as batch:
        files = counting_export(batch.spec, sparse=True)
    return in_the_env("slay/Combat-v2", write_export(folder, files))


def lstm_with_mixed_actions(folder):
    fields = {"b": spaces.Box(0, 3, (3,), np.float32), "a": spaces.Box(0, 3, (2,), np.int64)}
    spec = Spec(spaces.Dict(fields), flat_action_space((3, 4), [-1, 0], [1, 5]))
    network = build_network(spec, NetworkSettings(memory="lstm", frame_stack=2), seed=0)
    with torch.no_grad():
        for weights in network.parameters():
            weights.add_(0.3 * torch.randn(weights.shape, generator=torch.manual_seed(0)))
    return on_noise(write_export(folder, Exporter(network, spec, None, {}).files()))


def groups_and_waiting(folder):
    box, actions = spaces.Box(0, 3, (4,), np.float32), spaces.Discrete(9)
    spec = Spec(box, actions, action_groups=(1, 5, 3), waits_above=0.3)
    weight = np.random.default_rng(1).normal(0, 0.3, (9, 4))
    return on_noise(write_export(folder, linear_export(spec, weight, np.eye(9)[0])))


def dependent_components(folder):
    return in_the_env("civ/Duel-v0", pretrained_folder("civ/Duel-v0"))


@pytest.fixture(
    scope="module",
    params=[sparse_with_memory, lstm_with_mixed_actions, groups_and_waiting, dependent_components],
)
def played(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("export"))


@pytest.mark.xdist_group("examples")
@pytest.mark.parametrize("language", ["c", "javascript"])
def test_an_example_plays_as_the_python_bot_does(language, played, request):
    folder, lines, actions = played
    command = request.getfixturevalue(language)(folder)
    printed = subprocess.check_output(command, input="\n".join(lines) + "\n", text=True)
    found = [[*map(float, line.split())] for line in printed.splitlines()]
    assert len(np.unique(actions, axis=0)) > 2
    np.testing.assert_allclose(found, actions, atol=1e-4)
