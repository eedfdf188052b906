"""The manual's pages, and the code in them."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from string import Template

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")),
]


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file_name(self):
        """A block whose first line is a comment such as `# fight.toml` is that file."""
        named = re.match(r"(?:#|//) ([\w./-]+\.\w+)\n", self.text)
        return named and named[1]

    def commands(self, variables):
        """The words of each command. Assignments go into `variables`."""
        for line in self.text.replace("\\\n", " ").splitlines():
            for part in line.split(" && "):
                words = shlex.split(Template(part).safe_substitute(variables), comments=True)
                if len(words) == 1 and (assigned := re.fullmatch(r"(\w+)=(.*)", words[0])):
                    variables[assigned[1]] = assigned[2]
                elif words:
                    yield words


def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def blocks(page):
    return [
        Block(page, token.map[0] + 1, token.info, token.content)
        for token in tokens(page)
        if token.type in ("fence", "code_block")
    ]


def inline(page, kind):
    """The tokens of one kind within the page's sentences and tables."""
    return [child for token in tokens(page) for child in token.children or () if child.type == kind]
