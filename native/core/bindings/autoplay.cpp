// The loop of envs/wrappers.py: plays a batch on until its caller has a decision to make.
#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "core/bindings/rows.h"
#include "core/game.h"

namespace core {
namespace {

using namespace nb::literals;

// The moves that the wrapper makes itself.
enum class OwnMoves { Forced, Waits, Opponents, SelfPlay };

// As a seat's route, in a truncated episode: the game had already ended for this seat.
constexpr std::uint8_t kOutOfGame = 255;

// The arrays that envs/self_play.py adds, for a caller that may play several seats of a slot.
struct Turns {
  Turns(nb::handle wrapper, const Rows& inner)
      : homes(wrapper.attr("homes"), inner.slots, "homes"),
        plays_all(wrapper.attr("plays_all"), inner.slots, "plays_all"),
        has_chosen(wrapper.attr("_has_chosen"), inner.slots * inner.seats, "has_chosen"),
        chosen(wrapper.attr("_chosen"), inner.slots * inner.seats * inner.width, "chosen"),
        player(wrapper.attr("player"), inner.slots, "player"),
        rewards(wrapper.attr("player_rewards"), inner.slots * inner.seats, "player_rewards"),
        moves(wrapper.attr("player_moves"), inner.slots * inner.seats, "player_moves"),
        shows_forced(nb::cast<bool>(nb::bool_(wrapper.attr("shows_forced")))) {}

  Values<const std::int64_t> homes;
  Rows::Flags plays_all, has_chosen;
  Values<std::int64_t> chosen, player;
  Values<float> rewards;
  Values<std::int32_t> moves;
  bool shows_forced;
};

class Autoplay {
 public:
  // `wrapper` is an envs.wrappers.Autoplay, whose arrays hold all of the state.
  Autoplay(nb::handle wrapper, const Rows& out, const Rows& inner, OwnMoves own_moves)
      : out_(out),
        inner_(inner),
        own_moves_(own_moves),
        has_opponents_(own_moves == OwnMoves::Opponents || own_moves == OwnMoves::SelfPlay),
        // Other seats' turns take no time, so a discount does not depend on how many there are.
        counts_all_(out.seats == inner.seats ||
                    nb::cast<bool>(nb::bool_(wrapper.attr("spec").attr("real_time")))),
        seats_(wrapper.attr("seats"), out.slots * out.seats, "seats"),
        owed_(wrapper.attr("_owed"), out.slots * out.seats, "owed"),
        owed_terms_(wrapper.attr("_owed_terms"), out.slots * out.seats * out.terms, "owed_terms"),
        started_(wrapper.attr("_started"), out.slots, "started"),
        ended_early_(wrapper.attr("_ended_early"), out.slots, "ended_early"),
        seat_flags_("bool", inner.slots, inner.seats) {
    const auto sizes = [](const Rows& rows) {
      std::vector all{
          rows.slots, rows.terms, rows.stat_count, rows.layout.bytes(), rows.layout.components(),
          rows.width};
      for (const Rows::Field& field : rows.fields) all.push_back(field.row_bytes);
      return all;
    };
    const std::size_t seats = has_opponents_ ? 1 : inner.seats;
    if (sizes(out) != sizes(inner) || out.seats != seats) {
      throw std::invalid_argument("The wrapper's buffers do not fit its inner batch's.");
    }
    if (const nb::object moves = wrapper.attr("inner").attr("seat_moves"); !moves.is_none()) {
      seat_moves_.emplace(moves, inner.slots * inner.seats, "seat_moves");
    }
    if (own_moves == OwnMoves::SelfPlay) turns_.emplace(wrapper, inner);
  }

