// An option is known by its place. Its text is searched only for what the event has rolled:
// numbers, and names that the same message gives, so that both work in any language.

#include "slay/live/events.h"

#include <charconv>
#include <numeric>

#include "slay/live/neow.h"
#include "slay/run/events.h"
#include "slay/run/rules.h"

namespace slay::live {
namespace {

const std::string& text_of(const Json& options, int place) {
  return options.at(place)["text"].text();
}

// The item whose name the option mentions, or else the first that fits; -1 if it is disabled.
template <class Fits>
int mentioned(const Json& option, const Json& items, int count, Fits fits) {
  // The label in brackets may be a card's name too, as Falling's "Strike" is.
  const std::string_view text = option["text"].text();
  const std::string_view terms = text.substr(text.find(']') + 1);
  int best = -1;
  std::size_t longest = 0;
  for (int index = 0; index < count && !option["disabled"].flag(); ++index) {
    if (!fits(index)) continue;
    const std::string& name = items.at(index)["name"].text();
    const std::size_t length = terms.find(name) == name.npos ? 0 : name.size();
    if (best < 0 || length > longest) best = index, longest = length;
  }
  return best;
}

int least_number(const std::string& text) {
  const std::vector<int> numbers = numbers_in(text);
  return numbers.empty() ? 0 : std::ranges::min(numbers);
}

bool mentions_two(const std::string& text) { return std::ranges::count(numbers_in(text), 2) > 0; }

void read_falling(const Json& state, const Json& options, Run& run) {
  const auto& deck = run.hero.deck;
  int place = 0;
  for (const CardType type : {CardType::Skill, CardType::Power, CardType::Attack}) {
    run.event.rolls[static_cast<std::size_t>(type)] =
        mentioned(options.at(place++), state["deck"], deck.size(),
                  [&](int index) { return info(deck[index].id).type == type; });
  }
}

void read_nloth(const Json& state, const Json& options, Run& run) {
  const Json& relics = state["relics"];
  for (const int place : {0, 1}) {
    const int index = mentioned(options.at(place), relics, relics.size(), [](int) { return true; });
    run.event.rolls[static_cast<std::size_t>(place)] =
        static_cast<int>(relic_with_id(relics.at(index)["id"].text()));
  }
}

void read_wants(const Json& state, const Json& options, Run& run) {
  const Hero& hero = run.hero;
  run.event.rolls = {mentioned(options.at(0), state["potions"], hero.potion_slots,
                               [&](int slot) { return hero.potion(slot) != PotionId::None; }),
                     options.at(1)["disabled"].flag() ? -1 : least_number(text_of(options, 1)),
                     mentioned(options.at(2), state["deck"], hero.deck.size(), [&](int index) {
                       return info(hero.deck[index].id).rarity != CardRarity::Basic;
                     })};
}

// What a price has risen by, since the event's page is drawn with no rise yet.
int rise(const Json& option, const EventOption& at_first) {
  return std::max(0, least_number(option["text"].text()) - at_first.damage);
}

void read_rolls(const Json& state, const Json& options, int choices_made, Run& run) {
  constexpr int kLastSearch = 2, kNob = 1, kLastTomeStage = 4, kGoldenIdolTraps = 3;
  EventState& event = run.event;
  switch (event.id) {
    case EventId::Neow: event.neow = read_blessings(options, run.hero); break;
    case EventId::DeadAdventurer:
      event.stage = std::min(choices_made, kLastSearch);
      event.rolls.back() = kNob;  // only the story's wording tells who killed him
      break;
    case EventId::GoldenIdol: event.stage = options.size() == kGoldenIdolTraps; break;
    case EventId::WorldOfGoop: event.rolls[0] = least_number(text_of(options, 1)); break;
    case EventId::ScrapOoze: event.stage = rise(options.at(0), event_page(run)[0]); break;
    case EventId::Colosseum: event.stage = 1; break;
    case EventId::CursedTome:
      event.stage = choices_made > 0 || least_number(text_of(options, 1)) > 0 ? kLastTomeStage : 0;
      break;
    case EventId::Falling: return read_falling(state, options, run);
    case EventId::Designer:
      event.rolls = {!mentions_two(text_of(options, 0)), !mentions_two(text_of(options, 1))};
      break;
    case EventId::KnowingSkull: {
      const EventPage page = event_page(run);
      event.rolls = {rise(options.at(1), page[0]), rise(options.at(2), page[1]),
                     rise(options.at(0), page[2])};
      event.stage = event.rolls[0] + event.rolls[1] + event.rolls[2];
      break;
    }
    case EventId::Nloth: return read_nloth(state, options, run);
    case EventId::WeMeetAgain: return read_wants(state, options, run);
    default: break;
  }
}

// The engine keeps a place for every option. The game leaves some out, and has another order.
std::vector<int> engine_places(const Run& run, int shown) {
  const EventPage page = event_page(run);
  switch (run.event.id) {
    case EventId::Vampires: return shown == 2 ? std::vector{1, 2} : std::vector{1, 0, 2};
    case EventId::Falling: return {0, 1, 2};
    case EventId::MindBloom: return {0, 1, page[2].enabled ? 2 : 3};
    case EventId::TombOfLordRedMask:
      if (shown == 2) return {page[0].enabled ? 0 : 1, 2};
      break;
    case EventId::KnowingSkull: return {2, 0, 1, 3};
    default: break;
  }
  std::vector<int> places(static_cast<std::size_t>(page.size()));
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace

std::vector<int> read_event(const Json& state, int choices_made, Run& run) {
  const Json& screen = state["screen_state"];
  const Json& options = screen["options"];
  const std::string name = "the event '" + screen["event_id"].text().substr(0, 80) + "'";
  run.screen = Screen::Event;
  run.event.id = event_with_id(screen["event_id"].text());
  if (run.event.id == EventId::None) throw Unreadable("the engine lacks " + name);
  read_rolls(state, options, choices_made, run);
  std::vector<int> places = engine_places(run, options.size());
  if (std::ssize(places) != options.size()) throw Unreadable(name + " has other options here");
  return places;
}

// A card that has been seen is listed by its id, and any other by its place. Only the order of the
// seen ones is known, which is all that matters.
std::vector<int> read_board(const Json& state, int choices_made, Run& run) {
  constexpr int kLastTry = 4;
  constexpr std::string_view kUnseen = "card";
  run.screen = Screen::Event;
  run.event.id = EventId::MatchAndKeep;
  MatchBoard& board = run.event.board;
  while (!board.cards.full()) board.cards.push({});
  board.taken = static_cast<std::uint16_t>((1 << board.cards.size()) - 1);
  std::vector<int> places;
  for (const Json& listed : state["choice_list"]) {
    const std::string_view label = listed.text();
    const int earliest = places.empty() ? 0 : places.back() + 1;
    int place = -1;
    if (label.starts_with(kUnseen))
      std::from_chars(label.data() + kUnseen.size(), label.data() + label.size(), place);
    const bool seen = place < 0;
    place = std::max(place, earliest);
    if (place >= board.cards.size()) throw Unreadable("Match and Keep has another board here");
    places.push_back(place);
    board.taken &= static_cast<std::uint16_t>(~(1 << place));
    if (!seen) continue;
    board.seen |= static_cast<std::uint16_t>(1 << place);
    const CardId card = card_with_id(label);
    board.cards[place] = run.hero.with_eggs({card == CardId::None ? CardId::Wound : card});
  }
  board.seen |= board.taken;
  run.event.stage = std::min(choices_made, kLastTry);
  return places;
}

}  // namespace slay::live
