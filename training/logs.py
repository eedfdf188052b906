"""Where a run's metrics go: metrics.jsonl, TensorBoard and Weights & Biases."""

from __future__ import annotations

import contextlib
import functools
import re
import threading
import time
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple, Self

from stable_baselines3.common.logger import Image, KVWriter, Logger, TensorBoardOutputFormat
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboard.plugins.text.summary_v2 import text_pb
from torch.utils.tensorboard.summary import custom_scalars

from envs.errors import SparringError, one_line
from envs.options import show
from envs.pictures import Picture
from envs.spec import Spec
from evaluation.breakdowns import breakdown_figures, breakdown_tables
from evaluation.display import Table
from evaluation.results import Results
from training.opponents import picks_by_rating, self_weight
from training.run import Run
from training.runs.atomic import naming_failures
from training.settings.schema import ALPHAZERO, PPO, Settings
from training.settings.stored import comparable, store

Row = dict[str, float]
#: TensorBoard's first tab groups cards by the start of their tags, in alphabetical order. So the
#: main metrics are written a second time, under these sections, which sort ahead of the raw tags.
OVERVIEW, GAME, THROUGHPUT = "1 Overview", "2 The game", "3 Throughput"
#: By algorithm.
HEALTH = {PPO: "4 PPO health", ALPHAZERO: "4 AlphaZero health"}
WEAK_SPOTS = "5 Weak spots"
KEEPS_ENTROPY = {PPO: "ppo_ent_coef", ALPHAZERO: "prior_temperature"}
NOT_MEASURED = {PPO: ("search_kl",), ALPHAZERO: ("approx_kl", "clip_fraction")}


class Logs(contextlib.ExitStack):
    """What callbacks record in `logger` goes to the same places as the run's own metrics."""

    def __init__(self, run: Run, spec: Spec, has_opponent: bool) -> None:
        super().__init__()
        self._run, self._cards = run, list(_cards(spec, has_opponent, run.settings))
        self._card_for = functools.cache(self._find_card)

    def __enter__(self) -> Self:
        run, outputs = self._run, list[KVWriter]()
        with contextlib.ExitStack() as stack:
            if run.settings.log_to_wandb:
                outputs.append(stack.enter_context(contextlib.closing(_Wandb(run))))
            stack.enter_context(_quiet_writer_thread())
            with naming_failures(run.tensorboard):
                board: Any = TensorBoardOutputFormat(str(run.tensorboard))
                stack.callback(_close_quietly, board)
                self._events = board.writer.file_writer
                # This hides the points that an earlier launch wrote after the checkpoint.
                restart = Event(session_log=SessionLog(status=SessionLog.START))
                self._events.add_event(restart, step=run.progress.steps + 1)
                self._add(_custom_scalars(self._cards))
                self._add(_settings_table(comparable(run.stored)))
            self.logger = Logger(str(run.tensorboard), [*outputs, board])
            self.push(stack.pop_all())
        return self

    def add_picture(self, picture: Picture) -> None:
        self.logger.record(f"{OVERVIEW}/a recent game", Image(picture.pixels(), "HWC"))

    def add_breakdowns(self, results: Results) -> None:
        """A validation's tables, and each label's figures, which are too many for metrics.jsonl."""
        breakdowns, kinds = results.breakdowns(), [each.kind for each in results.tallies]
        summary = Summary()
        for table in breakdown_tables(breakdowns, kinds, whole=True):
            summary.MergeFrom(_text(f"{WEAK_SPOTS}/by {table.columns[0]}", table))
        for kind in kinds:
            for figure, label, value in breakdown_figures(breakdowns[kind.by], kind):
                tag = f"{WEAK_SPOTS}: {figure} by {kind.by}/{label}"
                summary.value.add(tag=tag, simple_value=value)
        if summary.value:
            with naming_failures(self._run.tensorboard):
                self._add(summary)

    def record(self, row: Row) -> None:
        recorded: dict[str, Any] = self.logger.name_to_value
        from_callbacks = {key: float(v) for key, v in recorded.items() if isinstance(v, Real)}
        self._run.metrics.append(from_callbacks | row)
        # One event for the whole row is far cheaper than the logger's one for each metric.
        summary = Summary()
        for key, value in row.items():
            self.logger.record(key, value, exclude="tensorboard")
            summary.value.add(tag=key, simple_value=value)
            if card := self._card_for(key):
                summary.value.add(**card, simple_value=value)
                card.pop("metadata", None)  # TensorBoard keeps a tag's first.
        with naming_failures(self._run.tensorboard):
            self._add(summary)
            self.logger.dump(self._run.progress.steps)

    def _find_card(self, key: str) -> dict[str, Any] | None:
        for card in self._cards:
            if match := re.match(card.pattern, key):
                tag = f"{card.section}/{card.title.replace('*', ''.join(match.groups()))}"
                return {"tag": tag, "metadata": SummaryMetadata(summary_description=card.about)}
        return None

    def _add(self, summary: Summary) -> None:
        self._events.add_summary(summary, self._run.progress.steps, time.time())


