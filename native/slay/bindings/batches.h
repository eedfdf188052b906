#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/bindings/search.h"
#include "slay/env/combat_game.h"

// What the bindings of slay/Combat-v2 and slay/Run-v4 share.
namespace slay {

using Names = std::vector<std::string_view>;
using Fields = std::vector<std::tuple<std::string_view, int, std::string_view>>;
#define SLAY_ROW(name, typical, meaning) {#name, typical, meaning},

template <class Table>
Names names_in(const Table& table) {
  Names listed;
  for (const auto& row : table) listed.push_back(row.name);
  return listed;
}

inline env::Draws draws_from(const std::vector<int>& values, int low, int high) {
  const auto in_range = [&](int value) { return value >= low && value <= high; };
  if (values.empty() || !std::ranges::all_of(values, in_range)) {
    throw std::invalid_argument("Give ascensions from 0 to 20, and a final act from 1 to 4.");
  }
  env::Draws draws{};
  for (const int value : values) draws.push(static_cast<std::uint8_t>(value));
  return draws;
}

}  // namespace slay
