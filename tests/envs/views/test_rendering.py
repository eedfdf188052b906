import gymnasium as gym
import numpy as np
import pytest

import envs
import training
from envs.errors import SparringError
from envs.views.single import SingleEnv


class Lamp(gym.Env):
    """Each step makes it brighter."""

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 7}  # noqa: RUF012
    observation_space, action_space = gym.spaces.Discrete(256), gym.spaces.Discrete(2)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        self.light = 0
        return 0, {}

    def step(self, action):
        self.light += 1
        return self.light, 0.0, self.light == 200, False, {}

    def render(self):
        frame = np.full((5, 7, 3), self.light, np.uint8)
        return frame if self.render_mode == "rgb_array" else f"light {self.light}"


@pytest.mark.parametrize("workers", [0, 1])
def test_a_users_env_passes_its_own_frames_through(workers):
    venv = training.make_vec_env(Lamp, 2, render_mode="rgb_array", workers=workers)
    venv.reset()
    venv.step(np.zeros(2, int))
    assert np.array_equal(venv.get_images(), np.ones((2, 5, 7, 3)))
    assert venv.metadata["render_fps"] == 7
    venv.close()


def test_a_users_text_becomes_its_picture():
    env = SingleEnv(lambda: Lamp("ansi"), render_mode="rgb_array")
    env.reset()
    assert env.render().shape == (600, 800, 3) and env.batch.picture(0).shapes[0][3] == "light 0"


def test_a_users_env_that_renders_nothing_says_how_to_make_it():
    env = SingleEnv(lambda: Lamp(), render_mode="rgb_array")
    env.reset()
    with pytest.raises(SparringError, match='Build it with render_mode="rgb_array"'):
        env.render()
    assert env._repr_png_() is None and "Discrete(2)" in env._repr_html_()


def test_an_unknown_mode_gets_the_choices():
    with pytest.raises(SparringError, match="The choices are ansi, rgb_array"):
        SingleEnv("tank/Duel-v0", render_mode="human")


@pytest.mark.parametrize("game", ["orbit.parallel_env", "tank.parallel_env", "civ.env"])
def test_pettingzoo_views_render_both_modes(game):
    package, function = game.split(".")
    make = getattr(getattr(envs, package), function)
    drawn, written = make(render_mode="rgb_array"), make(render_mode="ansi")
    for env in (drawn, written):
        env.reset(seed=1)
    assert np.array_equal(drawn.render(), written.batch.picture(0).pixels())
    assert written.render().startswith("Turn ") and drawn.metadata["render_fps"] > 4


def test_a_notebook_shows_the_spaces_and_after_a_reset_the_game():
    env = gym.make("tank/Duel-v0")
    assert env._repr_png_() is None and "&lt;tank/Duel-v0&gt;" in env._repr_html_()
    env.reset(seed=0)
    assert env._repr_html_() is None and env._repr_png_().startswith(b"\x89PNG")


def test_record_video_writes_the_game_at_its_own_pace(tmp_path):
    moviepy = pytest.importorskip("moviepy", reason="needs the video extra")
    env = gym.make("slay/Combat-v2", render_mode="rgb_array")
    with gym.wrappers.RecordVideo(env, str(tmp_path / "videos")) as recorder:
        recorder.reset(seed=0)
        frames = [env.render()]
        for _ in range(3):
            recorder.step(env.action_masks().argmax())
            frames.append(env.render())
    with moviepy.VideoFileClip(tmp_path / "videos/rl-video-episode-0.mp4") as clip:
        assert (clip.fps, clip.size) == (2, [800, 600])
        played = [frame.astype(int) for frame in clip.iter_frames()]
    nearest = [np.argmin([np.abs(each - frame).mean() for frame in frames]) for each in played]
    assert nearest == [0, 1, 2, 3]
