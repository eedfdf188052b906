// A card's way from being played to its pile.

#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

using Origin = Play::Origin;

constexpr int kVelvetChokerPlays = 6;
constexpr int kTimeWarpCards = 12;
constexpr int kTimeWarpStrength = 2;

const CardRule& rule_for(CardId id) {
  if (id < ColorlessRules::kFirst) return kIroncladRules[id];
  if (id < SilentRules::kFirst) return kColorlessRules[id];
  if (id < DefectRules::kFirst) return kSilentRules[id];
  return id < WatcherRules::kFirst ? kDefectRules[id] : kWatcherRules[id];
}

// FixedList::take, but the length of its loop does not depend on the index, so it is predicted.
void remove_from_hand(Combat& combat, int index) {
  auto& hand = combat.hand;
  for (int at = 0; at < hand.size() - 1; ++at) hand[at] = hand[at + (at >= index)];
  hand.pop();
}

void pay(Combat& combat, const Play& play) {
  const Card& card = play.card;
  Player& player = combat.player;
  if (play.origin != Origin::Hand || card.free_once) return;
  if (card.cost == kXCost) {
    // The game does not charge for a Multi-Cast with nothing to evoke.
    if (card.id != CardId::MultiCast || !player.orbs.empty()) player.energy = 0;
  } else if (!player.powers.has(Power::Corruption) || card.type() != CardType::Skill) {
    player.energy -= std::max<int>(0, card.turn_cost);
  }
}

// Plays Combat::current. A card from the hand is at `hand_index`.
void use_card(Combat& combat, int hand_index = 0) {
  Play& play = combat.current;
  Player& player = combat.player;
  const CardType type = play.card.type();
  if (player.powers.has(Power::FreeAttack) && type == CardType::Attack) play.card.free_once = true;
  play.exhausts |= play.card.is(kExhausts);

  // The card sees the fight as its preview did: it is still in the hand, and not yet counted.
  if (const auto queue_effects = rule_for(play.card.id).play) queue_effects(combat, play);
  if (play.origin == Origin::Hand) remove_from_hand(combat, hand_index);
  ++player.cards_played;
  player.attacks_played += type == CardType::Attack;
  player.skills_played += type == CardType::Skill;
  player.powers_played += type == CardType::Power;
  player.last_type = type;

  fire_powers(combat, Trigger::CardPlayed);
  fire_relics(combat, Trigger::CardPlayed);
  if (type == CardType::Power) fire_cards(combat, CardTrigger::PowerPlayed);
  for (Monster& monster : monsters(combat)) {
    if (monster.alive()) fire_monster(combat, monster, Trigger::CardPlayed);
  }
  queue(combat, effect::finish_play());
  fire_cards(combat, CardTrigger::OtherPlayed);
  fire_powers(combat, Trigger::CardQueued);
  pay(combat, play);
}

void put_away(Combat& combat, const Play& play) {
  const Card card = play.card.as_put_away();
  if (play.origin == Origin::Copy || card.type() == CardType::Power) return;
  if (play.exhausts && !(combat.has(RelicId::StrangeSpoon) && combat.streams.card_random.coin())) {
    exhaust(combat, card);
  } else if (play.rebounds || card.id == CardId::Tantrum) {
    move(combat, card, play.rebounds ? Place::OnDraw : Place::InDraw);
  } else {
    combat.discard_pile.push(card);
  }
}

// For a card that was to be played for the player, and cannot be after all.
void put_away_unplayed(Combat& combat, Play play) {
  play.exhausts |= play.card.is(kExhausts);
  put_away(combat, play);
}

// Burn and its like leave the hand as they act.
void act_from_hand(Combat& combat, const Play& play) {
  const int index = index_of(combat.hand, play.card.serial);
  if (index < 0) return;
  const Card card = combat.hand.take(index);
  switch (card.id) {
    case CardId::Doubt: debuff(combat, Power::Weak, card.magic()); break;
    case CardId::Shame: debuff(combat, Power::Frail, card.magic()); break;
    case CardId::Regret: queue(combat, effect::lose_hp(play.x, Cause::Card)); break;
    default: queue(combat, effect::hurt(card.magic(), Cause::Card)); break;
  }
  queue(combat, effect::finish_play());
}

}  // namespace

