#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <cmath>
#include <cstring>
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

// So that no sum or product of them overflows.
float amount(float value) {
  constexpr float kLargest = 1e7f;
  if (!(value >= 0 && value <= kLargest)) {
    throw std::invalid_argument("A profile's figures must be from 0 to ten million.");
  }
  return value;
}

void bind_catalogue(nb::module_ module) {
  nb::class_<Fighter>(module, "Fighter")
      .def(
          "__init__",
          [](Fighter* self, float damage_per_second, float range, bool hits_air, bool splashes,
             bool seeks_buildings, decltype(Profile::values) profile) {
            std::ranges::for_each(profile, amount);
            new (self) Fighter{finite(damage_per_second), finite(range), hits_air, splashes,
                               seeks_buildings,           {profile}};
          },
          "damage_per_second"_a, "range"_a, "hits_air"_a, "splashes"_a, "seeks_buildings"_a,
          "profile"_a);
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
             bool flies, bool evolves, bool has_hero) {
            if (placement && (*placement < 0 || *placement >= kMostPlacements)) {
              throw std::invalid_argument("A placement is a small number, or None.");
            }
            new (self) Card{kind,  elixir,    placement.value_or(Card::kCopiesPlacement),
                            count, hitpoints, champion,
                            raids, fighter,   blast,
                            flies, evolves,   has_hero};
          },
          "kind"_a, "elixir"_a, "placement"_a.none(), "count"_a, "hitpoints"_a, "champion"_a,
          "raids"_a, "fighter"_a, "blast"_a, "flies"_a, "evolves"_a, "has_hero"_a);
  nb::enum_<Form>(module, "Form")
      .value("PLAIN", Form::Plain)
      .value("EVOLUTION", Form::Evolution)
      .value("HERO", Form::Hero);
}

// Lists of cards, each with its form and its level, and the towers' level.
using Source = std::pair<std::vector<std::vector<std::tuple<int, Form, int>>>, int>;

DeckSource deck_source(const Source& given, float form_chance, const Catalogue& catalogue) {
  std::vector<std::vector<Entry>> lists;
  for (const auto& list : given.first) {
    lists.emplace_back();
    for (const auto& [card, form, level] : list) lists.back().push_back({card, form, level});
  }
  return {std::move(lists), given.second, form_chance, catalogue};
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
             const decltype(Catalogue::wet)& wet, std::vector<float> strengths, nb::callable make,
             std::vector<Verdict> verdicts) {
            if (cards.size() >= kFullByte || fighters.empty()) {
              throw std::invalid_argument("A catalogue has some units, and fewer than 255 cards.");
            }
            const auto usable = [](float strength) { return amount(strength) > 1e-3f; };
            if (strengths.empty() || !std::ranges::all_of(strengths, usable)) {
              throw std::invalid_argument("Each level needs a strength above 0.");
            }
            new (self)
                PythonHost({std::move(cards), std::move(fighters), wet, std::move(strengths)},
                           std::move(make), std::move(verdicts));
          },
          "cards"_a, "fighters"_a, "wet"_a, "strengths"_a, "make"_a, "verdicts"_a);
  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* self, const std::shared_ptr<PythonHost>& host,
             const std::array<Source, kSeats>& decks, float form_chance, int ticks_per_step,
             bool skip_waits, int most_steps) {
            if (!host || ticks_per_step < 1 || most_steps < 1) {
              throw std::invalid_argument("A battle needs a host, and steps of a tick or more.");
            }
            new (self) Options{host,
                               std::make_shared<DeckSources>(DeckSources{
                                   deck_source(decks[0], form_chance, host->catalogue),
                                   deck_source(decks[1], form_chance, host->catalogue)}),
                               ticks_per_step, skip_waits, most_steps};
          },
          "host"_a, "decks"_a, "form_chance"_a, "ticks_per_step"_a, "skip_waits"_a, "most_steps"_a);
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

template <std::size_t Count>
std::vector<std::pair<std::string, float>> described(const std::array<Figure, Count>& figures) {
  std::vector<std::pair<std::string, float>> pairs;
  for (const Figure& figure : figures) pairs.emplace_back(figure.name, figure.typical);
  return pairs;
}

void bind_records(nb::module_ module) {
  module.attr("buttons") = kButtons;
  module.attr("usual_level") = kUsualLevel;
  module.attr("record_bytes") = kRecordBytes;
  module.attr("figure_step") = kFigureStep;
  module.attr("profile_figures") = described(kFigures);
  module.attr("battle_figures") = described(kBattleFigures);
  module.attr("lane_figures") = described(kLaneFigures);
  module.attr("card_figures") = described(kCardFigures);
  module.attr("unit_figures") = described(kUnitFigures);
  module.attr("play_figures") = described(kProspects);
  module.attr("card_labels") = kCardLabels;
  module.attr("unit_labels") = kUnitLabels;
  module.attr("play_labels") = kPlayLabels;
  module.attr("card_records") = kCardRecords;
  module.attr("unit_records") = kUnitRecords;
  module.attr("play_records") = kPlayRecords;
}

// What a seat would see in the game `Guest`, and its packed mask there.
template <class G, class Guest>
nb::tuple view_as(core::BoundBatch<G>& bound, int slot, int seat) {
  if (seat < 0 || seat >= kSeats) throw std::invalid_argument("A seat is 0 or 1.");
  std::vector<std::uint8_t> features(Guest::kFeatures), bits(Guest::Space::kMaskBytes);
  bound.read(slot, [&](const core::Slot<G>& found) {
    if (!found.state().engine) throw std::invalid_argument("The slot did not start. Reset it.");
    Guest::observe(found.state(), seat, features.data());
    const auto mask = core::legal_mask<Guest>(found.state(), seat);
    std::memcpy(bits.data(), mask.bytes(), bits.size());
    return true;
  });
  return nb::make_tuple(nb::bytes(features.data(), features.size()),
                        nb::bytes(bits.data(), bits.size()));
}

template <class G>
nb::object battle_in(core::BoundBatch<G>& bound, int slot) {
  return bound.read(slot, [](const core::Slot<G>& found) {
    const auto& engine = found.state().engine;
    if (!engine) throw std::invalid_argument("The slot's engine did not start. Reset it.");
    const nb::gil_scoped_acquire gil;
    return PythonHost::battle_of(*engine);
  });
}

template <class G, class Guest>
void bind_game(nb::module_ module, const char* name) {
  core::bind_tree_search<G, Problem<G>>(
      core::bind_batch<G>(module, name)
          .def("battle", &battle_in<G>, "slot"_a)
          .def("other_view", &view_as<G, Guest>, "slot"_a, "seat"_a));
}

void bind(nb::module_ module) {
  bind_layout(module);
  bind_records(module);
  bind_catalogue(module);
  bind_host(module);
  bind_network(module);
  bind_game<Game, RecordsGame>(module, "Batch");
  bind_game<RecordsGame, Game>(module, "RecordsBatch");
}

const core::GameModule registered("royale", "Clash Royale, over the royalesim engine", bind);

}  // namespace
}  // namespace royale
