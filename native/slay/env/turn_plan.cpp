#include "slay/env/turn_plan.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/bits.h"
#include "slay/combat/rules.h"
#include "slay/env/card_worth.h"
#include "slay/env/sketch.h"

namespace slay::env {
namespace {

constexpr float kWin = 500, kDeath = 200;
constexpr float kMinionShare = 0.6f;
constexpr float kMaxTurnsLeft = 10, kLongFightTurns = 5;
constexpr float kTirednessPerCard = 0.02f;  // so that a loop that gains nothing ends
constexpr int kMaxLines = 400;
constexpr int kTimeWarpCards = 12, kChokerCards = 6, kExplosion = 30, kHandSize = 5;

// A monster as a line of play leaves it.
struct Foe {
  std::int16_t hp, block, poison;
  std::int16_t hit;  // the damage of each hit that it intends, outside Wrath
  std::int16_t curl;
  bool weak, vulnerable;
};

// Some of the hand's cards, played in order.
struct Line {
  Sketch sketch;
  std::array<Foe, kMaxMonsters> foes{};
  unsigned living = 0, cards = 0;
  int block = 0;  // of the cards themselves
  int attacks = 0;
  int spikes = 0;  // damage that playing them has brought on
  float worth = 0;
  bool over = false, safe = false, doomed = false;
  Move first = Move::end_turn();
};

// A card's place in the order. One that may as well open the turn as close it has two.
struct Step {
  int rank, index;
};

bool leaves_wrath(CardId card) {
  using enum CardId;
  return card == Vigilance || card == Tranquility || card == InnerPeace || card == FearNoEvil ||
         card == Meditate || card == EmptyBody || card == EmptyFist || card == EmptyMind;
}

class Planner {
 public:
  Planner(const Combat& combat, const Forecast& forecast)
      : combat_(combat), forecast_(forecast), taste_(taste(combat.character)) {}

  TurnPlan plan() {
    Line start{Sketch(combat_)};
    start.living = forecast_.options.targets;
    other_block_ = forecast_.held_block - start.sketch.block_at_turn_end();
    size_up(start);
    if (!combat_rules::plays_used_up(combat_)) list_steps();
    best_worth_ = worth_at_end(start);
    extend(start, 0);
    return best_;
  }

 private:
  void size_up(Line& start) {
    const int act = info(combat_.encounter).act;
    const int count = std::popcount(start.living);
    int total_hp = 0;
    for (const int slot : core::Bits(start.living)) {
      const Monster& monster = combat_.monsters[slot];
      const auto& powers = monster.powers;
      Forecast::OfIntent intent = forecast_.intents[slot];
      if (combat_.has(RelicId::RunicDome)) {
        intent = {kHiddenAttackPerAct * act / count, 1};
      } else if (monster.id == MonsterId::Exploder && intent.hits == 0) {
        intent = {kExplosion, 1};
      } else if (!combat_.player.powers.has(Power::Intangible)) {
        intent.damage /= taken_in(combat_.player.stance);
      }
      hits_[slot] = intent.hits;
      start.foes[slot] = {narrow(monster.hp),
                          narrow(monster.block),
                          narrow(powers[Power::Poison]),
                          narrow(intent.damage),
                          narrow(powers[Power::CurlUp]),
                          powers.has(Power::Weak),
                          powers.has(Power::Vulnerable)};
      const float threat = usual_threat(act) + static_cast<float>(intent.damage * intent.hits);
      const float urgency = taste_.turns_saved * threat / 2 / static_cast<float>(monster.hp);
      const bool minion = powers.has(Power::Minion);
      damage_worth_[slot] = std::clamp(urgency * (minion ? kMinionShare : 1), taste_.least_damage,
                                       taste_.most_damage) +
                            urgency / 100;
      const bool splits = monster.id == MonsterId::AcidSlimeL ||
                          monster.id == MonsterId::SpikeSlimeL ||
                          monster.id == MonsterId::SlimeBoss;
      breaks_at_[slot] = splits                         ? monster.max_hp / 2
                         : powers.has(Power::ModeShift) ? monster.hp - powers[Power::ModeShift]
                                                        : 0;
      if (!minion) leaders_ |= 1u << slot;
      total_hp += monster.hp;
      for_skill_ += taste_.enrage * static_cast<float>(powers[Power::Enrage]);
      for_power_ += taste_.enrage * static_cast<float>(powers[Power::Curiosity]);
      beat_ += powers[Power::BeatOfDeath];
      if (monster.id == MonsterId::TimeEater)
        plays_left_ = kTimeWarpCards - powers[Power::TimeWarp];
      // Its first death ends nothing, and Invincible stops more than a sketch shows.
      if (powers.has(Power::Curiosity)) total_hp += monster.max_hp;
      can_win_ &= !powers.has(Power::Curiosity) && monster.id != MonsterId::CorruptHeart;
    }
    const float pace = taste_.pace + taste_.pace_per_act * static_cast<float>(act - 1);
    turns_left_ = std::min(static_cast<float>(total_hp) / pace, kMaxTurnsLeft);
    if (combat_.has(RelicId::VelvetChoker))
      plays_left_ = std::min(plays_left_, kChokerCards - combat_.player.cards_played);
    if (combat_.character == Character::Watcher)
      trapped_ = taste_.trapped * usual_threat(act) * chance_of_no_exit();
  }

