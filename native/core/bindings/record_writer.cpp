// Writes the binary records of docs/protocol.md into a batch's arrays, for envs/harness/many.py. It
// only finds a record that breaks a rule: harnesses/records.py then says which rule.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>
#include <vector>

#include "core/bindings/rows.h"

namespace core {
namespace {

using namespace nb::literals;

// A record has no padding, so its values may lie anywhere.
template <class Value>
Value read(const std::byte* values, std::size_t index = 0) {
  static_assert(std::endian::native == std::endian::little);
  Value value;
  std::memcpy(&value, values + index * sizeof value, sizeof value);
  return value;
}

struct Field {
  const Rows::Field* held;
  Memory low, high;
  std::size_t start;

  bool is_in_bounds(const std::byte* record) const {
    return low.visit<float, std::uint8_t, std::int8_t, std::int16_t, std::int32_t>(
        [&]<class Value>(std::span<const Value> lows) {
          if (!high.holds<Value>()) return false;
          const Value* highs = high.as<const Value>().data();
          const std::byte* values = record + start;
          // Counted and not searched, so that the loop can be vectorised.
          std::uint8_t outside = 0;
          for (std::size_t at = 0; at < lows.size(); ++at) {
            const auto value = read<Value>(values, at);
            outside |= static_cast<std::uint8_t>(!(value >= lows[at]) | !(value <= highs[at]));
          }
          return outside == 0;
        });
  }
};

class RecordWriter {
 public:
  // `games` is a ManyGames. `fields` has each one's name and bounds, in the order of a record, and
  // `limits` the greatest turn, reward and stat, and the cap on decisions.
  RecordWriter(nb::handle games, const Rows& rows, nb::handle fields, std::size_t stats,
               const std::vector<double>& limits)
      : rows_(rows),
        stats_(stats),
        moves_at_(kResultAt + rows.seats),
        rewards_at_(moves_at_ + rows.seats * sizeof(std::uint16_t)),
        stats_at_(rewards_at_ + rows.seats * sizeof(float)),
        mask_at_(stats_at_ + stats * sizeof(float)),
        size_(mask_at_ + rows.layout.bytes()),
        seats_(games.attr("_seat"), rows.slots, "seat"),
        decisions_(games.attr("_decisions"), rows.slots * rows.seats, "decisions"),
        owed_(games.attr("_owed"), rows.slots * rows.seats, "owed"),
        moves_(games.attr("_moves"), rows.slots * rows.seats, "moves"),
        results_(games.attr("_results"), rows.slots * rows.seats, "results"),
        is_live_(games.attr("_is_live"), rows.slots, "is_live"),
        terminated_(games.attr("_terminated"), rows.slots, "terminated"),
        has_decided_(games.attr("_has_decided"), rows.slots, "has_decided") {
    if (stats > rows.stat_count || limits.size() != 4) refuse();
    most_turns_ = limits[0], most_reward_ = limits[1], most_stat_ = limits[2], cap_ = limits[3];
    for (const nb::handle given : fields) {
      const nb::object name = given[0], low = given[1], high = given[2];
      const auto held =
          std::ranges::find_if(rows.fields, [&](auto& own) { return own.name.equal(name); });
      if (held == rows.fields.end()) refuse();
      const Field& field = fields_.emplace_back(Field{&*held, Memory(low), Memory(high), size_});
      if (field.low.bytes() != held->row_bytes || field.high.bytes() != held->row_bytes) refuse();
      size_ += held->row_bytes;
    }
  }

  // Writes a record for each slot, unless one is faulty, whose place it then returns.
  std::optional<std::size_t> write(const std::vector<std::size_t>& slots, const nb::bytes& data,
                                   int most_moves) const {
    if (data.size() != slots.size() * size_) refuse();
    const auto* records = reinterpret_cast<const std::byte*>(data.c_str());
    const std::size_t mask_bytes = rows_.layout.bytes();
    std::vector<std::uint8_t> masks(slots.size() * mask_bytes);
    for (std::size_t at = 0; at < slots.size(); ++at) {
      rows_.row_of(slots[at], 0);
      if (!is_sound(records + at * size_, most_moves, &masks[at * mask_bytes])) return at;
    }
    for (std::size_t at = 0; at < slots.size(); ++at) {
      write_one(slots[at], records + at * size_, &masks[at * mask_bytes]);
    }
    return std::nullopt;
  }

