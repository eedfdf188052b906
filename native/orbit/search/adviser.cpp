#include "orbit/search/adviser.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace orbit::search {
namespace {

std::int64_t bit_of(int row, int order) { return row * env::kOrders + order; }

}  // namespace

void Adviser::add(const State& state, const env::Outlook& outlook, int seat,
                  const env::Choices& choices) {
  env::observe(state, outlook, seat, choices, seen_.emplace_back());
  choices_.push_back(&choices);
}

std::vector<Likings> Adviser::likings() {
  std::vector<std::int64_t> rows, bits;
  std::vector<std::ptrdiff_t> starts{0};
  for (const env::Choices* choices : choices_) {
    for (int row = 0; row < kMaxPlanets; ++row) bits.push_back(bit_of(row, env::kHold));
    for (const env::Choice& each : choices->list) bits.push_back(bit_of(each.row, each.order));
    std::sort(bits.begin() + starts.back(), bits.end());
    rows.resize(bits.size(), std::ssize(starts) - 1);
    starts.push_back(std::ssize(bits));
  }
  const std::vector<float> scores = ask(rows, bits);
  std::vector<Likings> answers(choices_.size());
  for (std::size_t at = 0; at < answers.size(); ++at) {
    const auto score = [&](int row, int order) {
      const auto first = bits.begin() + starts[at], last = bits.begin() + starts[at + 1];
      return scores[std::lower_bound(first, last, bit_of(row, order)) - bits.begin()];
    };
    std::ranges::transform(choices_[at]->list, answers[at].begin(), [&](const env::Choice& each) {
      return score(each.row, each.order) - score(each.row, env::kHold);
    });
  }
  choices_.clear();
  return answers;
}

std::vector<float> Adviser::values() {
  choices_.clear();
  return ask({}, {});
}

std::vector<float> Adviser::ask(std::span<const std::int64_t> rows,
                                std::span<const std::int64_t> bits) {
  std::vector<float> answers(bits.empty() ? seen_.size() : bits.size());
  if (seen_.empty()) return answers;
  const int fault =
      network_(static_cast<int>(seen_.size()), reinterpret_cast<const env::Feature*>(seen_.data()),
               static_cast<int>(bits.size()), rows.data(), bits.data(), answers.data());
  seen_.clear();
  if (fault != 0 || !std::ranges::all_of(answers, [](float each) { return std::isfinite(each); })) {
    throw std::runtime_error("the policy gave no finite answer");
  }
  return answers;
}

env::Action likeliest(const env::Choices& choices, const Likings& likings) {
  env::Action action{};
  env::ByPlanet<float> best{};
  for (int index = 0; index < choices.list.size(); ++index) {
    const env::Choice& choice = choices.list[index];
    if (likings[index] <= best[choice.row]) continue;
    best[choice.row] = likings[index];
    action[choice.row] = choice.order;
  }
  return action;
}

}  // namespace orbit::search