  // That the next hand has no card which leaves Wrath.
  float chance_of_no_exit() const {
    int cards = 0, exits = 0;
    for (const Pile* pile : {&combat_.draw_pile, &combat_.discard_pile}) {
      if (cards >= kHandSize) break;
      cards += pile->size();
      for (const Card& card : *pile) exits += leaves_wrath(card.id);
    }
    float chance = 1;
    for (int drawn = 0; drawn < std::min(cards, kHandSize); ++drawn)
      chance *= static_cast<float>(std::max(cards - exits - drawn, 0)) /
                static_cast<float>(cards - drawn);
    return chance;
  }

  bool keeps_an_exit(const Line& line) const {
    for (int index = 0; index < combat_.hand.size(); ++index) {
      const Card& card = combat_.hand[index];
      if (!(line.cards >> index & 1) && leaves_wrath(card.id) && combat_.retains(card)) return true;
    }
    return false;
  }

  void list_steps() {
    constexpr int kOpening = 1, kClosing = 100, kEnding = 101;
    for (int index = 0; index < combat_.hand.size(); ++index) {
      const Card& card = combat_.hand[index];
      if (!combat_rules::conditions_met(combat_, card)) continue;
      const Order order = opinion(card).order;
      if (order == Order::Calms || order == Order::Either) {
        add_step({kOpening + (order == Order::Either), index});
        add_step({kClosing, index});
      } else {
        add_step({order == Order::Ends ? kEnding : 3 * static_cast<int>(order), index});
      }
    }
  }

  void add_step(Step step) {
    const Step* place = std::ranges::upper_bound(steps_, step.rank, {}, &Step::rank);
    steps_.insert(static_cast<int>(place - steps_.begin()), step);
  }

  void extend(const Line& line, int from) {
    for (int at = from; at < steps_.size() && lines_ < kMaxLines; ++at) {
      const int index = steps_[at].index;
      const Card& card = combat_.hand[index];
      const int cost = card.cost == kXCost ? line.sketch.energy : forecast_.cards[index].energy;
      if (line.cards >> index & 1 || cost > line.sketch.energy) continue;
      if ((card.is(kTargeted) && line.living == 0) || has_twin_before(line, from, at)) continue;
      ++lines_;
      Line longer = line;
      play(longer, index, cost);
      if (const float worth = worth_at_end(longer); worth > best_worth_) {
        best_worth_ = worth;
        best_ = {longer.first, longer.cards, is_won(longer.living)};
      }
      if (!longer.over && !is_won(longer.living)) extend(longer, at + 1);
    }
  }

  bool has_twin_before(const Line& line, int from, int at) const {
    const Step step = steps_[at];
    while (at-- > from && steps_[at].rank == step.rank) {
      const int other = steps_[at].index;
      if (!(line.cards >> other & 1) && combat_.hand[other].plays_like(combat_.hand[step.index]))
        return true;
    }
    return false;
  }

  bool is_won(unsigned living) const { return can_win_ && (living & leaders_) == 0; }

  int threat(const Line& line, int slot) const {
    const Foe& foe = line.foes[slot];
    const Monster& monster = combat_.monsters[slot];
    if (foe.hp <= breaks_at_[slot]) return 0;
    const int shifted = monster.powers.has(Power::Shifting) ? monster.hp - foe.hp : 0;
    return std::max(foe.hit - shifted, 0) * hits_[slot];
  }

