"""The tower that fights.

Its value is the share of the run's prospects that the hero will keep, where 1 is this hero at full
HP with no potions. That is the stakes, which are what the hero's HP and potions would be worth if
the fight ended now, times the part of them that the rest of the fight will leave.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softsign

from envs.slay.schema import CANDIDATE_SLOTS, HAND_SLOTS, MONSTER_SLOTS, PILES, Schema
from training.games.slay_climb.layers import (
    ASCENSIONS,
    FLOORS,
    TOKEN_SHARE,
    Cards,
    Dense,
    Input,
    Numbers,
    Queries,
    Table,
    Trunk,
    aligned,
    in_float32,
    inputs_of,
    product,
)
from training.games.slay_layers import columns
from training.networks.settings import NetworkSettings

TYPICAL_POWER = 2
LARGE_POWERS = {"Poison": 12, "Mark": 12, "Invincible": 80, "Mode Shift": 15, "Vigor": 6}
#: With the relics, all that the stakes may depend on. Anything else, such as the turn, would be a
#: hint of the deck's strength that the policy could fake.
LASTING = ("hp", "max_hp", "ascension", "floor", "boss", "potion_slots", "power Repair")
#: What all of the HP is worth at the least, so that a fight that is sure to be won is played well.
LEAST_HP_SHARE = 0.2
#: The units of the layers that give the stakes, and what is added to the share that is kept.
STAKES_UNIT, REST_UNIT = 0.25, 0.1
#: Where the logit of the share that is kept starts, and those of using and discarding a potion.
KEPT, USE_POTION, DISCARD_POTION = 1.5, -2.0, -6.0
AIM_WIDTH = 16
IDS = ("floor", "ascension", "hand_size", "encounter", "task")
#: A sum of the hand's tokens is taken at this share, to be about one token's size.
HAND_SHARE = 0.4


def power_inputs(names: Sequence[str]) -> list[Input]:
    return [Input(f"power {name}", LARGE_POWERS.get(name, TYPICAL_POWER)) for name in names]


def player_inputs(layout: Schema) -> list[Input]:
    """The features before the monsters."""
    inputs = inputs_of(layout, "fight")
    inputs += inputs_of(layout, "pile", "draw ") + inputs_of(layout, "pile", "discard ")
    inputs += power_inputs(layout.NAMES["power"])
    inputs += [Input("potion", 0)] * len(layout.INDEX["potions"])
    # Holding one counts 1, and its counter adds up to 1 more.
    inputs += [Input(f"relic {name}", 0.5, 2) for name in layout.NAMES["relic"]]
    if "orb" in layout.FIELDS:
        inputs += inputs_of(layout, "orb") * len(layout.INDEX["orbs"])
    return inputs


class Situation(nn.Module):
    """A vector for the player's numbers, and for the ids that do not change in a fight."""

    def __init__(self, layout: Schema, characters: Sequence[str], width: int) -> None:
        super().__init__()
        sharp = layout.block("powers").start
        self.numbers = Numbers(player_inputs(layout), width, spread=0.07, sharp=sharp)
        self.character = Table(characters, width)
        self.floor, self.ascension = Table(FLOORS, width, 0.1), Table(ASCENSIONS, width, 0.1)

    def forward(self, squashed: Tensor, character: Tensor, floor: Tensor, level: Tensor) -> Tensor:
        ids = self.character(character) + self.floor(floor) + self.ascension(level)
        return self.numbers(squashed) + ids


class Stakes(nn.Module):
    def __init__(self, layout: Schema, characters: Sequence[str], width: int) -> None:
        super().__init__()
        self.situation = Situation(layout, characters, width)
        numbers = self.situation.numbers
        lasting = [name in LASTING or name.startswith("relic ") for name, _ in numbers.rows]
        numbers.limits *= 2 * torch.tensor(lasting)
        self.potion = Table(layout.NAMES["potion"], width, spread=0.1)
        self.layers = nn.Sequential(nn.ReLU(), Dense(width, width), nn.ReLU(), Dense(width, 1, 0))

    def forward(self, potions: Tensor, *situation: Tensor) -> Tensor:
        held = (self.potion(potions) * (potions > 0).unsqueeze(2)).sum(1)
        return 1 + STAKES_UNIT * self.layers(self.situation(*situation) + held).squeeze(1)