  // Once the inner batch has been reset in these slots.
  void start(nb::handle wrapper, nb::handle where, nb::handle agents) const {
    Call call = begin(wrapper, where, agents);
    const std::vector<std::uint8_t> chosen = call.where;
    each_slot(chosen, [&](std::size_t slot) {
      forget_owed(slot);
      pay(slot);
      out_.elapsed[slot] = ended_early_[slot] = 0;
      if (turns_) std::fill_n(&turns_->has_chosen[slot * inner_.seats], inner_.seats, 0);
    });
    play_on(call);
    each_slot(chosen, [&](std::size_t slot) {
      started_[slot] = true;
      ended_early_[slot] = inner_.ended(slot);
      if (ended_early_[slot] || !call.published[slot]) publish(slot);
    });
  }

  void step(nb::handle wrapper, nb::handle actions, nb::handle where, nb::handle agents) const {
    const std::size_t parts = out_.width;
    Rows::Held held;
    const std::int64_t* own = out_.read_actions(actions, out_.slots * out_.seats, held);
    Call call = begin(wrapper, where, agents);
    const std::vector<std::uint8_t> chosen = call.where;
    out_.check(own, chosen.data(), started_.data());
    each_slot(chosen, [&](std::size_t slot) { call.where[slot] = !ended_early_[slot]; });
    each_slot(chosen, [&](std::size_t slot) {
      out_.elapsed[slot] = ended_early_[slot] != 0;
      if (turns_) return take_turn(slot, &own[slot * parts], call);
      each_seat(slot, [&](std::size_t ours, std::size_t theirs) {
        std::copy_n(&own[ours * parts], parts, &call.actions[theirs * parts]);
      });
    });
    move(call);
    play_on(call);
    each_slot(chosen, [&](std::size_t slot) {
      ended_early_[slot] = false;
      if (!call.published[slot]) publish(slot);
      pay(slot);
      forget_owed(slot);
    });
  }

  void publish_all() const {
    for (std::size_t slot = 0; slot < out_.slots; ++slot) publish(slot);
  }

 private:
  // What one call works with. It is the call's own, so threads may step different slots at once.
  struct Call {
    nb::handle wrapper;
    nb::object inner;
    // The slots that move next, and their inner actions.
    std::vector<std::uint8_t> where;
    std::vector<std::int64_t> actions;
    // By slot, or empty: as in Seating.
    std::vector<int> seats, agents;
    std::vector<std::uint8_t> published;
  };

  // Follows the moves that the engine plays by itself, while their results are still in the cache.
  class Follower final : public Seating {
   public:
    Follower(const Autoplay& loop, Call& call) : loop_(loop), call_(call) {
      seats = call.seats.data();
      agents = call.agents.data();
    }

    void moved(std::size_t slot, bool own, bool last) override {
      loop_.add_up(slot, own);
      if (last) loop_.publish(slot);
      call_.published[slot] = last;
    }

   private:
    const Autoplay& loop_;
    Call& call_;
  };

  Call begin(nb::handle wrapper, nb::handle where, nb::handle agents) const {
    const std::size_t slots = out_.slots;
    Call call{wrapper, wrapper.attr("inner"), std::vector<std::uint8_t>(slots, 1), {}, {}, {}, {}};
    if (!where.is_none()) {
      const Values<const std::uint8_t> given(where, slots, "where");
      std::copy_n(given.data(), slots, call.where.begin());
    }
    call.actions.resize(slots * inner_.seats * inner_.width);
    call.published.resize(slots);
    if (agents.is_none() || inner_.seats == 1) return call;
    const Values<const int> given(agents, slots, "agents");
    call.agents.assign(given.data(), given.data() + slots);
    call.seats.resize(slots);
    each_slot(call.where,
              [&](std::size_t slot) { call.seats[slot] = static_cast<int>(inner_seat(slot)); });
    return call;
  }

  template <class Visit>
  void each_slot(const std::vector<std::uint8_t>& where, const Visit& visit) const {
    for (std::size_t slot = 0; slot < out_.slots; ++slot) {
      if (where[slot]) visit(slot);
    }
  }

  // The inner seat that one of our rows stands for.
  std::size_t inner_seat(std::size_t row) const { return checked_seat(seats_[row]); }