  int hits_of(const Line& line, int index, int slot) const {
    const Card& card = combat_.hand[index];
    if (card.cost == kXCost) return combat_rules::x_effect(combat_, line.sketch.energy);
    switch (card.id) {
      case CardId::Bane: return 1 + (line.foes[slot].poison > 0);
      case CardId::Barrage: return line.sketch.orbs.size();
      case CardId::Finisher: return combat_.player.attacks_played + line.attacks;
      default: return forecast_.cards[index].hits;
    }
  }

  // The forecast's damage, brought up to date with the stance, the energy and the monster.
  int attack_on(const Line& line, int index, int slot) const {
    const Card& card = combat_.hand[index];
    const Foe& foe = line.foes[slot];
    int damage = forecast_.cards[index].damage[slot];
    if (card.is(kVaries) && card.type() == CardType::Attack)
      damage = hits_of(line, index, slot) * combat_.card_damage(card, slot);
    if (line.sketch.stance != combat_.player.stance)
      damage = damage * dealt_in(line.sketch.stance) / dealt_in(combat_.player.stance);
    if (foe.vulnerable && !combat_.monsters[slot].powers.has(Power::Vulnerable))
      damage += damage / 2;
    return damage;
  }

  void deal(Line& line, int slot, int damage, bool blockable = true) const {
    Foe& foe = line.foes[slot];
    const int blocked = blockable ? std::min<int>(damage, foe.block) : 0;
    const int taken = std::min<int>(damage - blocked, foe.hp);
    foe.block = narrow(foe.block - blocked);
    foe.hp = narrow(foe.hp - taken);
    line.worth += damage_worth_[slot] *
                  (static_cast<float>(taken) + taste_.block_broken * static_cast<float>(blocked));
    if (foe.hp > 0) return;
    line.living &= ~(1u << slot);
    line.worth += taste_.kill;
  }

  // Where the damage of a card or an orb goes that the player does not aim.
  void scatter(Line& line, int damage) const {
    if (line.living == 0 || damage == 0) return;
    const int share = damage / std::popcount(line.living);
    for (const int slot : core::Bits(line.living)) deal(line, slot, share);
  }

  void affect(Line& line, int index, int slot, int cost) const {
    const Card& card = combat_.hand[index];
    const Monster& monster = combat_.monsters[slot];
    const auto& powers = monster.powers;
    Foe& foe = line.foes[slot];
    if (card.type() == CardType::Attack) {
      const int hp = foe.hp;
      if (card.id == CardId::Melter) foe.block = 0;
      deal(line, slot, attack_on(line, index, slot));
      line.spikes += forecast_.cards[index].hits * powers[Power::Thorns] + powers[Power::SharpHide];
      line.block += forecast_.cards[index].hits * powers[Power::BlockReturn];
      if (card.id == CardId::Wallop) line.block += hp - foe.hp;
      if (foe.hp < hp)
        foe.block = narrow(foe.block + std::exchange(foe.curl, {}) + powers[Power::Malleable]);
      if (foe.hp == 0) line.worth += kill_worth(card);
    } else if (card.id == CardId::Judgment && foe.hp <= card.magic()) {
      deal(line, slot, foe.hp, false);
    }
    if (foe.hp == 0) return;
    if (powers.has(Power::Artifact)) {
      line.worth += debuff_worth(card, monster, 0) + (poison_from(combat_, card, 0) > 0);
      return;
    }
    foe.poison = narrow(foe.poison + poison_from(combat_, card, foe.poison));
    if (!debuff_applies(line, card, slot)) return;
    const Opinion& known = opinion(card);
    if (known.weak + known.vulnerable > 0) {
      line.worth += taste_.debuff * debuff_worth(card, monster, 0);
      foe.vulnerable |= known.vulnerable != 0;
      if (known.weak && !std::exchange(foe.weak, true)) foe.hit = narrow(foe.hit * 3 / 4);
    }
    if (card.id == CardId::PiercingWail || card.id == CardId::DarkShackles) {
      foe.hit = narrow(foe.hit - card.magic());
    } else if (card.id == CardId::Malaise) {
      const int x = cost + card.magic();
      foe.hit = narrow(foe.hit - x);
      line.worth += taste_.strength * static_cast<float>(x) * turns_left_;
    } else if (card.id == CardId::PressurePoints) {
      deal(line, slot, powers[Power::Mark] + card.magic(), false);
    }
  }

  bool debuff_applies(const Line& line, const Card& card, int slot) const {
    switch (card.id) {
      case CardId::GoForTheEyes: return hits_[slot] > 0;
      case CardId::SashWhip: return line.sketch.after_attack;
      case CardId::CrushJoints: return line.sketch.after_skill;
      default: return true;
    }
  }

