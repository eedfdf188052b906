#pragma once

#include <chrono>
#include <optional>

namespace core {

// The most simulations that a caller may ask of a search, for one decision.
inline constexpr int kMostBudget = 1'000'000;

// How much a search may do. Simulations alone give results that repeat, so only a deployed bot
// adds seconds.
class Budget {
 public:
  explicit Budget(int simulations) : left_(simulations) {}
  Budget(int simulations, double seconds) : left_(simulations), deadline_(now() + seconds) {}

  int left() const { return left_; }
  bool spent() const { return left_ <= 0 || (deadline_ && now() >= *deadline_); }

  // Takes one simulation, if there is one.
  bool take() {
    if (spent()) return false;
    --left_;
    return true;
  }

 private:
  static double now() {
    const auto since = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(since).count();
  }

  int left_;
  std::optional<double> deadline_;
};

}  // namespace core
