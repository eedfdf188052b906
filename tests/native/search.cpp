// The tree search, on small games whose answers are known.

#include "core/search/search.h"

#include <cmath>
#include <cstdio>

#include "core/action_space.h"
#include "core/search/game_problem.h"
#include "driver.h"

namespace {

using namespace core::search;
using driver::require;

// A toy game has `moves(state, seat)`, a count, and `value(state, seat)`, its critic.
template <class Toy>
const Result& searched(Search<Toy>& search, const Settings& settings, int simulations,
                       int* leaves = nullptr, int seat = 0) {
  search.start(seat, settings, core::Budget(simulations));
  Moves moves;
  while (search.advance()) {
    for (const Leaf& leaf : search.leaves()) {
      moves.clear();
      const Toy& toy = search.problem();
      for (int move = 0; move < toy.moves(search.state(leaf), leaf.seat); ++move) moves.add(move);
      search.expand(leaf, moves, toy.value(search.state(leaf), leaf.seat));
      if (leaves != nullptr) ++*leaves;
    }
    require(search.tree().bytes() <= settings.memory, "the tree outgrew its memory");
  }
  return search.result();
}

bool near(double value, double expected, double tolerance = 1e-5) {
  return std::abs(value - expected) <= tolerance;
}

template <int Seats>
struct Toy {
  static int seats() { return Seats; }
  static int width() { return 1; }
  static float value(const auto&, int) { return 0; }
};

// Take one to three stones, and win by taking the last. The winning move leaves a multiple of four.
struct Nim : Toy<2> {
  struct State {
    int stones, seat;
  };
  int stones = 0;
  bool certain = true;

  void sample(State& state, std::uint64_t) const { state = {stones, 0}; }
  static bool acts(const State& state, int seat) { return state.stones > 0 && state.seat == seat; }
  static std::uint64_t key(const State& state, int) { return state.stones; }
  static int moves(const State& state, int) { return std::min(3, state.stones); }
  void play(State& state, std::span<const Move> moves, std::span<Paid> paid) const {
    const int seat = state.seat;
    state = {state.stones - 1 - moves[seat][0], 1 - seat};
    paid[seat].reward = state.stones == 0;
    paid[1 - seat].reward = -paid[seat].reward;
    paid[seat].certain = certain;
  }
};

void nim_is_solved_with_each_position_asked_about_once() {
  for (const Backup backup : {Backup::Mean, Backup::Best}) {
    for (const int walks : {1, 8}) {
      for (int stones = 2; stones <= 22; ++stones) {
        Search<Nim> search(Nim{{}, stones});
        int leaves = 0;
        const Result& result =
            searched(search, {.ceiling = 1, .zero_sum = true, .backup = backup, .walks = walks},
                     5000, &leaves);
        require(near(result.value, stones % 4 == 0 ? -1 : 1), "Nim's value is wrong");
        require(stones % 4 == 0 || result.best + 1 == stones % 4, "Nim's winning move was missed");
        require(leaves <= 2 * stones, "equal positions were not merged");
        int taken = 0;
        for (const Result::Ply& ply : result.line) taken += 1 + search.tree().move(ply.edge)[0];
        require(taken == stones, "the main line stops short of the end");
      }
    }
  }
}

void nim_is_won_by_statistics_alone() {
  for (const bool zero_sum : {false, true}) {
    for (const int stones : {2, 3, 5, 6, 7, 9, 10, 11}) {
      Search<Nim> search(Nim{{}, stones, false});
      require(searched(search, {.zero_sum = zero_sum, .walks = 4}, 3000).best + 1 == stones % 4,
              "Nim's winning move was missed without the solver");
    }
  }
}

void a_kept_tree_is_not_asked_about_again() {
  Search<Nim> search(Nim{{}, 9, false});
  searched(search, {.zero_sum = true, .keep = true}, 500);
  search.problem().stones = 6;
  int leaves = 0;
  require(searched(search, {.zero_sum = true, .keep = true}, 100, &leaves).best == 1 && leaves == 0,
          "the kept tree was lost");
  searched(search, {.zero_sum = true}, 100, &leaves);
  require(leaves > 0, "a tree was kept unasked");
}

// A coin is hidden. Take 0.4, or guess it blind for 1 or -1, or pay 0.3 to look at it first. A
// search that let the hidden coin steer its later moves would go blind, and expect 1.
struct Peek : Toy<1> {
  enum Stage { Start, Blind, Looked, Over };
  struct State {
    int coin;
    Stage stage;
  };

