import ast
import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.agents import costs, interpreter, operations
from envs.agents.exported import ExportedPolicy, pack_export
from envs.errors import SparringError
from envs.spec import OBSERVATION, pack_masks

FIXTURE = Path(__file__).with_name("export_v1")
POLICY = ExportedPolicy.load(FIXTURE)
TORCH = json.loads((FIXTURE / "from_torch.json").read_text())
SEEN = {OBSERVATION: np.array(TORCH["observations"])}
MASKS = pack_masks(np.array([np.isin(np.arange(70), legal) for legal in TORCH["legal"]]))


def repacked(change):
    """The fixture, changed by someone who then made its checksums right."""
    document = json.loads(POLICY.files["policy.json"])
    weights = dict(np.load(io.BytesIO(POLICY.files["policy.npz"])))
    change(document, weights)
    meta = {name: document[name] for name in document if name not in ("graph", "sha256")}
    return pack_export(meta, document["graph"], weights)


def test_an_export_of_version_1_still_gives_what_torch_gave():
    assert POLICY.act(SEEN, MASKS, greedy=True)[:, 0].tolist() == TORCH["greedy"]
    np.testing.assert_allclose(POLICY.values(SEEN), TORCH["values"], atol=1e-4)


def test_samples_come_as_often_as_torch_said():
    count, legal = 20_000, TORCH["legal"][0]
    seen, masks = SEEN[OBSERVATION][[0] * count], MASKS[[0] * count]
    actions = POLICY.act({OBSERVATION: seen}, masks, False, np.random.default_rng(0))
    counts = np.bincount(actions[:, 0], minlength=70)[legal]
    assert counts.sum() == count
    np.testing.assert_allclose(counts / count, TORCH["probabilities"][: len(legal)], atol=0.012)


@pytest.mark.parametrize(("uniform", "end"), [(0.0, 0), (np.nextafter(1, 0), -1)])
def test_the_extreme_draws_are_legal(uniform, end):
    class Fixed:
        def random(self, size):
            return np.full(size, uniform)

    actions = POLICY.act(SEEN, MASKS, False, Fixed())
    assert actions[:, 0].tolist() == [legal[end] for legal in TORCH["legal"]]


@pytest.mark.parametrize(
    ("seen", "masks", "message"),
    [
        ({OBSERVATION: np.zeros((6, 5))}, MASKS, r"of shape \(12,\), and got \(5,\)"),
        ({}, MASKS, "got nothing"),
        (SEEN, MASKS[:2], r"Pass uint8 of shape \(6, 9\)"),
        (SEEN, MASKS * np.uint8(0), "allows no action"),
        ({OBSERVATION: SEEN[OBSERVATION] + 99}, MASKS, "failed on this observation"),
    ],
)
def test_a_bad_position_is_named(seen, masks, message):
    with pytest.raises(SparringError, match=message):
        POLICY.act(seen, masks, greedy=True)


class Marks:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_among_the_weights_is_not_run(tmp_path):
    def add_pickle(_, weights):
        weights[min(weights)] = np.array([Marks(tmp_path / "ran")], object)

    with pytest.raises(SparringError, match="is damaged"):
        ExportedPolicy(repacked(add_pickle), "here")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d, _: d.update(version=2), "sparring-policy format version 2"),
        (lambda d, _: d.update(format="other"), "not a sparring-policy file"),
        (lambda d, _: d.update(options=[]), "which env"),
        (lambda d, _: d["graph"]["nodes"][0].update(op="eval"), "unknown operation 'eval'"),
        (lambda d, _: d["graph"]["nodes"].reverse(), "before making it"),
        (lambda d, _: d["spaces"].update(depends_on=[[0, 5]]), "spaces do not add up"),
        (lambda _, weights: weights.clear(), "is damaged"),
    ],
)
def test_a_strangers_export_is_refused_in_one_line(change, message):
    with pytest.raises(SparringError, match=message) as error:
        ExportedPolicy(repacked(change), "here")
    assert "\n" not in str(error.value)


def test_a_type_that_is_not_a_number_is_refused():
    def ask_for_objects(document, _):
        node = next(node for node in document["graph"]["nodes"] if node["op"] == "tanh")
        node["kwargs"] = {"dtype": {"dtype": "object"}}

    with pytest.raises(SparringError, match="unknown type 'object'"):
        ExportedPolicy(repacked(ask_for_objects), "here").act(SEEN, MASKS, True)


@given(st.sampled_from(sorted(POLICY.files)), st.floats(0, 0.999), st.booleans())
def test_a_cut_or_a_flipped_bit_is_refused_or_harmless(name, share, cut):
    data = bytearray(POLICY.files[name])
    place = int(share * len(data))
    data[place] ^= 1
    try:
        policy = ExportedPolicy(
            {**POLICY.files, name: bytes(data[:place] if cut else data)}, "here"
        )
    except SparringError as error:
        assert str(error).startswith("The export in here ")
    else:
        assert (name, cut) == ("policy.json", False)
        assert policy.act(SEEN, MASKS, greedy=True)[:, 0].tolist() == TORCH["greedy"]


def test_a_missing_file_is_named(tmp_path):
    (tmp_path / "policy.json").write_bytes(POLICY.files["policy.json"])
    with pytest.raises(SparringError, match=r"policy\.npz cannot be read"):
        ExportedPolicy.load(tmp_path)


@pytest.mark.parametrize("module", [costs, interpreter, operations])
def test_the_interpreter_has_the_syntax_of_python_3_7_and_needs_only_numpy(module):
    nodes = list(ast.walk(ast.parse(Path(module.__file__).read_text(), feature_version=(3, 7))))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    roots = {name.partition(".")[0] for name in imported}
    assert roots - sys.stdlib_module_names <= {"costs", "numpy", "operations"}
