"""The network of slay/Combat-v2.

Each card in hand and each monster becomes a token. The tokens and the player's numbers feed a
trunk, and one of three heads scores each legal action from the tokens that it points at. On the
CPU, only the cards, monsters and actions that are there are computed, which is most of the speed.
"""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from envs.slay import schema
from envs.slay.content import IRONCLAD
from envs.slay.schema import CANDIDATE_SLOTS, FIRST_PICK, HAND_SLOTS, MONSTER_SLOTS, Schema
from envs.spec import OBSERVATION
from training.games.slay_layers import (
    MAX_INPUT,
    TRUNK_PER_TOKEN,
    Numbers,
    Pointer,
    SlayNetwork,
    Table,
    columns,
    typical,
)
from training.networks.base import Observations
from training.networks.kernels import in_graph
from training.networks.operators import (
    Layer,
    Projection,
    Term,
    encode,
    encode_at,
    encode_slots,
    layers_of,
    match,
    mlp,
    mlp_with_heads,
    pick,
    take,
)
from training.networks.pointer import NONE, Item
from training.networks.recall import recall
from training.networks.settings import NetworkSettings

TYPICAL_POWER = 3


class Slots(nn.Module):
    """A layer over `slots` records that are laid out as `first` is, from there on."""

    def __init__(self, first: np.ndarray | np.void, slots: int) -> None:
        super().__init__()
        indices = np.frombuffer(first.tobytes(), schema.FEATURE).tolist()
        self.shape = slots, len(indices)
        self.block = slice(indices[0], indices[0] + slots * len(indices))

    def records(self, features: Tensor) -> Tensor:
        return features[:, self.block].unflatten(1, self.shape)


class Tokeniser(Slots):
    def __init__(self, layout: Schema, name: str, kind: str, more: list[int], width: int) -> None:
        super().__init__(layout.INDEX[name][0], len(layout.INDEX[name]))
        self.numbers = Numbers(typical(layout, kind) + more, width)
        # A record's indices come before its numbers.
        indices = [field.name for field in layout.FIELDS[kind] if not field.typical]
        self.tables = nn.ModuleList(Table(len(layout.NAMES[index]), width) for index in indices)

    def operands(self) -> tuple[Projection, list[Term]]:
        terms = [Term(cast(Table, table).weight, at) for at, table in enumerate(self.tables)]
        return self.numbers.projection(), terms

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """[N, slot, width], which is zero in an empty slot, and each row's sum."""
        return encode_slots(self.records(features), *self.operands())


def card_tokens(layout: Schema, width: int) -> Tokeniser:
    return Tokeniser(layout, "hand", "card", [], width)


def monster_tokens(layout: Schema, width: int) -> Tokeniser:
    powers = [TYPICAL_POWER] * len(layout.NAMES["monster_power"])
    return Tokeniser(layout, "monsters", "monster", powers, width)


class Seen(NamedTuple):
    features: Tensor
    hand: Tensor
    monsters: Tensor
    trunk: Tensor
    #: The normal head's shift and query.
    projected: Tensor
    values: Tensor


def normal_items(layout: Schema) -> list[Item]:
    """The actions before the selections. Each case is a card in hand, another subject, a target and
    the start of an aim. It depends on whether the card needs a target, or on the potion.
    """
    index, potions, items = layout.INDEX, len(layout.NAMES["potion"]), []
    for action in range(FIRST_PICK):
        slot, target = divmod(action, MONSTER_SLOTS)
        if action < schema.FIRST_POTION:
            card = index["hand"][slot]
            column, aim = card["targeted"], int(card["aims"][target][0])
            cases = [(slot, NONE, NONE, NONE), (slot, NONE, target, aim)]
        elif action < schema.FIRST_DISCARD:
            column = index["potions"][slot - HAND_SLOTS]
            aimed = dict.fromkeys(layout.TARGETED_POTIONS, target)
            cases = [(NONE, potion, aimed.get(potion, NONE), NONE) for potion in range(potions)]
        elif action < schema.END_TURN:
            column = index["potions"][action - schema.FIRST_DISCARD]
            cases = [(NONE, potions + potion, NONE, NONE) for potion in range(potions)]
        else:  # Relic 0 is never held.
            column, cases = index["relics"][0], [(NONE, 2 * potions, NONE, NONE)]
        items.append(Item(int(column), cases))
    return items


def action_cases(layout: Schema) -> dict[str, np.ndarray]:
    """`normal_items` as tables, in which one more item stands for every selection."""
    items = normal_items(layout)
    items.append(Item(items[-1].column, [(NONE,) * 4]))
    counts = np.array([len(item.cases) for item in items], np.int64)
    cases = np.array([case for item in items for case in item.cases], np.int64)
    by_action = np.minimum(np.arange(schema.ACTIONS), FIRST_PICK)
    names = "case_card", "case_other", "case_target", "case_aim"
    return dict(zip(names, cases.T.copy(), strict=True)) | {
        "case_feature": np.array([item.column for item in items], np.int64)[by_action],
        "first_case": (counts.cumsum() - counts)[by_action],
    }