  static void sample(State& state, std::uint64_t seed) { state = {int(seed % 2), Start}; }
  static bool acts(const State& state, int) { return state.stage != Over; }
  static std::uint64_t key(const State& state, int) {
    return 2 * state.stage + (state.stage == Looked && state.coin);
  }
  static int moves(const State& state, int) { return state.stage == Start ? 3 : 2; }
  static void play(State& state, std::span<const Move> moves, std::span<Paid> paid) {
    const int move = moves[0][0];
    constexpr std::array kFirstRewards{0.4f, 0.0f, -0.3f};
    paid[0].reward = state.stage == Start ? kFirstRewards[move] : move == state.coin ? 1 : -1;
    state.stage = state.stage == Start && move > 0 ? Stage(move) : Over;
  }
};

void it_pays_to_look_since_it_cannot_see() {
  Search<Peek> search;
  const Result& result = searched(search, {.spread = 2}, 3000);
  require(result.best == 2 && near(result.values[2], 0.7, 0.05), "looking was misjudged");
  require(near(result.values[1], 0, 0.15), "a blind guess seemed better than chance");
  require(searched(search, {.spread = 2, .discount = 0.6f}, 3000).best == 0,
          "a later reward was not discounted");
}

// Each move pays a hundredth more than the one before, beside luck that is 1,000 times as large.
struct Lottery : Toy<1> {
  struct State {
    int luck;
    bool over;
  };
  int count = 0;

  static void sample(State& state, std::uint64_t seed) { state = {int(seed % 11), false}; }
  static bool acts(const State& state, int) { return !state.over; }
  static std::uint64_t key(const State&, int) { return 0; }
  int moves(const State&, int) const { return count; }
  static void play(State& state, std::span<const Move> moves, std::span<Paid> paid) {
    paid[0].reward = 0.01f * moves[0][0] + state.luck;
    state.over = true;
  }
};

void luck_cancels_and_the_budget_is_kept() {
  for (int count = 2; count <= 16; ++count) {
    for (int simulations = 0; simulations <= 70; ++simulations) {
      Search<Lottery> search(Lottery{{}, count});
      const int best = searched(search, {.walks = 3}, simulations).best;
      require(best == std::max(std::min(count, simulations) - 1, 0),
              "halving missed the best of the moves that it could try");
      int visits = 0;
      for (const Edge& edge : search.edges()) visits += edge.visits;
      require(visits <= simulations, "halving overspent");
    }
  }
}

void a_kept_root_meets_new_luck() {
  Search<Lottery> search(Lottery{{}, 2});
  double value = 0;
  for (int again = 0; again < 400; ++again) value = searched(search, {.keep = true}, 2).values[0];
  require(near(value, 5, 0.5), "the same samples were counted again and again");
}

// Three seats in turn each go left or right, and are paid by a table. By backward induction the
// last copies the second, the second goes against the first, and so the first does best to go
// right.
struct Chain : Toy<3> {
  struct State {
    int turn, line;
  };

