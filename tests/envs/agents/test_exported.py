import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

from envs.agents import migration, runtime
from envs.agents.export_files import pack_export, read_files, upgrade
from envs.agents.exported import ExportedPolicy, describe_policy
from envs.agents.loading import load_agent, pretrained_folder
from envs.arrays import read_arrays
from envs.errors import SparringError
from envs.spec import OBSERVATION, Spec, pack_masks
from tests.envs.exports import graph_of, linear_export

FIRST, SECOND = (Path(__file__).with_name(f"export_v{version}") for version in (1, 2))
POLICY = ExportedPolicy.load(SECOND)
TORCH = json.loads((FIRST / "from_torch.json").read_text())
SEEN = {OBSERVATION: np.array(TORCH["observations"])}
MASKS = pack_masks(np.array([np.isin(np.arange(70), legal) for legal in TORCH["legal"]]))
TINY = Spec(spaces.Box(-1, 1, (2,), np.float32), spaces.Discrete(2))
PLAIN = 'scores = Identity (x) values = Einsum <equation = "ab->a"> (x)'
HUGE = 10**11


@pytest.mark.parametrize("folder", [FIRST, SECOND], ids=["version 1", "version 2"])
def test_a_stored_export_gives_what_torch_gave(folder):
    policy = pickle.loads(pickle.dumps(ExportedPolicy.load(folder)))
    assert policy.act(SEEN, MASKS, greedy=True)[:, 0].tolist() == TORCH["greedy"]
    np.testing.assert_allclose(policy.values(SEEN), TORCH["values"], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["operations", "gaps"])
def test_a_released_export_of_a_module_with_every_kind_of_operation_opens(kind):
    folder = FIRST.with_name(f"export_v1_{kind}")
    expected = json.loads((folder / "from_torch.json").read_text())
    seen, masks = np.array(expected["observations"]), pack_masks(np.ones((6, 3), bool))
    scores = ExportedPolicy.load(folder).scores({OBSERVATION: seen}, masks)
    np.testing.assert_allclose(scores, expected["scores"], atol=1e-5)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_policy_that_has_played_plays_on_in_a_forked_child():
    def play():
        assert POLICY.act(SEEN, MASKS, greedy=True)[:, 0].tolist() == TORCH["greedy"]

    play()
    (child := multiprocessing.get_context("fork").Process(target=play)).start()
    child.join()
    assert child.exitcode == 0


def test_version_1_is_converted_once_and_left_as_it_is(tmp_path, monkeypatch):
    released = Path(__file__).parents[2] / "training/learner/version_1/best"
    folder = shutil.copytree(released, tmp_path / "export")
    monkeypatch.setenv(migration.CACHE_VARIABLE, str(tmp_path / "cache"))
    converted = ExportedPolicy.load(folder).files
    assert sorted(converted) == ["policy.json", "policy.npz", "policy.onnx"]
    assert read_files(folder) == read_files(released) and not (folder / "policy.onnx").exists()

    monkeypatch.setattr(sys, "executable", str(tmp_path / "no python"))
    assert ExportedPolicy.load(folder).files == converted
    (cached,) = (tmp_path / "cache/graphs").iterdir()
    cached.write_bytes(cached.read_bytes()[:-1])
    with pytest.raises(OSError, match="no python"):
        ExportedPolicy.load(folder)


def test_a_bot_of_either_version_loads_no_torch_and_sends_no_telemetry():
    program = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
class Spy:
    def find_spec(self, name, *_):
        assert name != "onnxruntime" or os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.meta_path.insert(0, Spy())
import evaluation
for folder in {[str(FIRST), str(SECOND)]}:
    evaluation.load_agent(folder)({TORCH["observations"][0]})
assert "onnxruntime" in sys.modules and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_samples_come_as_often_as_torch_said():
    count, legal = 5_000, TORCH["legal"][0]
    seen, masks = SEEN[OBSERVATION][[0] * count], MASKS[[0] * count]
    actions = POLICY.act({OBSERVATION: seen}, masks, False, np.random.default_rng(0))
    counts = np.bincount(actions[:, 0], minlength=70)[legal]
    assert counts.sum() == count
    np.testing.assert_allclose(counts / count, TORCH["probabilities"][: len(legal)], atol=0.024)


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
        (SEEN, MASKS * np.uint8(0), "mask is empty"),
        ({OBSERVATION: SEEN[OBSERVATION] + 99}, MASKS, "failed on this observation"),
    ],
)
def test_a_bad_position_is_named(seen, masks, message):
    with pytest.raises(SparringError, match=message):
        POLICY.act(seen, masks, greedy=True)


