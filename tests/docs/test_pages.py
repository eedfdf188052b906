"""Every command and snippet of the manual runs."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import closing
from functools import partial
from glob import glob

import pytest

from tests.docs.givens import give
from tests.docs.pages import PAGES, ROOT, blocks
from tests.docs.reader import Reader
from training.cli import COMMANDS

#: Languages that are shown and not run: output, data, and what other tests build or check.
SHOWN = {"text", "json", "toml", "yaml", "cpp", "cmake", "powershell"}
#: Pages whose commands need a setting of their own, and the tests that run them in it.
RUN_ELSEWHERE = {"docs/clusters.md": "tests/cluster", "docs/royale-gym.md": "tests/royalegym"}


def recipe(words):
    """The last command that `make` would run."""
    command = ["make", "--dry-run", "--no-print-directory", *words]
    # Without what the `make test` that started us was given.
    variables = os.environ | {"MAKEFLAGS": "", "ARGS": ""}
    printed = subprocess.check_output(command, cwd=ROOT, env=variables, text=True)
    return shlex.split(printed.splitlines()[-1])


def check_extras(words):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for extras in re.findall(r"\[(.*?)\]", " ".join(words)):
        assert set(extras.split(",")) <= set(project["optional-dependencies"])


def expanded(folder, word):
    return sorted(glob(word, root_dir=folder)) or [word] if "*" in word else [word]  # noqa: PTH207


def run(reader, words):
    """Returns a function that waits for the command, if it is one that goes on."""
    match words:
        case ["taskset", "-c", _, *rest]:
            return run(reader, rest)
        case ["make", *targets]:
            _, *rest = recipe(targets)
            # The other targets are what CI itself runs.
            if rest[:1] == ["-m"] and rest[1].startswith(("training.", "evaluation.")):
                return reader.start(rest[1:])
        case ["pip", "install", *rest] | [_, "-m", "pip", "install", *rest]:
            check_extras(rest)
        case [_, "-m", "venv", _] | ["source", ".venv/bin/activate"]:
            pass  # `make installs` takes these steps.
        case ["pytest", *rest]:
            collect = [sys.executable, "-m", "pytest", "--collect-only", *rest]
            subprocess.run(collect, cwd=ROOT, check=True, capture_output=True)
        case ["tensorboard", "--logdir", folder]:
            assert list((reader.folder / folder).rglob("events.out.tfevents.*"))
        case ["sparring", name, *rest]:
            return reader.start([COMMANDS[name][0], *rest])
        case ["python", "-m", *rest]:
            return reader.start(rest)
        case _:
            pytest.fail(f"No test knows how to run: {shlex.join(words)}")
    return None


def follow(reader, page):
    give(reader, page)
    variables, background = {}, []
    for block in blocks(page):
        if block.file_name:
            (reader.folder / block.file_name).write_text(block.text, encoding="utf-8")
        elif block.language == "python":
            reader.execute(block)
        elif block.language == "sh":
            for words in block.commands(variables):
                words = [name for word in words for name in expanded(reader.folder, word)]
                if words[-1] == "&":
                    background.append(run(reader, words[:-1]))
                elif finish := run(reader, words):
                    finish()
    for finish in background:
        finish()


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page) and page not in RUN_ELSEWHERE]
)
def test_a_reader_can_follow_the_page(page, tmp_path, request):
    with closing(Reader(tmp_path, partial(request.getfixturevalue, "python37"))) as reader:
        follow(reader, page)


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes_for_want_of_a_language(page):
    assert not [str(each) for each in blocks(page) if each.language not in {"python", "sh", *SHOWN}]