class NormalHead(nn.Module):
    """Cards, potions and ending the turn: a subject, a target, and what one does to the other."""

    case_feature: Tensor
    first_case: Tensor
    case_card: Tensor
    case_other: Tensor
    case_target: Tensor
    case_aim: Tensor

    def __init__(self, layout: Schema, trunk: int, width: int, deep: bool) -> None:
        super().__init__()
        # The subjects that are not cards: using each potion, discarding it, and ending the turn.
        self.others = Table(2 * len(layout.NAMES["potion"]) + 1, width)
        self.card = nn.Linear(width, width) if deep else nn.Identity()
        self.monster = nn.Linear(width, width)
        self.aim = Numbers(typical(layout, "aim"), width, bias=False)
        self.pointer = Pointer(trunk, width, deep)
        for name, table in action_cases(layout).items():
            self.register_buffer(name, torch.from_numpy(table), persistent=False)

    def forward(self, seen: Seen, rows: Tensor, actions: Tensor) -> Tensor:
        cases = pick(seen.features, rows, self.case_feature.index_select(0, actions))
        cases = cases + self.first_case.index_select(0, actions)
        shift, query = self.pointer.split(seen.projected)
        terms = [
            Term(shift),
            Term(mlp(seen.hand, layers_of(self.card)), self.case_card.index_select(0, cases)),
            Term(self.others.weight, self.case_other.index_select(0, cases)),
            Term(
                mlp(seen.monsters, [Layer(self.monster)]), self.case_target.index_select(0, cases)
            ),
        ]
        aims = self.case_aim.index_select(0, cases)
        vectors = encode_at(seen.features, rows, aims, self.aim.projection(), terms, relu=True)
        return self.pointer.score(vectors, query, rows)


class CardPicker(Slots):
    """Scores the cards of a block for the task of a selection: [N, slot]."""

    def __init__(self, layout: Schema, name: str, slots: int, trunk: int, width: int) -> None:
        super().__init__(layout.INDEX[name][0], slots)
        sizes = typical(layout, "card" if name == "hand" else "candidate")
        self.card, self.numbers = Table(len(layout.NAMES["card"]), width), Numbers(sizes, width)
        self.task = Table(len(layout.NAMES["task"]), trunk, spread=1)
        self.pointer = Pointer(trunk, width, deep=False)

    def forward(self, features: Tensor, trunk: Tensor, tasks: Tensor) -> Tensor:
        situation = trunk + self.task.weight.index_select(0, tasks)
        shift, query = self.pointer.split(mlp(situation, [Layer(self.pointer.project)]))
        terms = [Term(self.card.weight, 0), Term(shift)]
        vectors = encode(self.records(features), self.numbers.projection(), terms, relu=True)
        return (vectors * query.unsqueeze(1)).sum(2)


class SingleSelectHead(nn.Module):
    """Skipping points at an empty candidate, which learns a vector of its own."""

    def __init__(self, layout: Schema, trunk: int, width: int) -> None:
        super().__init__()
        self.picker = CardPicker(layout, "candidates", CANDIDATE_SLOTS, trunk, width)

    def forward(self, features: Tensor, trunk: Tensor, tasks: Tensor) -> Tensor:
        return self.picker(features, trunk, tasks)


class MultiSelectHead(nn.Module):
    """Scores each card that a subset can hold: those in hand, or those that a Scry shows."""

    def __init__(self, layout: Schema, trunk: int, width: int) -> None:
        super().__init__()
        self.picker = CardPicker(layout, "hand", HAND_SLOTS, trunk, width)
        self.scries = columns(layout, "fight").get("picks_candidates")
        if self.scries is not None:
            self.scry = CardPicker(layout, "candidates", HAND_SLOTS, trunk, width)

    def forward(self, features: Tensor, trunk: Tensor, tasks: Tensor) -> Tensor:
        scores = self.picker(features, trunk, tasks)
        if self.scries is None:
            return scores
        return self.scry(features, trunk, tasks).where(features[:, self.scries, None] > 0, scores)


