#include "slay/live/powers.h"

#include <cstdlib>

#include "slay/combat/rules.h"
#include "slay/live/piles.h"

namespace slay::live {
namespace {

// The engine keeps what these say elsewhere: in the monster's kind, its phase or the player's
// facing.
constexpr std::array<std::string_view, 4> kImplied = {"split", "unawakened", "explosive",
                                                      "backattack"};

// The game gives -1 as the amount of a power that has none. Wraith Form's is the Dexterity gained
// each turn, and so below zero.
int amount_of(Power power, const Json& listed) {
  const int amount = listed["amount"].within(-kMaxStack, kLargest);
  if (power == Power::WraithForm) return std::abs(amount);
  const bool is_signed =
      power == Power::Strength || power == Power::Dexterity || power == Power::Focus;
  return is_signed ? amount : std::max(amount, 0);
}

template <class Creature>
void give(Creature& creature, Power power, const Json& listed) {
  creature.powers.add(power, amount_of(power, listed));
  if (listed["just_applied"].flag()) creature.fresh.mark(power);
}

void leave_out(const Json& listed, Notes& notes) {
  const std::string& id = listed["id"].text();
  if (std::ranges::find(kImplied, plain(id)) == kImplied.end()) notes.add("power", id, "ignored");
}

// The rules answer these with moves that only one monster has.
bool suits(Power power, MonsterId monster) {
  switch (power) {
    case Power::ModeShift: return monster == MonsterId::TheGuardian;
    case Power::Flight: return monster == MonsterId::Byrd;
    case Power::LifeLink: return monster == MonsterId::Darkling;
    default: return static_cast<int>(power) < kMonsterPowerEnd;
  }
}

}  // namespace

void read_powers(const Json& powers, Player& player, Notes& notes) {
  for (const Json& listed : powers) {
    const int damage = listed["damage"].within(0, kMaxStack);
    auto power = power_with_id(listed["id"].text());
    if (power == Power::MonsterIntangible) power = Power::Intangible;
    // Each bomb has a number after its id, and counts its turns down.
    if (plain(listed["id"].text()).starts_with("thebomb")) {
      const int turns = listed["amount"].within(1, static_cast<int>(player.bombs.size()));
      std::int32_t& due = player.bombs[static_cast<std::size_t>(turns - 1)];
      due = std::min(due + damage, kLargest);
    } else if (!power || static_cast<int>(*power) < kPlayerPowerBegin) {
      leave_out(listed, notes);
    } else if (power == Power::Panache) {
      player.powers.add(*power, damage);
      player.panache_countdown = listed["amount"].within(1, combat_rules::kPanacheCards);
    } else {
      give(player, *power, listed);
      if (power == Power::Combust) player.combust_hp_loss = listed["misc"].within(1, kMaxStack);
      if (power == Power::EchoForm) player.echoes = listed["misc"].within(0, kMaxStack);
      if (power == Power::Deva) player.deva_energy = player.powers[Power::Deva];  // at least
      // Each Nightmare is a power of its own.
      if (power == Power::Nightmare && listed["card"].present() && !player.nightmares.full())
        player.nightmares.push(card_as_shown(listed["card"], notes));
    }
  }
}

void read_powers(const Json& powers, Monster& monster, Notes& notes) {
  for (const Json& listed : powers) {
    const auto power = power_with_id(listed["id"].text());
    if (power && suits(*power, monster.id)) {
      give(monster, *power, listed);
    } else {
      leave_out(listed, notes);
    }
  }
}

const Json& listed_power(const Json& creature, std::string_view id) {
  const Json& powers = creature["powers"];
  const auto found = std::ranges::find(
      powers, plain(id), [](const Json& listed) { return plain(listed["id"].text()); });
  return powers.at(static_cast<int>(found - powers.begin()));
}

}  // namespace slay::live
