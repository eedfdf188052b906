#pragma once

#include <nanobind/nanobind.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "slay/search/network.h"

// What the bindings of the search and of the advisor share.
namespace slay::searching {

namespace nb = nanobind;

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

template <class Number>
nb::bytes as_bytes(const std::vector<Number>& numbers) {
  return nb::bytes(numbers.data(), numbers.size() * sizeof(Number));
}

// `answer` is an envs.slay.leaves.Leaves. It gets copies, which it may keep.
inline search::Network calling(nb::handle answer) {
  return [answer](search::Questions& asked) {
    const nb::gil_scoped_acquire held;
    const nb::object said = answer(as_bytes(asked.to_score), as_bytes(asked.rows),
                                   as_bytes(asked.actions), as_bytes(asked.to_value));
    nb::bytes numbers;
    require(nb::try_cast(said, numbers) && numbers.is_valid() &&
                asked.take_answers(numbers.data(), numbers.size()),
            "The search's policy gave too few or too many numbers. Export it again.");
  };
}

inline std::unique_ptr<tower::FightTower> open_tower(std::string_view character,
                                                     const nb::bytes& weights) {
  std::vector<float> numbers(weights.size() / sizeof(float));
  if (!numbers.empty()) std::memcpy(numbers.data(), weights.data(), numbers.size() * sizeof(float));
  const auto named = character_named(character);
  require(named.has_value(), "Give the name of a character.");
  return tower::FightTower::open(*named, numbers);
}

// Does work without the GIL, and refuses a second thread. The flag is guarded by the GIL.
template <class Work>
std::invoke_result_t<Work> alone(bool& busy, const Work& work) {
  require(!std::exchange(busy, true), "This search is already in use. Load one for each thread.");
  const std::unique_ptr<bool, void (*)(bool*)> freed(&busy, [](bool* flag) { *flag = false; });
  const nb::gil_scoped_release released;
  return work();
}

}  // namespace slay::searching
