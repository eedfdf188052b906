// Plays Clash Royale's env over a stand-in for the engine, whose reports are random, now and then
// extreme, and now and then damaged. A damaged one may end its slot's battle, and do no more.
#include <mutex>
#include <string>

#include "driver.h"
#include "royale/env/game.h"

namespace {

using namespace royale;

constexpr int kCards = 12, kFighters = 4, kFarthest = 1'000'000'000;

class RandomEngine : public Engine {
 public:
  explicit RandomEngine(std::mutex& shared) : shared_(shared) {}

  void lock() override { shared_.lock(); }
  void unlock() override { shared_.unlock(); }
  void start(std::uint64_t seed, const Loadouts&) override {
    random_ = core::Random(seed);
    has_moved_ = false;
  }
  void start(std::uint64_t, const Scene& scene) override {
    for (const Scene::Side& side : scene.sides) {
      for (const Entry& entry : side.loadout.entries)
        driver::require(entry.card >= 0 && entry.card < kCards, "a deck's cards exist");
    }
  }
  void copy_from(const Engine&) override {}
  void advance(std::span<const Play>, int) override { has_moved_ = true; }
  Verdict judge(const Play&) override { return static_cast<Verdict>(random_.below(5)); }

  std::string_view state() override {
    text_ = "{";
    for (const char* key : {"tick", "tick_ms", "regular_ticks", "overtime_ticks", "elixir_rate"}) {
      field(key, number(1, 6000, 1));
    }
    field("overtime", flag(2)), field("game_over", flag(has_moved_ ? 50 : kFarthest));
    field("winner", number(-1, 2));
    for (int seat = 0; seat < kSeats; ++seat) add_player();
    field("entities", list(random_.below(14), [&](int) { return row(kUnitColumns); }));
    field("spells", list(random_.below(3), [&](int) { return row(kSpellColumns); }));
    if (has_moved_ && random_.below(10) == 0) damage();
    // Exactly its size, so that the sanitizer sees a read past its end.
    exact_ = std::vector<char>(text_.begin(), text_.end());
    return {exact_.data(), exact_.size()};
  }

 private:
  std::string id(int least, int end) { return std::to_string(least + random_.below(end - least)); }
  std::string flag(int odds) { return random_.below(odds) == 0 ? "true" : "false"; }
  std::string number(int least, int end, int lowest = -kFarthest) {
    if (random_.below(30) > 0) return id(least, end);
    return std::to_string(random_.below(2) ? lowest : kFarthest);
  }

  template <class Item>
  std::string list(int count, const Item& item) {
    std::string text = "[";
    for (int at = 0; at < count; ++at) text.append(at > 0 ? "," : "").append(item(at));
    return text + "]";
  }

  template <class Columns>
  std::string row(const Columns& columns) {
    return list(static_cast<int>(columns.size()), [&](int at) {
      const std::string_view name = columns[static_cast<std::size_t>(at)];
      if (name == "team") return id(0, kSeats);
      if (name == "kind") return id(0, 4);
      if (name == "card_id") return id(-2, kCards);
      if (name == "unit_type") return id(-1, kFighters);
      if (name == "status_flags") return id(0, 1 << kStatusBits.size());
      if (name == "flying") return flag(2);
      if (name == "footprint") return list(4, [&](int) { return number(0, kRows * kTileSide); });
      if (name == "facing") return list(2, [&](int) { return number(-256, 256); });
      if (name.ends_with('x')) return number(0, kColumns * kTileSide);
      return number(0, name.ends_with('y') ? kRows * kTileSide : 3000);
    });
  }

  void field(std::string_view key, const std::string& value) {
    text_.append("\"").append(key).append("\":").append(value).append(",");
  }

