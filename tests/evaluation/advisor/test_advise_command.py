import json
import subprocess
import sys

import pytest

import evaluation
from evaluation.advise import main
from harnesses.command import run_command

LETHAL = """
hand = ["strike", "BASH", "Defend"]
monsters = [{ name = "jaw worm", hp = 17, intent = "attack 11" }]
relics = ["Burning Blood", "hermit:Memento"]
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "fight.toml").write_text(LETHAL)
    return tmp_path / "fight.toml"


def exit_code(*words):
    with pytest.raises(SystemExit) as stopped:
        run_command(lambda: main([*map(str, words), "--budget=0.01"]))
    return stopped.value.code


def test_the_command_prints_a_table_and_one_line_of_json(file):
    command = [sys.executable, "-m", "evaluation.advise", file, "--budget=0.01"]
    done = subprocess.run(command, capture_output=True, text=True, encoding="utf-8", check=True)
    (line,) = done.stdout.splitlines()
    best = json.loads(line)["choices"][0]
    assert (best["choice"], best["hp_loss"], best["fight_win_chance"]) == ("Bash, Strike", 0, 1)
    assert best["ci95"][0] < best["win_chance"] < best["ci95"][1]
    for words in ("Thinking", "Best: Bash, Strike.", "hermit:Memento", "Assumed:", "Act 3's boss"):
        assert words in done.stderr


def test_the_module_is_the_function_too(file):
    advice = evaluation.advise(file, budget=0.01)
    assert advice == evaluation.advise.advise(file, budget=0.01)
    assert "- Bash, Strike\n" in str(advice) and "<table>" in advice._repr_html_()


def test_it_saves_a_page_or_json_and_replaces_only_its_own(file, tmp_path, capsys):
    for name in ("advice.html", "advice.json") * 2:
        assert exit_code(file, "--output", tmp_path / name) == 0
    assert 'id="advisor"' in (tmp_path / "advice.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "advice.json").read_text())["choices"][0]["lethal"]
    (tmp_path / "mine.json").write_text("{}")
    for name in ("mine.json", "fight.toml"):
        assert exit_code(file, "--output", tmp_path / name) == 2
    assert ((tmp_path / "mine.json").read_text(), file.read_text()) == ("{}", LETHAL)


def test_flags_ask_about_another_fight_and_compare_agents(file, capsys):
    assert exit_code(file, "--encounter=cultist", "--compare=heuristic") == 0
    result = json.loads(capsys.readouterr().out)
    assert {each["choice"] for each in result["choices"]} == {"search", "heuristic"}
    assert result["kind"] == "fight" and result["fights"][0]["encounter"] == "Cultist"


def test_a_missing_file_is_bad_input(tmp_path, capsys):
    assert exit_code(tmp_path / "none.toml") == 2
    assert capsys.readouterr().err.startswith("error: Cannot read")