class Card(NamedTuple):
    section: str
    #: A metric with a `*` gets a card for each match, which replaces the title's `*`.
    title: str
    metric: str
    about: str = ""
    #: Whether its metrics are sure to come and share a scale, as a chart of them all needs.
    charted: bool = True

    @property
    def pattern(self) -> str:
        return re.escape(self.metric).replace(r"\*", "(.*)") + "$"


def _cards(spec: Spec, has_opponent: bool, settings: Settings) -> Iterator[Card]:
    sampled, greedy = "In training games, with sampled actions.", "On validation seeds."
    picks, by_rating = " It picks the best model.", picks_by_rating(settings)
    if self_weight(settings):
        about = "Elo against past snapshots. The first policy has 0."
        yield Card(OVERVIEW, "rating", "rating/elo", about + picks * by_rating)
        yield Card(OVERVIEW, "rated games: * rate", "rating/*_rate", "Against past snapshots.")
    if has_opponent:
        yield Card(OVERVIEW, "win rate against *", "win_rate_against/*", sampled)
        yield Card(OVERVIEW, "validation win rate against *", "eval/win_rate_against/*", greedy)
    else:
        yield Card(OVERVIEW, "win rate", "game/win_rate", sampled)
        yield Card(OVERVIEW, "validation win rate", "eval/win_rate", greedy)
    if not by_rating:
        yield Card(OVERVIEW, "validation score", "eval/score", greedy + picks)
    for stat in spec.stats:
        if stat not in spec.labels:
            yield Card(GAME, stat.replace("_", " "), f"game/{stat}", "The mean, as games end.")
    if has_opponent:
        yield Card(GAME, "draw rate", "game/draw_rate", sampled)
    own = "From the env's info"
    yield Card(GAME, "* at the end", "final_info/*", f"{own}, as episodes end.", charted=False)
    yield Card(GAME, "* each step", "info/*", f"{own}: the mean over steps.", charted=False)
    yield Card(GAME, "episode return", "episode/return")
    yield Card(GAME, "episode length", "episode/length")
    yield Card(THROUGHPUT, "steps a second", "steps_per_s", "Of all the time that training takes.")
    yield Card(THROUGHPUT, "seconds collecting", "collect/seconds", "For each update.")
    yield Card(THROUGHPUT, "seconds in the envs", "collect/env_seconds", "Part of collecting.")
    yield Card(THROUGHPUT, "seconds optimising", "train/seconds", "For each update.")
    yield Card(THROUGHPUT, "memory in use: *", "memory/*")
    algorithm = settings.algorithm
    for title, metric, about in (
        ("entropy", "entropy", f"If it collapses early, raise {KEEPS_ENTROPY[algorithm]}."),
        ("approximate KL", "approx_kl", "If it stays above about 0.03, lower policy_lr."),
        ("KL from the search", "search_kl", "What AlphaZero's policy has left to learn from it."),
        ("clip fraction", "clip_fraction", "If it stays above about 0.3, lower policy_lr."),
        ("explained variance", "explained_variance", "It nears 1 as the critic learns."),
        ("value loss", "value_loss", ""),
        ("gradient norm", "grad_norm", "Before clipping."),
        ("learning rate", "policy_lr", ""),
    ):
        if metric not in NOT_MEASURED[algorithm]:
            yield Card(HEALTH[algorithm], title, f"train/{metric}", about)
    if has_opponent:
        for by, title in (("seat", "in seat"), ("opponent", "against")):
            metric = f"eval/win_rate_by_{by}/*"
            yield Card(WEAK_SPOTS, f"win rate {title} *", metric, greedy, charted=False)


