// Sends the live bot's library messages that no game would, for the sanitizers to watch. The
// argument is a number of actions, as for the other checks: a message counts as 200.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "core/seeds.h"
#include "driver.h"
#include "slay/content/characters.h"
#include "slay/content/encounters.h"
#include "slay/content/events.h"
#include "slay/content/potions.h"
#include "slay/content/powers.h"
#include "slay/content/relics.h"
#include "slay/library/live.h"
#include "slay/live/move_ids.h"

namespace {

using namespace slay;
using Text = std::string;
using Fields = std::initializer_list<std::pair<const char*, Text>>;

constexpr int kActionsPerMessage = 200, kMessagesPerFloor = 8, kRoom = 8192;

// Well-formed messages of real ids in senseless company, with now and then a wild or missing value.
class Writer {
 public:
  explicit Writer(std::uint64_t seed) : random_(seed) {}

  // Messages on one floor have the same monsters, so that they read as one fight.
  void next_floor() {
    floor_ = random_.below(60);
    fighting_ = random_.below(3) > 0;
    turn_ = random_.below(3);
    character_ = id(kCharacters);
    monsters_.clear();
    for (int left = 1 + random_.below(5); left > 0; --left) monsters_.push_back(id(kMonsters));
  }

  Text message() {
    Text text = object({{"available_commands", R"(["choose","potion","proceed","skip","end"])"},
                        {"game_state", state()}});
    if (random_.below(20) == 0) text[below(text.size())] = static_cast<char>(random_.next());
    if (random_.below(50) == 0) text.resize(below(text.size()));
    return random_.below(500) == 0 ? Text(100'000, '[') : text;
  }

  std::size_t below(std::size_t count) { return random_.next() % count; }

 private:
  static Text quoted(std::string_view text) { return '"' + Text(text) + '"'; }

  Text any(std::initializer_list<std::string_view> words) {
    return quoted(words.begin()[below(words.size())]);
  }

  template <class Table>
  Text id(const Table& table) {
    return random_.below(30) == 0 ? R"("Mod\u00e9\ud83d\n")"
                                  : quoted(table[below(table.size())].id);
  }

  Text flag(int one_in = 2) { return random_.below(one_in) == 0 ? "true" : "false"; }

  Text number(int low, int high) {
    constexpr const char* kWild[] = {
        "-1",    "-2147483649", "2147483647", "999",
        "1e400", "30000",       "\"3\"",      "99999999999999999999999"};
    if (random_.below(40) == 0) return kWild[below(std::size(kWild))];
    return std::to_string(low + random_.below(high - low + 1));
  }

  Text object(Fields fields) {
    Text text = "{";
    for (const auto& [key, value] : fields) {
      if (random_.below(200) > 0) text += quoted(key) + ':' + value + ',';
    }
    return text + "\"\":null}";
  }

  Text list(int most, const std::function<Text()>& item) {
    Text text = "[";
    for (int left = random_.below(300) == 0 ? 400 : random_.below(most + 1); left > 0; --left) {
      text += item() + (left > 1 ? "," : "");
    }
    return text + ']';
  }

  Text card() {
    // These say what a screen is for, or stand outside the piles in a rule of their own.
    const Text rare = any({"Hologram", "BecomeAlmighty", "Wrath", "Expunger", "Omniscience",
                           "Meditate", "Seek", "CutThroughFate", "Night Terror"});
    return object({{"id", random_.below(8) ? id(kCards) : rare},
                   {"uuid", quoted(std::to_string(random_.below(25)))},
                   {"name", any({"a", "ab", ""})},
                   {"cost", number(-2, 3)},
                   {"upgrades", number(0, 1)},
                   {"misc", number(0, 30)},
                   {"is_playable", random_.below(5) ? "true" : "false"},
                   {"has_target", flag()},
                   {"price", number(0, 200)},
                   {"type", any({"ATTACK", "SKILL", "POWER", "CURSE", "STATUS"})}});
  }
  Text cards(int most) {
    return list(most, [&] { return card(); });
  }

  Text relic() {
    return object({{"id", id(kRelics)}, {"counter", number(-2, 10)}, {"price", number(0, 300)}});
  }

  Text potion() {
    return object({{"id", id(kPotions)},
                   {"can_use", flag(1)},
                   {"can_discard", flag()},
                   {"price", number(0, 99)}});
  }

  Text powers() {
    return list(4, [&] {
      return object({{"id", random_.below(10) ? id(kPowers)
                                              : any({"TheBomb1", "BackAttack", "Night Terror"})},
                     {"amount", number(-1, 12)},
                     {"damage", number(0, 50)},
                     {"misc", number(0, 3)},
                     {"just_applied", flag()},
                     {"card", card()}});
    });
  }

  Text monsters() {
    Text text = "[";
    for (const Text& kind : monsters_) {
      const Text intent = random_.below(4) ? quoted(live::kIntentIds[below(kIntentCount)])
                                           : any({"DEBUG", "NONE", "MAGIC"});
      text += object({{"id", kind},
                      {"current_hp", number(0, 60)},
                      {"max_hp", number(1, 120)},
                      {"block", number(0, 9)},
                      {"half_dead", flag(10)},
                      {"is_gone", flag(10)},
                      {"intent", intent},
                      {"move_id", number(0, 8)},
                      {"last_move_id", number(0, 8)},
                      {"second_last_move_id", number(0, 8)},
                      {"move_adjusted_damage", number(-1, 24)},
                      {"move_hits", number(1, 3)},
                      {"move_base_damage", random_.below(2) ? "-1" : number(0, 12)},
                      {"powers", powers()}}) +
              ',';
    }
    text.back() = ']';
    return text;
  }

  Text fight() {
    turn_ += random_.below(2);
    const auto orb = [&] {
      return object({{"id", any({"Lightning", "Frost", "Dark", "Plasma", "Empty", "Mod"})},
                     {"evoke_amount", number(0, 60)}});
    };
    const Text player = object({{"orbs", list(12, orb)},
                                {"current_hp", number(1, 80)},
                                {"max_hp", number(1, 80)},
                                {"block", number(0, 20)},
                                {"energy", number(0, 5)},
                                {"powers", powers()}});
    return object({{"hand", cards(10)},
                   {"draw_pile", cards(8)},
                   {"discard_pile", cards(8)},
                   {"exhaust_pile", cards(3)},
                   {"card_in_play", card()},
                   {"player", player},
                   {"monsters", monsters()},
                   {"turn", number(turn_, turn_)},
                   {"cards_discarded_this_turn", number(0, 3)},
                   {"times_damaged", number(0, 3)}});
  }

  Text node() {
    const auto place = [&] { return object({{"x", number(0, 6)}, {"y", number(0, 14)}}); };
    return object({{"x", number(0, 6)},
                   {"y", number(0, 14)},
                   {"children", list(3, place)},
                   {"symbol", any({"M", "E", "R", "$", "?", "T", "B", "MonsterRoomBoss"})}});
  }

  Text screen() {
    const auto option = [&] {
      return object({{"text", any({"[a] ab 2", "99999999999 rare relic", "remove 250", ""})},
                     {"disabled", flag(5)}});
    };
    const auto reward = [&] {
      return object({{"reward_type", any({"GOLD", "STOLEN_GOLD", "RELIC", "POTION", "CARD",
                                          "SAPPHIRE_KEY", "EMERALD_KEY"})},
                     {"gold", number(0, 99)},
                     {"relic", relic()},
                     {"link", relic()},
                     {"potion", potion()}});
    };
    return object({{"cards", cards(12)},
                   {"hand", cards(10)},
                   {"selected", cards(1)},
                   {"selected_cards", cards(2)},
                   {"any_number", flag()},
                   {"relics", list(4, [&] { return relic(); })},
                   {"potions", list(4, [&] { return potion(); })},
                   {"rewards", list(9, reward)},
                   {"options", list(5, option)},
                   {"event_id", random_.below(8) ? id(kEvents) : quoted("Match and Keep!")},
                   {"next_nodes", list(7, [&] { return node(); })},
                   {"current_node", node()},
                   {"first_node_chosen", flag()},
                   {"boss_available", flag(5)},
                   {"num_cards", number(1, 3)},
                   {"max_cards", number(1, 4)},
                   {"can_pick_zero", flag()},
                   {"for_upgrade", flag(4)},
                   {"for_purge", flag(4)},
                   {"for_transform", flag(4)},
                   {"skip_available", flag()},
                   {"bowl_available", flag()},
                   {"purge_available", flag()},
                   {"purge_cost", number(0, 99)}});
  }

  Text state() {
    const Text type =
        fighting_ ? any({"NONE", "NONE", "NONE", "NONE", "HAND_SELECT", "GRID", "CARD_REWARD"})
                  : any({"EVENT", "EVENT", "EVENT", "MAP", "COMBAT_REWARD", "CARD_REWARD", "CHEST",
                         "BOSS_REWARD", "REST", "SHOP_ROOM", "SHOP_SCREEN", "GRID", "COMPLETE"});
    const Text action =
        type == quoted("GRID")
            ? any({"DiscardPileToTopOfDeckAction", "BetterDiscardPileToHandAction", "ExhumeAction",
                   "SkillFromDeckToHandAction", "AttackFromDeckToHandAction", "MeditateAction",
                   "BetterDrawPileToHandAction", "OmniscienceAction", "ScryAction", "ScryAction"})
            : any({"ArmamentsAction", "DualWieldAction", "PutOnDeckAction", "GamblingChipAction",
                   "ForethoughtAction", "DiscardAction", "RetainCardsAction", "SetupAction",
                   "NightmareAction", "RecycleAction", "CodexAction", "ChooseOneColorless",
                   "ForeignInfluenceAction", "ChooseOneAction"});
    return object(
        {{"screen_type", type},
         {"class", character_},
         {"current_action", action},
         {"screen_state", screen()},
         {"combat_state", fighting_ ? fight() : "null"},
         {"floor", std::to_string(floor_)},
         {"act", number(1, 4)},
         {"ascension_level", number(0, 20)},
         {"act_boss", id(kEncounters)},
         {"room_type", any({"MonsterRoom", "MonsterRoomElite", "MonsterRoomBoss", "EventRoom",
                            "ShopRoom", "RestRoom", "TreasureRoomBoss", ""})},
         {"current_hp", number(1, 80)},
         {"max_hp", number(1, 80)},
         {"gold", number(0, 300)},
         {"deck", cards(12)},
         {"relics", list(15, [&] { return relic(); })},
         {"potions", list(6, [&] { return potion(); })},
         {"map", list(fighting_ ? 2 : 90, [&] { return node(); })},
         {"choice_list", list(12, [&] {
            return any({"card3", "card11", "bash", "card99", "cardx", "rest", "smith", "recall",
                        "lift", "toke", "dig"});
          })}});
  }

  core::Random random_;
  int floor_ = 0, turn_ = 0;
  bool fighting_ = false;
  Text character_;
  std::vector<Text> monsters_;
};

using driver::require;

int answer_evenly(void* const* arrays, const std::int64_t* sizes) {
  std::fill_n(static_cast<char*>(arrays[4]), sizes[4], 0);
  return 1;
}

void decide(SparringSlay* live, Writer& writer) {
  std::vector<std::int16_t> numbers(kRoom);
  sparring_slay_observe(live, numbers.data(), kRoom);
  require(sparring_slay_observe(live, numbers.data(), 1) < 0, "a small array was written to");
  const int count = sparring_slay_legal(live, numbers.data(), kRoom);
  require(count != 0, "a decision has no legal action");
  numbers.resize(static_cast<std::size_t>(std::max(count, 0)));
  for (const int action :
       {sparring_slay_heuristic(live), sparring_slay_search(live, 64, 1, nullptr, answer_evenly),
        sparring_slay_search(live, 16, 1, nullptr, nullptr),
        sparring_slay_look_ahead(live, 1, answer_evenly)}) {
    require(action < 0 || count < 0 || std::ranges::count(numbers, action) == 1,
            "an agent's action is not legal");
  }
  require(sparring_slay_act(live, kRoom) < 0, "an action out of range was taken");
  if (count > 0) sparring_slay_act(live, numbers[writer.below(numbers.size())]);
}

}  // namespace

int main(int count, char** words) {
  const long long messages = driver::actions_wanted(count, words, 200'000) / kActionsPerMessage;
  Writer writer(count > 2 ? static_cast<std::uint64_t>(std::atoll(words[2])) : 1);
  SparringSlay* live = sparring_slay_open(4);
  require(sparring_slay_read(nullptr, "{}", 2) < 0 && sparring_slay_read(live, nullptr, 9) < 0 &&
              sparring_slay_read(live, "{}", -1) < 0 && sparring_slay_heuristic(live) < 0 &&
              sparring_slay_search(live, 1, 1, nullptr, nullptr) < 0 &&
              sparring_slay_act(live, 0) < 0 && sparring_slay_features(nullptr, 1) < 0 &&
              sparring_slay_features("hermit", 0) < 0,
          "a call that makes no sense succeeded");
  long long outcomes[4] = {};  // refused, a command, a fight's decision, another decision
  for (long long sent = 0; sent < messages; ++sent) {
    if (sent % kMessagesPerFloor == 0) writer.next_floor();
    const Text message = writer.message();
    const int need = sparring_slay_read(live, message.data(), static_cast<int>(message.size()));
    ++outcomes[need + 1];
    if (need > 0) decide(live, writer);
    sparring_slay_notes(live);
  }
  sparring_slay_close(live);
  std::printf("%lld messages: %lld refused, %lld commands, %lld in fights, %lld between\n",
              messages, outcomes[0], outcomes[1], outcomes[2], outcomes[3]);
  require(std::min(outcomes[2], outcomes[3]) >= messages / 20, "few messages reached a decision");
}
