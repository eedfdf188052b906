// The choices of cards that pause a fight.

#include <bit>

#include "slay/combat/rules.h"
#include "slay/content/table.h"

namespace slay::combat_rules {
namespace {

constexpr int kOfferSize = 3;
constexpr int kGoldenEyeCards = 2;

bool any_card(const Card&) { return true; }
bool upgradable(const Card& card) { return card.upgradable(); }
bool not_exhume(const Card& card) { return card.id != CardId::Exhume; }
bool is_skill(const Card& card) { return card.type() == CardType::Skill; }
bool is_attack(const Card& card) { return card.type() == CardType::Attack; }
bool wieldable(const Card& card) { return is_attack(card) || card.type() == CardType::Power; }

// The game's screen lifts out the cards that cannot be picked, and puts them back on the right.
// Returns where they start.
int regroup_hand(Combat& combat, bool (*fits)(const Card&)) {
  int fitting = 0;
  for (Card& card : combat.hand) {
    if (fits(card)) std::rotate(combat.hand.begin() + fitting++, &card, &card + 1);
  }
  return fitting;
}

// What becomes of a picked card. In each of these, `asked` says whether the player had a choice.

template <void (*act)(Combat&, int index)>
void just(Combat& combat, int index, bool) {
  act(combat, index);
}

void armaments(Combat& combat, int index, bool asked) {
  if (!asked) return upgrade(combat.hand[index]);
  Card card = combat.hand.take(index);
  upgrade(card);
  combat.hand.insert(regroup_hand(combat, upgradable), card);
}

void dual_wield(Combat& combat, int index, bool asked) {
  const Card card = combat.hand[index];
  if (asked) {
    // The card that comes back from the screen is itself a copy.
    combat.hand.take(index);
    regroup_hand(combat, wieldable);
  }
  for (int copy = 0; copy < combat.selection.amount + asked; ++copy)
    put(combat, copy_of(combat, card), Place::InHand);
}

template <Place place>
void take_offer(Combat& combat, int index, bool) {
  for (int copy = 0; copy < combat.selection.amount; ++copy)
    put(combat, new_card(combat, combat.selection.offer[index].id), place);
}

void exhume(Combat& combat, int index, bool) {
  put(combat, combat.exhaust_pile.take(index), Place::InHand);
}

Card free_next_time(Card card) {
  if (card.cost > 0) card.free_once = true;
  card.end_discount();
  return card;
}

void forethought(Combat& combat, int index, bool) {
  combat.draw_pile.insert(0, free_next_time(combat.hand.take(index)));
}

void setup(Combat& combat, int index, bool) {
  move(combat, free_next_time(combat.hand.take(index)), Place::OnDraw);
}

void headbutt(Combat& combat, int index, bool) {
  move(combat, combat.discard_pile.take(index), Place::OnDraw);
}

void liquid_memories(Combat& combat, int index, bool) {
  if (!combat.hand.full()) put(combat, combat.discard_pile.take(index), Place::FreeInHand);
}

void meditate(Combat& combat, int index, bool) {
  if (combat.hand.full()) return;
  recall(combat, index);
  combat.hand.back().retained = true;
}

void fetch(Combat& combat, int index, bool) {
  put(combat, take_from_draw_pile(combat, index), Place::InHand);
}

void warcry(Combat& combat, int index, bool asked) {
  if (!asked) combat.streams.card_random.below(1);  // the game picks the sole card at random
  move(combat, combat.hand.take(index), Place::OnDraw);
}

// These two put the card back on the right of the hand.

void retain(Combat& combat, int index, bool) {
  Card card = combat.hand.take(index);
  if (!card.is(kEthereal)) card.retained = true;
  combat.hand.push(card);
}

void nightmare(Combat& combat, int index, bool) {
  Card card = combat.hand.take(index);
  combat.hand.push(card);
  card.end_discount();
  combat.player.nightmares.push(card);
  buff(combat, Power::Nightmare, combat.selection.amount);
}

void recycle(Combat& combat, int index, bool) {
  const int cost = combat.hand[index].turn_cost;
  interrupt(combat, effect::gain_energy(cost == kXCost ? combat.player.energy : std::max(cost, 0)));
  exhaust_from_hand(combat, index);
}

// The second play is of a card of its own, so the first does not make it grow.
void omniscience(Combat& combat, int index, bool) {
  Play play{take_from_draw_pile(combat, index), Play::Origin::DrawPile, Play::kRandomTarget, true,
            narrow(combat.player.energy)};
  combat.plays.push(play);
  play.origin = Play::Origin::Copy;
  play.card.serial = new_serial(combat);
  for (int copy = 1; copy < combat.selection.amount; ++copy) combat.plays.push(play);
}

void scry_away(Combat& combat, int index, bool) {
  const int place = index_of(combat.draw_pile, combat.selection.offer[index].serial);
  if (place >= 0) move(combat, take_from_draw_pile(combat, place), Place::InDiscard);
}

void foreign_influence(Combat& combat, int index, bool) {
  put(combat, new_card(combat, combat.selection.offer[index].id),
      combat.current.card.upgraded() ? Place::FreeInHand : Place::InHand);
}

// Wish's and the Stance Potion's choices are shown as cards.
void take_option(Combat& combat, int index, bool) {
  const Card option = combat.selection.offer[index];
  switch (option.id) {
    case CardId::BecomeAlmighty:
      return queue(combat, effect::buff(Power::Strength, option.magic()));
    case CardId::FameAndFortune: return queue(combat, effect::gain_gold(option.magic()));
    case CardId::LiveForever:
      return queue(combat, effect::buff(Power::PlatedArmor, option.magic()));
    case CardId::ChooseWrath: return queue(combat, effect::enter(Stance::Wrath));
    default: return queue(combat, effect::enter(Stance::Calm));
  }
}

// How a task is answered, and what the amount of its effect means.
enum class Answer : std::uint8_t {
  One,        // a Pick; the amount is the task's own business
  OneOrNone,  // a Pick or a Skip
  Several,    // so many Picks, one after another
  UpTo,       // a PickMany of at most so many
  Exactly,    // a PickMany of so many
};

struct TaskRule {
  Task key;
  Source source;
  Answer answer;
  void (*take)(Combat&, int index, bool asked);
  bool (*fits)(const Card&) = any_card;
};

using enum Answer;

constexpr std::array<TaskRule, kTaskCount> kTasks{{
    {Task::None, Source::Hand, One, nullptr},
    {Task::Armaments, Source::Hand, One, armaments, upgradable},
    {Task::Codex, Source::Offer, OneOrNone, take_offer<Place::InDraw>},
    {Task::Discovery, Source::Offer, One, take_offer<Place::FreeInHand>},
    {Task::DualWield, Source::Hand, One, dual_wield, wieldable},
    {Task::ExhaustOne, Source::Hand, One, just<exhaust_from_hand>},
    {Task::ExhaustMany, Source::Hand, UpTo, just<exhaust_from_hand>},
    {Task::Exhume, Source::Exhaust, One, exhume, not_exhume},
    {Task::Forethought, Source::Hand, One, forethought},
    {Task::ForethoughtMany, Source::Hand, UpTo, forethought},
    {Task::Gamble, Source::Hand, UpTo, just<discard_named>},
    {Task::Headbutt, Source::Discard, One, headbutt},
    {Task::LiquidMemories, Source::Discard, Several, liquid_memories},
    {Task::SecretTechnique, Source::Draw, One, fetch, is_skill},
    {Task::SecretWeapon, Source::Draw, One, fetch, is_attack},
    {Task::Toolbox, Source::Offer, One, take_offer<Place::InHand>},
    {Task::Warcry, Source::Hand, One, warcry},
    {Task::Discard, Source::Hand, Exactly, just<discard>},
    {Task::Retain, Source::Hand, UpTo, retain},
    {Task::Setup, Source::Hand, One, setup},
    {Task::Nightmare, Source::Hand, One, nightmare},
    {Task::Hologram, Source::Discard, One, just<recall>},
    {Task::Seek, Source::Draw, Several, fetch},
    {Task::Recycle, Source::Hand, One, recycle},
    {Task::Meditate, Source::Discard, Several, meditate},
    {Task::Omniscience, Source::Draw, One, omniscience},
    {Task::Scry, Source::Scry, UpTo, scry_away},
    {Task::ForeignInfluence, Source::Offer, OneOrNone, foreign_influence},
    {Task::Wish, Source::Offer, One, take_option},
    {Task::Stance, Source::Offer, One, take_option},
}};
static_assert(in_key_order(kTasks));

const TaskRule& rule_for(Task task) { return kTasks[static_cast<std::size_t>(task)]; }

// The game shuffles the list before it sorts it, and picks with the stream of card rewards.
CardId foreign_attack(Combat& combat) {
  const int roll = combat.streams.card_random.percent();
  const CardRarity rarity = roll < 55   ? CardRarity::Common
                            : roll < 85 ? CardRarity::Uncommon
                                        : CardRarity::Rare;
  combat.streams.card_random.bits64();
  return any_of_pool(any_color_attacks(rarity), combat.streams.card);
}

void make_offer(Combat& combat, Task task, Pool pool) {
  using enum CardId;
  auto& offer = combat.selection.offer;
  offer.clear();
  if (task == Task::Wish) {
    for (const CardId option : {BecomeAlmighty, FameAndFortune, LiveForever})
      offer.push(printed_card(option, combat.current.card.upgraded()));
  } else if (task == Task::Stance) {
    for (const CardId option : {ChooseWrath, ChooseCalm}) offer.push(printed_card(option));
  } else {
    while (offer.size() < kOfferSize) {
      const CardId id =
          task == Task::ForeignInfluence ? foreign_attack(combat) : random_card(combat, pool);
      if (std::ranges::none_of(offer, [id](const Card& card) { return card.id == id; }))
        offer.push(printed_card(id));
    }
  }
}

// A PickMany holds ten choices, so a deeper scry is asked ten cards at a time.
void show_scry(Combat& combat, int cards) {
  Selection& selection = combat.selection;
  const int top = combat.draw_pile.size() - 1 - selection.kept;
  selection.offer.clear();
  while (selection.offer.size() < std::min({cards, kMaxHand, top + 1}))
    selection.offer.push(combat.draw_pile[top - selection.offer.size()]);
  if (selection.offer.empty()) return;
  combat.known_top = std::max(combat.known_top, selection.kept + selection.offer.size());
  selection.max = static_cast<std::uint8_t>(selection.offer.size());
  selection.amount = static_cast<std::uint8_t>(cards);
  selection.task = Task::Scry;
}

void begin_scry(Combat& combat, int cards) {
  fire_powers(combat, Trigger::Scry);
  combat.selection.kept = 0;
  cards += combat.has(RelicId::GoldenEye) ? kGoldenEyeCards : 0;
  show_scry(combat, std::min<int>(cards, UINT8_MAX));
}

void continue_scry(Combat& combat, int discarded) {
  Selection& selection = combat.selection;
  selection.kept += static_cast<std::uint8_t>(selection.offer.size() - discarded);
  show_scry(combat, selection.amount - selection.offer.size());
  if (!combat.selecting()) fire_cards(combat, CardTrigger::Scry);
}

// With no more cards than must be picked there is nothing to ask.
void take_all(Combat& combat, const TaskRule& rule, int cards) {
  for (int left = cards; left > 0; --left)
    rule.take(combat, rule.answer == Exactly ? left - 1 : 0, false);
}

}  // namespace

void select(Combat& combat, Task task, int amount, Pool pool) {
  if (combat.over() || (task == Task::Exhume && combat.hand.full())) return;
  const TaskRule& rule = rule_for(task);
  Selection& selection = combat.selection;
  selection.source = rule.source;
  selection.many = rule.answer == UpTo || rule.answer == Exactly;
  selection.max =
      static_cast<std::uint8_t>(selection.many ? std::min(amount, combat.hand.size()) : 1);
  // An offer of one type of card, which only a potion makes, can be skipped.
  const bool of_one_type = pool == Pool::Attacks || pool == Pool::Skills || pool == Pool::Powers;
  selection.min =
      rule.answer == UpTo || rule.answer == OneOrNone || of_one_type ? 0 : selection.max;
  selection.amount = static_cast<std::uint8_t>(std::min<int>(amount, UINT8_MAX));
  if (task == Task::Scry) return begin_scry(combat, amount);
  if (rule.source == Source::Offer) make_offer(combat, task, pool);

  const std::span<const Card> cards = combat.choices();
  if ((rule.answer == Several || rule.answer == Exactly) && std::ssize(cards) <= amount)
    return take_all(combat, rule, static_cast<int>(cards.size()));

  // The game lists these tasks' candidates in a random order.
  const bool listed_at_random = task == Task::SecretTechnique || task == Task::SecretWeapon;
  int candidates = 0;
  int last = 0;
  for (const Card& card : cards) {
    if (!rule.fits(card)) continue;
    if (listed_at_random && candidates > 0) combat.streams.card_random.below(candidates);
    ++candidates;
    last = static_cast<int>(&card - cards.data());
  }
  if (candidates == 0) return;
  if (candidates == 1 && !selection.many) return rule.take(combat, last, false);
  selection.task = task;
}

void answer_selection(Combat& combat, Move move) {
  Selection& selection = combat.selection;
  const TaskRule& rule = rule_for(selection.task);
  selection.task = Task::None;
  if (move.kind == Move::Kind::Skip) return;
  if (move.kind == Move::Kind::Pick) {
    if (rule.answer == Several && selection.amount > 1)
      interrupt(combat, effect::select(rule.key, selection.amount - 1));
    return rule.take(combat, move.index, true);
  }
  const int picked = std::popcount(move.index);
  if (rule.key == Task::Gamble && picked > 0) interrupt(combat, effect::draw(picked));
  // From the last, so that the earlier indexes stay good.
  for (unsigned left = move.index; left != 0; left -= std::bit_floor(left))
    rule.take(combat, static_cast<int>(std::bit_width(left)) - 1, true);
  if (rule.key == Task::Scry) continue_scry(combat, picked);
}

}  // namespace slay::combat_rules

namespace slay {

std::span<const Card> Combat::choices() const {
  switch (selection.source) {
    case Source::Hand: return {hand.begin(), hand.end()};
    case Source::Draw: return {draw_pile.begin(), draw_pile.end()};
    case Source::Discard: return {discard_pile.begin(), discard_pile.end()};
    case Source::Exhaust: return {exhaust_pile.begin(), exhaust_pile.end()};
    case Source::Offer:
    case Source::Scry: break;
  }
  return selection.offer;
}

bool Combat::can_pick(const Card& card) const {
  return combat_rules::rule_for(selection.task).fits(card);
}

}  // namespace slay
