#include "royale/env/position.h"

#include <algorithm>
#include <cstddef>

#include "core/fixed_list.h"

namespace royale {
namespace {

constexpr int kLargest = 1'000'000'000;

[[noreturn]] void unreadable() {
  throw core::Overflow("the engine's state is not in the form of the pinned royalesim");
}

template <std::size_t Count>
consteval int index_of(const std::array<const char*, Count>& names, std::string_view name) {
  return static_cast<int>(std::ranges::find(names, name) - names.begin());
}

// Reads the engine's compact JSON from front to back, with no allocation: a general parser would
// cost a tenth of a step.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text) {}

  // Moves to just after the next `key`, which has its quotes and its colon.
  Cursor& after(std::string_view key) {
    at_ = text_.find(key, at_);
    if (at_ == std::string_view::npos) unreadable();
    at_ += key.size();
    return *this;
  }

  int number(int lowest = -kLargest, int highest = kLargest) {
    const bool negative = accept('-');
    const std::size_t first = at_;
    std::int64_t value = 0;
    for (; peek() >= '0' && peek() <= '9' && value <= kLargest; ++at_) {
      value = value * 10 + (peek() - '0');
    }
    if (negative) value = -value;
    if (at_ == first || value < lowest || value > highest) unreadable();
    return static_cast<int>(value);
  }

  bool flag() {
    const bool set = peek() == 't';
    skip();
    return set;
  }

  // Calls `read(index)` for each item of a list. It reads the item, or skips it.
  template <class Read>
  void each(const Read& read) {
    if (!accept('[')) unreadable();
    if (accept(']')) return;
    int index = 0;
    do read(index++);
    while (accept(','));
    if (!accept(']')) unreadable();
  }

  template <std::size_t Count>
  std::array<int, Count> numbers(int lowest = -kLargest, int highest = kLargest) {
    std::array<int, Count> values{};
    std::size_t count = 0;
    each([&](int) {
      if (count == Count) unreadable();
      values[count++] = number(lowest, highest);
    });
    if (count != Count) unreadable();
    return values;
  }

  void skip() {
    for (int depth = 0; depth > 0 || (peek() != ',' && peek() != ']'); ++at_) {
      if (peek() == '"') at_ = std::min(text_.find('"', at_ + 1), text_.size());
      depth += (peek() == '[') - (peek() == ']');
    }
  }

  char peek() const {
    if (at_ >= text_.size()) unreadable();
    return text_[at_];
  }