@pytest.mark.parametrize("greedy", [True, False])
def test_a_bot_plays_as_a_batch_does_and_names_a_nan(greedy, tmp_path):
    spec = Spec(TINY.observation_space, spaces.MultiDiscrete([3, 4, 2]), depends_on={1: 0})
    rng = np.random.default_rng(0)
    for name, data in linear_export(spec, rng.normal(size=(spec.mask_bits, 2)), 0).items():
        (tmp_path / name).write_bytes(data)
    bot, draws = load_agent(tmp_path, greedy=greedy, seed=1), np.random.default_rng(1)
    flat = np.array([1, 0, 1, 0, 1, 1, 1, 1, 1], np.int8)
    masks = pack_masks(np.concatenate([flat, np.tile(flat[3:7], 3)])[None] > 0)
    for seen in rng.normal(size=(20, 1, 2)):
        expected = bot.policy.act({OBSERVATION: seen}, masks, greedy, draws)[0]
        assert bot(seen[0], flat).tolist() == expected.tolist()
    with pytest.raises(SparringError, match="NaN"):
        bot([np.nan, 0], flat)
    with pytest.raises(SparringError, match="mask is empty"):
        bot([0, 0], flat * (np.arange(9) < 7))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=4), "sparring-policy format version 4"),
        (lambda d: d.update(format="other"), "not a sparring-policy file"),
        (lambda d: d.update(options=[]), r"\$\.options"),
        (lambda d: d["spaces"].update(depends_on=[[0, 5]]), "spaces do not add up"),
        (lambda d: d["spaces"].update(components=[HUGE]), "components"),
        (lambda d: d["spaces"]["fields"][OBSERVATION].update(shape=[10**6] * 2), "over the limit"),
        (lambda d: d["spaces"]["fields"][OBSERVATION].update(dtype="object"), "dtype"),
        (lambda d: d.update(returns={"mean": 0, "deviation": 1e308}), "returns.deviation"),
    ],
)
def test_a_document_that_is_wrong_is_refused_in_one_line(change, message):
    change(document := json.loads(POLICY.files["policy.json"]))
    with pytest.raises(SparringError, match=message) as error:
        ExportedPolicy({**POLICY.files, "policy.json": json.dumps(document).encode()}, "here")
    assert "\n" not in str(error.value)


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
        assert "here" in str(error)
    else:
        assert (name, cut) == ("policy.json", False)
        assert policy.act(SEEN, MASKS, greedy=True)[:, 0].tolist() == TORCH["greedy"]


def test_the_weights_are_there_for_numpy_and_playing_needs_none_of_that(tmp_path):
    with np.load(FIRST / "policy.npz") as first, np.load(SECOND / "policy.npz") as second:
        np.testing.assert_equal(dict(second), dict(first))
    for name in ("policy.json", "policy.onnx"):
        shutil.copy(SECOND / name, tmp_path)
    np.testing.assert_equal(ExportedPolicy.load(tmp_path).weights(), POLICY.weights())


def test_a_missing_file_is_named(tmp_path):
    (tmp_path / "policy.json").write_bytes(POLICY.files["policy.json"])
    with pytest.raises(SparringError, match=r"policy\.onnx cannot be read"):
        ExportedPolicy.load(tmp_path)


def opened(graph):
    return ExportedPolicy(pack_export(describe_policy(TINY), graph, {}), "here")


def within_branch(node):
    branch = helper.make_graph([node], "branch", [], [])
    return helper.make_node("If", ["x"], ["y"], then_branch=branch, else_branch=branch)


OUTSIDE = onnx.TensorProto(name="w", data_type=1, dims=[1], data_location=1)
OUTSIDE.external_data.add(key="location", value="weights.bin")
SPARSE = onnx.SparseTensorProto(values=OUTSIDE)
READS = helper.make_node("Constant", [], ["w"], value=OUTSIDE)
CUSTOM = helper.make_node("Gelu", ["x"], ["y"], domain="com.microsoft")