  void add_player() {
    field("elixir_milli", number(0, 12'000));
    field("hand", list(kHandSize, [&](int) { return id(kNoCard, kCards); }));
    field("hand_costs", list(kHandSize, [&](int) { return number(-1, 9); }));
    field("mirror_target", id(kNoCard, kCards));
    field("deck", list(kDeckSize, [&](int) { return id(0, kCards); }));
    const auto rows = [&](int most, int size) {
      const auto one = [&](int) { return list(size, [&](int) { return id(kNoCard, kCards); }); };
      return list(random_.below(most + 1), one);
    };
    field("evo", rows(3, 4)), field("abilities", rows(kButtons, 5));
    field("next_card", id(kNoCard, kCards)), field("crowns", id(0, kTowers + 1));
    field("tower_hp", list(kTowers, [&](int) { return number(0, 3000); }));
    field("king_active", flag(2));
  }

  void damage() {
    constexpr std::string_view kMarks = "\"[],-9";
    const auto at = static_cast<std::size_t>(random_.below(static_cast<int>(text_.size())));
    if (random_.below(3) == 0) return text_.resize(at);
    text_.insert(at, 1 + random_.below(12), kMarks[random_.below(kMarks.size())]);
  }

  std::mutex& shared_;
  core::Random random_{0};
  bool has_moved_ = false;
  std::string text_;
  std::vector<char> exact_;
};

Profile random_profile(core::Random& random) {
  Profile profile;
  for (std::size_t at = 0; at < kFigures.size(); ++at) {
    const float share = random.below(50) == 0 ? 1000.0f : static_cast<float>(random.below(3));
    profile.values[at] = share * kFigures[at].typical;
  }
  return profile;
}

Catalogue every_kind_of_card() {
  Catalogue catalogue;
  core::Random random(0);
  catalogue.strengths = {0.4f, 1, 1.6f};
  for (int id = 0; id < kFighters; ++id) {
    catalogue.fighters.push_back(
        {100.f * id, 2.f * id, id == 1, id == 2, id == 3, random_profile(random)});
  }
  for (int id = 0; id < kCards; ++id) {
    const auto kind = static_cast<Card::Kind>(id % 3);
    const Blast blast = kind == Card::Kind::Spell ? Blast{3, 500, 150, id % 2 == 0} : Blast{};
    catalogue.cards.push_back({kind, id, id == 0 ? Card::kCopiesPlacement : id % 3, id % 4,
                               400 * id, id > 9, id == 6, catalogue.fighter(id % kFighters), blast,
                               id == 5, id % 2 == 0, id % 3 == 0});
    catalogue.cards.back().fighter.profile = random_profile(random);
  }
  return catalogue;
}

class RandomHost : public Host {
 public:
  RandomHost() : Host(every_kind_of_card()) {}
  std::unique_ptr<Engine> lend_engine() override { return std::make_unique<RandomEngine>(shared_); }

 private:
  std::mutex shared_;
};

void resample(const Game::State& from, Game::State& to, std::int64_t seed) {
  try {
    Game::resample(from, to, static_cast<int>(seed % kSeats), static_cast<std::uint64_t>(seed));
  } catch (const core::Overflow&) {
    // Its engine's report was damaged.
  }
}

template <class G>
void play(std::int64_t actions) {
  // A step here costs as much as thousands of another game's.
  constexpr int kSlots = 4, kActionsInStep = 10'000, kHeuristic = 1;
  const auto host = std::make_shared<RandomHost>();
  std::vector<Entry> entries;
  for (int id = 0; id < kCards; ++id) entries.push_back({id, Form::Plain, id - 2});
  const DeckSource decks({entries}, 2, 0.5f, host->catalogue);
  Game::State copy;
  std::int64_t finished = 0, failed = 0;
  for (const bool skip_waits : {false, true}) {
    core::Settings<G> settings{{host, std::make_shared<DeckSources>(DeckSources{decks, decks}), 10,
                                skip_waits, Game::kDecisionCap}};
    settings.skip_forced = skip_waits;
    const auto table = std::make_unique<driver::Table<G, kSlots>>(2, settings);
    for (std::int64_t step = std::max<std::int64_t>(actions / kActionsInStep, 200); step > 0;
         --step) {
      table->step({1, 1, 1}, kHeuristic);
      for (int slot = 0; slot < kSlots; ++slot) {
        finished += table->terminated[slot], failed += table->failed[slot];
      }
      table->reset_ended();
      resample(table->batch.slot(0).state(), copy, step);
    }
  }
  driver::require(finished > 0 && failed > 0, "no battle ended, or no damaged report was refused");
}

}  // namespace

int main(int count, char** arguments) {
  const std::int64_t actions = driver::actions_wanted(count, arguments);
  play<Game>(actions);
  play<RecordsGame>(actions);
  driver::report_clean("royale_env", actions);
}
