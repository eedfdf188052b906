"""The tower that chooses between fights, and gives the run's chances.

A card on offer is scored with the vector that it would add to the deck, so all that the critic
learns about cards serves the policy too.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, softsign

from envs.slay.content import LAST_ACT
from envs.slay.run_schema import ACTIONS, RunSchema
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
from training.games.slay_run_network import path_sizes
from training.networks.settings import NetworkSettings

#: The numbers of a choice that each have a price, which the trunk gives.
PRICED = ("gold", "hp", "max_hp", "fatal", "cursed", "face_down", "upgrades", "copies")
TYPICAL_DECK = 20
#: A sum of the deck's or the relics' vectors is taken at this share, to be about one's size.
BAG_SHARE = 0.5
#: Choices are few, so their scores are scaled up to move further in a step.
LIKING_GAIN = QUERY_GAIN = 4.0
#: The ways of scoring a card: gained, gained again, lost, and upgraded.
CARD_WAYS = 4


class ChoiceTower(nn.Module):
    """For observations in `layout`, of any of `characters`."""

    priced: Tensor
    typical: Tensor

    def __init__(
        self, settings: NetworkSettings, layout: RunSchema, characters: Sequence[str]
    ) -> None:
        super().__init__()
        trunk, hidden, names = settings.trunk_channels, settings.critic_hidden, layout.NAMES
        self.width = width = aligned(TOKEN_SHARE * trunk)
        self.small = small = aligned(trunk / 8)
        self.run, self.fields = columns(layout, "run"), columns(layout, "candidate")
        self.at = {name: layout.block(name) for name in layout.LAYOUT.names or ()}
        self.uses = {name: at for at, name in enumerate(names["use"])}

        path = [Input(f"path {at}", size) for at, size in enumerate(path_sizes(layout))]
        self.path_size, hero = len(path), inputs_of(layout, "run") + path
        self.hero = Numbers(hero, trunk, spread=0.08, sharp=len(hero))
        self.character = Table(characters, trunk)
        self.screen, self.boss = Table(names["screen"], trunk), Table(names["boss"], trunk, 0.1)
        self.floor, self.ascension = Table(FLOORS, trunk, 0.1), Table(ASCENSIONS, trunk, 0.1)
        self.use = Table(names["use"], trunk, 0.1)
        self.cards = Cards(layout, characters, width)
        self.relic, self.potion = Table(names["relic"], width), Table(names["potion"], width)
        self.option = Table(names["option"], small)
        self.pooled = Dense(4 * width + small, trunk)
        self.trunk = Trunk(trunk, settings.trunk_blocks)
        # A logit for getting through each act, and a term that only a run of slay/Run-v4 trains.
        self.critic = nn.Sequential(
            Dense(trunk, hidden), nn.ReLU(), Dense(hidden, LAST_ACT + 1, spread=0)
        )

        whole = len(names["kind"]), len(names["perk"]), len(PRICED)
        self.queries = Queries(trunk, *[width] * (CARD_WAYS + 2), small, small, small, *whole)
        self.path = Numbers(path, small, spread=0.3, sharp=len(path))
        self.card_liking = Table(names["card"], CARD_WAYS, spread=0)
        self.relic_liking = Table(names["relic"], 1, spread=0)
        self.potion_liking = Table(names["potion"], 2, spread=0)
        self.option_liking = Table(names["option"], 1, spread=0)
        priced = [self.fields[name] for name in PRICED]
        typical = [4.0 * layout.FIELDS["candidate"][at].typical for at in priced]
        self.register_buffer("priced", torch.tensor(priced), persistent=False)
        self.register_buffer("typical", torch.tensor(typical), persistent=False)

    def offers(self, features: Tensor) -> Tensor:
        return features[:, self.at["candidates"]].float().reshape(-1, ACTIONS, len(self.fields))

    def see(self, features: Tensor, character: Tensor) -> Tensor:
        """The trunk."""
        run, paths = features[:, self.at["run"]].float(), self.at["paths"].start
        hero = torch.cat([run, features[:, paths : paths + self.path_size].float()], 1)
        of = {name: run[:, at] for name, at in self.run.items()}
        offers = self.offers(features)
        sums = self.hero(self.hero.squash(hero)) + self.character(character)
        sums = sums + self.screen(of["screen"]) + self.boss(of["boss"])
        sums = sums + self.floor(of["floor"].clamp(0, FLOORS - 1)) + self.ascension(of["ascension"])
        sums = sums + self.use(offers[:, 0, self.fields["use"]])

        # Each copy of a card counts for less than the one before.
        copies = features[:, self.at["deck"]].float().unflatten(1, (-1, 2))
        worn = copies * (1 + 0.25 * (copies.sum(2, keepdim=True) - 1).clamp(min=0)).reciprocal()
        shares = copies * (TYPICAL_DECK / of["deck_size"].clamp(min=1))[:, None, None]
        decks = self.cards(torch.stack([worn.flatten(1), shares.flatten(1)], 1), character)
        held = product(features[:, self.at["relics"]].float(), self.relic.matrix())
        held = held + product(features[:, self.at["potions"]].float(), self.potion.matrix())

        gained = (offers[..., self.fields["use"]] == self.uses["gain"]).float()
        tables = {"card": self.cards.plain, "relic": self.relic, "potion": self.potion}
        offered = sum(self._bag(offers, name, gained, table) for name, table in tables.items())
        options = self._bag(offers, "option", torch.ones_like(gained), self.option)
        pooled = [BAG_SHARE * decks.flatten(1), BAG_SHARE * held]
        pooled += [offered * (1 + gained.sum(1, keepdim=True)).rsqrt(), options]
        return self.trunk(sums + self.pooled(torch.cat(pooled, 1)))

    def _bag(self, offers: Tensor, field: str, weights: Tensor, table: Table) -> Tensor:
        ids = offers[..., self.fields[field]]
        none = torch.zeros_like(weights[:, :1]).expand(-1, len(table.rows))
        return product(none.scatter_add(1, ids.long(), weights * (ids > 0)), table.matrix())

    def acts_ahead(self, features: Tensor) -> Tensor:
        """[N, act]: 1 for this act and for each later one of the run."""
        act, left = (features[:, self.run[name], None].float() for name in ("act", "acts_left"))
        acts = torch.arange(1, LAST_ACT + 1, device=features.device)
        return (acts >= act).float() * (acts <= act + left).float()

    def log_chances(self, features: Tensor, trunk: Tensor) -> Tensor:
        """[N, act]: of getting through each act. The last is that of winning, whatever the goal."""
        with in_float32(trunk):
            logits = self.critic(trunk)[:, :LAST_ACT]
        return (logsigmoid(logits) * self.acts_ahead(features)).cumsum(1)

    def logits(self, features: Tensor, trunk: Tensor) -> Tensor:
        offers = self.offers(features)
        of = {name: offers[..., at] for name, at in self.fields.items()}
        *queries, option, shift, route, kinds, perks, prices = self.queries.split(trunk)
        queries = [each * (QUERY_GAIN * self.width**-0.5) for each in queries]
        gained, upgraded = ((of["use"] == self.uses[use]).float() for use in ("gain", "upgrade"))
        lost = (of["use"] > 0).float() - gained - upgraded
        again = gained * softsign(of["copies"])
        better = upgraded + (of["upgrades"] > 0) * (gained - lost)

        def worth(
            field: str, table: Table, liking: Table, ways: list[tuple[Tensor, Tensor, int]]
        ) -> Tensor:
            ids, own, total = of[field], LIKING_GAIN * liking.matrix(), torch.zeros_like(gained)
            for query, share, at in ways:
                total = total + share * table.match(query, ids, own[:, at])
            return total * (ids > 0)

        plain = [(queries[0], gained, 0), (queries[1], again, 1), (queries[2], lost, 2)]
        scores = worth("card", self.cards.plain, self.card_liking, plain)
        scores += worth("card", self.cards.upgrade, self.card_liking, [(2 * queries[3], better, 3)])
        scores += worth("relic", self.relic, self.relic_liking, [(queries[4], gained - lost, 0)])
        potions = [(queries[4], gained, 0), (queries[5], lost, 1)]
        scores += worth("potion", self.potion, self.potion_liking, potions)
        options = [(option * (QUERY_GAIN * self.small**-0.5), torch.ones_like(gained), 0)]
        scores += worth("option", self.option, self.option_liking, options)

        paths = features[:, self.at["paths"]].unflatten(1, (-1, self.path_size))
        routes = (self.path(self.path.squash(paths)) + shift.unsqueeze(1)).relu()
        by_column = (routes * route.unsqueeze(1)).sum(2) * (QUERY_GAIN * self.small**-0.5)
        for field, table in {"column": by_column, "kind": kinds, "perk": perks}.items():
            scores += table.gather(1, of[field].long()) * (of[field] > 0)
        numbers = 4 * softsign(offers.index_select(2, self.priced) / self.typical)
        return scores + (numbers * prices.unsqueeze(1)).sum(2)
