"""Writes the reference tables from the code: `python docs/generate.py`.

A table lies between the lines `<!-- table: NAME -->` and `<!-- end -->`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from envs.orbit.schema import WIDE
from envs.slay import climb_schema, manual, run_schema, schema
from envs.slay.content import CHARACTERS
from training.settings.schema import Settings, markdown_table

PAGES = sorted((Path(__file__).parent / "reference").glob("*.md"))


def blocks(layout: np.dtype, whose: str = "observation") -> str:
    spans = {name: schema.block(name, layout) for name in layout.names or ()}
    listed = (f"`{name}` {span.start}-{span.stop - 1}" for name, span in spans.items())
    return f"The {whose}'s blocks are {', '.join(listed)}.\n"


def fields(records: Mapping[str, Mapping[str, str]]) -> str:
    """Each record's fields in order, with their meanings."""
    return "\n".join(
        f"### {title}\n\n" + "".join(f"- `{name}`: {meaning}\n" for name, meaning in record.items())
        for title, record in records.items()
        if record
    )


def slay_fields(records: Mapping[str, Sequence[schema.Field]]) -> str:
    return fields(
        {
            f"The {kind} record": {each.name: each.meaning for each in record}
            for kind, record in records.items()
        }
    )


def more_blocks() -> str:
    layouts = {name.title(): schema.schema_for(name).LAYOUT for name in CHARACTERS[1:]}
    return "\n".join(blocks(layout, name) for name, layout in layouts.items())


def more_fields() -> str:
    """Those that the Ironclad's records lack."""
    records = schema.schema_for(CHARACTERS[-1]).FIELDS
    more = {kind: record[len(schema.FIELDS.get(kind, ())) :] for kind, record in records.items()}
    return slay_fields(more)


def orbit_fields() -> str:
    return fields(
        {
            f"{kind} in `{name}`": columns
            for name, block in WIDE.blocks.items()
            for kind, columns in (("Facts", block.facts), ("Signals", block.signals))
        }
    )


TABLES: dict[str, Callable[[], str]] = manual.TABLES | {
    "settings": lambda: markdown_table(Settings) + "\n",
    "fight_blocks": lambda: blocks(schema.LAYOUT),
    "fight_fields": lambda: slay_fields(schema.FIELDS),
    "more_blocks": more_blocks,
    "more_fields": more_fields,
    "run_blocks": lambda: blocks(run_schema.LAYOUT),
    "run_fields": lambda: slay_fields(run_schema.FIELDS),
    "climb_fields": lambda: slay_fields({"header": climb_schema.HEADER}),
    "orbit_fields": orbit_fields,
}

if __name__ == "__main__":
    for page in PAGES:
        page.write_text(manual.with_current_tables(page.read_text("utf-8"), TABLES), "utf-8")
