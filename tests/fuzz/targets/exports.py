"""Exports: loaded as an agent, and then run on observations and called as a bot."""

import contextlib
import hashlib
import tempfile
from pathlib import Path

import numpy as np
import onnx
from google.protobuf import json_format

from envs.agents.export_files import DOCUMENT_FILE, MODEL_FILE, read_files
from envs.agents.loading import load_agent
from envs.errors import SparringError
from envs.masks import is_legal
from envs.spec import pack_masks
from envs.translation import Translation
from tests.fuzz.cases import Case, File, json_file

ROWS = 2
STORED = Path(__file__).parents[2] / "envs/agents/export_v2"


def case_of(files):
    """The model is held as JSON, so that a mutation changes one of its fields."""
    model = json_format.MessageToDict(onnx.load_from_string(files[MODEL_FILE]))
    return Case(
        {}, {DOCUMENT_FILE: json_file(files[DOCUMENT_FILE]), MODEL_FILE: File("json", model)}
    )


def samples():
    from tests.training.export import test_exporter as networks
    from tests.training.toys import SPECS, network_for
    from training.export.exporter import Exporter

    yield case_of(read_files(STORED))
    for kind in ("sparse", "dependent", "dict", "image"):
        yield case_of(Exporter(network_for(kind), SPECS[kind]).files())
    yield case_of(networks.exporter_of(networks.Whole(networks.Arithmetic()).eval()).files())


def check(case):
    document, held = case.files[DOCUMENT_FILE], case.files[MODEL_FILE]
    try:
        proto = json_format.ParseDict(held.content, onnx.ModelProto())
    except Exception:  # No file could hold it.
        return False
    model = File("raw", proto.SerializeToString().decode("latin-1"), held.scars).to_bytes()
    if case.sealed:
        with contextlib.suppress(TypeError):
            document.content["sha256"] = {"model": hashlib.sha256(model).hexdigest()}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, DOCUMENT_FILE).write_bytes(document.to_bytes())
        Path(folder, MODEL_FILE).write_bytes(model)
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