@pytest.mark.parametrize(
    ("place", "part", "message"),
    [
        ("initializer", OUTSIDE, "outside file"),
        ("sparse_initializer", SPARSE, "outside file"),
        ("node", READS, "outside file"),
        ("node", helper.make_node("Constant", [], ["w"], sparse_value=SPARSE), "outside file"),
        ("node", helper.make_node("Constant", [], ["w"], values=[OUTSIDE]), "outside file"),
        ("node", within_branch(within_branch(READS)), "outside file"),
        ("node", CUSTOM, "custom operator"),
        ("node", within_branch(CUSTOM), "custom operator"),
        ("node", helper.make_node("Unheard", ["x"], ["y"]), "Unheard"),
        ("functions", onnx.FunctionProto(name="Mine", node=[READS]), "operators of its own"),
    ],
)
def test_a_model_names_no_outside_file_and_no_custom_operator(place, part, message):
    model = onnx.load_from_string(graph_of(TINY, PLAIN))
    opened(model.SerializeToString())
    getattr(model if place == "functions" else model.graph, place).append(part)
    with pytest.raises(SparringError, match=f"here is damaged .*{message}"):
        opened(model.SerializeToString())


RUNAWAYS = {
    "fill": "y = ConstantOfShape (size)",
    "expand": "one = Constant <value = float {1}> () y = Expand (one, size)",
    "loop": """n = Constant <value = int64 {100000000000}> () on = Constant <value = bool {1}> ()
        y = Loop (n, on, x) <body = turn (int64 i, bool go, float[N, 2] a) => (bool more, float[N, 2] b) {
            more = Identity (go) b = Neg (a) }>""",  # noqa: E501
}


@pytest.mark.parametrize("kind", RUNAWAYS)
def test_a_model_that_would_run_away_is_refused_as_it_loads(kind, monkeypatch):
    monkeypatch.setattr(runtime, "MAX_SECONDS", 0.2 if kind == "loop" else 60)
    body = f"""size = Constant <value = int64[1] {{400000000}}> () {RUNAWAYS[kind]}
        total = ReduceSum <keepdims = 0> (y) scores = Add (x, total)
        values = Einsum <equation = "ab->a"> (x)"""
    with pytest.raises(SparringError, match="passes the limit"):
        opened(graph_of(TINY, body))


def test_a_model_over_the_size_limit_is_not_read(tmp_path):
    shutil.copy(SECOND / "policy.json", tmp_path)
    with (tmp_path / "policy.onnx").open("wb") as file:
        file.truncate(2049 << 20)
    with pytest.raises(SparringError, match="over its limit of 2,048 MB"):
        ExportedPolicy.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"op": "from_file"}, "unknown operation 'from_file'"),
        pytest.param(
            {"op": "full", "args": [[10**9], 1.0]}, "passes the limit", marks=pytest.mark.slow
        ),
        pytest.param(
            {"kwargs": {"dtype": {"dtype": "load"}}}, "unknown type", marks=pytest.mark.slow
        ),
    ],
)
def test_a_version_1_graph_runs_only_known_operations_within_limits(change, message):
    files = read_files(FIRST)
    document = json.loads(files["policy.json"])
    document["graph"]["nodes"][0].update(change)
    with pytest.raises(SparringError, match=f"here is damaged .*{message}"):
        upgrade(document, read_arrays(files["policy.npz"]), "here")


def test_python_3_7_plays_a_policy_with_one_file_of_ours(python37, tmp_path):
    shutil.copy(runtime.__file__, tmp_path)
    folder = pretrained_folder("slay/Combat-v2")
    seen = np.zeros((1, *ExportedPolicy.load(folder).spec.observation_space.shape), np.int16)
    program = f"""
import numpy as np, runtime
model = runtime.Model(open({str(folder / "policy.onnx")!r}, "rb").read())
print(model.returns({{"observation": np.zeros({seen.shape}, np.int16)}})[0])
"""
    found = subprocess.check_output([python37, "-c", program], cwd=tmp_path)
    expected = ExportedPolicy.load(folder).model.returns({OBSERVATION: seen})[0]
    assert float(found) == pytest.approx(expected, abs=1e-4)
