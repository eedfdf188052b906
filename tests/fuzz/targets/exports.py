"""Exports: loaded as an agent, and then run on observations and called as a bot."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
from gymnasium.spaces import Discrete

from envs.agents.export_files import DOCUMENT_FILE, WEIGHTS_FILE, checksums, read_files
from envs.agents.loading import load_agent, pretrained_folder
from envs.errors import SparringError
from envs.masks import is_legal
from envs.registry import ENTRIES
from envs.spec import Spec, pack_masks
from envs.translation import Translation
from tests.fuzz.cases import Case, json_file, npz_file

ROWS = 2
STORED = Path(__file__).parents[2] / "training/learner/version_1/best"
#: Larger policies have the same operations, and are slow to mutate.
MAX_SAMPLE_BYTES = 200_000


def case_of(files):
    unpacked = {DOCUMENT_FILE: json_file, WEIGHTS_FILE: npz_file}
    return Case({}, {name: unpack(files[name]) for name, unpack in unpacked.items()})


def samples():
    yield case_of(read_files(STORED))
    for folder in sorted(set(filter(None, map(pretrained_folder, ENTRIES)))):
        if len((files := read_files(folder))[WEIGHTS_FILE]) < MAX_SAMPLE_BYTES:
            yield case_of(files)

    import torch

    from tests.training.export import test_exporter as networks
    from tests.training.toys import SMALL, SPECS, network_for
    from training.export.exporter import Exporter
    from training.networks.build import build_network

    for kind in ("sparse", "dependent", "dict", "image"):
        yield case_of(Exporter(network_for(kind), SPECS[kind]).files())
    for kind in (networks.Layers, networks.Arithmetic, networks.Indexing):
        module = networks.Whole(kind()).eval()
        width = module(torch.zeros(2, *networks.TOKENS.observation_space.shape))[0].shape[1]
        spec = Spec(networks.TOKENS.observation_space, Discrete(width))
        yield case_of(Exporter(build_network(spec, SMALL, custom=module), spec).files())


def check(case):
    document, weights = case.files[DOCUMENT_FILE], case.files[WEIGHTS_FILE].to_bytes()
    if case.sealed and isinstance(document.content, dict):
        with contextlib.suppress(TypeError):
            document.content["sha256"] = checksums(document.content.get("graph"), weights)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, DOCUMENT_FILE).write_bytes(document.to_bytes())
        Path(folder, WEIGHTS_FILE).write_bytes(weights)
        try:
            use(load_agent(folder, seed=0))
        except SparringError:
            return False
    return True


def use(bot):
    policy, spec, rng = bot.policy, bot.spec, np.random.default_rng(0)
    seen = {
        name: (rng.random((ROWS, *box.shape), np.float32) < 0.5).astype(box.dtype)
        for name, box in spec.fields.items()
    }
    flat = np.ones((ROWS, spec.mask_bits), np.bool_)
    masks = pack_masks(flat)
    for greedy in (True, False):
        assert is_legal(spec, masks, policy.act(seen, masks, greedy, rng)).all()
    assert policy.values(seen).shape == (ROWS,)
    first, mask = {name: rows[0] for name, rows in seen.items()}, flat[0, : spec.flat_mask_bits]
    bot(Translation.of(spec).own_observation(spec, first, mask), mask)