  std::size_t checked_seat(std::int64_t seat) const {
    if (static_cast<std::uint64_t>(seat) < inner_.seats) return static_cast<std::size_t>(seat);
    throw std::invalid_argument("The batch has no such seat.");
  }

  // Calls `visit(our row, the inner row)` for each seat that the caller plays.
  template <class Visit>
  void each_seat(std::size_t slot, const Visit& visit) const {
    for (std::size_t row = slot * out_.seats; row < (slot + 1) * out_.seats; ++row) {
      visit(row, slot * inner_.seats + inner_seat(row));
    }
  }

  // In a wrapper of one seat: the inner row whose rewards and outcome the caller is shown.
  std::size_t callers_row(std::size_t slot) const {
    return slot * inner_.seats + (turns_ ? checked_seat(turns_->homes[slot]) : inner_seat(slot));
  }

  bool plays_all(std::size_t slot) const { return turns_ && turns_->plays_all[slot]; }

  // In self-play, calls `visit(player, the inner row)` for each seat that the caller plays.
  template <class Visit>
  void each_player(std::size_t slot, const Visit& visit) const {
    const std::size_t seats = inner_.seats, count = plays_all(slot) ? seats : 1;
    std::size_t row = callers_row(slot);
    for (std::size_t player = 0; player < count; ++player) {
      visit(player, row);
      if (++row == (slot + 1) * seats) row -= seats;
    }
  }

  // Keeps the action of the seat on show. The slot moves once all of the caller's have chosen.
  void take_turn(std::size_t slot, const std::int64_t* action, Call& call) const {
    const std::size_t seats = inner_.seats, parts = inner_.width;
    const std::size_t row = slot * seats + inner_seat(slot);
    std::fill_n(&turns_->rewards[slot * seats], seats, 0.0f);
    std::fill_n(&turns_->moves[slot * seats], seats, 0);
    const std::size_t home = callers_row(slot);
    turns_->player[slot] = static_cast<std::int64_t>(row < home ? row + seats - home : row - home);
    if (!call.where[slot] || !inner_.acting[row]) return;
    std::copy_n(action, parts, &turns_->chosen[row * parts]);
    turns_->has_chosen[row] = true;
    call.where[slot] = !find_turn(slot, call);
  }

  // Shows the next of the caller's seats that has a choice to make, and returns whether any has.
  // The actions of those before it, forced ones included, are left in the call's.
  bool find_turn(std::size_t slot, Call& call) const {
    const std::size_t parts = inner_.width;
    bool found = false;
    each_player(slot, [&](std::size_t, std::size_t row) {
      if (found || !inner_.acting[row]) return;
      std::int64_t* const action = &turns_->chosen[row * parts];
      if (turns_->has_chosen[row] || (!turns_->shows_forced && inner_.only(row, action))) {
        turns_->has_chosen[row] = true;
        std::copy_n(action, parts, &call.actions[row * parts]);
      } else {
        seats_[slot] = static_cast<std::int64_t>(row - slot * inner_.seats);
        found = true;
      }
    });
    return found;
  }

  void play_on(Call& call) const {
    for (;;) {
      bool any = false;
      each_slot(call.where, [&](std::size_t slot) {
        call.where[slot] = !inner_.ended(slot) && is_own_move(slot, call);
        any = any || call.where[slot];
      });
      if (!any) return;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      move(call);
    }
  }

  // Forced moves are left in the call's actions.
  bool is_own_move(std::size_t slot, Call& call) const {
    if (!inner_.anyone_acts(slot)) return own_moves_ == OwnMoves::Waits;
    if (turns_) return !find_turn(slot, call);
    if (own_moves_ == OwnMoves::Opponents) return !inner_.acting[callers_row(slot)];
    if (own_moves_ == OwnMoves::Waits) return false;
    for (std::size_t row = slot * inner_.seats; row < (slot + 1) * inner_.seats; ++row) {
      std::int64_t* action = &call.actions[row * inner_.width];
      if (inner_.acting[row] && !inner_.only(row, action)) return false;
    }
    return true;
  }