  int best_target(const Line& line, int index) const {
    if (std::has_single_bit(line.living)) return std::countr_zero(line.living);
    const Card& card = combat_.hand[index];
    const bool poisons = poison_from(combat_, card, 1) > 0;
    int best = kNoTarget;
    float best_worth = 0;
    for (const int slot : core::Bits(line.living)) {
      const Foe& foe = line.foes[slot];
      const int damage = card.id == CardId::Judgment ? (foe.hp <= card.magic()) * kMaxStack
                                                     : attack_on(line, index, slot);
      const auto danger = static_cast<float>(threat(line, slot));
      float worth = damage_worth_[slot] *
                    static_cast<float>(1 + std::clamp<int>(damage - foe.block, 0, foe.hp));
      if (damage >= foe.hp + foe.block) worth += taste_.kill + danger;
      if (opinion(card).weak && !foe.weak) worth += danger / 4;
      if (poisons)
        worth += poison_worth(slot, foe.hp, foe.poison + poison_from(combat_, card, foe.poison)) -
                 poison_worth(slot, foe.hp, foe.poison);
      if (foe.poison >= foe.hp) worth /= 10;
      if (best == kNoTarget || worth > best_worth) best = slot, best_worth = worth;
    }
    return best;
  }

  void play(Line& line, int index, int cost) const {
    const Card& card = combat_.hand[index];
    const Opinion& known = opinion(card);
    const int target = card.is(kTargeted) ? best_target(line, index) : kNoTarget;
    if (line.cards == 0) line.first = Move::play(index, target);
    line.cards |= 1u << index;
    if (target != kNoTarget) {
      affect(line, index, target, cost);
    } else if (card.is(kHitsAll)) {
      for (const int slot : core::Bits(line.living)) affect(line, index, slot, cost);
    } else if (card.is(kHitsRandom) && line.living != 0) {
      const int slot = best_target(line, index);
      const bool is_sure = std::has_single_bit(line.living) || card.type() != CardType::Attack;
      is_sure ? affect(line, index, slot, cost) : scatter(line, attack_on(line, index, slot));
    }
    line.attacks += card.type() == CardType::Attack;
    line.block += own_block(line.sketch, index, cost);

    Sketch& sketch = line.sketch;
    sketch.damage = sketch.draws = 0;
    sketch.play(card, cost, target != kNoTarget && hits_[target] > 0);
    if (sketch.orb_slots > 0) {
      scatter(line, sketch.damage * reach_of_lightning(line));
    } else if (sketch.damage > 0 && line.living != 0) {
      deal(line, best_target(line, index), sketch.damage);
    }

    // An X card's opinion is of each energy.
    const float times = card.cost == kXCost ? static_cast<float>(cost + card.upgraded()) : 1;
    line.worth += times * (known.now + known.lasting * turns_left_ / kLongFightTurns) -
                  kTirednessPerCard * static_cast<float>(combat_.player.cards_played);
    if (!combat_.player.powers.has(Power::NoDraw)) {
      line.worth +=
          static_cast<float>(sketch.draws) * (sketch.energy > 0 ? taste_.draw : taste_.late_draw);
    }
    if (card.type() == CardType::Skill) line.worth -= for_skill_;
    if (card.type() == CardType::Power) line.worth -= for_power_;
    const int hp_loss = info(card.id).hp_loss[card.upgraded()];
    line.worth -= hp_loss >= combat_.player.hp ? 2 * kWin : static_cast<float>(hp_loss);
    line.spikes += beat_;
    line.over = known.order == Order::Ends || std::popcount(line.cards) >= plays_left_;
    line.doomed |= card.id == CardId::Blasphemy;
    line.safe |=
        card.id == CardId::Vault || card.id == CardId::WraithForm || card.id == CardId::Apparition;
  }

  int own_block(const Sketch& sketch, int index, int cost) const {
    const Card& card = combat_.hand[index];
    const int block = forecast_.cards[index].block;
    if (card.id == CardId::ReinforcedBody)
      return combat_rules::printed_block(combat_, card) * combat_rules::x_effect(combat_, cost);
    if (card.id != CardId::Halt) return block;
    return block + card.magic() * (taken_in(sketch.stance) - taken_in(combat_.player.stance));
  }

  int reach_of_lightning(const Line& line) const {
    return combat_.player.powers.has(Power::Electro) ? std::popcount(line.living) : 1;
  }