 private:
  bool accept(char expected) {
    if (peek() != expected) return false;
    ++at_;
    return true;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

int last_card(const Catalogue& catalogue) { return static_cast<int>(catalogue.cards.size()) - 1; }

// The engine has several negative ids for what no card brought.
int read_card(Cursor& json, const Catalogue& catalogue) {
  return std::max(json.number(-kLargest, last_card(catalogue)), kNoCard);
}

Player read_player(Cursor& json, const Catalogue& catalogue) {
  Player player;
  player.elixir = static_cast<float>(json.after("\"elixir_milli\":").number()) / 1000;
  player.hand = json.after("\"hand\":").numbers<kHandSize>(kNoCard, last_card(catalogue));
  player.costs = json.after("\"hand_costs\":").numbers<kHandSize>();
  player.mirrored_card = read_card(json.after("\"mirror_target\":"), catalogue);
  player.deck = json.after("\"deck\":").numbers<kDeckSize>(0, last_card(catalogue));
  json.after("\"evo\":").each([&](int) {
    constexpr int kIsNext = 2;
    const auto row = json.numbers<4>();
    if (row[kIsNext] > 0) player.evolving.push(row[0]);
  });
  json.after("\"abilities\":").each([&](int) {
    const auto [ready, spent, cost, card, cooldown] = json.numbers<5>();
    if (card > last_card(catalogue)) unreadable();
    player.abilities.push({ready > 0, cost, std::max(card, kNoCard)});
  });
  player.next_card = read_card(json.after("\"next_card\":"), catalogue);
  player.crowns = json.after("\"crowns\":").number(0, kTowers);
  player.towers = json.after("\"tower_hp\":").numbers<kTowers>();
  player.king_awake = json.after("\"king_active\":").flag();
  return player;
}

Unit read_unit(Cursor& json, const Catalogue& catalogue) {
  constexpr auto& kNames = kUnitColumns;
  Unit unit;
  json.each([&](int column) {
    switch (column) {
      case index_of(kNames, "uid"): unit.uid = json.number(); break;
      case index_of(kNames, "target_uid"): unit.target = json.number(); break;
      case index_of(kNames, "deploy_ticks"):
      case index_of(kNames, "stun_ticks"): unit.held = json.number() > 0 || unit.held; break;
      case index_of(kNames, "facing"): {
        const auto [x, y] = json.numbers<2>();
        unit.facing = {x, y};
        break;
      }
      case index_of(kNames, "team"): unit.seat = json.number(0, kSeats - 1); break;
      case index_of(kNames, "kind"):
        unit.kind =
            static_cast<Unit::Kind>(json.number(0, static_cast<int>(Unit::Kind::PrincessTower)));
        break;
      case index_of(kNames, "card_id"): unit.card = read_card(json, catalogue); break;
      case index_of(kNames, "x"): unit.place.x = json.number(); break;
      case index_of(kNames, "y"): unit.place.y = json.number(); break;
      case index_of(kNames, "hp"):
      case index_of(kNames, "shield"): unit.hitpoints += std::max(json.number(), 0); break;
      case index_of(kNames, "max_hp"): unit.full_hitpoints = json.number(); break;
      case index_of(kNames, "flying"): unit.airborne = json.flag(); break;
      case index_of(kNames, "attack_phase"): unit.attacking = json.number() > 0; break;
      case index_of(kNames, "mount_uid"): unit.rides = json.number() >= 0; break;
      case index_of(kNames, "unit_type"):
        unit.fighter =
            std::max(json.number(-1, static_cast<int>(catalogue.fighters.size()) - 1), 0);
        break;
      case index_of(kNames, "status_flags"): {
        const int status = json.number(0);
        unit.invisible = (status >> index_of(kStatusBits, "invisible")) & 1;
        unit.uses_ability = (status >> index_of(kStatusBits, "ability_active")) & 1;
        if ((status >> index_of(kStatusBits, "evolved")) & 1) unit.form = Form::Evolution;
        if ((status >> index_of(kStatusBits, "hero")) & 1) unit.form = Form::Hero;
        if ((status >> index_of(kStatusBits, "grounded")) & 1) unit.airborne = false;
        break;
      }
      case index_of(kNames, "footprint"):
        if (json.peek() == '[') {
          const auto [left, bottom, right, top] = json.numbers<4>();
          unit.footprint = {{left, bottom}, {right, top}};
          break;
        }
        [[fallthrough]];
      default: json.skip();
    }
  });
  return unit;
}

Spell read_spell(Cursor& json, const Catalogue& catalogue) {
  constexpr auto& kNames = kSpellColumns;
  Spell spell;
  json.each([&](int column) {
    switch (column) {
      case index_of(kNames, "team"): spell.seat = json.number(0, kSeats - 1); break;
      case index_of(kNames, "card_id"): spell.card = read_card(json, catalogue); break;
      case index_of(kNames, "x"): spell.place.x = json.number(); break;
      case index_of(kNames, "y"): spell.place.y = json.number(); break;
      case index_of(kNames, "aim_x"): spell.aim.x = json.number(); break;
      case index_of(kNames, "aim_y"): spell.aim.y = json.number(); break;
      default: json.skip();
    }
  });
  return spell;
}

}  // namespace

void Position::read(std::string_view text, const Catalogue& catalogue) {
  Cursor json(text);
  units.clear();
  spells.clear();
  tick = json.after("\"tick\":").number(0);
  tick_ms = json.after("\"tick_ms\":").number(1);
  last_tick = json.after("\"regular_ticks\":").number(0);
  const int overtime_ticks = json.after("\"overtime_ticks\":").number(0);
  elixir_rate = json.after("\"elixir_rate\":").number();
  overtime = json.after("\"overtime\":").flag();
  if (overtime) last_tick += overtime_ticks;
  over = json.after("\"game_over\":").flag();
  winner = json.after("\"winner\":").number();
  for (Player& player : players) player = read_player(json, catalogue);
  json.after("\"entities\":").each([&](int) { units.push_back(read_unit(json, catalogue)); });
  for (Unit& unit : units) {
    unit.strength = catalogue.strength(loadouts[unit.seat].entry(unit.card).level);
  }
  json.after("\"spells\":").each([&](int) { spells.push_back(read_spell(json, catalogue)); });
}

float worth(const Unit& unit, const Catalogue& catalogue) {
  // For what a spell brought, since a spell has no hitpoints of its own to share out.
  constexpr int kHitpointsPerElixir = 200;
  if (unit.card == kNoCard) return 0;
  const Card& card = catalogue.card(unit.card);
  const auto elixir = static_cast<float>(card.elixir);
  const float whole = card.hitpoints > 0 ? static_cast<float>(card.hitpoints) *
                                               static_cast<float>(std::max(card.count, 1))
                                         : elixir * kHitpointsPerElixir;
  const float left = static_cast<float>(unit.hitpoints) / unit.strength;
  return whole > 0 ? elixir * std::min(left / whole, 1.0f) : 0;
}

}  // namespace royale
