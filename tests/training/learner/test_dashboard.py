import html
import io
import re

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugin_util import markdown_to_safe_html
from tensorboard.plugins.custom_scalar.layout_pb2 import Layout

from envs.errors import SparringError
from tests.envs.toys import Nim
from tests.training.learner.toys import UPDATE, Pointing, learner, metrics, newest, tensors
from training import validation

PICTURE = "1 Overview/a recent game"


class Painted(Pointing):
    """Its picture is as bright as its target is high. To draw it uses up a random number."""

    def __init__(self, render_mode="rgb_array", note="", broken=False):
        super().__init__()
        self.render_mode, self.broken = render_mode, broken

    def render(self):
        assert not self.broken
        self.np_random.random()
        return np.full((4, 6, 3), 50 + self.target, np.uint8)


def board(run):
    return EventAccumulator(str(run / "tensorboard"), {"images": 0}).Reload()


def pictures(run):
    events = board(run).Images(PICTURE)
    return {each.step: Image.open(io.BytesIO(each.encoded_image_string)) for each in events}


def test_it_opens_on_the_sections_with_the_game_and_its_figures(tmp_path):
    settings = {"opponent": "walls", "eval_games": 2, "env_args": {"max_decisions": 6}}
    learner(tmp_path, "tank/Duel-v0", **settings).learn(2 * UPDATE)
    events = board(tmp_path)
    tags = events.Tags()["scalars"]
    groups = sorted({tag.partition("/")[0] for tag in tags})
    assert groups[:4] == ["1 Overview", "2 The game", "3 Throughput", "4 PPO health"]
    for card, figure in {
        "1 Overview/win rate against walls": "game/win_rate",
        "2 The game/survivors": "game/survivors",
        "3 Throughput/steps a second": "steps_per_s",
        "4 PPO health/approximate KL": "train/approx_kl",
    }.items():
        logged = {row["steps"]: row[figure] for row in metrics(tmp_path)}
        assert {each.step: each.value for each in events.Scalars(card)} == pytest.approx(logged)
    assert pictures(tmp_path)[2 * UPDATE].size == (800, 600)

    (stored,) = events.Tensors("custom_scalars__config__")
    sections = Layout.FromString(stored.tensor_proto.string_val[0]).category
    assert [section.title for section in sections] == groups[:4]
    for chart in (chart for section in sections for chart in section.chart):
        assert any(re.match(chart.multiline.tag[0], tag) for tag in tags), chart.title


def test_a_mix_gets_a_win_rate_for_each_opponent(tmp_path):
    learner(tmp_path, Nim, opponent="random:1,self:1").learn(UPDATE)
    rates = {tag for tag in board(tmp_path).Tags()["scalars"] if tag.startswith("1 Overview/win")}
    endings = (" against random", " against self")
    assert rates == {f"1 Overview/win rate{ending}" for ending in endings}
    seats = [board(tmp_path).Scalars(f"5 Weak spots/win rate in seat {n}")[0].value for n in (0, 1)]
    assert min(seats) <= metrics(tmp_path)[-1]["eval/win_rate"] <= max(seats)
    assert "5 Weak spots/by seat" in board(tmp_path).Tags()["tensors"]


def test_the_settings_show_as_text(tmp_path):
    note = "<b>x</b>|![](a.png) *y*"
    learner(tmp_path, Painted, env_args={"note": note}).learn(UPDATE)
    (stored,) = board(tmp_path).Tensors("settings")
    page = markdown_to_safe_html(stored.tensor_proto.string_val[0])
    cells = [html.unescape(cell) for cell in re.findall("<td>(.*?)</td>", page)]
    assert cells[cells.index("env_args") + 1] == f'{{"note": "{note}"}}'
    assert cells[cells.index("n_envs") + 1] == "8" and not re.search("<(b|img|em)\\b", page)


def test_pictures_are_few_and_change_nothing_that_is_learned(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "STEPS_PER_PICTURE", 3 * UPDATE)
    envs = {"drawn": {}, "plain": {"render_mode": None}, "broken": {"broken": True}}
    for name, options in envs.items():
        learner(tmp_path / name, Painted, env_args=options, eval_every=UPDATE).learn(5 * UPDATE)
    drawn = pictures(tmp_path / "drawn")
    assert list(drawn) == [UPDATE, 3 * UPDATE, 5 * UPDATE]
    assert drawn[UPDATE].size == (6, 4) and 50 <= np.array(drawn[UPDATE]).max() <= 53
    for name in ("plain", "broken"):
        assert not board(tmp_path / name).Tags()["images"]
        assert tensors(newest(tmp_path / name)) == tensors(newest(tmp_path / "drawn"))
        scores = [[row["eval/score"] for row in metrics(tmp_path / n)] for n in (name, "drawn")]
        assert scores[0] == scores[1]


def test_a_learner_plots_its_figures(run):
    trained = learner(run)
    (chart,) = trained.plot("train/entropy").axes
    logged = [[row["steps"], row["train/entropy"]] for row in metrics(run)]
    assert chart.lines[0].get_xydata().tolist() == logged
    assert trained.plot()._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(SparringError, match="Did you mean 'train/entropy'"):
        trained.plot("train/entropie")
    with pytest.raises(SparringError, match="Call learn first"):
        learner(run.parent / "new").plot()