  static void sample(State& state, std::uint64_t) { state = {}; }
  static bool acts(const State& state, int seat) { return state.turn == seat; }
  static std::uint64_t key(const State& state, int) { return state.line; }
  static int moves(const State&, int) { return 2; }
  static void play(State& state, std::span<const Move> moves, std::span<Paid> paid) {
    state.line |= moves[state.turn][0] << state.turn;
    if (++state.turn < 3) return;
    const int first = state.line & 1, second = state.line >> 1 & 1, third = state.line >> 2;
    paid[0].reward = state.line == 0b001 ? 0.5f : state.line == 0b110 || first ? 0 : 1;
    paid[1].reward = first != third;
    paid[2].reward = second == third;
  }
};

void each_of_three_seats_plays_for_itself() {
  Search<Chain> search;
  const Result& result = searched(search, {.spread = 1}, 2000);
  require(result.best == 1 && near(result.values[1], 0.5, 0.05), "the rivals were misjudged");
  require(result.line.size() == 3 && result.line[2].seat == 2, "the main line lacks a seat");
  require(searched(search, {.spread = 1, .rivals = Rivals::Sample}, 2000).best == 0,
          "rivals that follow their priors seemed to think");
}

// Seat 0 takes 0.5, or leaves seat 1 to choose which last move seat 0 gets. The second choice pays
// both 1, and the first pays both 0. Seat 0's last move is solved at once.
struct Trust : Toy<2> {
  struct State {
    int turn, choice;
  };

  static void sample(State& state, std::uint64_t) { state = {}; }
  static bool acts(const State& state, int seat) {
    return state.turn < 3 && state.turn % 2 == seat;
  }
  static std::uint64_t key(const State& state, int) { return 2 * state.turn + state.choice; }
  static int moves(const State& state, int) { return state.turn == 2 ? 1 : 2; }
  static void play(State& state, std::span<const Move> moves, std::span<Paid> paid) {
    paid[0].certain = paid[1].certain = true;
    if (state.turn == 1) state.choice = moves[1][0];
    if (state.turn == 2) paid[0].reward = paid[1].reward = static_cast<float>(state.choice);
    const bool takes = state.turn == 0 && moves[0][0] == 0;
    if (takes) paid[0].reward = 0.5f;
    state.turn = takes ? 3 : state.turn + 1;
  }
};

void a_rival_learns_what_a_proved_line_pays_it() {
  Search<Trust> search;
  const Result& result = searched(search, {.spread = 1}, 2000);
  require(result.best == 1 && near(result.values[1], 1, 0.05), "the rival played at random");
}

// Both show a side at once, and seat 0 wins 1 if they match or else loses 1. Or it folds for -0.5,
// which is better only if the other could see its side.
struct Pennies : Toy<2> {
  using State = bool;

  static void sample(State& over, std::uint64_t) { over = false; }
  static bool acts(State over, int) { return !over; }
  static std::uint64_t key(State, int) { return 0; }
  static int moves(State, int seat) { return seat == 0 ? 3 : 2; }
  static void play(State& over, std::span<const Move> moves, std::span<Paid> paid) {
    paid[0].reward = moves[0][0] == 2 ? -0.5f : moves[0][0] == moves[1][0] ? 1 : -1;
    paid[1].reward = -paid[0].reward;
    over = true;
  }
};

void no_seat_answers_a_move_made_at_once() {
  Search<Pennies> search;
  const Result& result = searched(search, {.spread = 2}, 3000);
  require(result.best != 2 && near(result.values[result.best], 0, 0.2), "a hidden move was seen");
}

// A ring of five rooms, with a prize in room 2. Going round the short way takes two moves.
struct Ring : Toy<1> {
  using State = int;

  static void sample(State& room, std::uint64_t) { room = 0; }
  static bool acts(State room, int) { return room != 2; }
  static std::uint64_t key(State room, int) { return room; }
  static int moves(State, int) { return 3; }
  static void play(State& room, std::span<const Move> moves, std::span<Paid> paid) {
    room = (room + 4 + moves[0][0]) % 5;
    paid[0].reward = room == 2;
    paid[0].certain = true;
  }
};

void cycles_end_and_the_short_way_wins() {
  for (const Backup backup : {Backup::Mean, Backup::Best}) {
    Search<Ring> search;
    const Result& result = searched(search, {.discount = 0.9f, .backup = backup, .walks = 4}, 600);
    require(result.best == 2 && near(result.values[2], 0.9, 0.1), "the short way was missed");
  }
}

// An endless tree, which pays for each 3.
struct Endless : Toy<1> {
  using State = std::uint64_t;

