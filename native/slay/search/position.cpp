#include "slay/search/position.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

#include "core/search/hash.h"
#include "slay/combat/rules.h"
#include "slay/env/actions.h"
#include "slay/env/imagine.h"
#include "slay/env/observation.h"

namespace slay::search {
namespace {

using core::search::mix;

constexpr int kFirstActThreeBossFloor = 50;
constexpr int kUsualDraw = 5;
// The worlds that must agree on a move that draws on a stream, as a Lightning orb does even at a
// lone monster, for it to count as foreseeable.
constexpr int kTrialsAlone = 2, kTrialsInCrowd = 6;

int unseen_cards(const Combat& combat) {
  return combat.draw_pile.size() - env::known_on_top(combat);
}

bool used_a_stream(const FightStreams& before, const FightStreams& after) {
  const auto draws = [](const FightStreams& streams) {
    const auto& [ai, monster_hp, shuffle, card_random, misc, potion, card] = streams;
    return std::int64_t{ai.counter} + monster_hp.counter + shuffle.counter + card_random.counter +
           misc.counter + potion.counter + card.counter;
  };
  return draws(before) != draws(after);
}

// A polynomial of its words, which is quick since it is scrambled only at the end.
class Key {
 public:
  template <class... Numbers>
  void add(Numbers... numbers) {
    ((sum_ = std::rotl(sum_, 29) * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(numbers)), ...);
  }
  void add_in_order(const Card* first, const Card* last) {
    add(last - first);
    for (; first != last; ++first) add(of(*first));
  }
  void add_in_any_order(const Card* first, const Card* last) {
    std::uint64_t sum = 0;
    for (; first != last; ++first) sum += of(*first);
    add(sum);
  }
  template <class Held>
  void add_powers(const Held& powers) {
    for (std::size_t word = 0; word < powers.held().size(); ++word) {
      add(powers.held()[word]);
      for (std::uint64_t left = powers.held()[word]; left != 0; left &= left - 1)
        add(powers.amounts[64 * word + static_cast<std::size_t>(std::countr_zero(left))]);
    }
  }
  std::uint64_t value() const { return core::Random(sum_).next(); }

 private:
  static std::uint64_t of(Card card) {
    card.serial = 0;
    return core::Random(std::bit_cast<std::uint64_t>(card)).next();
  }

