"""The `joint` architecture of slay/Combat-v2: the tokens of slay_network.py, and a single head.

The trunk sees a selection's task, so one pointer can score plays and selections alike. That makes
the whole network five operators.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from envs.slay.schema import FIRST_SUBSET, HAND_SLOTS, Schema
from envs.spec import OBSERVATION
from training.games.slay_layers import (
    MAX_INPUT,
    Numbers,
    Pointer,
    SlayNetwork,
    Table,
    columns,
    typical,
)
from training.games.slay_network import card_tokens, monster_tokens, normal_items, player_sizes
from training.networks.base import Observations
from training.networks.kernels import remembered
from training.networks.operators import (
    Layer,
    Mlp,
    Projection,
    Term,
    encode,
    encode_slots,
    layers_of,
)
from training.networks.pointer import NONE, ActionPointer, Item, Kind, Part
from training.networks.settings import NetworkSettings

TRUNK_PER_TOKEN = 2
#: Adam moves every weight at about one rate. A rate that suits the weights of rare cards and relics
#: kills half the units of a layer whose inputs are always there, so those are used at this share.
DENSE_GAIN = 0.25


def action_pointer(layout: Schema) -> ActionPointer:
    """Its parts are a card in hand, another subject, a target, an aim, and a candidate's two."""
    index, never_held = layout.INDEX, int(layout.INDEX["relics"][0])
    items = [
        Item(column, [(*case, NONE, NONE) for case in cases])
        for column, cases in normal_items(layout)
    ]
    picked = 2 * len(layout.NAMES["potion"]) + 1
    starts = index["candidates"]["card"].tolist()
    candidates = [(NONE, picked, NONE, NONE, start, start) for start in starts]
    items += [Item(never_held, [case]) for case in candidates]
    # A subset is of the hand, or in a Scry, of the candidates.
    fight = columns(layout, "fight")
    for slot in range(HAND_SLOTS):
        cases = [(slot, picked + 1, NONE, NONE, NONE, NONE), candidates[slot]]
        items.append(Item(fight.get("picks_candidates", never_held), cases))
    subsets = [
        [FIRST_SUBSET + slot for slot in range(HAND_SLOTS) if subset >> slot & 1]
        for subset in range(2**HAND_SLOTS)
    ]
    return ActionPointer(items, [[action] for action in range(FIRST_SUBSET)] + subsets)


def slowed(layers: list[Layer]) -> list[Layer]:
    return [Layer(layer.linear, layer.relu, layer.skip, DENSE_GAIN) for layer in layers]


class Operands(NamedTuple):
    hand: tuple[Projection, list[Term]]
    monsters: tuple[Projection, list[Term]]
    player: tuple[Projection, list[Term]]
    trunk: Mlp
    #: The pointer's, but for the tokens.
    parts: list[Part]


class JointNetwork(SlayNetwork):
    def __init__(self, settings: NetworkSettings, layout: Schema) -> None:
        super().__init__()
        trunk, hidden, names = settings.trunk_channels, settings.critic_hidden, layout.NAMES
        width = max(trunk // TRUNK_PER_TOKEN, 1)
        self.character, self.fight = layout.character, columns(layout, "fight")
        self.reads, self.potion_slots = layout.block("candidates").stop, layout.block("potions")

        sizes, dense = player_sizes(layout), layout.block("powers").start
        # The fight's and the piles' numbers are always there, so they are taken at half their size.
        self.player = Numbers([2 * size for size in sizes[:dense]] + sizes[dense:], trunk)
        self.encounter = Table(len(names["encounter"]), trunk)
        self.task = Table(len(names["task"]), trunk)
        self.potions = Table(len(names["potion"]), trunk, spread=0.05)
        self.hand, self.monsters = card_tokens(layout, width), monster_tokens(layout, width)
        self.pooled = nn.Linear(2 * width, trunk, bias=False)
        self.blocks = nn.ModuleList(nn.Linear(trunk, trunk) for _ in range(settings.trunk_blocks))

        # Using each potion, discarding it, ending the turn, picking a card, and adding to a subset.
        self.others = Table(2 * len(names["potion"]) + 3, width)
        self.aim = Numbers(typical(layout, "aim"), width, bias=False)
        self.candidate = Table(len(names["card"]), width)
        self.candidate_numbers = Numbers(typical(layout, "candidate"), width, bias=False)
        self.pointer, self.actions = Pointer(trunk, width, deep=False), action_pointer(layout)
        self.critic = nn.Sequential(nn.Linear(trunk, hidden), nn.ReLU(), nn.Linear(hidden, 1))
        with torch.no_grad():
            for layer in (self.pooled, self.blocks, self.pointer, self.critic):
                for name, weight in layer.named_parameters():
                    weight.div_(DENSE_GAIN if name.endswith("weight") else 1)

    def pack(self, observations: Observations) -> Observations:
        return {OBSERVATION: observations[OBSERVATION][..., : self.reads]}

    @remembered
    def operands(self) -> Operands:
        situation = [
            Term(self.encounter.weight, self.fight["encounter"]),
            Term(self.task.weight, self.fight["task"]),
            Term(self.potions.weight, self.potion_slots),
        ]
        trunk = [Layer(self.pooled, relu=True), *self.block_layers()]
        numbers = self.candidate_numbers
        parts = [
            Part(Kind.ENTRY, self.others.weight),
            Part(Kind.NUMBERS, self.aim.weight, self.aim.scale, MAX_INPUT),
            Part(Kind.ID, self.candidate.weight),
            Part(Kind.NUMBERS, numbers.weight, numbers.scale, MAX_INPUT),
        ]
        return Operands(
            self.hand.operands(),
            self.monsters.operands(),
            (self.player.projection(), situation),
            Mlp(
                slowed(trunk),
                slowed([Layer(self.pointer.project)]),
                critic=slowed(layers_of(self.critic)),
            ),
            parts,
        )

    def see(self, features: Tensor) -> tuple[Tensor, list[Part], Tensor]:
        """The pointer's shift and query, its parts, and the values."""
        operands = self.operands()
        hand, of_hand = encode_slots(self.hand.records(features), *operands.hand)
        monsters, of_monsters = encode_slots(self.monsters.records(features), *operands.monsters)
        player = encode(features, *operands.player)
        _, projected, values = operands.trunk(torch.cat([of_hand, of_monsters], 1), add=player)
        others, *rest = operands.parts
        parts = [Part(Kind.SLOT, hand), others, Part(Kind.SLOT, monsters), *rest]
        return projected, parts, values

    def values(self, observations: Observations) -> Tensor:
        return self.see(observations[OBSERVATION])[2]

    def forward(
        self, observations: Observations, rows: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        features = observations[OBSERVATION]
        projected, parts, values = self.see(features)
        return self.actions(features, projected, parts, rows, actions), values

    def pair_costs(self) -> np.ndarray:
        return self.actions.costs()