  static void sample(State& line, std::uint64_t) { line = 0; }
  static bool acts(State, int) { return true; }
  static std::uint64_t key(State line, int) { return line; }
  static int moves(State, int) { return 8; }
  static void play(State& line, std::span<const Move> moves, std::span<Paid> paid) {
    line = mix(line, moves[0][0]);
    paid[0].reward = moves[0][0] == 3;
  }
};

void a_large_budget_keeps_to_its_memory() {
  Search<Endless> search;
  int leaves = 0;
  const Settings settings{.discount = 0.5f, .walks = 4, .memory = 100'000};
  require(searched(search, settings, 10'000, &leaves).best == 3 && leaves > 9000,
          "the search stopped learning once its tree was full");
  searched(search, {.depth = 200, .walks = 64, .memory = 100'000}, 200);
}

void a_deadline_leaves_the_likeliest_move() {
  Search<Endless> search;
  search.start(0, {}, core::Budget(100, 0.0));
  Moves moves;
  moves.add(0, 0);
  moves.add(1, 1);
  int leaves = 0;
  for (; search.advance(); ++leaves) search.expand(search.leaves()[0], moves, 0);
  require(leaves == 1 && search.result().best == 1, "a deadline was missed");
}

// The beam is wide enough for every action, so it must agree with the product of the components'
// own probabilities. A narrow one must keep the likeliest.
void composite_moves_have_their_joint_probabilities() {
  using Space = core::ActionSpace<core::Component{3}, core::Component{4, 0}, core::Component{2}>;
  MoveLister lister(core::MaskLayout({3, 4, 2}, {{1, 0}}, 0));
  core::Random random(5);
  for (int trial = 0; trial < 200; ++trial) {
    Space::Mask mask;
    for (int count = 0; count < 6; ++count) {
      const auto below = [&](int size) { return static_cast<std::uint16_t>(random.below(size)); };
      mask.allow(Space::Action{below(3), below(4), below(2)});
    }
    std::array<float, Space::kMaskBits> scores;
    for (float& score : scores) score = static_cast<float>(gumbel(random));
    const auto share = [&](int begin, int size, int value, int also = -1) {
      const auto weight = [&](int at) {
        return mask.has(begin + at) *
               std::exp(scores[begin + at] + (also < 0 ? 0 : scores[also + at]));
      };
      double total = 0;
      for (int at = 0; at < size; ++at) total += weight(at);
      return weight(value) / total;
    };
    Moves moves;
    const auto* bytes = static_cast<const std::uint8_t*>(mask.bytes());
    lister.list(bytes, scores.data(), {100, 0, random}, moves);
    int at = 0;
    mask.each([&](const Space::Action& action) {
      require(at < moves.size() && std::ranges::equal(moves[at], action), "a move is missing");
      const double chance = share(0, 3, action[0]) * share(9 + 4 * action[0], 4, action[1], 3) *
                            share(7, 2, action[2]);
      require(near(std::exp(moves.logits[at++]), chance), "a move has the wrong probability");
    });
    require(at == moves.size(), "an illegal move was listed");
    const float highest = std::ranges::max(moves.logits);
    std::vector<int> groups;
    for (int move = 0; move < moves.size(); ++move) groups.push_back(moves[move][2]);
    lister.merge(groups, moves);
    require(near(std::exp(moves.logits[0]), share(7, 2, moves[0][2])), "a group lost its share");
    lister.list(bytes, scores.data(), {3, 0, random}, moves);
    require(moves.size() <= 3 && near(std::ranges::max(moves.logits), highest),
            "the likeliest move was cut");
  }
}

// Seat 0 stops, for a draw, or bets on a hidden coin: it wins one time in four. Or it names a pair
// of numbers while seat 1 shows one of three, and wins with (2, 1) unless seat 1 shows 0.
struct Wager {
  using Space = core::ActionSpace<core::Component{3}, core::Component{2, 0}>;
  using Feature = std::uint8_t;
  struct Options {};
  struct State {
    bool lucky, may_name;
    bool over = false;
    int result = 0;
  };
  static constexpr int kSeats = 2, kFeatures = 1, kDecisionCap = 1;
  static constexpr std::array kTerms{"win"}, kStats{"none"};
  static constexpr Space::Action kBet{0, 0}, kStop{1, 0}, kPair{2, 1};

  static void start(State&, const Options&, std::uint64_t) {}
  static bool acts(const State& state, int) { return !state.over; }
  static void legal(const State& state, int seat, Space::Mask& mask) {
    for (const Space::Action& action : {kBet, kStop, Space::Action{2, 0}}) mask.allow(action);
    if (seat == 0 && state.may_name) mask.allow(kPair);
  }
  static void apply(State& state, const core::Actions<Wager>& actions) {
    const bool won = actions[0] == kPair ? actions[1][0] != 0 : actions[0] == kBet && state.lucky;
    state.result = actions[0] == kStop ? 0 : won ? 1 : -1;
    state.over = true;
  }
  static int observe(const State&, int, Feature*) { return 0; }
  static std::array<float, 1> totals(const State&, int) { return {}; }
  static bool episode_over(const State& state) { return state.over; }
  static int outcome(const State& state, int seat) {
    return seat == 0 ? state.result : -state.result;
  }
  static std::array<float, 1> stats(const State&) { return {}; }
  static Space::Action choose(const State&, int, int) { return kStop; }
  static State resample(const State& state, int, std::uint64_t seed) {
    return {seed % 4 == 0, state.may_name};
  }
};

void an_env_is_searched_without_its_hidden_luck() {
  const auto plays = [](Wager::State real, int script, Wager::Space::Action expected) {
    Search<GameProblem<Wager>> search(GameRules{{}, script, false, Wager::kFeatures});
    search.problem().aim(real, 0);
    search.start(0, {.spread = 2}, core::Budget(2000));
    for (Moves moves; search.advance();) {
      for (const Leaf& leaf : search.leaves()) {
        search.problem().list_moves(search.state(leaf), leaf, nullptr, {8, 0, search.random()},
                                    moves);
        search.expand(leaf, moves, kNoValue);
      }
    }
    return std::ranges::equal(search.move(search.result().best), expected);
  };
  require(plays({true, false}, core::kNoAgent, Wager::kStop), "it bet on a coin it cannot see");
  require(plays({false, true}, core::kRandomAgent, Wager::kPair), "it feared a random rival");
  require(plays({false, true}, core::kNoAgent, Wager::kStop), "it took its rival for a fool");
}

}  // namespace

int main() {
  nim_is_solved_with_each_position_asked_about_once();
  nim_is_won_by_statistics_alone();
  a_kept_tree_is_not_asked_about_again();
  it_pays_to_look_since_it_cannot_see();
  luck_cancels_and_the_budget_is_kept();
  a_kept_root_meets_new_luck();
  each_of_three_seats_plays_for_itself();
  a_rival_learns_what_a_proved_line_pays_it();
  no_seat_answers_a_move_made_at_once();
  cycles_end_and_the_short_way_wins();
  a_large_budget_keeps_to_its_memory();
  a_deadline_leaves_the_likeliest_move();
  composite_moves_have_their_joint_probabilities();
  an_env_is_searched_without_its_hidden_luck();
  std::puts("search: passed");
}
