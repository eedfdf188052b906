#include "slay/run/rules.h"

namespace slay::rules {
namespace {

constexpr int kPillowHeal = 15;
constexpr int kMostLifts = 3;

}  // namespace

int rest_heal(const Hero& hero) {
  return share_of_max_hp(hero, 0.3f) + (hero.has(RelicId::RegalPillow) ? kPillowHeal : 0);
}

void list_campfire_choices(const Run& run, Choices& choices) {
  using enum RelicId;
  const Hero& hero = run.hero;
  if (!hero.has(CoffeeDripper)) choices.push(ChoiceKind::Rest);
  if (!hero.has(FusionHammer) && any_card(hero, is_upgradable)) choices.push(ChoiceKind::Smith);
  if (run.can_take(Key::Ruby)) choices.push(ChoiceKind::Recall);
  if (hero.has(Girya) && hero.relics.counter(Girya) < kMostLifts) choices.push(ChoiceKind::Lift);
  if (hero.has(PeacePipe) && any_card(hero, is_removable)) choices.push(ChoiceKind::Toke);
  if (hero.has(Shovel)) choices.push(ChoiceKind::Dig);
  if (choices.empty()) choices.push(ChoiceKind::Leave);
}

void use_campfire(Run& run, ChoiceKind kind) {
  Rewards rewards;
  switch (kind) {
    case ChoiceKind::Smith: return open_grid(run, GridKind::Upgrade);
    case ChoiceKind::Toke: return open_grid(run, GridKind::Remove);
    case ChoiceKind::Dig:
      rewards.relics.push(draw_relic(run, roll_relic_tier(run)));
      return open_rewards(run, rewards);
    case ChoiceKind::Recall: run.keys |= static_cast<std::uint8_t>(Key::Ruby); break;
    case ChoiceKind::Lift: ++run.hero.relics.counter(RelicId::Girya); break;
    default:
      run.hero.heal(rest_heal(run.hero));
      if (!run.has(RelicId::DreamCatcher)) break;
      rewards.cards.push(roll_card_reward(run));
      return open_rewards(run, rewards);
  }
  leave_room(run);
}

}  // namespace slay::rules