  // Asks Python for the actions of the other seats that act, but for those that the engine plays.
  // Returns whether there were any.
  template <class IsDirect>
  bool ask_opponents(Call& call, const IsDirect& is_direct) const {
    const std::size_t seats = inner_.seats, rows = inner_.slots * seats;
    std::vector<std::uint8_t> wanted;
    each_slot(call.where, [&](std::size_t slot) {
      if (is_direct(slot) || plays_all(slot)) return;
      for (std::size_t row = slot * seats; row < (slot + 1) * seats; ++row) {
        if (row == callers_row(slot) || !inner_.acting[row]) continue;
        wanted.resize(rows);
        wanted[row] = true;
      }
    });
    if (wanted.empty()) return false;
    const nb::object answer =
        call.wrapper.attr("_opponent_actions")(seat_flags_.copy_of(wanted.data()));
    Rows::Held held;
    const std::int64_t* chosen = inner_.read_actions(answer, rows, held);
    const std::size_t parts = inner_.width;
    for (std::size_t row = 0; row < rows; ++row) {
      if (!wanted[row]) continue;
      if (!inner_.allows(row, &chosen[row * parts])) {
        throw std::invalid_argument("The opponent chose an illegal action in slot " +
                                    std::to_string(row / seats) + ". It must follow its mask" +
                                    (inner_.low.empty() ? "." : " and bounds."));
      }
      std::copy_n(&chosen[row * parts], parts, &call.actions[row * parts]);
    }
    return true;
  }

  void move(Call& call) const {
    nb::object owner, later_owner;
    DirectBatch* engine = call.agents.empty() ? nullptr : inner_.direct(call.inner, owner);
    const auto is_direct = [&](std::size_t slot) {
      return engine && call.agents[slot] != kNoAgent;
    };
    const bool asked = has_opponents_ && ask_opponents(call, is_direct);
    if (asked && engine != nullptr && inner_.direct(call.inner, later_owner) != engine) {
      // An opponent has given the batch more to do, so the engine's agents are asked through it.
      ask_opponents(call, [&](std::size_t slot) { return !is_direct(slot); });
      engine = nullptr;
    }
    // Whether the move counts towards the caller's time, if the batch does not say.
    std::vector<std::uint8_t> own(out_.slots);
    each_slot(call.where, [&](std::size_t slot) {
      call.published[slot] = false;
      own[slot] = counts_all_ || inner_.acting[callers_row(slot)] || !inner_.anyone_acts(slot);
    });
    if (engine == nullptr) {
      inner_.step(call.inner, call.actions.data(), call.where.data());
    } else {
      Follower follower(*this, call);
      engine->step_directly(call.where.data(), call.actions.data(), &follower);
    }
    each_slot(call.where, [&](std::size_t slot) {
      if (!is_direct(slot)) add_up(slot, own[slot]);
    });
  }

  void add_up(std::size_t slot, bool own) const {
    const auto count_moves = [&](std::size_t row, bool took_part) {
      std::int64_t moves = counts_all_ || took_part ? inner_.elapsed[slot] : 0;
      if (seat_moves_ && !counts_all_) moves = (*seat_moves_)[row];
      out_.elapsed[slot] = static_cast<std::int32_t>(out_.elapsed[slot] + moves);
      return moves;
    };
    const auto owe = [&](std::size_t ours, std::size_t theirs) {
      const std::size_t terms = out_.terms;
      owed_[ours] += inner_.rewards[theirs];
      for (std::size_t term = 0; term < terms; ++term) {
        owed_terms_[ours * terms + term] += inner_.reward_terms[theirs * terms + term];
      }
    };
    if (!turns_) {
      count_moves(callers_row(slot), own);
      return each_seat(slot, owe);
    }
    owe(slot, callers_row(slot));
    each_player(slot, [&](std::size_t player, std::size_t row) {
      const std::size_t at = slot * inner_.seats + player;
      const std::int64_t moves = count_moves(row, plays_all(slot) ? turns_->has_chosen[row] : own);
      turns_->moves[at] = static_cast<std::int32_t>(turns_->moves[at] + moves);
      turns_->rewards[at] += inner_.rewards[row];
      turns_->has_chosen[row] = false;
    });
  }

