"""A user's Gymnasium vector env as a Batch.

All the envs of a vector env step at once, and it starts their episodes in its own way. So a slot
that has no game is given any legal action, and one whose reset takes a step waits for that step.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from envs.adapters.batch import picture_of, text_of, warn_of_default_cap
from envs.adapters.games import declared_limits, find_mask, narrow_seed, returned, stated_outcome
from envs.adapters.watchdog import BUILD_TIMEOUT_FACTOR, Watch, timeout_seconds
from envs.adapters.wrapped import reported_anyway, under_wrappers, with_tables
from envs.batch import Batch, Options, Seeds, View, Where
from envs.buffers import Buffers
from envs.checks import checked_actions, checked_seeds, checked_slot, chosen_slots
from envs.errors import SparringError, one_line
from envs.figures import Figures, VectorSums, join_figures
from envs.masks import flatten_mask, not_a_mask, sample_actions, split_mask
from envs.pictures import Picture
from envs.rewards import MAX_REWARD
from envs.spec import ACTION_MASK, DEFAULT_MAX_DECISIONS, Spec, pack_masks
from envs.translation import Translation, translate_spaces

NEXT_STEP, SAME_STEP = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP
OF_SINGLE_ENVS = SyncVectorEnv | AsyncVectorEnv
CLOSE_SECONDS = 1
SPACES = ("single_observation_space", "single_action_space", "num_envs")


class Vector:
    """One vector env, and what it last showed."""

    def __init__(self, env: Any) -> None:
        self.env, self._base = env, env.unwrapped
        self.name = env.spec.id if env.spec else type(self._base).__name__
        if missing := [name for name in SPACES if not hasattr(env, name)]:
            raise SparringError(f"{self.name} has no {missing[0]}. Set it in its __init__.")
        self.size, self.mode = int(env.num_envs), _autoreset_mode(env)
        #: Whether one env can be reset alone. A wrapper or a native env may ignore `reset_mask`.
        self.resets_each = self.mode is AutoresetMode.DISABLED or (
            type(env) in (SyncVectorEnv, AsyncVectorEnv)
        )
        self._masks = self._find_masks()
        #: Whether they are those of one of our vector envs, which no wrapper has replaced.
        self.has_games_masks = isinstance(getattr(self._masks, "__self__", None), View)
        #: The spec of the env inside, if that is one of ours.
        self.inner: Spec | None = None
        if isinstance(self._base, View):
            self.inner = self._base.game_spec()
        elif self._all_have("game_spec"):
            self.inner = self._base.call("game_spec")[0]

    def _all_have(self, name: str) -> bool:
        base = self._base
        return isinstance(base, OF_SINGLE_ENVS) and all(base.call("has_wrapper_attr", name))

    def _find_masks(self) -> Callable[[], Any] | None:
        for layer in self._layers():
            if hasattr(layer, "action_masks"):
                return layer.action_masks
        return partial(self._base.call, "action_masks") if self._all_have("action_masks") else None

    def _layers(self) -> Iterator[Any]:
        yield (layer := self.env)
        while layer is not self._base:
            yield (layer := layer.env)

    def step_limits(self) -> list[int]:
        limits = declared_limits(self.env) + ([self.inner.max_decisions] if self.inner else [])
        if isinstance(self._base, SyncVectorEnv):
            return limits + declared_limits(self._base.envs[0])
        specs = self._base.call("spec") if isinstance(self._base, AsyncVectorEnv) else ()
        return limits + [
            spec.max_episode_steps for spec in specs if spec and spec.max_episode_steps
        ]

    def reset(
        self, envs: np.ndarray | None, seeds: np.ndarray | None, options: Options
    ) -> tuple[Any, Any]:
        """Resets `envs`, or else all. `seeds` are by env."""
        seed: Any = None
        if seeds is not None and isinstance(self._base, View):
            seed = seeds.tolist()
        elif seeds is not None:
            seed = list(map(narrow_seed, seeds.tolist()))
            # Only Gymnasium's own are sure to take a seed for each env.
            if not isinstance(self._base, OF_SINGLE_ENVS):
                seed = seed[0 if envs is None else envs.argmax()]
        own = dict(options or {}) | ({} if envs is None else {"reset_mask": envs.copy()})
        return returned(self.env.reset(seed=seed, options=own or None), "reset")

    def masks(self, observations: Any, info: Any) -> Any:
        """As `one_env` takes them."""
        if self._masks is None:
            return find_mask(observations, info)
        return listed_masks(self._masks(), self.size)

    def game_masks(self) -> np.ndarray:
        """For one of our envs: its own, packed."""
        if isinstance(self._base, View):
            return self._base.packed_masks()
        return np.concatenate(self._base.call("packed_masks"))


def _autoreset_mode(env: Any) -> AutoresetMode:
    base = env.unwrapped
    declared = env.metadata.get("autoreset_mode", NEXT_STEP)
    # Gymnasium's own write their mode into metadata that all envs of a class share.
    mode = getattr(base, "autoreset_mode", declared) if env.metadata is base.metadata else declared
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise SparringError(
            f"The vector env's autoreset_mode is {mode!r}. Use a gymnasium.vector.AutoresetMode."
        ) from None


class Lanes:
    """Plays the first envs of a vector env as the slots of `out`, and any others for nothing."""

    def __init__(self, vector: Vector, spec: Spec, out: Buffers) -> None:
        self.vector, self.spec, self.out = vector, spec, out
        self.sums, self.count = VectorSums(reported_anyway(vector.inner)), len(out.elapsed)
        self._translation, size = Translation.of(spec), vector.size
        #: By env, where the vector env now stands: its observations and packed masks.
        self._shown: Any = None
        self._masks = np.zeros((size, spec.mask_bytes), np.uint8)
        self._all_allowed = pack_masks(np.ones(spec.mask_bits, np.bool_))
        #: By env. A live one has a slot's episode under way, and a waiting one is about to.
        self._live, self._waiting = np.zeros((2, size), np.bool_)
        #: By env. A fresh one shows a first position, and a due one will after its next step.
        self._fresh, self._due = np.zeros((2, size), np.bool_)
        self._decisions = np.zeros(size, np.int64)
        self.has_been_capped = False

    def _by_env(self, by_slot: np.ndarray) -> np.ndarray:
        if (spare := self.vector.size - self.count) == 0:
            return by_slot
        return np.concatenate([by_slot, np.zeros((spare, *by_slot.shape[1:]), by_slot.dtype)])

    def reset(self, where: np.ndarray, seeds: Seeds, options: Options) -> None:
        vector, envs = self.vector, self._by_env(where)
        seeds = None if seeds is None else self._by_env(seeds)
        is_plain = seeds is None and not options
        needed = envs & ~self._fresh if is_plain else envs
        is_alone = not ((self._live | self._waiting) & ~envs).any()
        if not needed.any():
            pass
        elif self._shown is None or (is_alone and not vector.resets_each):
            self._take_start(*vector.reset(None, seeds, options), np.ones_like(envs))
        elif vector.resets_each:
            self._take_start(*vector.reset(needed, seeds, options), needed)
        elif options or (envs & ~self._fresh & ~self._due).any():
            raise SparringError(
                "This vector env cannot reset one env while others play on. Reset them all, or "
                "make it with autoreset_mode=AutoresetMode.DISABLED."
            )
        self._live[envs], self._decisions[envs] = False, 0
        self._waiting |= envs
        self._clear(where)
        self.out.stats[where] = 0
        self._begin_episodes()

    def _take_start(self, observations: Any, info: Any, envs: np.ndarray) -> None:
        self._shown = observations
        self._masks[envs] = self._read_masks(observations, info, envs)[envs]
        self._fresh[envs], self._due[envs] = True, False

    def _begin_episodes(self) -> None:
        if (ready := self._waiting & self._fresh).any():
            self._waiting[ready], self._live[ready] = False, True
            self._show(ready, self._shown)

    def _clear(self, where: np.ndarray) -> None:
        out = self.out
        for array in (out.acting, out.rewards, out.elapsed, out.outcomes):
            array[where] = 0
        out.terminated[where] = out.truncated[where] = out.game_over[where] = False

    def step(self, actions: np.ndarray, where: np.ndarray) -> None:
        vector, out, playing = self.vector, self.out, self._live.copy()
        if ((playing | self._waiting) > self._by_env(where)).any():
            raise SparringError(
                "This vector env steps all its envs at once, and takes a step to reset one, so it "
                "cannot be used here. Make it with autoreset_mode=AutoresetMode.SAME_STEP."
                if self._waiting.any()
                else "A vector env steps all its envs at once. Step every slot that has a game."
            )
        rows = self._by_env(actions[:, 0])
        if not playing.all():
            if (stuck := self._due & ~playing).any() and vector.mode is AutoresetMode.DISABLED:
                self._take_start(*vector.reset(stuck, None, None), stuck)
            masks, rows = self._masks[~playing], rows.copy()
            rows[~playing] = sample_actions(self.spec, masks, np.zeros(rows[~playing].shape))
        result = vector.env.step(self._translation.actions.decode(rows))
        observations, rewards, terminated, truncated, info = returned(result, "step")
        rewards = self._column(rewards, "rewards", np.float64)
        terminated = self._column(terminated, "terminations", np.bool_)
        ended = terminated | self._column(truncated, "truncations", np.bool_)
        if not (np.abs(rewards[playing]) <= MAX_REWARD).all():
            raise SparringError("A reward is a NaN, or is too large for float32. Correct the env.")
        is_same_step = vector.mode is SAME_STEP
        if not is_same_step and ("final_obs" in info or "final_observation" in info):
            raise SparringError(
                'Its info has final_obs, so it resets in the same step. Set metadata["autoreset_'
                'mode"] to AutoresetMode.SAME_STEP.'
            )
        self._shown = observations
        self._fresh = ended.copy() if is_same_step else self._due & ~ended
        self._due = ended & (not is_same_step)
        self._masks = self._read_masks(observations, info, ~self._due)
        self._decisions += playing

        self._clear(where)
        slots = playing[: self.count]
        out.rewards[slots, 0], out.elapsed[slots] = rewards[playing], 1
        over = ended & playing
        self._show(playing & ~over if is_same_step else playing, observations, terminated)
        self.sums.add(info, playing & ~over if is_same_step else playing, over)
        if over.any():
            if is_same_step:
                self._show_final(over, terminated, info.get("final_obs"))
                if not isinstance(info := info.get("final_info", {}), Mapping):
                    raise SparringError(
                        "Its final_info is no dict. Give it an array by env under each key."
                    )
                self.sums.add(info, over, over)
            self._end(over, terminated, info)
        if (capped := self._live & (self._decisions >= self.spec.max_decisions)).any():
            self._end(capped, np.zeros_like(capped), {})
            # Where it cannot be reset alone, its next episode goes on from here.
            self._fresh[capped], self.has_been_capped = not vector.resets_each, True
        self._begin_episodes()

    def _column(self, values: Any, name: str, dtype: type) -> np.ndarray:
        array = np.asarray(values)
        if array.size != self.vector.size or array.dtype.kind not in "biuf":
            raise SparringError(f"Its {name} are {values!r:.60}. Give one for each env.")
        return array.astype(dtype).ravel()

    def _read_masks(self, observations: Any, info: Any, needed: np.ndarray) -> np.ndarray:
        """Packed, by env. An env that has none, and needs none, is allowed anything."""
        spec, size = self.spec, self.vector.size
        if spec.wraps and self.vector.has_games_masks:
            return np.where(needed[:, None], self.vector.game_masks(), self._all_allowed)
        if (masks := self.vector.masks(observations, info)) is None:
            return np.tile(self._all_allowed, (size, 1))
        given = np.ones(size, np.bool_)
        if masks is info.get(ACTION_MASK):
            given = np.asarray(info.get(f"_{ACTION_MASK}", given))
        is_flat = isinstance(masks, np.ndarray) and masks.dtype != object
        if is_flat and masks.size == size * spec.flat_mask_bits:
            flat = (masks != 0).reshape(size, -1)
            if masks.dtype != np.bool_ and (odd := masks.ravel() != flat.ravel()).any():
                raise not_a_mask(masks.ravel()[odd][0])
        else:
            flat = np.ones((size, spec.flat_mask_bits), np.bool_)
            for env in np.flatnonzero(given & needed).tolist():
                if (own := one_env(masks, env, size)) is not None:
                    flat[env] = flatten_mask(self._translation.flat_mask(own), flat.shape[1])
        flat[~(given & needed)] = True
        if not all(part.any(axis=1).all() for part in split_mask(spec, flat)):
            raise SparringError("An action mask is empty. Allow an action, or end the episode.")
        if not spec.depends_on:
            return pack_masks(flat)
        return with_tables(spec, flat, self.vector.game_masks())

    def _show(self, envs: np.ndarray, observations: Any, unread: Any = np.False_) -> None:
        """`unread` marks the observations that end an episode for good, and so may be anything."""
        out, size, slots = self.out, self.vector.size, envs[: self.count]
        chosen: Any = slice(None) if envs.all() else envs
        places: Any = chosen if isinstance(chosen, slice) else slots
        for leaf in self._translation.leaves:
            array = out.observations[leaf.field]
            values = leaf.encode_each(observations, size, chosen, array.dtype)
            if array.dtype.kind == "f" and not np.isfinite(values).all():
                is_bad = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
                if (is_bad & (envs & ~unread)[chosen]).any():
                    raise SparringError(f"The {leaf.field} holds a NaN. Correct the env.")
            array[places, 0] = values
        out.masks[places, 0], out.acting[places] = self._masks[chosen], True

    def _show_final(self, envs: np.ndarray, terminated: np.ndarray, final: Any) -> None:
        if final is None and (envs & ~terminated).any():
            raise SparringError(
                "It truncated an episode and reset in the same step, but its info has no "
                "final_obs, which the critic needs. Add it."
            )
        for env in np.flatnonzero(envs).tolist() if final is not None else ():
            own = one_env(final, env, self.vector.size)
            for name, values in self._translation.fields(own).items():
                self.out.observations[name][env, 0] = values
            self.out.masks[env, 0] = self._all_allowed

    def _end(self, envs: np.ndarray, terminated: np.ndarray, info: Mapping[str, Any]) -> None:
        out, inner, slots = self.out, self.vector.inner, np.flatnonzero(envs)
        self._live[envs], out.acting[slots] = False, False
        out.terminated[slots], out.truncated[slots] = terminated[slots], ~terminated[slots]
        out.game_over[slots] = True
        if "is_success" in info or "outcome" in info:
            for slot in slots.tolist():
                own = {
                    key: info[key][slot]
                    for key in ("is_success", "outcome")
                    if _has(info, key, slot)
                }
                out.outcomes[slot] = stated_outcome(own) or 0
        if inner is None or "game_over" not in info:
            return
        # A wrapper that cuts an episode short ends its game.
        out.game_over[slots] = np.asarray(info["game_over"])[slots] | out.truncated[slots]
        for column, stat in enumerate(inner.stats):
            if stat in info:
                values, names = np.asarray(info[stat])[slots].tolist(), inner.labels.get(stat)
                if names is not None:
                    values = [names.index(value) if value in names else -1 for value in values]
                out.stats[slots, column] = values


def _has(info: Mapping[str, Any], key: str, env: int) -> bool:
    return key in info and (f"_{key}" not in info or bool(info[f"_{key}"][env]))


def one_env(batched: Any, env: int, count: int) -> Any:
    """One of `count` envs' part of a vector env's observations or masks, or of a list by env."""
    if isinstance(batched, Mapping):
        own = (key for key in batched if not (str(key)[:1] == "_" and str(key)[1:] in batched))
        return {key: one_env(batched[key], env, count) for key in own if _has(batched, key, env)}
    if isinstance(batched, tuple):
        return tuple(one_env(part, env, count) for part in batched)
    if batched is None:
        return None
    if ((len(batched),) if isinstance(batched, list) else np.shape(batched)[:1]) != (count,):
        raise SparringError(
            f"The observations or the masks do not all have {count} rows. Give each env one row "
            "of both."
        )
    return batched[env]


def listed_masks(masks: Any, count: int) -> Any:
    """A tuple has a mask for each env, as `call` gives them, unless its parts have a row each."""
    is_by_env = isinstance(masks, tuple) and len(masks) == count and not _has_rows(masks, count)
    return list(masks) if is_by_env else masks


def _has_rows(masks: Any, count: int) -> bool:
    if isinstance(masks, Mapping | tuple):
        parts = masks.values() if isinstance(masks, Mapping) else masks
        return all(_has_rows(part, count) for part in parts if part is not None)
    return isinstance(masks, np.ndarray) and masks.ndim > 1 and len(masks) == count


class VectorBatch(Batch):
    """`first`, and as many more of `build()` as it takes to have `slots` envs."""

    is_lockstep = True

    def __init__(
        self,
        build: Callable[[], Any],
        first: VectorEnv,
        slots: int,
        max_decisions: int | None = None,
        keeps_game: bool = True,
    ) -> None:
        self.slots, self.name, self.first_env = slots, "The vector env", first
        self._seconds, self._busy, self._steps = timeout_seconds(), np.zeros(1, np.int64), 0
        self._closing = ExitStack()
        with self._closing, Watch(self._seconds * BUILD_TIMEOUT_FACTOR, self._busy, self._fault):
            self._closing.callback(_close, first)
            self._vectors = vectors = [Vector(first)]
            for self._busy[0] in range(1, math.ceil(slots / vectors[0].size)):
                self._closing.callback(_close, env := build())
                vectors.append(Vector(env))
            if len({id(vector.env.unwrapped) for vector in vectors}) < len(vectors):
                raise SparringError(
                    "The env builder returns the same vector env each time. Build a new one in "
                    "it, or pass the vector env itself."
                )
            self._read_spec(vectors[0], max_decisions, keeps_game)
            self._closing = self._closing.pop_all()
        self.render_fps = first.metadata.get("render_fps") or Batch.render_fps
        self.resets_each = vectors[0].resets_each or slots == 1
        self.may_wait = vectors[0].mode is NEXT_STEP and not self.resets_each
        self.buffers, self._started = Buffers.allocate(self.spec, slots), np.zeros(slots, np.bool_)
        size = self.envs_together = vectors[0].size
        self._spans = [slice(start, start + size) for start in range(0, slots, size)]
        self._lanes = [
            Lanes(vector, self.spec, self.buffers.part(span))
            for vector, span in zip(vectors, self._spans, strict=True)
        ]

    def _read_spec(self, vector: Vector, max_decisions: int | None, keeps_game: bool) -> None:
        env, limits, self.name = vector.env, vector.step_limits(), vector.name
        spec = translate_spaces(env.single_observation_space, env.single_action_space)
        spec = replace(spec, max_decisions=max_decisions or max([DEFAULT_MAX_DECISIONS, *limits]))
        self.spec = under_wrappers(spec, vector.inner, keeps_game)
        self._cap_is_default = not max_decisions and spec.max_decisions not in limits

    def use_buffers(self, buffers: Buffers) -> None:
        super().use_buffers(buffers)
        for lanes, span in zip(self._lanes, self._spans, strict=True):
            lanes.out = buffers.part(span)

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        where, seeds = chosen_slots(self, where), checked_seeds(self, seeds)
        with self._naming_faults(where):
            for lanes, span in self._in_turn(where):
                lanes.reset(where[span], None if seeds is None else seeds[span], options)

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        where = chosen_slots(self, where)
        actions = checked_actions(self, actions, where, self._started)
        self._steps += 1
        with self._naming_faults(where):
            for lanes, span in self._in_turn(where):
                lanes.step(actions[span], where[span])
                if lanes.has_been_capped and self._cap_is_default:
                    warn_of_default_cap(self.name)

    def _in_turn(self, where: np.ndarray) -> Iterator[tuple[Lanes, slice]]:
        for lanes, span in zip(self._lanes, self._spans, strict=True):
            if where[span].any():
                self._busy[0] = span.start
                yield lanes, span

    @contextmanager
    def _naming_faults(self, where: np.ndarray) -> Iterator[None]:
        """After a fault, all the slots of the call need a reset."""
        self._started[where] = False
        with Watch(self._seconds, self._busy, self._fault):
            try:
                yield
            except SparringError as error:
                raise self._fault(0, str(error)) from error
            except Exception as error:
                error.add_note(str(self._fault(0, "The env raised this.")))
                raise
        self._started[where] = True

    def _fault(self, slot: int, cause: str) -> SparringError:
        return SparringError(f"{self.name}, step {self._steps}: {cause}")

    def take_figures(self) -> Figures:
        return join_figures(lanes.sums.take() for lanes in self._lanes)

    def check_resampling(self) -> None:
        raise SparringError(
            f"{self.name} is a vector env, whose games cannot be copied one by one, so it cannot "
            "be searched or forked. Pass a function that builds one of its envs."
        )

    @property
    def search_settings(self) -> Mapping[str, Any]:  # type: ignore[override]
        self.check_resampling()
        return {}

    def _rendering(self, slot: int) -> tuple[str, str | None, Callable[[], Any]]:
        number, own = divmod(checked_slot(self, slot), self.envs_together)
        env = self._vectors[number].env
        return self.name, env.render_mode, lambda: env.render()[own]

    def render(self, slot: int) -> str:
        return text_of(*self._rendering(slot))

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return picture_of(*self._rendering(slot))

    def close(self) -> None:
        self._closing.close()


def _close(env: VectorEnv) -> None:
    if not isinstance(env.unwrapped, AsyncVectorEnv):
        return env.close()
    try:
        env.close(timeout=CLOSE_SECONDS)  # It would wait for ever for a step that has hung.
    except (OSError, EOFError):  # One of its processes has died.
        for process in env.unwrapped.processes:
            process.kill()
            process.join()
        env.unwrapped.closed = True


class _Unstarted(VectorEnv):
    """Stands in for an `AsyncVectorEnv`, whose processes cannot be copied."""

    def __init__(self, env: AsyncVectorEnv) -> None:
        kept = ("shared_memory", "copy", "observation_mode", "autoreset_mode")
        self.start = partial(AsyncVectorEnv, env.env_fns, **{n: getattr(env, n) for n in kept})


class CopiesOf:
    """A builder of copies of a vector env, since training and validation each need their own."""

    def __init__(self, env: VectorEnv) -> None:
        base = env.unwrapped
        self.__name__ = env.spec.id if env.spec else type(base).__name__
        self._base = _Unstarted(base) if isinstance(base, AsyncVectorEnv) else None
        try:
            self._env = deepcopy(env, {id(base): self._base} if self._base else {})
        except Exception as error:
            raise SparringError(
                f"The vector env cannot be copied ({one_line(error)}), and training and validation "
                "each need their own. Pass a function that builds it."
            ) from error

    def __call__(self) -> VectorEnv:
        return deepcopy(self._env, {id(self._base): self._base.start()} if self._base else {})