  std::uint64_t sum_ = 1;
};

void add_player(const Combat& combat, Key& key) {
  const Player& player = combat.player;
  key.add(player.hp, player.max_hp, player.block, player.energy, player.gold, player.bombs[2],
          player.cards_played, player.attacks_played, player.skills_played, player.facing,
          player.necronomicon_used, player.stance, player.orb_slots, player.discards,
          player.lessons);
  if (combat.character == Character::Watcher) key.add(player.last_type.value_or(CardType::Curse));
  key.add_powers(player.powers);
  for (const Orb orb : player.orbs) key.add(orb.kind, orb.charge);
  key.add_in_order(player.nightmares.begin(), player.nightmares.end());
  for (const PotionId potion : combat.potions) key.add(potion);
  for (const RelicId relic : combat.relics)
    key.add(static_cast<int>(relic) + kRelicCount * combat.relics.counter(relic));
}

}  // namespace

Position::Position(const Run& run) : act(run.act), floor(run.floor) {
  copy_fight(run.combat, combat);
  const bool second_boss_follows =
      act == 3 && run.setup.ascension == kMaxAscension && floor <= kFirstActThreeBossFloor;
  ends_run = run.room == Room::Boss && act >= run.setup.final_act && !second_boss_follows;
}

void copy_fight(const Combat& from, Combat& to) {
  // The lists are named in the order of Combat's members, of which `effects` is the last.
  const auto* start = reinterpret_cast<const char*>(&from);
  const auto copy = [&](const void* first, const void* last) {
    const auto* bytes = static_cast<const char*>(first);
    std::memcpy(reinterpret_cast<char*>(&to) + (bytes - start), bytes,
                static_cast<std::size_t>(static_cast<const char*>(last) - bytes));
  };
  copy(&from, from.draw_pile.end());
  copy(&from.draw_pile + 1, from.discard_pile.end());
  copy(&from.discard_pile + 1, from.exhaust_pile.end());
  copy(&from.exhaust_pile + 1, from.plays.end());
  if (from.effects.empty()) return to.effects.clear();
  to.effects = from.effects;
}

std::uint64_t key_of(const Combat& combat) {
  Key key;
  key.add(combat.encounter, combat.ascension, combat.turn, combat.outcome);
  add_player(combat, key);
  for (const Monster& monster : combat_rules::monsters(combat)) {
    key.add(monster.life);
    if (!monster.present()) continue;
    key.add(monster.id, monster.hp, monster.block);
    if (!combat.has(RelicId::RunicDome)) key.add(monster.move);
    key.add_powers(monster.powers);
  }
  const Card* seen = combat.draw_pile.begin() + unseen_cards(combat);
  key.add_in_order(combat.hand.begin(), combat.hand.end());
  key.add_in_order(seen, combat.draw_pile.end());
  key.add_in_any_order(combat.draw_pile.begin(), seen);
  key.add_in_any_order(combat.discard_pile.begin(), combat.discard_pile.end());
  key.add_in_any_order(combat.exhaust_pile.begin(), combat.exhaust_pile.end());
  if (combat.selecting()) {
    const Selection& selection = combat.selection;
    key.add(selection.task, selection.min, selection.max, selection.amount, combat.plays.size());
    if (selection.source == Source::Offer)
      key.add_in_order(selection.offer.begin(), selection.offer.end());
  }
  return key.value();
}

void draw_world(const Combat& known, std::uint64_t seed, int number, Combat& world) {
  copy_fight(known, world);
  env::imagine(world, mix(seed, static_cast<std::uint64_t>(number)));
  const int unseen = unseen_cards(known), hands = (unseen + kUsualDraw - 1) / kUsualDraw;
  if (hands < 2) return;
  Card* pile = world.draw_pile.begin();
  std::copy_n(known.draw_pile.begin(), unseen, pile);
  JavaRng(mix(~seed, static_cast<std::uint64_t>(number / hands))).shuffle(pile, pile + unseen);
  std::rotate(pile, pile + number % hands * unseen / hands, pile + unseen);
}

bool showed_a_card(const Combat& before, const Combat& after) {
  const bool fetched = before.selecting() && before.selection.source == Source::Draw;
  return unseen_cards(after) < unseen_cards(before) - fetched ||
         after.streams.shuffle.counter != before.streams.shuffle.counter;
}

bool met_chance(const Combat& before, const Combat& after) {
  return used_a_stream(before.streams, after.streams) || showed_a_card(before, after);
}

bool must_end_turn(const Combat& combat) {
  if (combat.selecting()) return false;
  const Options open = combat.options();
  return (open.cards | open.potions) == 0;
}

int with_first_copy(const Combat& combat, int action) {
  if (action >= env::kFirstDiscard) return action;
  const bool is_card = action < env::kFirstPotion;
  const int index = (action - (is_card ? 0 : env::kFirstPotion)) / kMaxMonsters;
  int first = 0;
  while (is_card ? !combat.hand[first].plays_like(combat.hand[index])
                 : combat.potions[first] != combat.potions[index])
    ++first;
  return action - (index - first) * kMaxMonsters;
}

bool try_action(Combat& combat, int action) try {
  const Move move = env::decode(combat, action);
  if (!combat.is_legal(move)) return false;
  combat.apply(move);
  // The observation of a selection lists its cards, and has room for only so many.
  if (!combat.over() && env::route(combat) == env::Route::SingleSelect) env::candidates(combat);
  return true;
} catch (const core::Overflow&) {
  return false;
}

bool Foresight::play(const Combat& before, int action, Combat& after) {
  if (action == env::kEndTurn) return false;
  copy_fight(before, after);
  if (!try_action(after, action) || after.turn != before.turn || showed_a_card(before, after))
    return false;
  if (!used_a_stream(before.streams, after.streams)) return true;
  const std::uint64_t key = key_of(after);
  const int trials = combat_rules::living_monsters(before) > 1 ? kTrialsInCrowd : kTrialsAlone;
  for (int trial = 0; trial < trials; ++trial) {
    copy_fight(before, other_);
    env::imagine(other_, mix(key, static_cast<std::uint64_t>(trial)));
    if (!try_action(other_, action) || key_of(other_) != key) return false;
  }
  return true;
}

}  // namespace slay::search