def _custom_scalars(cards: list[Card]) -> Summary:
    """The layout of the Custom Scalars tab, where all of a card's metrics share one chart."""
    sections: dict[str, dict[str, Any]] = {}
    for card in (card for card in cards if card.charted):
        charts = sections.setdefault(card.section, {})
        charts[card.title.replace("*", "each")] = ["Multiline", [card.pattern]]
    return custom_scalars(sections)


def _settings_table(used: Mapping[str, Any]) -> Summary:
    """A table, with those that differ from the general defaults first."""
    usual = store(Settings())
    rows = (
        (name, show(used[name]), "" if used[name] == usual[name] else show(usual[name]))
        for name in sorted(used, key=lambda name: used[name] == usual[name])
    )
    return _text("settings", Table("", ("Setting", "Value", "General default"), rows))


def _text(tag: str, table: Table) -> Summary:
    lines = [[_as_text(str(cell)) for cell in row] for row in (table.columns, *table.rows)]
    lines.insert(1, ["---"] * len(table.columns))
    return text_pb(tag, "\n".join(f"| {' | '.join(line)} |" for line in lines))


def _as_text(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 .,]", lambda mark: f"&#{ord(mark[0])};", text)


@contextlib.contextmanager
def _quiet_writer_thread() -> Iterator[None]:
    """On a full disk TensorBoard's thread prints a traceback, of the error that `flush` raises."""
    outer = threading.excepthook

    def hook(raised: threading.ExceptHookArgs) -> None:
        is_writer = type(raised.thread).__module__.startswith("tensorboard.")
        if not (is_writer and isinstance(raised.exc_value, OSError)):
            outer(raised)

    threading.excepthook = hook
    try:
        yield
    finally:
        if threading.excepthook is hook:
            threading.excepthook = outer


def _close_quietly(board: TensorBoardOutputFormat) -> None:
    with contextlib.suppress(OSError):  # A full disk has been reported already.
        board.close()


class _Wandb(KVWriter):
    """Sends the metrics and the stored settings, which hold no secret, and nothing else."""

    def __init__(self, run: Run) -> None:
        import wandb

        settings = run.settings
        # By default it also captures the command line, the console, the script and its git diff.
        private = wandb.Settings(
            console="off",
            x_disable_meta=True,
            save_code=False,
            disable_code=True,
            disable_git=True,
            disable_job_creation=True,
            silent=not settings.verbose,
        )
        try:
            self._run = wandb.init(
                project=settings.wandb_project_name,
                group=settings.wandb_group_name,
                name=settings.wandb_run_name or run.path.resolve().name,
                id=run.id,
                resume="allow",
                dir=str(run.path),
                settings=private,
            )
        except wandb.Error as error:
            raise SparringError(
                f"wandb did not start: {one_line(error)}. Run wandb login, or set "
                "WANDB_MODE=offline."
            ) from error
        self._run.config.update(comparable(run.stored), allow_val_change=True)
        # wandb's own step can only rise, and a resumed run may go back to its checkpoint.
        self._run.define_metric("*", step_metric="steps")

    def write(self, key_values: Mapping[str, Any], key_excluded: Any, step: int = 0) -> None:
        numbers = {key: each for key, each in key_values.items() if isinstance(each, int | float)}
        self._run.log(numbers | {"steps": step})

    def close(self) -> None:
        self._run.finish()