  // For each of these slots in which the seat to act has one legal action: that action.
  std::map<std::size_t, std::vector<std::int64_t>> forced(
      const std::vector<std::size_t>& slots) const {
    std::map<std::size_t, std::vector<std::int64_t>> found;
    std::vector<std::int64_t> action(rows_.layout.components());
    for (const std::size_t slot : slots) {
      rows_.row_of(slot, 0);
      const std::size_t row = rows_.row_of(slot, static_cast<std::size_t>(seats_[slot]));
      if (is_live_[slot] && rows_.only(row, action.data())) found[slot] = action;
    }
    return found;
  }

 private:
  static constexpr std::size_t kSeatAt = 0, kOverAt = 1, kTurnAt = 2, kResultAt = 6;
  static constexpr std::int32_t kNoTurn = -1;

  [[noreturn]] static void refuse() {
    throw std::invalid_argument("The records do not fit the batch's buffers.");
  }

  bool is_sound(const std::byte* record, int most_moves, std::uint8_t* mask) const {
    const auto over = read<std::uint8_t>(record + kOverAt);
    const auto turn = read<std::int32_t>(record + kTurnAt);
    bool sound = read<std::uint8_t>(record + kSeatAt) < rows_.seats && over <= 1 &&
                 turn >= kNoTurn && turn <= most_turns_;
    std::int64_t moves = 0;
    for (std::size_t seat = 0; seat < rows_.seats; ++seat) {
      moves += read<std::uint16_t>(record + moves_at_, seat);
      sound = sound && std::abs(read<float>(record + rewards_at_, seat)) <= most_reward_ &&
              (!over || std::abs(read<std::int8_t>(record + kResultAt, seat)) <= 1);
    }
    for (std::size_t stat = 0; stat < stats_; ++stat) {
      sound = sound && std::abs(read<float>(record + stats_at_, stat)) <= most_stat_;
    }
    std::memcpy(mask, record + mask_at_, rows_.layout.bytes());
    rows_.layout.tidy(mask);
    return sound && moves >= std::min(most_moves, 1) && moves <= most_moves &&
           (over || rows_.layout.has_action(mask)) &&
           std::ranges::all_of(fields_, [&](auto& field) { return field.is_in_bounds(record); });
  }

  void write_one(std::size_t slot, const std::byte* record, const std::uint8_t* mask) const {
    const std::size_t first = slot * rows_.seats, own = read<std::uint8_t>(record + kSeatAt);
    const bool over = read<std::uint8_t>(record + kOverAt);
    std::int64_t decisions = 0;
    for (std::size_t seat = 0, row = first; seat < rows_.seats; ++seat, ++row) {
      const auto moves = read<std::uint16_t>(record + moves_at_, seat);
      decisions = std::max(decisions, decisions_[row] += moves);
      if (has_decided_[slot]) moves_[row] += moves;
      owed_[row] += read<float>(record + rewards_at_, seat);
      if (over) results_[row] = read<std::int8_t>(record + kResultAt, seat);
      rows_.acting[row] = false;
    }
    seats_[slot] = static_cast<std::int64_t>(own);
    terminated_[slot] = over;
    rows_.acting[first + own] = is_live_[slot] = !over && static_cast<double>(decisions) < cap_;
    if (!over) std::copy_n(mask, rows_.layout.bytes(), rows_.mask(first + own));
    for (const Field& field : fields_) {
      std::memcpy(field.held->at(first + own), record + field.start, field.held->row_bytes);
    }
    float* const stats = rows_.stats.data() + slot * rows_.stat_count;
    for (std::size_t at = 0; at < stats_; ++at) stats[at] = read<float>(record + stats_at_, at);
    // Unless the game declares `turns` itself, that is one more stat.
    if (const auto turn = read<std::int32_t>(record + kTurnAt); stats_ < rows_.stat_count) {
      stats[stats_] = static_cast<float>(turn == kNoTurn ? decisions : turn);
    }
  }

  const Rows& rows_;
  std::size_t stats_, moves_at_, rewards_at_, stats_at_, mask_at_, size_;
  double most_turns_ = 0, most_reward_ = 0, most_stat_ = 0, cap_ = 0;
  std::vector<Field> fields_;
  Values<std::int64_t> seats_, decisions_;
  Values<double> owed_;
  Values<std::int32_t> moves_;
  Values<std::int8_t> results_;
  Rows::Flags is_live_, terminated_, has_decided_;
};

}  // namespace

void bind_record_writer(nb::module_ module) {
  nb::class_<RecordWriter>(module, "RecordWriter")
      .def(nb::init<nb::handle, const Rows&, nb::handle, std::size_t, const std::vector<double>&>(),
           "games"_a, "rows"_a, "fields"_a, "stats"_a, "limits"_a, nb::keep_alive<1, 3>())
      .def("write", &RecordWriter::write, "slots"_a, "data"_a, "most_moves"_a)
      .def("forced", &RecordWriter::forced, "slots"_a);
}

}  // namespace core
