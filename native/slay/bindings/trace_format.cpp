#include "slay/bindings/trace_format.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <charconv>

namespace slay {
namespace {

namespace nb = nanobind;

// In the order of Move::Kind and Source.
constexpr std::array<std::string_view, 7> kVerbs = {"play", "potion", "discard_potion", "end",
                                                    "pick", "skip",   "pick_many"};
constexpr std::array<std::string_view, 6> kSourceWords = {"hand",    "draw",  "discard",
                                                          "exhaust", "offer", "scry"};

template <class Words, class Enum>
std::string_view word(const Words& words, Enum value) {
  return words[static_cast<std::size_t>(value)];
}

std::optional<int> small_number(std::string_view text) {
  std::uint16_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view first = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), first.size() + 1));
  return first;
}

std::vector<int> listed_slots(const Combat& combat) {
  std::vector<int> slots;
  for (const Monster& monster : combat.monsters) {
    if (monster.present()) slots.push_back(monster.slot);
  }
  return slots;
}

std::optional<Move> move_of(const Combat& combat, Move::Kind kind,
                            const std::vector<int>& numbers) {
  Move move{kind, kNoTarget, 0};
  if (kind == Move::Kind::PickMany) {
    for (const int index : numbers) {
      if (index >= kMaxHand || move.index >> index != 0) return std::nullopt;
      move.index |= static_cast<std::uint16_t>(1 << index);
    }
    return move;
  }
  const bool bare = kind == Move::Kind::EndTurn || kind == Move::Kind::Skip;
  if (numbers.empty() != bare || numbers.size() > 2) return std::nullopt;
  if (!bare) move.index = static_cast<std::uint16_t>(numbers[0]);
  if (numbers.size() == 2) {
    const std::vector<int> slots = listed_slots(combat);
    if (numbers[1] >= std::ssize(slots)) return std::nullopt;
    move.target = static_cast<std::int8_t>(slots[static_cast<std::size_t>(numbers[1])]);
  }
  return move;
}

template <class Cards>
nb::list card_list(const Cards& cards) {
  nb::list texts;
  for (const Card& card : cards) texts.append(card_text(card.id, card.upgrades));
  return texts;
}

template <int Begin, int End>
nb::dict power_dict(const Powers<Begin, End>& powers) {
  nb::dict amounts;
  for (int index = Begin; index < End; ++index) {
    const auto power = static_cast<Power>(index);
    if (powers.has(power)) amounts[nb::cast(info(power).id)] = powers[power];
  }
  return amounts;
}

nb::dict monster_state(const Combat& combat, const Monster& monster) {
  nb::dict powers = power_dict(monster.powers);
  const auto show_even_at_zero = [&](MonsterId owner, Power power) {
    if (monster.id == owner) powers[nb::cast(info(power).id)] = monster.powers[power];
  };
  show_even_at_zero(MonsterId::GiantHead, Power::Slow);
  show_even_at_zero(MonsterId::TimeEater, Power::TimeWarp);
  show_even_at_zero(MonsterId::CorruptHeart, Power::Invincible);

  nb::dict state;
  state["id"] = info(monster.id).id;
  state["hp"] = monster.hp;
  state["max_hp"] = monster.max_hp;
  state["block"] = monster.block;
  state["powers"] = powers;
  state["move"] = info(monster.move).name;
  state["intent"] = word(kIntentNames, combat.intent(monster));
  state["damage"] = combat.intent_damage(monster);
  state["hits"] = combat.intent_hits(monster);
  if (monster.life == Life::HalfDead) state["half_dead"] = true;
  return state;
}

nb::dict selection_state(const Selection& selection) {
  nb::dict state;
  state["task"] = word(kTaskWords, selection.task);
  state["from"] = word(kSourceWords, selection.source);
  if (selection.source >= Source::Offer) state["offer"] = card_list(selection.offer);
  if (selection.many) state["max"] = selection.max;
  if (selection.many && selection.min > 0) state["min"] = selection.min;
  return state;
}

}  // namespace

std::string card_text(CardId card, int upgrades) {
  return std::string(info(card).id) + (upgrades > 0 ? '+' + std::to_string(upgrades) : "");
}

DeckCard parse_card(std::string_view text) {
  const std::size_t plus = text.find('+');
  const CardId card = row_with_id(kCards, text.substr(0, plus), "card").card;
  if (plus == text.npos) return {.id = card};
  const int most = card == CardId::SearingBlow ? Card::kMaxUpgrades
                                               : can_upgrade(card, 0) || card == CardId::Burn;
  const std::optional<int> upgrades = small_number(text.substr(plus + 1));
  if (!upgrades || *upgrades > most) {
    throw std::invalid_argument("'" + std::string(text) +
                                "' is not a form of that card. After the +, give 0 to " +
                                std::to_string(most) + " upgrades.");
  }
  return {.id = card, .upgrades = static_cast<std::uint8_t>(*upgrades)};
}

