"""A result's tables and notes, as a terminal or a notebook shows them. Their text stays text."""

from __future__ import annotations

import html
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harnesses.command import print_result
from harnesses.kinds import CONTROL


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


class Note(NamedTuple):
    heading: str
    lines: Sequence[str] = ()


Part = Table | Note


def figures_table(title: str, result: Mapping[str, Any]) -> Table:
    """A flat result, with a line for each figure."""
    styles = {int: ",", float: ".4g"}
    rows = [
        (key.replace("_", " "), format(value, styles.get(type(value), "")))
        for key, value in result.items()
    ]
    return Table(title, ("figure", "value"), rows)


def print_parts(parts: Iterable[Part]) -> None:
    """They go to stderr, since stdout is for the JSON line."""
    from rich import table
    from rich.console import Console
    from rich.text import Text

    for part in parts:
        if isinstance(part, Note):
            print(_escaped("\n  ".join([part.heading, *part.lines])), file=sys.stderr)
            continue
        drawn = table.Table(title=Text(_escaped(part.title)), title_justify="left")
        for index, column in enumerate(part.columns):
            side: Any = "right" if index else "left"
            drawn.add_column(Text(_escaped(column)), justify=side, overflow="fold")
        for row in part.rows:
            drawn.add_row(*(Text(_escaped(cell)) for cell in row))
        Console(stderr=True, width=None if sys.stderr.isatty() else 120).print(drawn)


def _escaped(text: object) -> str:
    """A name may come from someone else's file, so its control codes must not reach a terminal."""
    lines = str(text).expandtabs().split("\n")
    return "\n".join(CONTROL.sub(lambda code: repr(code[0])[1:-1], line) for line in lines)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_parts([Table(title, columns, rows)])


def print_figures(title: str, result: Mapping[str, Any]) -> None:
    print_parts([figures_table(title, result)])


def parts_html(parts: Iterable[Part]) -> str:
    return "\n".join(_note(part) if isinstance(part, Note) else _table(part) for part in parts)


def as_html(text: object) -> str:
    # A notebook would read what lies between two dollar signs as maths.
    return html.escape(str(text)).replace("$", "<span>$</span>").replace("\n", "<br>")


def _note(note: Note) -> str:
    items = "".join(f"<li>{as_html(line)}</li>" for line in note.lines)
    return f"<p>{as_html(note.heading)}</p>" + (f"<ul>{items}</ul>" if items else "")


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        first, *rest = map(as_html, cells)
        others = "".join(f"<{tag}>{cell}</{tag}>" for cell in rest)
        return f'<tr><{tag} style="text-align:left">{first}</{tag}>{others}</tr>'

    head, body = row("th", table.columns), "".join(row("td", cells) for cells in table.rows)
    title = f"<p><b>{as_html(table.title)}</b></p>"
    return f"{title}<table><thead>{head}</thead><tbody>{body}</tbody></table>"


class Shown(dict[str, Any]):
    """A result as plain JSON, which a notebook shows as its command would."""

    def parts(self) -> Iterable[Part]:
        return [figures_table("Result", self)]

    def _repr_html_(self) -> str:
        return parts_html(self.parts())


def show_and_save(result: Shown, output: Path | None) -> None:
    try:
        steps = [lambda: print_parts(result.parts()), lambda: print_result(result)]
        # On a terminal, a long line of JSON would scroll the tables away.
        for step in reversed(steps) if sys.__stdout__ and sys.__stdout__.isatty() else steps:
            step()
    finally:  # The file is written even if stdout is closed, and the tables shown even if it fails.
        if output:
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")
