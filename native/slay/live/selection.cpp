#include "slay/live/selection.h"

#include <bit>
#include <memory>
#include <numeric>
#include <set>

#include "slay/combat/rules.h"

namespace slay::live {
namespace {

using namespace combat_rules;

// The game's actions that open a screen for one task alone.
struct Action {
  std::string_view name, screen;
  Task task;
};
constexpr Action kActions[] = {
    {"ArmamentsAction", "HAND_SELECT", Task::Armaments},
    {"DiscardAction", "HAND_SELECT", Task::Discard},
    {"DualWieldAction", "HAND_SELECT", Task::DualWield},
    {"GamblingChipAction", "HAND_SELECT", Task::Gamble},
    {"NightmareAction", "HAND_SELECT", Task::Nightmare},
    {"PutOnDeckAction", "HAND_SELECT", Task::Warcry},
    {"RecycleAction", "HAND_SELECT", Task::Recycle},
    {"RetainCardsAction", "HAND_SELECT", Task::Retain},
    {"SetupAction", "HAND_SELECT", Task::Setup},
    {"AttackFromDeckToHandAction", "GRID", Task::SecretWeapon},
    {"BetterDrawPileToHandAction", "GRID", Task::Seek},
    {"DiscardPileToTopOfDeckAction", "GRID", Task::Headbutt},
    {"ExhumeAction", "GRID", Task::Exhume},
    {"MeditateAction", "GRID", Task::Meditate},
    {"OmniscienceAction", "GRID", Task::Omniscience},
    {"ScryAction", "GRID", Task::Scry},
    {"SkillFromDeckToHandAction", "GRID", Task::SecretTechnique},
    {"ChooseOneColorless", "CARD_REWARD", Task::Toolbox},
    {"CodexAction", "CARD_REWARD", Task::Codex},
    {"ForeignInfluenceAction", "CARD_REWARD", Task::ForeignInfluence},
};

// A mod's own choice from the hand is taken for an exhaust.
Task hand_task(std::string_view action, const Json& screen) {
  const bool optional = screen["can_pick_zero"].flag();
  if (action != "ForethoughtAction") return optional ? Task::ExhaustMany : Task::ExhaustOne;
  const bool many = optional || screen["max_cards"].within(0, kMaxHand) > 1;
  return many ? Task::ForethoughtMany : Task::Forethought;
}

// Hologram and Liquid Memories share an action.
Task grid_task(const std::string& action, const Json& in_play) {
  if (action != "BetterDiscardPileToHandAction")
    throw Unreadable("the engine has no choice of cards for '" + action.substr(0, 80) + "'");
  const bool by_card = card_with_id(in_play["id"].text()) == CardId::Hologram;
  return by_card ? Task::Hologram : Task::LiquidMemories;
}

// So do Wish and the Stance Potion, whose options are cards of their own.
Task offer_task(const Json& cards) {
  switch (card_with_id(cards.at(0)["id"].text())) {
    case CardId::BecomeAlmighty:
    case CardId::FameAndFortune:
    case CardId::LiveForever: return Task::Wish;
    case CardId::ChooseWrath:
    case CardId::ChooseCalm: return Task::Stance;
    default: return Task::Discovery;
  }
}

Source source_of(Task task) {
  switch (task) {
    case Task::Codex:
    case Task::Discovery:
    case Task::ForeignInfluence:
    case Task::Stance:
    case Task::Toolbox:
    case Task::Wish: return Source::Offer;
    case Task::Headbutt:
    case Task::Hologram:
    case Task::LiquidMemories:
    case Task::Meditate: return Source::Discard;
    case Task::Exhume: return Source::Exhaust;
    case Task::Omniscience:
    case Task::SecretTechnique:
    case Task::SecretWeapon:
    case Task::Seek: return Source::Draw;
    case Task::Scry: return Source::Scry;
    default: return Source::Hand;
  }
}

// Of one card, until the screen says more.
Selection blank_selection(Task task) {
  constexpr std::array kMany{Task::Discard, Task::ExhaustMany, Task::ForethoughtMany,
                             Task::Gamble,  Task::Retain,      Task::Scry};
  return {.task = task,
          .source = source_of(task),
          .many = std::ranges::count(kMany, task) > 0,
          .min = 1,
          .max = 1,
          .amount = 1,
          .kept = 0,
          .offer = {}};
}

void take_over_queue(const Combat& expected, Combat& combat) {
  combat.selection.amount = expected.selection.amount;
  combat.phase = expected.phase;
  combat.yet_to_act = expected.yet_to_act;
  combat.vaulting = expected.vaulting;
  combat.drawn = expected.drawn;
  combat.current = expected.current;
  combat.area_damage = expected.area_damage;
  combat.plays = expected.plays;
  combat.effects = expected.effects;
}

// Plays the card on a copy of the fight. If that pauses on the same task, it has the queue.
bool take_queue_of(Card card, Combat& combat) {
  const auto trial = std::make_unique<Combat>(combat);
  trial->selection = {};
  const unsigned targets = trial->options().targets;
  if (targets == 0) return false;
  if (trial->hand.full()) trial->hand.pop();
  card.free_once = true;
  trial->hand.push(card);
  trial->apply(Move::play(trial->hand.size() - 1,
                          card.is(kTargeted) ? std::countr_zero(targets) : kNoTarget));
  if (trial->selection.task != combat.selection.task) return false;
  take_over_queue(*trial, combat);
  return true;
}

// Only what the screen implies: the opening hand, the end of the turn, or the rest of a card.
void guess_queue(const Json& state, Serials& serials, Combat& combat, Notes& notes) {
  const Task task = combat.selection.task;
  if (task == Task::Toolbox) return queue(combat, effect::draw(draw_per_turn(combat)));
  if (task == Task::Codex || task == Task::Retain) combat.phase = Combat::Phase::Discarding;
  if (task == Task::Retain) {
    queue(combat, effect::exhaust_ethereal());
    queue(combat, effect::pass_turn());
  }
  const Json& in_play = state["combat_state"]["card_in_play"];
  if (combat.phase != Combat::Phase::Player) return;
  if (!in_play.present()) {
    // Foresight scries before the turn's draw.
    if (task == Task::Scry && combat.player.powers.has(Power::Foresight))
      queue(combat, effect::draw(draw_per_turn(combat)));
    return;
  }
  const Card card = read_loose_card(in_play, serials, notes);
  if (find_card(combat, card.serial) != nullptr || take_queue_of(card, combat)) return;
  combat.current = {card, Play::Origin::Hand, kNoTarget, card.is(kExhausts), 0};
  queue(combat, effect::finish_play());
}

std::vector<int> first_places(int count) {
  std::vector<int> places(static_cast<std::size_t>(count));
  std::iota(places.begin(), places.end(), 0);
  return places;
}

// The screen lifts out of the hand the cards that cannot be picked, and the mod lists them nowhere.
std::vector<int> read_hand(const Json& state, const Combat* expected, Combat& combat) {
  const Json& screen = state["screen_state"];
  while (combat.hand.size() > state["choice_list"].size()) combat.hand.pop();
  std::vector<int> places = first_places(combat.hand.size());
  for (int index = 0; expected != nullptr && index < expected->hand.size(); ++index) {
    const Card& card = expected->hand[index];
    if (combat.can_pick(card) || combat.hand.full() || find_card(combat, card.serial)) continue;
    const int at = std::min(index, combat.hand.size());
    combat.hand.insert(at, card);
    places.insert(places.begin() + at, -1);
  }
  if (combat.selection.many) {
    const int left = screen["max_cards"].within(0, kLargest) - screen["selected"].size();
    combat.selection.max = static_cast<std::uint8_t>(std::clamp(left, 0, combat.hand.size()));
    combat.selection.min = screen["can_pick_zero"].flag() ? std::uint8_t{0} : combat.selection.max;
  }
  return places;
}

std::vector<int> read_offer(const Json& screen, Combat& combat, Notes& notes) {
  const Json& cards = screen["cards"];
  if (cards.size() == 0) throw Unreadable("no card is on offer");
  auto& offer = combat.selection.offer;
  for (const Json& listed : cards) {
    const DeckCard card = read_card(listed, notes);
    if (!offer.full()) offer.push(printed_card(card.id, card.upgrades));
  }
  combat.selection.min = !screen["skip_available"].flag();
  return first_places(offer.size());
}

// The screen lists the top card first. One that is already picked stays listed, and counts as
// discarded. Of a scry deeper than a selection holds, the lowest cards stay where they are.
std::vector<int> read_scry(const Json& screen, Serials& serials, Combat& combat, Notes& notes) {
  Selection& selection = combat.selection;
  std::set<std::uint16_t> met;
  for (const Json& picked : screen["selected_cards"]) {
    const std::uint16_t serial = read_loose_card(picked, serials, notes).serial;
    met.insert(serial);
    if (const int index = index_of(combat.draw_pile, serial); index >= 0)
      move(combat, take_from_draw_pile(combat, index), Place::InDiscard);
  }
  std::vector<std::uint16_t> shown;
  std::vector<int> places;
  for (int place = 0; place < screen["cards"].size(); ++place) {
    const Card card = read_loose_card(screen["cards"].at(place), serials, notes);
    if (!met.insert(card.serial).second) continue;
    if (index_of(combat.draw_pile, card.serial) < 0) combat.draw_pile.push(card);
    shown.push_back(card.serial);
    if (selection.offer.full()) continue;
    selection.offer.push(combat.draw_pile[index_of(combat.draw_pile, card.serial)]);
    places.push_back(place);
  }
  for (std::size_t at = shown.size(); at-- > 0;) raise_to_top(combat, shown[at]);
  combat.known_top = std::max(combat.known_top, static_cast<int>(shown.size()));
  selection.min = 0;
  selection.max = selection.amount = static_cast<std::uint8_t>(selection.offer.size());
  return places;
}

// The game takes several cards on one screen, and the engine one at a time.
void make_earlier_picks(const Json& screen, Serials& serials, Combat& combat, Notes& notes) {
  const Task task = combat.selection.task;
  if (task != Task::LiquidMemories && task != Task::Seek && task != Task::Meditate) return;
  combat.selection.amount = static_cast<std::uint8_t>(screen["num_cards"].within(1, kMaxHand));
  for (const Json& picked : screen["selected_cards"]) {
    const int index = index_of(combat.choices(), read_loose_card(picked, serials, notes).serial);
    if (index >= 0) combat.apply(Move::pick(index));
    if (combat.selection.task != task) throw Unreadable("no card is left to pick");
  }
}

// Of cards that are alike the first listed is taken, so that no uuid or pile order has a say. One
// that is known to lie on top of the draw pile is like no other.
std::vector<int> read_grid(const Json& screen, Serials& serials, Combat& combat, Notes& notes) {
  make_earlier_picks(screen, serials, combat, notes);
  const std::span<const Card> choices = combat.choices();
  const int count = static_cast<int>(choices.size());
  const int unknown = count - (combat.selection.source == Source::Draw ? combat.known_top : 0);
  std::set<std::string_view> picked;
  for (const Json& card : screen["selected_cards"]) picked.insert(card["uuid"].text());
  std::vector<int> places(choices.size(), -1);
  int first_unpicked = -1;
  for (int place = std::min(screen["cards"].size(), kMaxPile); place-- > 0;) {
    if (picked.contains(screen["cards"].at(place)["uuid"].text())) continue;
    first_unpicked = place;
    const Card listed = read_loose_card(screen["cards"].at(place), serials, notes);
    const int shown = index_of(choices, listed.serial);
    for (int index = 0; shown >= 0 && index < count; ++index) {
      const auto at = static_cast<std::size_t>(index);
      const bool alike = std::max(index, shown) < unknown &&
                         choices[at].plays_like(choices[static_cast<std::size_t>(shown)]);
      if (alike || index == shown) places[at] = place;
    }
  }
  // A full hand leaves a picked card in its pile, and choosing it again would undo the pick.
  if (combat.hand.full() && !picked.empty()) std::ranges::replace(places, -1, first_unpicked);
  return places;
}

std::vector<int> read_choices(const Json& state, const Combat* expected, Serials& serials,
                              Combat& combat, Notes& notes) {
  const Json& screen = state["screen_state"];
  switch (combat.selection.source) {
    case Source::Hand: return read_hand(state, expected, combat);
    case Source::Offer: return read_offer(screen, combat, notes);
    case Source::Scry: return read_scry(screen, serials, combat, notes);
    default: return read_grid(screen, serials, combat, notes);
  }
}

}  // namespace

Task task_of(const Json& state) {
  const std::string& screen = state["screen_type"].text();
  const std::string& action = state["current_action"].text();
  for (const Action& known : kActions) {
    if (known.name == action && known.screen == screen) return known.task;
  }
  if (screen == "HAND_SELECT") return hand_task(action, state["screen_state"]);
  if (screen == "GRID") return grid_task(action, state["combat_state"]["card_in_play"]);
  return screen == "CARD_REWARD" ? offer_task(state["screen_state"]["cards"]) : Task::None;
}

std::vector<int> read_selection(const Json& state, Task task, const Combat* expected,
                                Serials& serials, Combat& combat, Notes& notes) {
  combat.selection = blank_selection(task);
  if (expected != nullptr) {
    take_over_queue(*expected, combat);
  } else {
    guess_queue(state, serials, combat, notes);
  }
  const std::vector<int> places = read_choices(state, expected, serials, combat, notes);
  const auto pickable = [&](const Card& card) { return combat.can_pick(card); };
  if (std::ranges::none_of(combat.choices(), pickable)) throw Unreadable("no card can be picked");
  return places;
}

}  // namespace slay::live
