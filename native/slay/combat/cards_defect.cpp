#include <bit>

#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

using enum OrbKind;

// The card's magic number of them.
template <OrbKind kind>
void channel(Combat& combat, Play& play) {
  queue(combat, effect::channel(kind), play.card.magic());
}

void lose_focus(Combat& combat, Play& play) {
  queue(combat, effect::debuff(Power::Focus, -play.card.magic()));
}

void evoke_times(Combat& combat, int times) {
  queue(combat, effect::evoke_and_keep(), times - 1);
  queue(combat, effect::evoke());
}

void resolve_aggregate(Combat& combat, Play& play, int) {
  gain_energy(combat, combat.draw_pile.size() / play.card.magic());
}

// No more than a handful can come back, however many are queued.
void resolve_all_for_one(Combat& combat, Play&, int) {
  int recalled = 0;
  for (const Card& card : combat.discard_pile) {
    if ((card.cost == 0 || card.free_once) && ++recalled <= kMaxHand)
      queue(combat, effect::recall(card));
  }
}

void capacitor(Combat& combat, Play& play) {
  queue(combat, effect::add_orb_slots(play.card.magic()));
}

void chaos(Combat& combat, Play& play) {
  static constexpr std::array kByRoll{Dark, Frost, Lightning, Plasma};
  for (int orb = 0; orb < play.card.magic(); ++orb)
    queue(combat, effect::channel(any_of_pool<OrbKind>(kByRoll, combat.streams.card_random)));
}

void chill(Combat& combat, Play&) {
  queue(combat, effect::channel(Frost), living_monsters(combat));
}

// A copy that waits to be played is in no pile, so it gains nothing.
void resolve_claw(Combat& combat, Play& play, int) {
  const auto sharpen = [amount = play.card.magic()](Card& card) {
    if (card.id == CardId::Claw) card.extra = narrow(card.extra + amount);
  };
  sharpen(play.card);
  for_each_card(combat, sharpen);
}

void resolve_compile_driver(Combat& combat, Play&, int) {
  std::uint32_t kinds = 0;
  for (const Orb orb : combat.player.orbs) kinds |= bit_of(orb.kind);
  interrupt(combat, effect::draw(std::popcount(kinds)));
}

void darkness(Combat& combat, Play& play) {
  channel<Dark>(combat, play);
  if (play.card.upgraded()) queue(combat, effect::trigger_orbs(Orbs::Dark));
}

void resolve_double_energy(Combat& combat, Play&, int) {
  gain_energy(combat, combat.player.energy);
}

void dualcast(Combat& combat, Play&) { evoke_times(combat, 2); }

void resolve_fission(Combat& combat, Play& play, int) {
  const int orbs = combat.player.orbs.size();
  interrupt(combat, effect::draw(orbs));
  interrupt(combat, effect::gain_energy(orbs));
  play.card.upgraded() ? interrupt(combat, effect::evoke(), orbs) : combat.player.orbs.clear();
}

// The draw comes at once, and the damage after the card is put away.
void resolve_ftl(Combat& combat, Play& play, int damage) {
  queue(combat, effect::attack(play.target, damage));
  if (combat.player.cards_played <= play.card.magic()) interrupt(combat, effect::draw(1));
}

// The hit itself can change the intent.
void resolve_go_for_the_eyes(Combat& combat, Play& play, int) {
  if (target_attacks(combat, play))
    inflict(combat, monster_at(combat, play.target), Power::Weak, play.card.magic());
}

void resolve_melter(Combat& combat, Play& play, int) { monster_at(combat, play.target).block = 0; }

void resolve_multi_cast(Combat& combat, Play&, int x) {
  if (!combat.player.orbs.empty()) evoke_times(combat, x);
}

void reboot(Combat& combat, Play& play) {
  fire_relics(combat, Trigger::Shuffle);
  in_its_turn(combat, play);
  draw_cards(combat, play);
}

void resolve_reboot(Combat& combat, Play&, int) {
  reshuffle(combat);
  while (!combat.hand.empty()) {
    move(combat, combat.hand.take(combat.streams.card_random.below(combat.hand.size())),
         Place::OnDraw);
  }
  shuffle_draw_pile(combat);
}

void resolve_recursion(Combat& combat, Play&, int) {
  if (combat.player.orbs.empty()) return;
  interrupt(combat, effect::channel(combat.player.orbs[0]));
  interrupt(combat, effect::evoke());
}

void resolve_reinforced_body(Combat& combat, Play& play, int x) {
  queue(combat, effect::gain_block(printed_block(combat, play.card)), x);
}

void resolve_scrape(Combat& combat, Play&, int) {
  for (const std::uint16_t serial : combat.drawn) {
    const int index = index_of(combat.hand, serial);
    if (index >= 0 && combat.hand[index].turn_cost != 0 && !combat.hand[index].free_once)
      discard(combat, index);
  }
}

void resolve_streamline(Combat& combat, Play& play, int) {
  change_all_instances(combat, play, [](Card& card) { card.cheapen(card.magic()); });
}

// Any kill will do, Fatal or not.
void resolve_sunder(Combat& combat, Play& play, int damage) {
  Monster& monster = monster_at(combat, play.target);
  attack_monster(combat, monster, damage);
  if (!monster.alive()) gain_card_energy(combat, play);
}

void resolve_tempest(Combat& combat, Play&, int x) { queue(combat, effect::channel(Lightning), x); }

}  // namespace