class Seen(NamedTuple):
    #: These three are [N, slot, width], before their ReLU.
    hand: Tensor
    potions: Tensor
    monsters: Tensor
    trunk: Tensor
    values: Tensor
    #: [N]: False once no monster is left.
    is_on: Tensor


class FightTower(nn.Module):
    """For observations in `layout`, of any of `characters`."""

    subsets: Tensor
    aimed_potions: Tensor
    aim_sizes: Tensor

    def __init__(
        self, settings: NetworkSettings, layout: Schema, characters: Sequence[str]
    ) -> None:
        super().__init__()
        trunk, hidden, names = settings.trunk_channels, settings.critic_hidden, layout.NAMES
        self.width = width = aligned(TOKEN_SHARE * trunk)
        pile = aligned(trunk / 4)
        self.fight, self.card_fields = columns(layout, "fight"), columns(layout, "card")
        blocks = "potions", "monsters", "hand", "candidates", *PILES
        self.at = {name: layout.block(name) for name in blocks}

        self.situation = Situation(layout, characters, trunk)
        self.encounter, self.task = Table(names["encounter"], trunk), Table(names["task"], trunk)
        self.card, self.potion = Table(names["card"], width), Table(names["potion"], width)
        aims = inputs_of(layout, "aim") * MONSTER_SLOTS
        self.card_numbers = Numbers(inputs_of(layout, "card") + aims, width, spread=0.2)
        # A monster's record starts with these ids.
        self.monster_ids = nn.ModuleList(
            Table(names[field.name], width) for field in layout.FIELDS["monster"][:3]
        )
        numbers = inputs_of(layout, "monster")
        self.monster_numbers = Numbers(
            numbers + power_inputs(names["monster_power"]), width, spread=0.15, sharp=len(numbers)
        )
        self.piles = Cards(layout, characters, pile)
        self.pooled = Dense(3 * width + 2 * pile, trunk)
        self.trunk = Trunk(trunk, settings.trunk_blocks)
        self.critic = nn.Sequential(Dense(trunk, hidden), nn.ReLU(), Dense(hidden, 2, spread=0))
        self.stakes = Stakes(layout, characters, hidden)

        # A shift and a query for what is played, the same for its target, a query for what is
        # picked, and then weights for an aim's and a candidate's numbers, and two whole logits.
        self.queries = Queries(trunk, width, width, width, AIM_WIDTH, width, 2, 4, 2)
        self.mix, self.aim = Dense(width, width), Dense(width, AIM_WIDTH, spread=0)
        self.target = Dense(width, AIM_WIDTH)
        self.task_query = Table(names["task"], width, spread=0)
        sizes = torch.tensor([float(field.typical) for field in layout.FIELDS["aim"]])
        self.register_buffer("aim_sizes", sizes, persistent=False)
        subsets = torch.arange(2**HAND_SLOTS) >> torch.arange(HAND_SLOTS).unsqueeze(1) & 1
        self.register_buffer("subsets", subsets.float(), persistent=False)
        aimed = [potion in layout.TARGETED_POTIONS for potion in range(len(names["potion"]))]
        self.register_buffer("aimed_potions", torch.tensor(aimed).float(), persistent=False)

    def records(self, features: Tensor, block: str, slots: int) -> Tensor:
        at = self.at[block]
        return features[:, at].float().reshape(-1, slots, (at.stop - at.start) // slots)

    def hp_factor(self, features: Tensor) -> Tensor:
        """The part of the stakes that is not learnt."""
        hp, max_hp = (features[:, self.fight[name]].float() for name in ("hp", "max_hp"))
        return 1 - LEAST_HP_SHARE * (1 - hp / max_hp.clamp(min=1))

    def see(self, features: Tensor, character: Tensor) -> Seen:
        player = features[:, : self.at["monsters"].start].float()
        of = {name: player[:, self.fight[name]] for name in IDS}
        floor, level = of["floor"].clamp(0, FLOORS - 1), of["ascension"]
        situation = self.situation.numbers.squash(player), character, floor, level

        cards = self.records(features, "hand", HAND_SLOTS)
        hand = self.card_numbers(self.card_numbers.squash(cards)) + self.card(cards[..., 0])
        held = torch.arange(HAND_SLOTS, device=features.device) < of["hand_size"].unsqueeze(1)
        potion_ids = player[:, self.at["potions"]]
        potions = self.potion(potion_ids)
        bodies = self.records(features, "monsters", MONSTER_SLOTS)
        monsters = self.monster_numbers(self.monster_numbers.squash(bodies))
        for column, table in enumerate(self.monster_ids):
            monsters = monsters + table(bodies[..., column])
        standing = (bodies[..., 0] > 0).float()

        counts = features[:, self.at[PILES[0]].start : self.at[PILES[1]].stop].float()
        counts = counts.reshape(-1, 2, self.at[PILES[0]].stop - self.at[PILES[0]].start)
        piles = self.piles(counts, character) * (1 + counts.sum(2, keepdim=True)).rsqrt()
        pooled = [
            _sum(hand.relu(), HAND_SHARE * held.float()),
            _sum(potions, (potion_ids > 0).float()),
            _sum(monsters.relu(), standing),
            piles.flatten(1),
        ]
        ids = self.encounter(of["encounter"]) + self.task(of["task"])
        trunk = self.trunk(self.situation(*situation) + ids + self.pooled(torch.cat(pooled, 1)))

        with in_float32(trunk):
            stakes = self.stakes(potion_ids, *situation) * self.hp_factor(player)
            kept, rest = self.critic(trunk).unbind(1)
        # The stakes learn only from fights that are over.
        expected = stakes.detach() * (KEPT + kept).sigmoid() + REST_UNIT * rest
        is_on = standing.sum(1) > 0
        return Seen(hand, potions, monsters, trunk, expected.where(is_on, stakes), is_on)

    def forward(self, features: Tensor, character: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [N, action] and values [N]."""
        seen, unit = self.see(features, character), self.width**-0.5
        shift, query, monster_shift, monster_query, pick, *weights = self.queries.split(seen.trunk)
        aim_weights, candidate_weights, whole = weights
        cards = self.records(features, "hand", HAND_SLOTS)

        # The cards in hand, and then the potions.
        subjects = (torch.cat([seen.hand, seen.potions], 1) + shift.unsqueeze(1)).relu()
        subjects = self.mix(subjects).relu()
        alone = (subjects * query.unsqueeze(1)).sum(2) * (2 * unit)
        targets = self.target((seen.monsters + monster_shift.unsqueeze(1)).relu())
        aims = self.aim(subjects) + monster_query.unsqueeze(1)
        paired = (aims.unsqueeze(2) * targets.unsqueeze(1)).sum(3) * AIM_WIDTH**-0.5
        taken = softsign(
            cards[..., len(self.card_fields) :].reshape(-1, HAND_SLOTS, MONSTER_SLOTS, 2)
            / self.aim_sizes
        )
        on_monsters = paired[:, :HAND_SLOTS] + (taken * aim_weights[:, None, None]).sum(3)
        plays = (
            alone[:, :HAND_SLOTS, None]
            + on_monsters * cards[..., self.card_fields["targeted"], None]
        )
        aimed = self.aimed_potions[features[:, self.at["potions"]].long()].unsqueeze(2)
        uses = alone[:, HAND_SLOTS:, None] + paired[:, HAND_SLOTS:] * aimed + USE_POTION
        discards = whole[:, :1] + DISCARD_POTION + torch.zeros_like(alone[:, HAND_SLOTS:])

        # Skipping points at an empty candidate.
        offered = self.records(features, "candidates", CANDIDATE_SLOTS)
        pick = pick + self.task_query(features[:, self.fight["task"]])
        ids = torch.cat([offered[..., 0], cards[..., 0]], 1)
        picks, in_hand = self.card.match(pick * (4 * unit), ids).split(
            [CANDIDATE_SLOTS, HAND_SLOTS], 1
        )
        picks = picks + (softsign(offered[..., 1:]) * candidate_weights.unsqueeze(1)).sum(2)
        members = alone[:, :HAND_SLOTS] + in_hand
        if "picks_candidates" in self.fight:
            scries = features[:, self.fight["picks_candidates"], None].float() > 0
            members = picks[:, :HAND_SLOTS].where(scries, members)

        parts = plays.flatten(1), uses.flatten(1), discards, whole[:, 1:], picks
        # At a fight's end, the two actions are the same.
        on = seen.is_on.unsqueeze(1).float()
        return torch.cat([torch.cat(parts, 1) * on, product(members, self.subsets)], 1), seen.values


def _sum(tokens: Tensor, weights: Tensor) -> Tensor:
    return (tokens * weights.unsqueeze(2)).sum(1)
