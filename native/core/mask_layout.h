#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace core {

// An action space that is known only at run time, with packed masks as envs/spec.py lays them out.
// A game in C++ has the same in ActionSpace.
class MaskLayout {
 public:
  struct Part {
    int size = 0;
    int depends_on = -1;
    // The first bit of its flat mask, and of its table if it depends on another.
    int flat = 0;
    int table = 0;
  };

  // Throws std::invalid_argument for sizes or dependencies that make no space.
  MaskLayout(const std::vector<int>& sizes, const std::map<int, int>& depends_on, int hand_overs);

  const std::vector<Part>& parts() const { return parts_; }
  std::size_t components() const { return parts_.size(); }
  std::size_t flat_bits() const { return flat_bits_; }
  std::size_t bytes() const { return first_action_.size(); }
  // The mask that allows only the action whose components are all 0.
  const std::uint8_t* first_action() const { return first_action_.data(); }

  // Whether the action is in the space or is a hand-over.
  bool holds(const std::int64_t* action) const;
  bool allows(const std::uint8_t* mask, const std::int64_t* action) const;
  // Whether just one action is legal, which is then left in `action`.
  bool only(const std::uint8_t* mask, std::int64_t* action) const;
  // Whether every component has a legal value, whichever legal value an earlier one takes.
  bool has_action(const std::uint8_t* mask) const;
  // Clears the bits that no action reads, and makes a dependent component's flat mask its table's.
  void tidy(std::uint8_t* mask) const;
  // Writes the flat mask as `flat_bits()` bytes of 0 or 1.
  void unpack(const std::uint8_t* mask, std::uint8_t* flat) const;

 private:
  bool is_hand_over(const std::int64_t* action) const;

  std::vector<Part> parts_;
  std::size_t flat_bits_ = 0, bits_ = 0;
  int hand_overs_;
  std::vector<std::uint8_t> first_action_;
};

}  // namespace core
