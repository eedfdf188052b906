#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace slay::live {

// A message that is broken, or that describes something the engine cannot stand for.
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A parsed JSON value. Every accessor is total: what is absent or of another type reads as empty.
class Json {
 public:
  // Throws Unreadable.
  static Json parse(std::string_view text);

  const Json& operator[](std::string_view key) const;
  bool present() const { return kind_ != Kind::Null; }
  bool flag() const { return kind_ == Kind::True; }
  // Whether it is `false` itself, and not merely absent.
  bool denied() const { return kind_ == Kind::False; }
  const std::string& text() const { return text_; }
  // The number, brought into the range; 0 stands in for anything else.
  int within(int low, int high) const;
  // A number of 64 bits, signed or not, which a double would round.
  std::uint64_t bits() const { return bits_; }

  const std::vector<Json>& items() const;
  int size() const { return static_cast<int>(items().size()); }
  auto begin() const { return items().begin(); }
  auto end() const { return items().end(); }
  const Json& at(int index) const;
  // The place of a text among the items, or -1.
  int find(std::string_view text) const;
  bool lists(std::string_view text) const { return find(text) >= 0; }

 private:
  enum class Kind { Null, False, True, Number, Text, List, Object };
  class Parser;

  Kind kind_ = Kind::Null;
  double number_ = 0;
  std::uint64_t bits_ = 0;
  std::string key_, text_;
  std::vector<Json> children_;
};

}  // namespace slay::live
