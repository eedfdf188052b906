"""What the manual's sentences and tables point at exists: pages, headings, files and flags."""

import re
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

import pytest

from tests.docs.pages import PAGES, ROOT, inline, tokens
from training.cli import COMMANDS


def anchors(page):
    found = tokens(page)
    titles = [found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def targets(page):
    links = [link.attrs["href"] for link in inline(page, "link_open")]
    return [*links, *(image.attrs["src"] for image in inline(page, "image"))]


@cache
def help_of(*words):
    command = [sys.executable, "-m", *words, "--help"]
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target in [target for target in targets(page) if "://" not in target]:
        name, _, anchor = target.partition("#")
        path = ((ROOT / page).parent / name).resolve() if name else ROOT / page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), target


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target.partition("#")[0] for target in targets("README.md")} == {
        "README.md"
    }


@pytest.mark.parametrize("page", PAGES)
def test_commands_within_sentences_have_the_flags_that_they_are_given(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(encoding="utf-8"), re.M)
    for code in inline(page, "code_inline"):
        match code.content.split():
            case ["sparring", name, *_] if name != "--help":
                for flag in re.findall(r"--[\w-]+", code.content):
                    assert flag in help_of(COMMANDS[name][0]), code.content
                assert name in COMMANDS, code.content
            case ["python", "-m", module, *_]:
                assert find_spec(module), code.content
            case ["make", target, *_] if "=" not in target:
                assert target in targets, code.content


@pytest.mark.parametrize("page", PAGES)
def test_source_files_that_a_page_names_exist(page):
    source = re.compile(r"(envs|evaluation|examples|harnesses|native|tests|training)/[\w./-]*")
    named = [code.content for code in inline(page, "code_inline") if source.fullmatch(code.content)]
    assert not [name for name in named if not (ROOT / name).exists()]


def test_every_page_that_the_code_names_exists():
    folders = ("envs", "evaluation", "harnesses", "native", "training")
    files = [path for name in folders for path in (ROOT / name).rglob("*")]
    texts = [path.read_text("utf-8") for path in files if path.suffix in (".py", ".h", ".toml")]
    named = {page for text in texts for page in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named and named <= set(PAGES)
