#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>

#include <cmath>
#include <stdexcept>

#include "core/bindings/games.h"
#include "core/bindings/search.h"
#include "royale/bindings/network.h"
#include "royale/bindings/python_engine.h"
#include "royale/env/problem.h"

namespace royale {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

constexpr int kMostPlacements = 1 << 16;

float finite(float value) {
  if (!std::isfinite(value)) throw std::invalid_argument("A card's figures must be finite.");
  return value;
}

void bind_catalogue(nb::module_ module) {
  nb::class_<Fighter>(module, "Fighter")
      .def(
          "__init__",
          [](Fighter* self, float damage_per_second, float range, bool hits_air, bool splashes,
             bool seeks_buildings) {
            new (self) Fighter{finite(damage_per_second), finite(range), hits_air, splashes,
                               seeks_buildings};
          },
          "damage_per_second"_a, "range"_a, "hits_air"_a, "splashes"_a, "seeks_buildings"_a);
  nb::class_<Blast>(module, "Blast")
      .def(
          "__init__",
          [](Blast* self, float radius, float damage, float tower_damage, bool hits_air) {
            new (self) Blast{finite(radius), finite(damage), finite(tower_damage), hits_air};
          },
          "radius"_a, "damage"_a, "tower_damage"_a, "hits_air"_a);
  nb::enum_<Card::Kind>(module, "Kind")
      .value("TROOP", Card::Kind::Troop)
      .value("BUILDING", Card::Kind::Building)
      .value("SPELL", Card::Kind::Spell);
  nb::class_<Card>(module, "Card")
      .def(
          "__init__",
          [](Card* self, Card::Kind kind, int elixir, std::optional<int> placement, int count,
             int hitpoints, bool champion, bool raids, const Fighter& fighter, const Blast& blast,
             bool flies) {
            if (placement && (*placement < 0 || *placement >= kMostPlacements)) {
              throw std::invalid_argument("A placement is a small number, or None.");
            }
            new (self) Card{kind,  elixir,    placement.value_or(Card::kCopiesPlacement),
                            count, hitpoints, champion,
                            raids, fighter,   blast,
                            flies};
          },
          "kind"_a, "elixir"_a, "placement"_a.none(), "count"_a, "hitpoints"_a, "champion"_a,
          "raids"_a, "fighter"_a, "blast"_a, "flies"_a);
}

void bind_host(nb::module_ module) {
  nb::enum_<Verdict>(module, "Verdict")
      .value("ACCEPTED", Verdict::Accepted)
      .value("OCCUPIED", Verdict::Occupied)
      .value("OUT_OF_BOUNDS", Verdict::OutOfBounds)
      .value("NOT_NOW", Verdict::NotNow)
      .value("OVER", Verdict::Over);
  nb::class_<PythonHost>(module, "Host")
      .def(
          "__init__",
          [](PythonHost* self, std::vector<Card> cards, std::vector<Fighter> fighters,
             const decltype(Catalogue::wet)& wet, nb::callable make,
             std::vector<Verdict> verdicts) {
            if (cards.size() >= kFullByte || fighters.empty()) {
              throw std::invalid_argument("A catalogue has some units, and fewer than 255 cards.");
            }
            new (self) PythonHost({std::move(cards), std::move(fighters), wet}, std::move(make),
                                  std::move(verdicts));
          },
          "cards"_a, "fighters"_a, "wet"_a, "make"_a, "verdicts"_a);
  using Lists = std::vector<std::vector<int>>;
  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* self, const std::shared_ptr<PythonHost>& host,
             const std::array<Lists, kSeats>& decks, int ticks_per_step, bool skip_waits,
             int most_steps) {
            if (!host || ticks_per_step < 1 || most_steps < 1) {
              throw std::invalid_argument("A battle needs a host, and steps of a tick or more.");
            }
            new (self) Options{host,
                               std::make_shared<DeckSources>(DeckSources{
                                   {{decks[0], host->catalogue}, {decks[1], host->catalogue}}}),
                               ticks_per_step, skip_waits, most_steps};
          },
          "host"_a, "decks"_a, "ticks_per_step"_a, "skip_waits"_a, "most_steps"_a);
}

void bind_layout(nb::module_ module) {
  module.attr("rows") = kRows;
  module.attr("columns") = kColumns;
  module.attr("tile_side") = kTileSide;
  module.attr("hand_size") = kHandSize;
  module.attr("deck_size") = kDeckSize;
  module.attr("actions") = kActions;
  module.attr("waits_above") = kWaitsAbove;
  module.attr("unit_columns") = kUnitColumns;
  module.attr("spell_columns") = kSpellColumns;
  module.attr("status_bits") = kStatusBits;
  module.attr("side_planes") = kPlaneNames;
  module.attr("features") = kFeatureCount;
  module.attr("hitpoint_step") = kHitpointStep;
  module.attr("damage_step") = kDamageStep;
  module.attr("steps_per_elixir") = kStepsPerElixir;
  std::vector<std::pair<std::string, int>> fields;
  for (const Field& field : kFields) fields.emplace_back(field.name, field.size);
  module.attr("fields") = fields;
}

nb::object battle_in(core::BoundBatch<Game>& bound, int slot) {
  return bound.read(slot, [](const core::Slot<Game>& found) {
    const auto& engine = found.state().engine;
    if (!engine) throw std::invalid_argument("The slot's engine did not start. Reset it.");
    const nb::gil_scoped_acquire gil;
    return PythonHost::battle_of(*engine);
  });
}

void bind(nb::module_ module) {
  bind_layout(module);
  bind_catalogue(module);
  bind_host(module);
  bind_network(module);
  core::bind_tree_search<Game, Problem>(
      core::bind_batch<Game>(module, "Batch").def("battle", &battle_in, "slot"_a));
}

const core::GameModule registered("royale", "Clash Royale, over the royalesim engine", bind);

}  // namespace
}  // namespace royale
