// The engine's content tables and its generator, for Python.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <numeric>
#include <stdexcept>

#include "slay/bindings/bindings.h"
#include "slay/content/cards.h"
#include "slay/content/characters.h"
#include "slay/content/encounters.h"
#include "slay/content/events.h"
#include "slay/content/monsters.h"
#include "slay/content/potions.h"
#include "slay/content/powers.h"
#include "slay/content/relics.h"
#include "slay/rng.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

constexpr int kLongestShuffle = 1 << 16;
constexpr int kWidestBound = 1 << 29;

template <class Enum>
const char* word(Enum value, std::initializer_list<const char*> words) {
  return words.begin()[static_cast<int>(value)];
}

nb::object owner_name(std::optional<Character> owner) {
  return owner ? nb::cast(info(*owner).name) : nb::none();
}

// A dict for each row but None: its id, its name and what `describe` adds.
template <class Table, class Describe>
nb::list rows(const Table& table, Describe describe) {
  nb::list result;
  for (const auto& row : table) {
    if (row.id.empty()) continue;
    nb::dict entry;
    entry["id"] = row.id;
    entry["name"] = row.name;
    describe(row, entry);
    result.append(entry);
  }
  return result;
}

nb::dict content() {
  nb::dict tables;
  tables["cards"] = rows(kCards, [](const CardInfo& card, nb::dict& entry) {
    entry["type"] = word(card.type, {"Attack", "Skill", "Power", "Status", "Curse"});
    entry["rarity"] =
        word(card.rarity, {"Basic", "Common", "Uncommon", "Rare", "Special", "Curse"});
    entry["color"] = word(card.color, {"Red", "Colourless", "Curse", "Green", "Blue", "Purple"});
    entry["character"] = owner_name(card.owner);
    const std::pair<const char*, CardValue> numbers[] = {
        {"cost", card.cost}, {"damage", card.damage},   {"hits", card.hits},  {"block", card.block},
        {"draw", card.draw}, {"hp_loss", card.hp_loss}, {"magic", card.magic}};
    for (const auto& [key, value] : numbers) entry[key] = nb::make_tuple(value[false], value[true]);
  });
  tables["relics"] = rows(kRelics, [](const RelicInfo& relic, nb::dict& entry) {
    entry["tier"] =
        word(relic.tier, {"Common", "Uncommon", "Rare", "Shop", "Boss", "Starter", "Special"});
    entry["character"] = owner_name(relic.owner);
  });
  tables["potions"] = rows(kPotions, [](const PotionInfo& potion, nb::dict& entry) {
    entry["rarity"] = word(potion.rarity, {"Common", "Uncommon", "Rare"});
    entry["character"] = owner_name(potion.owner);
  });
  tables["encounters"] = rows(kEncounters, [](const EncounterInfo& encounter, nb::dict& entry) {
    entry["act"] = encounter.act;
    entry["kind"] = word(encounter.kind, {"Weak", "Strong", "Elite", "Boss", "Event"});
  });
  tables["events"] = rows(kEvents, [](const EventInfo& event, nb::dict& entry) {
    entry["pool"] = word(event.pool, {"Neow", "Act 1", "Act 2", "Act 3", "Shrine", "Once a run"});
  });
  tables["monsters"] = rows(kMonsters, [](const MonsterInfo&, nb::dict&) {});
  tables["powers"] = rows(kPowers, [](const PowerInfo& power, nb::dict& entry) {
    entry["character"] = owner_name(power.owner);
  });
  tables["characters"] = rows(kCharacters, [](const CharacterInfo& character, nb::dict& entry) {
    nb::list deck;
    for (const CardId card : character.deck) deck.append(info(card).id);
    entry["max_hp"] = character.max_hp;
    entry["orb_slots"] = character.orb_slots;
    entry["relic"] = info(character.relic).id;
    entry["deck"] = deck;
  });
  return tables;
}

template <class Generator>
std::vector<int> shuffled(Generator&& generator, int count) {
  if (count < 0 || count > kLongestShuffle) {
    throw std::invalid_argument("Cannot shuffle " + std::to_string(count) + " items. Use 0 to " +
                                std::to_string(kLongestShuffle) + ".");
  }
  std::vector<int> items(static_cast<std::size_t>(count));
  std::iota(items.begin(), items.end(), 0);
  generator.shuffle(items.data(), items.data() + count);
  return items;
}

int checked_between(Rng& rng, int low, int high) {
  if (low > high || low < -kWidestBound || high > kWidestBound) {
    throw std::invalid_argument("Cannot draw from " + std::to_string(low) + " to " +
                                std::to_string(high) +
                                ". Give rising bounds within 2**29 of zero.");
  }
  return rng.between(low, high);
}

std::uint64_t checked_seed(const std::string& text) {
  if (const auto seed = parse_seed(text)) return *seed;
  throw std::invalid_argument(std::string(nb::repr(nb::cast(text)).c_str()) +
                              " is not a seed. Write it as the game does: up to 13 letters and "
                              "digits, no more than " +
                              seed_text(~std::uint64_t{0}) + ".");
}

}  // namespace

void bind_content(nanobind::module_ module) {
  module.def("content", content, "Every table of content, as lists of dicts by kind.");
  module.def(
      "parse_character", [](std::string_view text) { return info(parse_character(text)).name; },
      "text"_a, "The `character` option's spelling of a character's name or id.");
  module.def("seed_text", seed_text, "seed"_a, "A seed in the game's letters and digits.");
  module.def("parse_seed", checked_seed, "text"_a, "The number that a seed's text stands for.");
  module.def(
      "java_shuffled", [](std::uint64_t seed, int count) { return shuffled(JavaRng(seed), count); },
      "seed"_a, "count"_a, "range(count), shuffled by Java's generator.");

  nb::class_<Rng>(module, "Rng", "One of the game's random streams.")
      .def(
          "__init__", [](Rng* rng, std::uint64_t seed) { new (rng) Rng(Rng::seeded(seed)); },
          "seed"_a)
      .def_ro("s0", &Rng::s0)
      .def_ro("s1", &Rng::s1)
      .def_ro("counter", &Rng::counter)
      .def("between", checked_between, "low"_a, "high"_a)
      .def("float_between", &Rng::float_between, "low"_a, "high"_a)
      .def("coin", &Rng::coin)
      .def("chance", &Rng::chance, "odds"_a)
      .def("long", [](Rng& rng) { return static_cast<std::int64_t>(rng.bits64()); })
      .def("shuffled", [](Rng& rng, int count) { return shuffled(rng, count); }, "count"_a);
}

}  // namespace slay
