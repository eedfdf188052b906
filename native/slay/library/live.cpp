#include "slay/library/live.h"

#include <new>

#include "slay/env/observation.h"
#include "slay/live/mirror.h"
#include "slay/macro/observation.h"
#include "slay/search/search.h"

struct SparringSlay {
  slay::live::Mirror mirror;
  std::string text, notes;
  std::unique_ptr<slay::tower::FightTower> tower;
};

namespace {

using slay::live::Mirror;

constexpr int kVersion = 4;
constexpr int kFailed = -1;

template <class Call>
int guarded(SparringSlay* live, Call call) {
  if (live == nullptr) return kFailed;
  try {
    const int result = call(live->mirror);
    live->text = live->mirror.command();
    return result;
  } catch (const std::exception& error) {
    live->text = error.what();
    return kFailed;
  }
}

template <class Numbers>
int hand_out(const Numbers& numbers, std::int16_t* to, int room) {
  if (to == nullptr || std::ssize(numbers) > room)
    throw std::length_error("the array is too small");
  for (const int number : numbers) *to++ = static_cast<std::int16_t>(number);
  return static_cast<int>(numbers.size());
}

void ask(SparringSlayNetwork network, slay::search::Questions& asked) {
  std::vector<float> answers(asked.scores.size() + asked.values.size());
  const auto bytes = [](const auto& numbers) {
    return std::ssize(std::as_bytes(std::span(numbers)));
  };
  void* const arrays[] = {asked.to_score.data(), asked.rows.data(), asked.actions.data(),
                          asked.to_value.data(), answers.data()};
  const std::int64_t sizes[] = {bytes(asked.to_score), bytes(asked.rows), bytes(asked.actions),
                                bytes(asked.to_value), bytes(answers)};
  if (network(arrays, sizes) != 1) throw std::runtime_error("the search's policy failed");
  asked.take_answers(answers.data(), answers.size() * sizeof(float));
}

slay::search::Network calling(SparringSlayNetwork network) {
  if (network == nullptr) return {};
  return [network](slay::search::Questions& asked) { ask(network, asked); };
}

slay::search::Network for_fights(SparringSlay& live, SparringSlayNetwork network) {
  if (!live.tower) return calling(network);
  return slay::search::network_of(*live.tower, live.mirror.run().hero.character);
}

}  // namespace

int sparring_slay_version() { return kVersion; }

int sparring_slay_features(const char* character, int fighting) {
  const auto named = slay::character_named(character == nullptr ? "" : character);
  if (!named) return kFailed;
  return fighting != 0 ? slay::env::feature_count(*named) : slay::macro::feature_count(*named);
}

int sparring_slay_default_budget() { return slay::search::kDefaultBudget; }
int sparring_slay_most_budget() { return core::kMostBudget; }

SparringSlay* sparring_slay_open(int final_act) {
  return new (std::nothrow)
      SparringSlay{Mirror(std::clamp(final_act, 1, slay::kLastAct)), {}, {}, {}};
}

void sparring_slay_close(SparringSlay* live) { delete live; }

int sparring_slay_read(SparringSlay* live, const char* message, int size) {
  return guarded(live, [&](Mirror& mirror) {
    const bool given = message != nullptr && size > 0;
    const auto text = given ? std::string_view(message, static_cast<std::size_t>(size)) : "";
    return static_cast<int>(mirror.read(text));
  });
}

int sparring_slay_observe(SparringSlay* live, std::int16_t* features, int room) {
  return guarded(live,
                 [&](Mirror& mirror) { return hand_out(mirror.observation(), features, room); });
}

int sparring_slay_legal(SparringSlay* live, std::int16_t* actions, int room) {
  return guarded(live,
                 [&](Mirror& mirror) { return hand_out(mirror.legal_actions(), actions, room); });
}

int sparring_slay_heuristic(SparringSlay* live) {
  return guarded(live, [](Mirror& mirror) { return mirror.heuristic_action(); });
}

int sparring_slay_use_tower(SparringSlay* live, const float* weights, int count) {
  return guarded(live, [&](Mirror& mirror) {
    live->tower.reset();
    if (weights != nullptr && count > 0) {
      live->tower = slay::tower::FightTower::open(mirror.run().hero.character,
                                                  {weights, static_cast<std::size_t>(count)});
    }
    return 0;
  });
}

int sparring_slay_search(SparringSlay* live, int budget, double seconds, const float* weights,
                         SparringSlayNetwork network) {
  return guarded(live, [&](Mirror& mirror) {
    slay::search::Critic critic;
    if (weights != nullptr) {
      auto& own = critic.weights.emplace();
      std::copy_n(weights, own.size(), own.begin());
    }
    return mirror.search_action(critic, {std::clamp(budget, 1, core::kMostBudget), seconds},
                                for_fights(*live, network));
  });
}

int sparring_slay_look_ahead(SparringSlay* live, int budget, SparringSlayNetwork network) {
  return guarded(live, [&](Mirror& mirror) {
    if (network == nullptr) throw std::invalid_argument("the look-ahead needs a policy");
    return mirror.look_ahead_action(std::clamp(budget, 1, core::kMostBudget),
                                    {calling(network), for_fights(*live, nullptr)});
  });
}

int sparring_slay_act(SparringSlay* live, int action) {
  return guarded(live, [&](Mirror& mirror) {
    mirror.act(action);
    return 0;
  });
}

const char* sparring_slay_text(SparringSlay* live) {
  return live == nullptr ? "the handle is null" : live->text.c_str();
}

const char* sparring_slay_notes(SparringSlay* live) {
  if (live == nullptr) return "";
  live->notes = live->mirror.take_notes();
  return live->notes.c_str();
}