bool plays_used_up(const Combat& combat) {
  const int played = combat.player.cards_played;
  if (combat.has(RelicId::VelvetChoker) && played >= kVelvetChokerPlays) return true;
  return any_card_waits(combat, CardTrigger::LimitsPlays) &&
         played >= info(CardId::Normality).magic[false] &&
         copies_in_hand(combat, CardId::Normality) > 0;
}

bool conditions_met(const Combat& combat, const Card& card) {
  const CardType type = card.type();
  if (card.cost == kUnplayable) {
    return type == CardType::Curse ? combat.has(RelicId::BlueCandle)
                                   : type == CardType::Status && combat.has(RelicId::MedicalKit);
  }
  if (type == CardType::Attack && combat.player.powers.has(Power::Entangled)) return false;
  switch (card.id) {
    case CardId::Clash: return count_type(combat.hand, CardType::Attack) == combat.hand.size();
    case CardId::SecretTechnique: return count_type(combat.draw_pile, CardType::Skill) > 0;
    case CardId::SecretWeapon: return count_type(combat.draw_pile, CardType::Attack) > 0;
    case CardId::GrandFinale: return combat.draw_pile.empty();
    case CardId::SignatureMove:
      return std::ranges::none_of(combat.hand, [&](const Card& other) {
        return other.type() == CardType::Attack && other.serial != card.serial;
      });
    default: return true;
  }
}

void play_from_hand(Combat& combat, int index, int target) {
  // Field by field: GCC copies a whole Play with a load that waits for every earlier store.
  Play& play = combat.current;
  play.card = combat.hand[index];
  play.origin = Origin::Hand;
  play.target = static_cast<std::int8_t>(target);
  play.exhausts = play.rebounds = false;
  play.x = narrow(combat.player.energy);
  use_card(combat, index);
}

void play_top(Combat& combat, int target, bool exhausts) {
  if (combat.draw_pile.empty()) {
    if (combat.discard_pile.empty()) return;
    fire_relics(combat, Trigger::Shuffle);
    reshuffle(combat);
  }
  combat.plays.push({take_from_draw_pile(combat, combat.draw_pile.size() - 1), Origin::DrawPile,
                     static_cast<std::int8_t>(target), exhausts, narrow(combat.player.energy)});
}

// The target is drawn now, whatever the card turns out to be.
void queue_play_top(Combat& combat, bool exhausts) {
  queue(combat, effect::play_top(random_target(combat, combat.streams.card_random), exhausts));
}

void play_again(Combat& combat) {
  Play copy = combat.current;
  copy.origin = Origin::Copy;
  combat.plays.insert(0, copy);
}

void play_next(Combat& combat) {
  Play& play = combat.current = combat.plays.take(0);
  if (play.origin == Origin::TurnEnd) return act_from_hand(combat, play);
  if (play.target == Play::kRandomTarget)
    play.target = static_cast<std::int8_t>(random_target(combat, combat.streams.card_random));

  const bool aimed = !play.card.is(kTargeted) ||
                     (play.target != kNoTarget && monster_at(combat, play.target).alive());
  if (!aimed || plays_used_up(combat) || !conditions_met(combat, play.card))
    return put_away_unplayed(combat, play);
  use_card(combat);
}

void resolve_card(Combat& combat, int amount) {
  rule_for(combat.current.card.id).resolve(combat, combat.current, amount);
}

void finish_play(Combat& combat) {
  const Play& play = combat.current;
  if (play.origin == Origin::TurnEnd) return put_away(combat, play);
  fire_powers(combat, Trigger::CardFinished);

  // The monsters that count cards all fight alone. Their counts start at 0, so they are no hooks.
  Monster& monster = combat.monsters[0];
  if (monster.id == MonsterId::GiantHead) monster.powers.add(Power::Slow, 1);
  if (monster.id == MonsterId::TimeEater) monster.powers.add(Power::TimeWarp, 1);
  if (const int beat = monster.powers[Power::BeatOfDeath]) queue(combat, effect::hurt(beat));
  put_away(combat, play);
  if (monster.powers[Power::TimeWarp] == kTimeWarpCards) {
    monster.powers.remove(Power::TimeWarp);
    monster.powers.add(Power::Strength, kTimeWarpStrength);
    end_turn_early(combat);
  }
}

void end_turn_early(Combat& combat) {
  while (!combat.plays.empty()) put_away_unplayed(combat, combat.plays.take(0));
  combat.phase = Combat::Phase::TurnEnding;
}

}  // namespace slay::combat_rules