class Piles(Slots):
    """Each card in the draw, discard and exhaust piles."""

    def __init__(self, layout: Schema, width: int, trunk: int) -> None:
        super().__init__(layout.INDEX[schema.PILES[0]], len(schema.PILES))
        self.cards = nn.Linear(self.shape[1], width)
        self.merge = nn.Linear(len(schema.PILES) * width, trunk, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        projection = Projection(self.cards.weight, self.cards.bias, limit=MAX_INPUT)
        piles = encode(self.records(features), projection, relu=True)
        return mlp(piles.flatten(1), [Layer(self.merge)])


def player_sizes(layout: Schema) -> list[int]:
    """The typical size of each feature before the monsters."""
    powers = [TYPICAL_POWER] * len(layout.NAMES["power"])
    # Scaled so that holding a relic counts most, and its counter still shows.
    relics = [TYPICAL_POWER] * len(layout.NAMES["relic"])
    sizes = typical(layout, "fight") + 2 * typical(layout, "pile") + powers
    sizes += [0] * schema.POTION_SLOTS + relics
    if "orb" in layout.FIELDS:
        sizes += typical(layout, "orb") * len(layout.INDEX["orbs"])
    return sizes


class CombatNetwork(SlayNetwork):
    """The `strong` architecture adds every card in the three piles, and a deeper normal head."""

    chosen: Tensor

    def __init__(self, settings: NetworkSettings, layout: Schema | None = None) -> None:
        super().__init__()
        layout = layout or schema.schema_for(IRONCLAD)
        strong, trunk = settings.architecture == "strong", settings.trunk_channels
        width, names = max(trunk // TRUNK_PER_TOKEN, 1), layout.NAMES
        self.character, self.fight = layout.character, columns(layout, "fight")
        self.reads = layout.FEATURES if strong else layout.block("candidates").stop
        self.potion_slots, self.potion_kinds = layout.block("potions"), len(names["potion"])

        self.player = Numbers(player_sizes(layout), trunk)
        self.encounter = Table(len(names["encounter"]), trunk)
        self.hand, self.monsters = card_tokens(layout, width), monster_tokens(layout, width)
        self.piles = Piles(layout, width, trunk) if strong else None
        self.pooled = nn.Linear(2 * width + self.potion_kinds, trunk, bias=False)
        self.blocks = nn.ModuleList(nn.Linear(trunk, trunk) for _ in range(settings.trunk_blocks))

        self.normal = NormalHead(layout, trunk, width, deep=strong)
        self.single_select = SingleSelectHead(layout, trunk, width)
        self.multi_select = MultiSelectHead(layout, trunk, width)
        hidden = settings.critic_hidden
        self.critic = nn.Sequential(nn.Linear(trunk, hidden), nn.ReLU(), nn.Linear(hidden, 1))

        # [selection, card]: the cards that each one takes, whose scores it sums.
        subsets = torch.arange(2**HAND_SLOTS)[:, None] >> torch.arange(HAND_SLOTS) & 1
        chosen = torch.block_diag(torch.eye(CANDIDATE_SLOTS), subsets).to(torch.uint8)
        self.register_buffer("chosen", chosen, persistent=False)

    def architecture(self) -> str:
        return "fast" if self.piles is None else "strong"

    def pack(self, observations: Observations) -> Observations:
        return {OBSERVATION: observations[OBSERVATION][..., : self.reads]}

    def see(self, observations: Observations) -> Seen:
        features = observations[OBSERVATION]
        (hand, of_hand), (monsters, of_monsters) = self.hand(features), self.monsters(features)
        potions = of_hand.new_zeros(features.shape[0], self.potion_kinds)
        potions.scatter_(1, features[:, self.potion_slots].long(), 1)
        piles = None if self.piles is None else self.piles(features)
        pooled = mlp(torch.cat([of_hand, of_monsters, potions], 1), [Layer(self.pooled)], piles)
        terms = [Term(pooled), Term(self.encounter.weight, self.fight["encounter"])]
        trunk = recall(encode(features, self.player.projection(), terms, relu=True))
        heads = [Layer(self.normal.pointer.project)], layers_of(self.critic)
        trunk, projected, values = mlp_with_heads(trunk, self.block_layers(), *heads)
        return Seen(features, hand, monsters, trunk, projected, values.squeeze(1))

    def score_cards(self, features: Tensor, trunk: Tensor) -> Tensor:
        """[N, card], for the cards of `chosen`."""
        given = features, trunk, features[:, self.fight["task"]].long()
        return torch.cat([self.single_select(*given), self.multi_select(*given)], 1)

    def values(self, observations: Observations) -> Tensor:
        return self.see(observations).values

    def forward(
        self, observations: Observations, rows: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        seen = self.see(observations)
        scores = self.normal(seen, rows, actions)
        if in_graph():
            chosen = self.chosen.index_select(0, (actions - FIRST_PICK).clamp(min=0)).float()
            selected = match(chosen, self.score_cards(seen.features, seen.trunk).float(), rows)
            return selected.where(actions >= FIRST_PICK, scores.float()), seen.values

        # By the pairs and not the route, so that any mask can be scored, and so can none.
        pairs = (actions >= FIRST_PICK).nonzero()[:, 0]
        rows, selections = rows.index_select(0, pairs), actions.index_select(0, pairs) - FIRST_PICK
        choosing = rows.new_zeros(seen.features.shape[0]).scatter_(0, rows, 1)
        choosers, places = choosing.nonzero()[:, 0], choosing.cumsum(0).index_select(0, rows) - 1
        cards = self.score_cards(
            seen.features.index_select(0, choosers), take(seen.trunk, choosers)
        )
        selected = match(self.chosen.index_select(0, selections).float(), cards.float(), places)
        return scores.float().scatter(0, pairs, selected), seen.values
