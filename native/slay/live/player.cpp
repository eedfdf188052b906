#include "slay/live/player.h"

#include <utility>

#include "slay/combat/rules.h"
#include "slay/live/powers.h"

namespace slay::live {
namespace {

using namespace combat_rules;

// Every slot is listed. An empty one has no id, or the id `Empty`.
void read_orbs(const Json& slots, Player& player, Notes& notes) {
  player.orb_slots = std::min(slots.size(), kMaxOrbs);
  for (const Json& listed : slots) {
    const std::string id = plain(listed["id"].text());
    if (id.empty() || id == "empty" || player.orbs.full()) continue;
    const auto named = std::ranges::find(kOrbIds, id, plain);
    if (named == kOrbIds.end()) notes.add("orb", listed["id"].text(), "played as Lightning");
    Orb orb = new_orb(named == kOrbIds.end() ? OrbKind::Lightning
                                             : static_cast<OrbKind>(named - kOrbIds.begin()));
    if (orb.kind == OrbKind::Dark) orb.charge = narrow(listed["evoke_amount"].within(0, kLargest));
    player.orbs.push(orb);
  }
}

int count_orbs(const Player& player, OrbKind kind) {
  return static_cast<int>(std::ranges::count(player.orbs, kind, &Orb::kind));
}

template <class Cards>
int count_powers(const Cards& cards) {
  return static_cast<int>(std::ranges::count_if(
      cards, [](const auto& card) { return info(card.id).type == CardType::Power; }));
}

}  // namespace

void read_player(const Json& fight, Combat& combat, Notes& notes) {
  const Json& listed = fight["player"];
  Player& player = combat.player;
  const Player opening = std::exchange(player, {});
  player.energy_per_turn = opening.energy_per_turn;
  player.facing = opening.facing;
  player.max_hp = listed["max_hp"].within(1, kLargest);
  player.block = listed["block"].within(0, kMaxStack);
  player.energy = listed["energy"].within(0, kMaxStack);
  player.hp = listed["current_hp"].within(1, player.max_hp);
  player.times_hurt = fight["times_damaged"].within(0, kLargest);
  player.discards = fight["cards_discarded_this_turn"].within(0, kLargest);
  player.panache_countdown = kPanacheCards;
  player.red_skull_active = combat.has(RelicId::RedSkull) && player.hp <= player.max_hp / 2;
  read_powers(listed["powers"], player, notes);
  read_orbs(listed["orbs"], player, notes);
}

void recall_player(const Combat& expected, Combat& combat) {
  const Player& was = expected.player;
  Player& player = combat.player;
  combat.extra_turns = std::min(expected.extra_turns, combat.turn - 1);
  player.facing = was.facing;
  player.implanted = was.implanted;
  player.emotion_chip_ready = was.emotion_chip_ready;
  player.stance = was.stance;
  player.last_type = was.last_type;
  player.powers_played = was.powers_played;
  // Chaos may have brought other orbs than were expected.
  const auto channeled = [&](int count, OrbKind kind) {
    return std::max(0, count + count_orbs(player, kind) - count_orbs(was, kind));
  };
  player.lightning_channeled = channeled(was.lightning_channeled, OrbKind::Lightning);
  player.frost_channeled = channeled(was.frost_channeled, OrbKind::Frost);
  player.mantra_gained = was.mantra_gained;
  player.lessons = was.lessons;
  if (was.powers.has(Power::Deva) && player.powers.has(Power::Deva))
    player.deva_energy = was.deva_energy;
  if (std::ranges::equal(
          was.nightmares, player.nightmares, {}, [](Card card) { return card.id; },
          [](Card card) { return card.id; })) {
    player.nightmares = was.nightmares;
  }
  if (expected.turn != combat.turn) return;
  player.cards_played = was.cards_played;
  player.attacks_played = was.attacks_played;
  player.skills_played = was.skills_played;
  player.pellet_types = was.pellet_types;
  player.necronomicon_used = was.necronomicon_used;
  if (was.fresh.has(Power::Rebound)) player.fresh.mark(Power::Rebound);
}

void infer_history(const Hero& hero, Combat& combat) {
  Player& player = combat.player;
  const auto at_least = [](std::int32_t& count, int least) { count = std::max(count, least); };
  at_least(player.lightning_channeled, count_orbs(player, OrbKind::Lightning));
  at_least(player.frost_channeled, count_orbs(player, OrbKind::Frost));
  at_least(player.mantra_gained, player.powers[Power::Mantra]);
  at_least(player.cards_played, 2 * player.echoes);
  // A Power that has been played is in no pile.
  at_least(player.powers_played,
           count_powers(hero.deck) - count_powers(combat.hand) - count_powers(combat.draw_pile) -
               count_powers(combat.discard_pile) - count_powers(combat.exhaust_pile));
  if (player.powers.has(Power::Blasphemer)) player.stance = Stance::Divinity;
}

void read_play_counts(const Json& relics, Player& player) {
  using enum RelicId;
  constexpr int kCardsInARow = 3;
  for (const Json& listed : relics) {
    const RelicId relic = relic_with_id(listed["id"].text());
    const int counter = listed["counter"].within(-1, kMaxStack);
    const auto catch_up = [&](std::int32_t& played) {
      while (played % kCardsInARow != counter % kCardsInARow) ++played;
    };
    if (counter < 0) continue;
    if (relic == VelvetChoker || relic == Pocketwatch) player.cards_played = counter;
    if (relic == Kunai || relic == Shuriken || relic == OrnamentalFan)
      catch_up(player.attacks_played);
    if (relic == LetterOpener) catch_up(player.skills_played);
  }
}

void check_stance(const Json& monsters, std::span<const int> places,
                  std::span<const Combat* const> outlooks, Combat& combat) {
  Stance& stance = combat.player.stance;
  const bool has_stances = combat.character == Character::Watcher ||
                           combat.has(RelicId::PrismaticShard) || stance != Stance::Neutral;
  const auto intents_explained = [&](Stance tried) {
    const Stance remembered = std::exchange(stance, tried);
    int explained = 0;
    for (const Monster& monster : combat_rules::monsters(combat)) {
      if (!monster.alive()) continue;
      const Json& listed = monsters.at(places[static_cast<std::size_t>(monster.slot)]);
      const int shown = listed["move_adjusted_damage"].within(0, kLargest);
      explained += shown > 0 && shown == combat.intent_damage(monster);
    }
    stance = remembered;
    return explained;
  };
  if (!has_stances) return;
  const int for_wrath = intents_explained(Stance::Wrath) - intents_explained(Stance::Neutral);
  if (for_wrath > 0) stance = Stance::Wrath;
  if (for_wrath >= 0 || stance != Stance::Wrath) return;
  const auto calmer = std::ranges::find_if(
      outlooks, [](const Combat* outlook) { return outlook->player.stance != Stance::Wrath; });
  stance = calmer == outlooks.end() ? Stance::Neutral : (*calmer)->player.stance;
}

}  // namespace slay::live