std::string move_text(const Combat& combat, Move move) {
  std::string text(word(kVerbs, move.kind));
  const auto append = [&](auto number) { text.append(" ").append(std::to_string(number)); };
  if (move.kind == Move::Kind::PickMany) {
    for (int index = 0; index < kMaxHand; ++index) {
      if (move.index >> index & 1) append(index);
    }
  } else if (move.kind != Move::Kind::EndTurn && move.kind != Move::Kind::Skip) {
    append(move.index);
  }
  if (move.target != kNoTarget) {
    const std::vector<int> slots = listed_slots(combat);
    append(std::ranges::find(slots, move.target) - slots.begin());
  }
  return text;
}

std::optional<Move> find_move(const Combat& combat, std::string_view text) {
  const auto verb = std::ranges::find(kVerbs, take_word(text));
  if (verb == kVerbs.end()) return std::nullopt;
  std::vector<int> numbers;
  while (!text.empty()) {
    const std::optional<int> number = small_number(take_word(text));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  const auto move = move_of(combat, static_cast<Move::Kind>(verb - kVerbs.begin()), numbers);
  return move && combat.is_legal(*move) ? move : std::nullopt;
}

Move parse_move(const Combat& combat, std::string_view text) {
  if (const std::optional<Move> move = find_move(combat, text)) return *move;
  throw std::invalid_argument("'" + std::string(text) + "' cannot be played: " +
                              (combat.over()
                                   ? "the fight is over. Start another."
                                   : "it is not a legal move here. Choose one from legal()."));
}

std::vector<std::string> legal_texts(const Combat& combat) {
  MoveList moves;
  combat.legal_moves(moves);
  std::vector<std::string> texts;
  for (const Move move : moves) {
    if (move.kind != Move::Kind::PickMany || move.index == 0 || combat.selection.min > 0)
      texts.push_back(move_text(combat, move));
  }
  return texts;
}

nb::dict combat_state(const Combat& combat) {
  const Player& player = combat.player;
  nb::list costs, monsters, counters;
  for (const Card& card : combat.hand) costs.append(int{card.turn_cost});
  for (const Monster& monster : combat.monsters) {
    if (monster.present()) monsters.append(monster_state(combat, monster));
  }
  const auto& [ai, monster_hp, shuffle, card_random, misc, potion, rewards] = combat.streams;
  for (const Rng& rng : {ai, monster_hp, shuffle, card_random, misc, potion})
    counters.append(rng.counter);

  nb::dict state;
  state["turn"] = combat.turn;
  state["hp"] = player.hp;
  state["max_hp"] = player.max_hp;
  state["block"] = player.block;
  state["energy"] = player.energy;
  state["gold"] = player.gold;
  state["powers"] = power_dict(player.powers);
  state["hand"] = card_list(combat.hand);
  state["costs"] = costs;
  state["draw"] = card_list(combat.draw_pile);
  state["discard"] = card_list(combat.discard_pile);
  state["exhaust"] = card_list(combat.exhaust_pile);
  state["potions"] = potion_list(combat.potions, combat.potion_slots);
  state["monsters"] = monsters;
  state["rng"] = counters;
  if (const auto& bombs = player.bombs; bombs[0] + bombs[1] + bombs[2] > 0) {
    state["bombs"] = nb::list(nb::make_tuple(bombs[0], bombs[1], bombs[2]));
  }
  nb::list retained;
  for (int index = 0; index < combat.hand.size(); ++index) {
    if (combat.retains(combat.hand[index])) retained.append(index);
  }
  if (retained.size() > 0) state["retained"] = retained;
  if (combat.known_top > 0) state["known_top"] = combat.known_top;
  if (player.stance != Stance::Neutral) state["stance"] = word(kStanceWords, player.stance);
  if (player.orb_slots > 0) {
    nb::list orbs;
    for (const Orb orb : player.orbs) {
      orbs.append(nb::list(nb::make_tuple(word(kOrbWords, orb.kind), combat.orb_passive(orb),
                                          combat.orb_evoke(orb))));
    }
    state["orbs"] = orbs;
    state["orb_slots"] = player.orb_slots;
  }
  if (combat.selecting()) state["select"] = selection_state(combat.selection);
  return state;
}

nb::list relic_list(const Relics& relics) {
  nb::list pairs;
  for (const RelicId relic : relics)
    pairs.append(nb::list(nb::make_tuple(info(relic).id, relics.counter(relic))));
  return pairs;
}

nb::list potion_list(const std::array<PotionId, kMaxPotionSlots>& potions, int slots) {
  nb::list ids;
  for (const PotionId potion : std::span(potions).first(static_cast<std::size_t>(slots))) {
    ids.append(potion == PotionId::None ? nb::none() : nb::cast(info(potion).id));
  }
  return ids;
}

std::optional<std::string_view> outcome_word(Outcome outcome) {
  constexpr std::array<std::string_view, 4> kWords = {"", "win", "loss", "escape"};
  if (outcome == Outcome::Undecided) return std::nullopt;
  return word(kWords, outcome);
}

}  // namespace slay
