// Reads a fight's `setup`, trusting nothing in it.

#include <nanobind/stl/string.h>

#include <charconv>

#include "slay/bindings/trace_format.h"
#include "slay/run/run.h"

namespace slay {
namespace {

namespace nb = nanobind;

constexpr int kMostHp = 30'000;
constexpr int kMostCount = 1'000'000'000;  // gold and draws, with room left to grow
constexpr int kHighestFloor = 1000;

// A value of the setup, and the name by which an error calls it.
struct Field {
  nb::object value;
  std::string name;

  [[noreturn]] void reject(const std::string& wanted) const {
    constexpr std::size_t kLongest = 60;
    // In ASCII, so that cutting it short cannot split a character.
    const auto shown = nb::cast<std::string>(nb::module_::import_("builtins").attr("ascii")(value));
    throw std::invalid_argument(name + " is " + shown.substr(0, kLongest) + ". Give " + wanted +
                                ".");
  }

  bool given() const { return !value.is_none(); }

  Field operator[](const char* key) const {
    if (!nb::isinstance<nb::dict>(value)) reject("a dict");
    return {value.attr("get")(key), name + "." + key};
  }

  int number(int low, int high) const {
    int result = 0;
    if (!nb::try_cast(value, result, false) || result < low || result > high) {
      reject("a whole number from " + std::to_string(low) + " to " + std::to_string(high));
    }
    return result;
  }
  int number(int low, int high, int otherwise) const {
    return given() ? number(low, high) : otherwise;
  }

  bool flag() const {
    if (given() && !nb::isinstance<nb::bool_>(value)) reject("true or false");
    return value.ptr() == Py_True;
  }

  std::string text() const {
    std::string result;
    if (!nb::try_cast(value, result)) reject("a string");
    return result;
  }

  // The traces write these as decimal strings, signed or not.
  std::uint64_t bits64() const {
    const std::string digits = nb::isinstance<nb::int_>(value) ? nb::str(value).c_str() : text();
    const bool negative = digits.starts_with('-');
    const char* end = digits.data() + digits.size();
    std::uint64_t bits = 0;
    const auto [stop, error] = std::from_chars(digits.data() + negative, end, bits);
    if (error != std::errc{} || stop != end) reject("a 64-bit number");
    return negative ? 0 - bits : bits;
  }

  std::vector<Field> items(int most) const {
    std::vector<Field> fields;
    if (!given()) return fields;
    const bool is_list = nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
    if (is_list) {
      for (const nb::handle item : value) {
        if (std::ssize(fields) > most) break;
        fields.push_back({nb::borrow(item), name + "[" + std::to_string(fields.size()) + "]"});
      }
    }
    if (!is_list || std::ssize(fields) > most) reject("a list of at most " + std::to_string(most));
    return fields;
  }
};

void read_deck(const Field& setup, Hero& hero) {
  if (!setup["deck"].given()) setup["deck"].reject("a list of cards");
  for (const Field& card : setup["deck"].items(kMaxDeck)) hero.deck.push(parse_card(card.text()));
  for (const Field& index : setup["bottled"].items(kMaxDeck)) {
    hero.deck[index.number(0, hero.deck.size() - 1)].bottled = true;
  }
  if (const Field misc = setup["card_misc"]; misc.given()) {
    for (int index = 0; index < hero.deck.size(); ++index) {
      hero.deck[index].misc =
          static_cast<std::int16_t>(misc[std::to_string(index).c_str()].number(0, INT16_MAX, 0));
    }
  }
}

void read_relics(const Field& setup, Hero& hero) {
  for (const Field& relic : setup["relics"].items(kRelicCount)) {
    const std::vector<Field> pair = relic.items(2);
    if (pair.size() != 2) relic.reject("a relic as [id, counter]");
    hero.relics.add(row_with_id(kRelics, pair[0].text(), "relic").key,
                    pair[1].number(0, kMaxStack));
  }
}

void read_potions(const Field& setup, Hero& hero) {
  if (!setup["potions"].given()) return;
  std::size_t slots = 0;
  for (const Field& potion : setup["potions"].items(kMaxPotionSlots)) {
    hero.potions[slots++] =
        potion.given() ? row_with_id(kPotions, potion.text(), "potion").key : PotionId::None;
  }
  hero.potion_slots = static_cast<int>(slots);
}

Rng read_stream(const Field& stream) {
  const Rng rng{stream["s0"].bits64(), stream["s1"].bits64(),
                stream["counter"].number(0, kMostCount, 0)};
  if (rng.s0 == 0 && rng.s1 == 0) stream.reject("s0 and s1 that are not both 0");
  return rng;
}

// Without `rng`, every stream starts as it would on that floor of that seed.
FightStreams read_streams(const Field& setup) {
  if (const Field rng = setup["rng"]; rng.given()) {
    return {read_stream(rng["ai"]),
            read_stream(rng["monster_hp"]),
            read_stream(rng["shuffle"]),
            read_stream(rng["card_random"]),
            read_stream(rng["misc"]),
            read_stream(rng["potion"]),
            rng["card"].given() ? read_stream(rng["card"]) : Rng::seeded(0)};
  }
  const std::uint64_t seed = setup["seed_value"].given() ? setup["seed_value"].bits64() : 0;
  const Rng fresh =
      Rng::seeded(seed + static_cast<std::uint64_t>(setup["floor"].number(0, kHighestFloor, 1)));
  return {fresh, fresh, fresh, fresh, fresh, Rng::seeded(seed), Rng::seeded(seed)};
}

}  // namespace

Hero parse_hero(const nb::dict& dict) {
  const Field setup{dict, "setup"};
  Hero hero;
  if (const Field character = setup["character"]; character.given())
    hero.character = parse_character(character.text());
  hero.hp = setup["hp"].number(1, kMostHp);
  hero.max_hp = setup["max_hp"].number(hero.hp, kMostHp, hero.hp);
  hero.gold = setup["gold"].number(0, kMostCount, 0);
  read_deck(setup, hero);
  read_relics(setup, hero);
  read_potions(setup, hero);
  return hero;
}

FightSetup parse_fight_setup(const nb::dict& dict) {
  const Field setup{dict, "setup"};
  const EncounterInfo& encounter = row_with_id(kEncounters, setup["encounter"].text(), "encounter");
  return {.encounter = encounter.key,
          .ascension = setup["ascension"].number(0, kMaxAscension, 0),
          .act = setup["act"].number(1, kLastAct, encounter.act),
          .after_rest = setup["after_rest"].flag(),
          .burning = static_cast<Burning>(setup["burning"].number(
              0, static_cast<int>(Burning::Regenerate), static_cast<int>(Burning::None))),
          .streams = read_streams(setup)};
}

}  // namespace slay