  float poison_worth(int slot, int hp, int poison) const {
    const auto amount = static_cast<float>(poison);
    const float turns = std::min(amount, 1 + turns_left_ * taste_.poison_turns);
    const float damage = turns * amount - turns * (turns - 1) / 2;
    return taste_.poison * damage_worth_[slot] * std::min(damage, static_cast<float>(hp));
  }

  float orbs_worth(const Sketch& sketch) const {
    float worth = 0;
    for (const Orb orb : sketch.orbs) {
      const OrbTaste& kind = taste_.orbs[static_cast<std::size_t>(orb.kind)];
      worth += kind.passive * turns_left_ * static_cast<float>(sketch.passive(orb)) +
               kind.held * std::min(turns_left_, 1.0f) * static_cast<float>(sketch.evoked(orb));
    }
    return worth;
  }

  float worth_at_end(const Line& line) const {
    const Sketch& sketch = line.sketch;
    const int block = other_block_ + line.block + sketch.block;
    const int hp = combat_.player.hp;
    if (is_won(line.living)) {
      const int loss = std::max(line.spikes - block, 0);
      return line.worth + (loss < hp ? kWin : -kDeath) - static_cast<float>(loss);
    }
    if (line.doomed) return -2 * kWin;

    float worth = line.worth;
    const int lightning = sketch.orbs.empty() ? 0 : sketch.damage_at_turn_end();
    const int share =
        lightning * reach_of_lightning(line) / std::max(std::popcount(line.living), 1);
    unsigned survivors = 0;
    int attacks = 0;
    for (const int slot : core::Bits(line.living)) {
      const Foe& foe = line.foes[slot];
      const int struck = std::clamp<int>(share - foe.block, 0, foe.hp);
      worth += damage_worth_[slot] * static_cast<float>(struck);
      if (foe.poison > 0) worth += poison_worth(slot, foe.hp - struck, foe.poison);
      if (foe.poison + struck >= foe.hp &&
          !combat_.monsters[slot].powers.has(Power::MonsterIntangible)) {
        worth += taste_.kill;
      } else {
        survivors |= 1u << slot;
        attacks += threat(line, slot);
      }
    }
    if (!combat_.player.powers.has(Power::Intangible)) attacks *= taken_in(sketch.stance);
    const int incoming = (line.safe ? 0 : attacks) + forecast_.incoming - forecast_.attacked;
    const int loss = incoming + line.spikes - block - sketch.block_at_turn_end();
    if (loss > 0) {
      const float share_lost = static_cast<float>(loss) / static_cast<float>(hp);
      worth -= static_cast<float>(loss) * (1 + taste_.caution * std::min(share_lost, 1.0f));
      if (loss >= hp) worth -= kDeath;
    } else if (combat_.player.powers.has(Power::Barricade) ||
               combat_.player.powers.has(Power::Blur)) {
      worth -= kSpareBlock * static_cast<float>(loss);
    }
    if (is_won(survivors)) return worth + kWin / 2;
    const float soon = std::min(turns_left_, 1.0f);
    if (sketch.stance == Stance::Calm) worth += taste_.calm * soon;
    if (sketch.stance == Stance::Wrath) {
      worth += taste_.wrath + taste_.wrath_per_turn * turns_left_;
      if (!keeps_an_exit(line)) worth -= trapped_ * std::clamp(turns_left_ - 1, 0.0f, 2.0f);
    }
    return worth + taste_.mantra * soon * static_cast<float>(sketch.mantra) + orbs_worth(sketch);
  }

  static std::int16_t narrow(int amount) { return combat_rules::narrow(amount); }

  const Combat& combat_;
  const Forecast& forecast_;
  const Taste& taste_;
  core::FixedList<Step, 2 * kMaxHand> steps_;
  std::array<float, kMaxMonsters> damage_worth_{};
  std::array<int, kMaxMonsters> hits_{};
  std::array<int, kMaxMonsters> breaks_at_{};  // the HP at which it gives up its attack
  unsigned leaders_ = 0;                       // those that must die
  bool can_win_ = true;
  int other_block_ = 0, beat_ = 0, lines_ = 0, plays_left_ = kMaxHand;
  float trapped_ = 0;                    // what a further turn in Wrath costs, by the odds of it
  float for_skill_ = 0, for_power_ = 0;  // what the monsters make the player pay for one
  float turns_left_ = 0, best_worth_ = 0;
  TurnPlan best_;
};

}  // namespace

TurnPlan plan_turn(const Combat& combat, const Forecast& forecast) {
  return Planner(combat, forecast).plan();
}

}  // namespace slay::env
