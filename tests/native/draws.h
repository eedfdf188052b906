// Random arguments for operators, some of them wrong.
#pragma once

#include <initializer_list>
#include <stdexcept>

#include "core/kernels/matrix.h"
#include "core/kernels/sparse.h"
#include "driver.h"

namespace driver {

using namespace kernels;

// Arrays of exactly their size, so that the sanitizer sees any step outside one.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : random_(seed), is_careless_(seed % 2 == 1) {}

  Size below(Size end) { return random_.below(static_cast<int>(std::max<Size>(end, 1))); }
  bool flag() { return below(2) == 1; }
  Size width() { return 1 + below(flag() ? 20 : 140); }
  bool is_careless() const { return is_careless_; }
  // The size that is asked for, or now and then another.
  Size about(Size size) { return slips(12) ? below(size + 3) : size; }

  template <class Value>
  std::span<const Value> values(Size count, Size least, Size end) {
    const auto held = std::make_shared<std::vector<Value>>(about(count));
    for (Value& value : *held) value = static_cast<Value>(least + below(end - least));
    if (!held->empty() && slips(8)) {
      using Limits = std::numeric_limits<Value>;
      const Value wrong[] = {static_cast<Value>(least - 1), static_cast<Value>(end), Limits::max(),
                             Limits::lowest()};
      (*held)[below(std::ssize(*held))] = wrong[below(4)];
    }
    held_.push_back(held);
    return *held;
  }

  template <class Value>
  View<const Value> table(Size rows, Size columns, Size least, Size end) {
    columns = about(columns);
    const std::span<const Value> all = values<Value>(rows * columns, least, end);
    return {all.data(), columns > 0 ? std::ssize(all) / columns : rows, columns, columns};
  }

  Floats floats(Size count) { return values<float>(count, -2, 3); }
  In matrix(Size rows, Size columns) { return table<float>(rows, columns, -2, 3); }
  Indices indices(Size count, Size least, Size end) {
    return values<std::int64_t>(count, least, end);
  }

  // Their values are 0 to 2.
  Records records(Size rows, Size slots, Size columns) {
    const auto of = [&]<class Value>(Value, Type type) {
      const View<const Value> all = table<Value>(rows, slots * columns, 0, 3);
      const Size length = all.columns / slots;
      return flag() ? Records{all.data, type, all.rows, slots, length, all.stride, length, 1}
                    : Records{all.data, type, all.rows, slots, length, all.stride, 1, slots};
    };
    switch (below(4)) {
      case 0: return of(std::int8_t{}, Type::Int8);
      case 1: return of(std::uint8_t{}, Type::UInt8);
      case 2: return of(std::int16_t{}, Type::Int16);
      default: return of(float{}, Type::Float);
    }
  }

 private:
  bool slips(Size odds) { return is_careless_ && below(odds) == 0; }

  core::Random random_;
  bool is_careless_;
  std::vector<std::shared_ptr<void>> held_;
};

// Runs each attempt on every level. Only careless draws may be refused, and some must be.
inline void try_draws(std::initializer_list<void (*)(Draws&)> attempts, std::int64_t rounds) {
  for (const auto attempt : attempts) {
    std::int64_t refused = 0;
    for (std::int64_t round = 0; round < rounds; ++round) {
      set_level(static_cast<Level>(round / 2 % (static_cast<int>(best_level()) + 1)));
      Draws draws(static_cast<std::uint64_t>(round));
      try {
        attempt(draws);
      } catch (const std::invalid_argument& error) {
        require(draws.is_careless(), error.what());
        ++refused;
      }
    }
    require(refused > 0, "no wrong argument was refused");
  }
}

}  // namespace driver
