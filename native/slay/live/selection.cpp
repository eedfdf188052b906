#include "slay/live/selection.h"

#include <numeric>

#include "slay/combat/rules.h"

namespace slay::live {
namespace {

using namespace combat_rules;

Task hand_task(std::string_view action, const Json& screen) {
  const bool many = screen["max_cards"].within(0, kMaxHand) > 1 || screen["can_pick_zero"].flag();
  if (action == "ArmamentsAction") return Task::Armaments;
  if (action == "DualWieldAction") return Task::DualWield;
  if (action == "PutOnDeckAction") return Task::Warcry;
  if (action == "GamblingChipAction") return Task::Gamble;
  if (action == "ForethoughtAction") return many ? Task::ForethoughtMany : Task::Forethought;
  // Another class's discard wants the same cards as an exhaust.
  return screen["can_pick_zero"].flag() ? Task::ExhaustMany : Task::ExhaustOne;
}

Task grid_task(const std::string& action) {
  if (action == "DiscardPileToTopOfDeckAction") return Task::Headbutt;
  if (action == "BetterDiscardPileToHandAction") return Task::LiquidMemories;
  if (action == "ExhumeAction") return Task::Exhume;
  if (action == "SkillFromDeckToHandAction") return Task::SecretTechnique;
  if (action == "AttackFromDeckToHandAction") return Task::SecretWeapon;
  throw Unreadable("the engine has no choice of cards for '" + action.substr(0, 80) + "'");
}

Source source_of(Task task) {
  switch (task) {
    case Task::Codex:
    case Task::Discovery:
    case Task::Toolbox: return Source::Offer;
    case Task::Headbutt:
    case Task::LiquidMemories: return Source::Discard;
    case Task::Exhume: return Source::Exhaust;
    case Task::SecretTechnique:
    case Task::SecretWeapon: return Source::Draw;
    default: return Source::Hand;
  }
}

void take_over_queue(const Combat& expected, Combat& combat) {
  combat.selection.amount = expected.selection.amount;
  combat.phase = expected.phase;
  combat.current = expected.current;
  combat.area_damage = expected.area_damage;
  combat.plays = expected.plays;
  combat.effects = expected.effects;
}

// Only what the screen implies: the opening hand, the end of the turn, or a card's way to its pile.
void guess_queue(const Json& state, Serials& serials, Combat& combat, Notes& notes) {
  const Task task = combat.selection.task;
  if (task == Task::Toolbox) return queue(combat, effect::draw(draw_per_turn(combat)));
  if (task == Task::Codex) {
    combat.phase = Combat::Phase::Discarding;
    return;
  }
  const Json& in_play = state["combat_state"]["card_in_play"];
  if (!in_play.present()) return;
  const Card card = read_loose_card(in_play, serials, notes);
  if (find_card(combat, card.serial) != nullptr) return;
  combat.current = {card, Play::Origin::Hand, kNoTarget, card.is(kExhausts), 0};
  if (card.id == CardId::BurningPact)
    queue(combat, effect::draw(info(card.id).draw[card.upgraded()]));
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
  }
  return places;
}

std::vector<int> read_offer(const Json& screen, Combat& combat, Notes& notes) {
  const Json& cards = screen["cards"];
  if (cards.size() == 0) throw Unreadable("no card is on offer");
  std::vector<int> places;
  for (combat.selection.offer.clear(); combat.selection.offer.size() < 3;) {
    places.push_back(std::min(static_cast<int>(places.size()), cards.size() - 1));
    const DeckCard card = read_card(cards.at(places.back()), notes);
    combat.selection.offer.push(printed_card(card.id, card.upgrades));
  }
  if (!screen["skip_available"].flag()) combat.selection.min = 1;
  return places;
}

// Of cards that are alike the first listed is taken, so that no uuid or pile order has a say.
std::vector<int> read_grid(const Json& screen, Serials& serials, Combat& combat, Notes& notes) {
  const auto serial = [&](const Json& card) {
    return read_loose_card(card, serials, notes).serial;
  };
  if (combat.selection.task == Task::LiquidMemories) {
    // With Sacred Bark the game takes both picks on one screen, and the engine one at a time.
    const int left = screen["num_cards"].within(1, 2) - screen["selected_cards"].size();
    combat.selection.amount = static_cast<std::uint8_t>(std::max(left, 1));
    for (const Json& chosen : screen["selected_cards"]) {
      Pile& pile = combat.discard_pile;
      const Card* card = std::ranges::find(pile, serial(chosen), &Card::serial);
      if (card == pile.end() || combat.hand.full()) continue;
      put(combat, pile.take(static_cast<int>(card - pile.begin())), Place::FreeInHand);
    }
  }
  const std::span<const Card> choices = combat.choices();
  std::vector<int> places(choices.size(), -1);
  for (int place = std::min(screen["cards"].size(), kMaxPile); place-- > 0;) {
    const auto shown = std::ranges::find(choices, serial(screen["cards"].at(place)), &Card::serial);
    for (std::size_t index = 0; shown != choices.end() && index < choices.size(); ++index) {
      if (choices[index].plays_like(*shown)) places[index] = place;
    }
  }
  return places;
}

}  // namespace

Task task_of(const Json& state) {
  const std::string& screen = state["screen_type"].text();
  const std::string& action = state["current_action"].text();
  if (screen == "HAND_SELECT") return hand_task(action, state["screen_state"]);
  if (screen == "GRID") return grid_task(action);
  if (screen != "CARD_REWARD") return Task::None;
  if (action == "CodexAction") return Task::Codex;
  return action == "ChooseOneColorless" ? Task::Toolbox : Task::Discovery;
}

std::vector<int> read_selection(const Json& state, Task task, const Combat* expected,
                                Serials& serials, Combat& combat, Notes& notes) {
  const bool many =
      task == Task::Gamble || task == Task::ExhaustMany || task == Task::ForethoughtMany;
  combat.selection = {.task = task,
                      .source = source_of(task),
                      .many = many,
                      .min = !many && task != Task::Codex,
                      .max = 1,
                      .amount = 1,
                      .kept = 0,
                      .offer = {}};
  if (expected != nullptr) {
    take_over_queue(*expected, combat);
  } else {
    guess_queue(state, serials, combat, notes);
  }
  const Json& screen = state["screen_state"];
  const Source source = combat.selection.source;
  const std::vector<int> places = source == Source::Hand ? read_hand(state, expected, combat)
                                  : source == Source::Offer
                                      ? read_offer(screen, combat, notes)
                                      : read_grid(screen, serials, combat, notes);
  const auto pickable = [&](const Card& card) { return combat.can_pick(card); };
  if (std::ranges::none_of(combat.choices(), pickable)) throw Unreadable("no card can be picked");
  return places;
}

}  // namespace slay::live
