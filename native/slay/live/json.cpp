#include "slay/live/json.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace slay::live {
namespace {

constexpr int kDeepest = 32;
const Json kNothing;

}  // namespace

class Json::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Json document() {
    Json root;
    value(root, 0);
    skip_spaces();
    if (!rest_.empty()) fail();
    return root;
  }

 private:
  [[noreturn]] static void fail() { throw Unreadable("the message is not JSON"); }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_spaces() {
    while (!rest_.empty() && static_cast<unsigned char>(rest_[0]) <= ' ') take(1);
  }

  bool accept(std::string_view word) {
    skip_spaces();
    return rest_.starts_with(word) && !take(word.size()).empty();
  }

  void expect(std::string_view word) {
    if (!accept(word)) fail();
  }

  void value(Json& into, int depth) {
    if (depth > kDeepest) throw Unreadable("the message is nested too deeply");
    if (accept("\"")) {
      into.kind_ = Kind::Text;
      text(into.text_);
    } else if (accept("{")) {
      children(into, Kind::Object, "}", depth);
    } else if (accept("[")) {
      children(into, Kind::List, "]", depth);
    } else if (accept("true")) {
      into.kind_ = Kind::True;
    } else if (accept("false")) {
      into.kind_ = Kind::False;
    } else if (!accept("null")) {
      number(into);
    }
  }

  void children(Json& into, Kind kind, std::string_view closer, int depth) {
    into.kind_ = kind;
    if (accept(closer)) return;
    do {
      Json& child = into.children_.emplace_back();
      if (kind == Kind::Object) {
        expect("\"");
        text(child.key_);
        expect(":");
      }
      value(child, depth + 1);
    } while (accept(","));
    expect(closer);
  }

  // The mod sends whole numbers only, so a fraction or an exponent is passed over.
  void number(Json& into) {
    const bool negative = accept("-");
    const std::string_view digits = take(rest_.find_first_not_of("0123456789"));
    if (digits.empty()) fail();
    take(rest_.find_first_not_of("0123456789.eE+-"));
    into.kind_ = Kind::Number;
    for (const char digit : digits) {
      into.number_ = 10 * into.number_ + (digit - '0');
      into.bits_ = 10 * into.bits_ + static_cast<std::uint64_t>(digit - '0');
    }
    if (negative) into.number_ = -into.number_, into.bits_ = 0 - into.bits_;
  }

  void text(std::string& into) {
    while (true) {
      const auto stop =
          std::ranges::find_if(rest_, [](char at) { return at == '"' || at == '\\'; });
      into += take(static_cast<std::size_t>(stop - rest_.begin()));
      if (rest_.empty()) fail();
      if (take(1) == "\"") return;
      const std::string_view escaped = take(1);
      if (escaped == "u") {
        code_unit(into);
      } else {
        into += escaped.find_first_of("bfnrt") == escaped.npos ? escaped : " ";
      }
    }
  }

  // As UTF-8. Texts are only compared with one another, so surrogates need no pairing.
  void code_unit(std::string& into) {
    const std::string_view hex = take(4);
    std::uint16_t unit = 0;
    const char* end = hex.data() + hex.size();
    if (hex.size() != 4 || std::from_chars(hex.data(), end, unit, 16).ptr != end) fail();
    const auto put = [&](int byte) { into += static_cast<char>(byte); };
    if (unit < 0x80) return put(unit);
    if (unit < 0x800) {
      put(0xC0 | unit >> 6);
    } else {
      put(0xE0 | unit >> 12);
      put(0x80 | (unit >> 6 & 0x3F));
    }
    put(0x80 | (unit & 0x3F));
  }

  std::string_view rest_;
};

Json Json::parse(std::string_view text) { return Parser(text).document(); }

const Json& Json::operator[](std::string_view key) const {
  if (kind_ != Kind::Object) return kNothing;
  const auto found = std::ranges::find(children_, key, &Json::key_);
  return found == children_.end() ? kNothing : *found;
}

int Json::within(int low, int high) const {
  return static_cast<int>(std::clamp<double>(number_, low, high));
}

const std::vector<Json>& Json::items() const {
  return kind_ == Kind::List ? children_ : kNothing.children_;
}

const Json& Json::at(int index) const {
  return index >= 0 && index < size() ? children_[static_cast<std::size_t>(index)] : kNothing;
}

int Json::find(std::string_view text) const {
  const auto found = std::ranges::find(items(), text, &Json::text_);
  return found == end() ? -1 : static_cast<int>(found - begin());
}

}  // namespace slay::live
