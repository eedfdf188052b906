import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from envs.errors import SparringError
from evaluation.live.slay.log import Log, read_records, replay
from harnesses.slay.server.game import Game, checked
from tests.evaluation.live.playing import decide, message_at, new_bot

FIXTURE = Path(__file__).parent / "fixtures/log_v1.jsonl"


def counts(report):
    return report.states, report.illegal, report.fallbacks, report.errors


def test_a_version_1_log_shows_its_faults_again():
    words = [sys.executable, "-m", "evaluation.live.slay", "--macro=heuristic", "--replay", FIXTURE]
    done = subprocess.run(words, capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert [report[key] for key in ("states", "illegal", "fallbacks", "errors")] == [3, 0, 1, 2]
    assert (report["changed"], done.returncode) == (0, 1)
    assert "line 7: fallback" in done.stderr


def test_a_log_brings_the_same_commands(tmp_path):
    agents, game = {"combat": "search+budget=10", "macro": "pretrained"}, Game()
    bot, log = new_bot(**agents), Log(tmp_path / "log", [])
    for _ in range(60):
        message, answer = bot.on_line(json.dumps(game.message))
        log.write(answer.record(0, message=message))
        game.send(answer.command)
    log.close()
    report = replay(tmp_path / "log", lambda: new_bot(**agents))
    assert (counts(report), report.changed) == ((60, 0, 0, 0), 0)
    assert replay(tmp_path / "log", new_bot).changed > 0


@pytest.mark.parametrize("form", ["lines", "wrapped", "array", "gzip", "windows", "powershell"])
def test_states_are_read_in_the_forms_that_people_save(tmp_path, form):
    states = [message_at("map"), message_at("combat")]
    lines = "\n\n".join(map(json.dumps, states))
    (tmp_path / "states").write_bytes(
        {
            "lines": lines.encode(),
            "wrapped": "\n".join(json.dumps({"message": each}) for each in states).encode(),
            "array": json.dumps(states, indent=2).encode(),
            "gzip": gzip.compress(lines.encode()),
            "windows": lines.replace("\n", "\r\n").encode("utf-8-sig"),
            "powershell": lines.encode("utf-16"),
        }[form]
    )
    assert counts(replay(tmp_path / "states", new_bot)) == (2, 0, 0, 0)


def test_a_command_that_the_state_forbids_is_counted(tmp_path):
    message = message_at("combat") | {"available_commands": ["end", "state"]}
    (tmp_path / "states").write_text(json.dumps(message) + "\n{cut off")
    assert counts(replay(tmp_path / "states", new_bot)) == (1, 1, 1, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (b"", "holds no state"),
        (b"a,b\n1,2", "holds no state"),
        (b"\x1f\x8bcut", "cannot be read"),
        (b'{"format": "sparring-slay-live", "version": 2}', "Upgrade"),
    ],
)
def test_a_file_that_cannot_be_replayed_says_why(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "states").write_bytes(content)
    with pytest.raises(SparringError, match=cause):
        replay(tmp_path / "states", new_bot, lambda entry: pytest.fail(f"{entry} was told"))


def test_every_recorded_state_gets_a_legal_command_and_no_fallback(reference_dir):
    characters = set()
    for _, record in read_records(reference_dir / "slay/recordings/states/states.jsonl.gz"):
        message = record["message"]
        character = message["game_state"]["class"]
        answer = decide(new_bot(combat="search+budget=50", macro="pretrained"), message)
        checked(answer.command, message)
        assert not answer.why, record["file"]
        characters.add(character)
    assert len(characters) == 4
