"""Runs many slots' searches side by side, and asks one network about all their leaves."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from envs.batch import Batch, check_listable
from envs.checks import checked_array
from envs.errors import SparringError
from envs.extension import engine
from envs.search.found import Found
from envs.search.settings import Settings
from envs.search.simulator import Copies, FoundChance

#: (observations by field, packed masks) -> (logits, values). The logits are [row, mask bit], or one
#: for each of `legal_pairs`. A value is the return that the seat which acts can expect.
Evaluate = Callable[[Mapping[str, np.ndarray], np.ndarray], tuple[np.ndarray, np.ndarray]]


def searched_rows(batch: Batch, slots: Any, seats: Any) -> tuple[np.ndarray, np.ndarray]:
    """A caller's slots and seats, checked, as those of `batch.searched`."""
    slots, seats = (
        checked_array(name, values, (np.size(slots),), "iu").astype(np.int64)
        for name, values in (("slots", slots), ("seats", seats))
    )
    if not ((slots >= 0) & (slots < batch.slots) & (seats >= 0) & (seats < batch.spec.seats)).all():
        raise SparringError(
            f"The batch has {batch.slots} slots of {batch.spec.seats} seats, and the search was "
            "given others. Pass those of buffers.acting.nonzero()."
        )
    return slots, np.ascontiguousarray(batch.searched_seats(slots, seats), np.int64)


class Search:
    """Making one raises, with the reason, if the batch cannot be searched."""

    def __init__(self, batch: Batch, settings: Settings | None = None) -> None:
        self.batch, self._games = batch, batch.searched
        check_listable(batch.spec)
        self._games.check_resampling()
        settings = Settings() if settings is None else settings
        self.settings = replace(settings, walks=min(settings.walks, self._games.max_walks))
        #: `evaluate` is given the first rows of these.
        self.observations: dict[str, np.ndarray] = {}
        self.masks = np.zeros((0, batch.spec.mask_bytes), np.uint8)
        self._forest: Any = None
        self._made_for: tuple[object, bool] | None = None

    def run(
        self,
        slots: np.ndarray,
        seats: np.ndarray,
        evaluate: Evaluate | None = None,
        seeds: np.ndarray | None = None,
    ) -> Found:
        """Searches for one acting seat of one slot a row. With no `evaluate`, play is random.

        A row's result follows from its seed, what its seat sees, and the tree that it has kept.
        """
        slots, seats = searched_rows(self.batch, *(given := (slots, seats)))
        seeds = np.zeros_like(slots) if seeds is None else seeds
        seeds = checked_array("seeds", seeds, slots.shape, "iu").astype(np.uint64)
        forest = self.prepare(guided=evaluate is not None)
        found = Found.allocate(self._games.spec, len(slots), forest.max_moves)
        for first in range(0, len(slots), forest.max_rows):
            rows = slice(first, first + forest.max_rows)
            try:
                self._search(forest, evaluate, slots[rows], seats[rows], seeds[rows])
            except FoundChance:
                forest.forget()
                return self.run(*given, evaluate, seeds)
            forest.write_results(found.arrays(rows))
        return found

    def forget(self) -> None:
        """Drops the kept trees, as one should when the network changes."""
        if self._forest is not None:
            self._forest.forget()

    def prepare(self, guided: bool = True) -> Any:
        """Checks the settings against the game, and allocates. `run` does so if need be."""
        games = self._games
        if self._made_for != (wanted := (games.forest_key, guided)):
            forest = games.forest(self.settings, guided) or self._python_forest(guided)
            rows = forest.max_leaves if guided else 0
            self.observations = {
                name: np.zeros((rows, *box.shape), box.dtype)
                for name, box in games.spec.fields.items()
            }
            self.masks = np.zeros((rows, games.spec.mask_bytes), np.uint8)
            self._forest, self._made_for = forest, wanted
        return self._forest

    def _search(self, forest: Any, evaluate: Evaluate | None, *rows: np.ndarray) -> None:
        forest.start(*rows)
        observations, masks, settle = self.observations, self.masks, self._games.settle
        scores = values = None
        while (count := forest.advance(scores, values, observations, masks)) >= 0:
            settle()
            if count and evaluate is not None:
                seen = {name: array[:count] for name, array in observations.items()}
                scores, values = evaluate(seen, masks[:count])
                scores = np.ascontiguousarray(scores, np.float32)
                values = np.ascontiguousarray(values, np.float32)

    def _python_forest(self, guided: bool) -> Any:
        games, spec = self._games, self._games.spec
        self.settings.script(())
        size = sum(array[0, 0].nbytes for array in games.buffers.observations.values())
        return engine().search.python_forest(
            Copies(games, self.settings),
            games.slots,
            spec.seats,
            spec.components,
            dict(spec.depends_on),
            size,
            guided,
            self.settings.native(),
            self.settings.simulations,
        )