constinit const DefectRules kDefectRules{
    {CardId::StrikeBlue, attack},
    {CardId::DefendBlue, defend},
    {CardId::Zap, channel<Lightning>},
    {CardId::Dualcast, dualcast},

    {CardId::BallLightning, in_order<attack, channel<Lightning>>},
    {CardId::Barrage, attack},
    {CardId::BeamCell, in_order<attack, apply<Power::Vulnerable>>},
    {CardId::ChargeBattery, in_order<defend, gain<Power::EnergizedBlue>>},
    {CardId::Claw, in_order<attack, in_its_turn>, resolve_claw},
    {CardId::ColdSnap, in_order<attack, channel<Frost>>},
    {CardId::CompileDriver, in_order<attack, in_its_turn>, resolve_compile_driver},
    {CardId::Coolheaded, in_order<channel<Frost>, draw_cards>},
    {CardId::GoForTheEyes, in_order<attack, in_its_turn>, resolve_go_for_the_eyes},
    {CardId::Hologram, in_order<defend, choose<Task::Hologram>>},
    {CardId::Leap, defend},
    {CardId::Rebound, in_order<attack, gain<Power::Rebound>>},
    {CardId::Recursion, in_its_turn, resolve_recursion},
    {CardId::Stack, defend},
    {CardId::SteamBarrier, in_order<defend, wear<&CardNumbers::block>>},
    {CardId::Streamline, in_order<attack, in_its_turn>, resolve_streamline},
    {CardId::SweepingBeam, in_order<attack_all, draw_cards>},
    {CardId::Turbo, in_order<gain_card_energy, add<CardId::Void, Place::InDiscard>>},

    {CardId::Aggregate, in_its_turn, resolve_aggregate},
    {CardId::AutoShields, defend},
    {CardId::Blizzard, attack_all},
    {CardId::BootSequence, defend},
    {CardId::Bullseye, in_order<attack, apply<Power::LockOn>>},
    {CardId::Capacitor, capacitor},
    {CardId::Chaos, chaos},
    {CardId::Chill, chill},
    {CardId::Consume, in_order<gain<Power::Focus>, then<effect::add_orb_slots(-1)>>},
    {CardId::Darkness, darkness},
    {CardId::Defragment, gain<Power::Focus>},
    {CardId::DoomAndGloom, in_order<attack_all, channel<Dark>>},
    {CardId::DoubleEnergy, in_its_turn, resolve_double_energy},
    {CardId::Equilibrium, in_order<defend, gain<Power::Equilibrium>>},
    {CardId::Ftl, aim, resolve_ftl},
    {CardId::ForceField, defend},
    {CardId::Fusion, channel<Plasma>},
    {CardId::GeneticAlgorithm, in_order<defend, grow>},
    {CardId::Glacier, in_order<defend, channel<Frost>>},
    {CardId::Heatsinks, gain<Power::Heatsink>},
    {CardId::HelloWorld, gain<Power::Hello>},
    {CardId::Loop, gain<Power::Loop>},
    {CardId::Melter, in_order<in_its_turn, attack>, resolve_melter},
    {CardId::Overclock, in_order<draw_cards, add<CardId::Burn, Place::InDiscard>>},
    {CardId::Recycle, choose<Task::Recycle>},
    {CardId::ReinforcedBody, with_x, resolve_reinforced_body},
    {CardId::Reprogram, in_order<lose_focus, gain<Power::Strength>, gain<Power::Dexterity>>},
    {CardId::RipAndTear, attack_random},
    {CardId::Scrape, in_order<attack, draw_and_resolve>, resolve_scrape},
    {CardId::SelfRepair, gain<Power::Repair>},
    {CardId::Skim, draw_cards},
    {CardId::StaticDischarge, gain<Power::StaticDischarge>},
    {CardId::Storm, gain<Power::Storm>},
    {CardId::Sunder, aim, resolve_sunder},
    {CardId::Tempest, with_x, resolve_tempest},
    {CardId::WhiteNoise, add_free<Pool::Powers>},

    {CardId::AllForOne, in_order<attack, in_its_turn>, resolve_all_for_one},
    {CardId::Amplify, gain<Power::Amplify>},
    {CardId::BiasedCognition, in_order<gain<Power::Focus>, then<effect::debuff(Power::Bias)>>},
    {CardId::Buffer, gain<Power::Buffer>},
    {CardId::CoreSurge, in_order<attack, gain<Power::Artifact>>},
    {CardId::CreativeAi, gain<Power::CreativeAi>},
    {CardId::EchoForm, gain<Power::EchoForm>},
    {CardId::Electrodynamics, in_order<gain<Power::Electro>, channel<Lightning>>},
    {CardId::Fission, in_its_turn, resolve_fission},
    {CardId::Hyperbeam, in_order<attack_all, lose_focus>},
    {CardId::MachineLearning, gain<Power::MachineLearning>},
    {CardId::MeteorStrike, in_order<attack, channel<Plasma>>},
    {CardId::MultiCast, with_x, resolve_multi_cast},
    {CardId::Rainbow, in_order<then<effect::channel(Lightning)>, then<effect::channel(Frost)>,
                               then<effect::channel(Dark)>>},
    {CardId::Reboot, reboot, resolve_reboot},
    {CardId::Seek, choose_some<Task::Seek>},
    {CardId::ThunderStrike, attack_random},
};

}  // namespace slay::combat_rules
