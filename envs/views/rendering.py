"""How every view shows a game: `render`, and its display in a notebook."""

from __future__ import annotations

import html
from typing import Any

from envs.batch import Batch
from envs.errors import SparringError, unknown

RENDER_MODES = ["ansi", "rgb_array"]


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise unknown("render_mode", mode, RENDER_MODES)
    return mode


def render_metadata(batch: Batch | type[Batch] = Batch) -> dict[str, Any]:
    return {"render_modes": RENDER_MODES, "render_fps": batch.render_fps}


def render_slot(batch: Batch, slot: int, mode: str | None) -> Any:
    """With no mode, text."""
    return batch.picture(slot).pixels() if mode == "rgb_array" else batch.render(slot)


class Displayed:
    """A notebook shows the first slot's picture, and the spaces where there is none."""

    batch: Batch

    def _repr_png_(self) -> bytes | None:
        out = self.batch.buffers
        if not (out.acting[0].any() or out.ended[0]):
            return None
        try:
            return self.batch.picture(0).png()
        except SparringError:
            return None

    def _repr_html_(self) -> str | None:
        # A notebook prefers HTML to a picture.
        if self._repr_png_() is not None:
            return None
        return f"<p><b>{html.escape(str(self))}</b>: {html.escape(self.batch.spec.describe())}</p>"
