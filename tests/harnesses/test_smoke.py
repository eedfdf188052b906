import json
import shlex
import subprocess
import sys

import pytest

from envs.errors import SparringError
from harnesses.smoke import main, smoke
from tests.harnesses.servers import EXAMPLE, NIM, ROOT, needs_node, nim


def test_it_plays_our_4x_with_the_standard_library_alone():
    # Without site there is nothing else to import. The server is started with it.
    command = [sys.executable, "-S", "-m", "harnesses.smoke", "--turns", "30"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["passed"] and result["steps"] > result["turns_reached"] == 30
    assert result["batch_steps"] == 90
    assert (result["mask_violations"], result["harness_errors"], result["warnings"]) == (0, 0, [])


@needs_node
def test_short_games_add_up_to_the_turns():
    report = smoke(30, command=EXAMPLE)
    assert report.passed and report.steps == 30 and 3 <= report.games_finished <= 6


def test_a_game_with_its_own_views_needs_no_encoder():
    assert smoke(**nim(style="own")).passed


def test_a_refused_legal_action_is_a_mask_violation():
    report = smoke(**nim(fault="refuse", at="act"))
    assert (report.passed, report.mask_violations, report.harness_errors) == (False, 1, 0)


@pytest.mark.parametrize(
    ("at", "patch", "cause"),
    [
        ("act", {"observation": {"sticks": [13]}}, "from 0 to 12"),
        ("view", {"seat": 1}, "another position"),
        ("suggest", {"action": None}, "suggested null"),
    ],
    ids=str,
)
def test_it_finds_what_training_would_trip_over(at, patch, cause):
    report = smoke(**nim(fault="patch", at=at, patch=patch))
    assert not report.passed and report.harness_errors == 1 and cause in report.error


def test_a_failing_game_exits_1_and_bad_input_2(capsys):
    flags = ["--command", shlex.join(NIM), "--env-var", "FAULT=exit", "--env-var", "AT=act"]
    assert main(flags) == 1
    shown = capsys.readouterr()
    assert json.loads(shown.out)["harness_errors"] == 1 and "the last words" in shown.err
    assert main(["--command", "no-such-game"]) == 2
    with pytest.raises(SparringError, match="--turns"):
        main(["--turns", "0"])