  void pay(std::size_t slot) const {
    const std::size_t first = slot * out_.seats, terms = out_.terms;
    std::copy_n(owed_.data() + first, out_.seats, out_.rewards.data() + first);
    std::copy_n(owed_terms_.data() + first * terms, out_.seats * terms,
                out_.reward_terms.data() + first * terms);
  }

  void forget_owed(std::size_t slot) const {
    std::fill_n(owed_.data() + slot * out_.seats, out_.seats, 0.0f);
    std::fill_n(owed_terms_.data() + slot * out_.seats * out_.terms, out_.seats * out_.terms, 0.0f);
  }

  // An episode that ended early is shown as live, with one legal action.
  void publish(std::size_t slot) const {
    const bool hidden = ended_early_[slot];
    each_seat(slot, [&](std::size_t ours, std::size_t theirs) {
      for (std::size_t at = 0; at < out_.fields.size(); ++at) {
        const Rows::Field& field = out_.fields[at];
        std::memmove(field.at(ours), inner_.fields[at].at(theirs), field.row_bytes);
      }
      std::copy_n(hidden ? out_.layout.first_action() : inner_.mask(theirs), out_.layout.bytes(),
                  out_.mask(ours));
      out_.routes[ours] = inner_.routes[theirs];
      out_.acting[ours] = hidden || inner_.acting[theirs];
      const std::size_t scored = turns_ ? callers_row(slot) : theirs;
      out_.outcomes[ours] = hidden ? std::int8_t{0} : inner_.outcomes[scored];
    });
    for (const auto flags :
         {&Rows::terminated, &Rows::truncated, &Rows::failed, &Rows::game_over}) {
      (out_.*flags)[slot] = !hidden && (inner_.*flags)[slot];
    }
    if (has_opponents_ && out_.truncated[slot] && inner_.routes[callers_row(slot)] == kOutOfGame) {
      out_.terminated[slot] = true, out_.truncated[slot] = false;
    }
    const std::size_t first = slot * out_.stat_count;
    std::copy_n(inner_.stats.data() + first, out_.stat_count, out_.stats.data() + first);
  }

  const Rows &out_, &inner_;
  OwnMoves own_moves_;
  bool has_opponents_, counts_all_;
  Values<std::int64_t> seats_;
  Values<float> owed_, owed_terms_;
  Rows::Flags started_, ended_early_;
  std::optional<Values<const std::int32_t>> seat_moves_;
  std::optional<Turns> turns_;
  ArrayMaker seat_flags_;
};

}  // namespace

void bind_autoplay(nb::module_ module) {
  module.attr("no_agent") = kNoAgent;
  module.attr("out_of_game") = kOutOfGame;
  nb::enum_<OwnMoves>(module, "OwnMoves")
      .value("FORCED", OwnMoves::Forced)
      .value("WAITS", OwnMoves::Waits)
      .value("OPPONENTS", OwnMoves::Opponents)
      .value("SELF_PLAY", OwnMoves::SelfPlay);
  nb::class_<Autoplay>(module, "Autoplay")
      .def(nb::init<nb::handle, const Rows&, const Rows&, OwnMoves>(), "wrapper"_a, "out"_a,
           "inner"_a, "own_moves"_a, nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>())
      .def("start", &Autoplay::start, "wrapper"_a, "where"_a.none(), "agents"_a.none())
      .def("step", &Autoplay::step, "wrapper"_a, "actions"_a, "where"_a.none(), "agents"_a.none())
      .def("publish", &Autoplay::publish_all);
}

}  // namespace core
