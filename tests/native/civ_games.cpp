// Plays Civ on both maps with every agent, and checks each position: that it is one that the rules
// allow, and that nothing in the fog changes what its seat is shown, may do, or has its agents do.

#include <cstring>
#include <vector>

#include "civ/env/game.h"
#include "civ/env/text.h"
#include "civ/rules/maps.h"
#include "driver.h"

namespace {

using namespace civ;

using driver::require;

template <class M>
void check_position(const World<M>& world) {
  typename M::Tiles units, territory;
  for (const Realm<M>& realm : world.realms) {
    require(realm.alive == realm.centres.has(realm.capital), "a realm lives by its capital");
    require(realm.occupied.count() == realm.units.size(), "one unit a tile");
    require(realm.centres.count() == realm.cities.size(), "one city a tile");
    require(!(units & realm.occupied).any(), "no two realms' units share a tile");
    units |= realm.occupied;
    for (const Unit& unit : realm.units) {
      require(realm.occupied.has(unit.tile) && world.land.has(unit.tile), "units stand on land");
      require(unit.hp > 0 && unit.hp <= kUnitHp, "a unit's HP is in range");
      require(realm.visible.has(unit.tile), "a realm sees its units");
    }
    for (const City& city : realm.cities) {
      require(!(territory & M::Hex::disc(city.tile, 1)).any(), "cities share no tile");
      territory |= M::Hex::disc(city.tile, 1);
      require(city.size >= 1 && city.size <= kLargestCity, "a city's size is in range");
      require(city.hp >= 0 && city.hp <= kCityHp && city.stock >= 0, "a city's HP is in range");
    }
  }
  for (const Realm<M>& realm : world.realms) {
    require(!((units - realm.occupied) & realm.centres).any(), "a city holds no foreign unit");
  }
}

// Overwrites what the rules hide from the mover. It shares no code with the search's resampling.
template <class M>
World<M> scrambled(World<M> world, core::Random& random) {
  const Realm<M>& own = world.mover();
  world.luck = core::Random(random.next());
  for (const Tile tile : M::Tiles::all() - own.explored) {
    world.set_terrain(tile, random_terrain(random));
  }
  for (const int rival : core::Bits(world.rivals(world.seat))) {
    Realm<M>& realm = world.realms[rival];
    for (const Tile tile : realm.occupied - own.visible) realm.remove_unit(tile);
    for (const Tile tile : realm.centres - own.visible) realm.remove_city(tile);
    for (Unit& unit : realm.units) unit.target = static_cast<Tile>(random.below(M::kTiles));
    for (City& city : realm.cities) city.making = Item::Mage, city.stock = random.below(50);
    const auto hidden = M::Tiles::all() - own.visible;
    const Tile spot = hidden.least([&](Tile) { return random.below(1000); });
    if (spot != kNoTile && !realm.units.full()) realm.add(Unit{.kind = Item::Knight, .tile = spot});
    realm.techs = static_cast<unsigned>(random.below(kAllTechs));
    realm.science = random.below(500);
    realm.edict = Edict{static_cast<std::uint8_t>(random.below(kEdicts.size()))};
    realm.explored = realm.visible = {};
    realm.sightings.clear();
  }
  make_offer(world);
  return world;
}

constexpr int kHeuristic = 0, kMcts = 1, kExpert = 2;

template <class G>
void check_same_view(const typename G::State& real, const typename G::State& other, bool search) {
  std::vector<std::uint8_t> seen[2]{std::vector<std::uint8_t>(G::kFeatures),
                                    std::vector<std::uint8_t>(G::kFeatures)};
  typename G::Space::Mask masks[2];
  for (const int at : {0, 1}) {
    G::observe(at == 0 ? real : other, real.seat, seen[at].data());
    G::legal(at == 0 ? real : other, real.seat, masks[at]);
  }
  require(seen[0] == seen[1], "the observation ignores the fog");
  require(std::memcmp(masks[0].bytes(), masks[1].bytes(), G::Space::kMaskBytes) == 0,
          "the mask ignores the fog");
  require(describe(real, real.seat) == describe(other, real.seat), "the text ignores the fog");
  for (const int agent : {kExpert, search ? kMcts : kHeuristic}) {
    require(G::choose(real, real.seat, agent) == G::choose(other, real.seat, agent),
            "an agent ignores the fog");
  }
}

template <class G>
void play_games(long actions) {
  constexpr int kFogEvery = 40, kSearchEvery = 150;
  core::Random random(G::kSeats);
  typename G::State world;
  for (long played = 0, game = 0, councils = 0; played < actions; ++game) {
    for (G::start(world, {}, random.next()); !world.over(); ++played) {
      const bool search = world.offer.stage == Stage::Edict && ++councils % kSearchEvery == 0;
      if (search || played % kFogEvery == 0) {
        const auto other = scrambled(world, random);
        check_same_view<G>(world, other, search);
        const std::uint64_t seed = random.next();
        const auto imagined = G::resample(world, world.seat, seed);
        const int rival = (world.seat + 1) % G::kSeats;
        require(describe(imagined, rival) == describe(G::resample(other, world.seat, seed), rival),
                "resampling ignores the fog");
        check_position(imagined);
        check_same_view<G>(world, imagined, false);
        const int waiting = (world.seat + 1 + random.below(G::kSeats - 1)) % G::kSeats;
        const auto guessed = G::resample(world, waiting, random.next());
        check_position(guessed);
        require(guessed.seat == world.seat && !guessed.offer.pieces.empty(),
                "the mover has a decision in a world that another seat imagines");
      }
      typename G::Space::Mask mask;
      G::legal(world, world.seat, mask);
      // Each game has its own mix of random and scripted seats.
      std::array<typename G::Action, G::kSeats> chosen{};
      const bool scripted = (game >> world.seat & 1) == 0;
      const int agent = search ? kMcts : game % 3 == 1 ? kExpert : kHeuristic;
      chosen[world.seat] = scripted ? G::choose(world, world.seat, agent) : mask.sample(random);
      require(mask.has(chosen[world.seat]), "an agent's action is legal");
      G::apply(world, chosen);
      check_position(world);
    }
    for (int seat = 0; seat < G::kSeats; ++seat) {
      std::vector<std::uint8_t> seen(G::kFeatures);
      G::observe(world, seat, seen.data());
      require(!describe(world, seat).empty(), "a finished game can be shown");
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  const auto actions = driver::actions_wanted(count, arguments);
  play_games<Duel>(actions / 4);
  play_games<FivePlayer>(actions / 20);
  driver::report_clean("civ_games", actions / 4 + actions / 20);
}
