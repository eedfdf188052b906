#include "slay/tower/fight_tower.h"

#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "core/bits.h"
#include "core/kernels/blocks.h"
#include "core/vectorized.h"
#include "slay/tower/layers.h"

namespace slay::tower {
namespace {

using After = Rounded::After;
using env::kEndTurn;
using env::kFirstDiscard;
using env::kFirstPick;
using env::kFirstPotion;
using env::kFirstSubset;

// These follow training/games/slay_climb/fights.py.
constexpr float kLeastHpShare = 0.2f, kStakesUnit = 0.25f, kRestUnit = 0.1f;
constexpr float kKept = 1.5f, kUsePotion = -2, kDiscardPotion = -6, kHandShare = 0.4f;
constexpr Size kAimWidth = 16;
// The last outputs of the queries: weights for an aim and for a candidate, and two whole logits.
constexpr Size kOfAim = 0, kOfCandidate = 2, kOfDiscard = 6, kOfEndTurn = 7, kSmallOutputs = 16;

constexpr Size kLanes = kernels::kQuantizedBlock;
// So many rows fill whole tiles of the products, and stay in the nearest caches.
constexpr std::size_t kChunk = 48;
constexpr int kSubjects = kMaxHand + kMaxPotionSlots;

template <class Record>
constexpr Size kSize = sizeof(Record) / sizeof(Feature);

template <class Record>
const Feature* features_of(const Record& record) {
  return reinterpret_cast<const Feature*>(&record);
}

// A loop over a multiple of kLanes, which becomes whole vectors with no loop for the rest.
template <class Number>
void set(float* to, Size count, const Number& number) {
  for (Size first = 0; first < count; first += kLanes) {
    std::array<float, kLanes> lanes;
    SPARRING_KEEP_LOOP
    for (Size lane = 0; lane < kLanes; ++lane) lanes[lane] = number(first + lane);
    std::copy_n(lanes.begin(), kLanes, to + first);
  }
}

template <class Number>
float total(Size count, const Number& number) {
  std::array<float, kLanes> lanes{};
  for (Size first = 0; first < count; first += kLanes) {
    SPARRING_KEEP_LOOP
    for (Size lane = 0; lane < kLanes; ++lane) lanes[lane] += number(first + lane);
  }
  std::array<float, 4> four;
  SPARRING_KEEP_LOOP
  for (Size at = 0; at < 4; ++at)
    four[at] = (lanes[at] + lanes[at + 8]) + (lanes[at + 4] + lanes[at + 12]);
  return (four[0] + four[2]) + (four[1] + four[3]);
}

float relu(float x) { return x > 0 ? x : 0; }
float softsign(float x) { return x / (1 + std::abs(x)); }

float dot(const float* a, const float* b, Size count) {
  return total(count, [=](Size at) { return a[at] * b[at]; });
}

float relu_dot(const float* a, const float* b, Size count) {
  return total(count, [=](Size at) { return relu(a[at]) * b[at]; });
}

template <class View>
class Situation {
 public:
  explicit Situation(Weights& weights)
      : numbers_(weights, offsetof(View, monsters) / sizeof(Feature), kSharp, kSharp),
        floor_(weights, width()),
        ascension_(weights, width()) {}

  Size width() const { return numbers_.width(); }

  Out apply(std::span<const View* const> views, Rows<float>& out) {
    records_.clear();
    for (const View* view : views) records_.push_back(features_of(*view));
    numbers_.apply(records_, out);
    core::vectorized([&] {
      for (std::size_t row = 0; row < views.size(); ++row) {
        const float *floor = floor_[views[row]->fight.floor], *sums = out[row];
        const float* level = ascension_[views[row]->fight.ascension];
        set(out[row], width(), [=](Size at) { return sums[at] + floor[at] + level[at]; });
      }
    });
    return out.view();
  }

 private:
  static constexpr Size kSharp = offsetof(View, powers) / sizeof(Feature);

  Numbers numbers_;
  Table floor_, ascension_;
  std::vector<const Feature*> records_;
};

// What each hero's HP and potions would be worth if the fight ended now.
template <class View>
class Stakes {
 public:
  explicit Stakes(Weights& weights)
      : situation_(weights),
        width_(situation_.width()),
        potion_(weights, width_),
        hidden_(weights.next(width_, width_)),
        hidden_bias_(weights.next(1, width_)),
        last_(weights.next(1, width_)),
        last_bias_(weights.next(1, 1)) {}

  void apply(std::span<const View* const> views, std::span<float> stakes) {
    const Out sums = situation_.apply(views, sums_);
    core::vectorized([&] {
      for (std::size_t row = 0; row < views.size(); ++row) {
        float* own = sums_[row];
        for (const Feature potion : views[row]->potions) {
          const float* vector = potion_[potion];
          if (potion > 0) set(own, width_, [=](Size at) { return own[at] + vector[at]; });
        }
        set(own, width_, [=](Size at) { return relu(own[at]); });
      }
      kernels::multiply(sums, hidden_.in(), out_.take(sums.rows, width_), {}, hidden_bias_.data());
      for (std::size_t row = 0; row < views.size(); ++row) {
        const auto& fight = views[row]->fight;
        const float learnt = relu_dot(out_[row], last_.data(), width_) + *last_bias_.data();
        const float lost = 1 - fight.hp / std::max<float>(fight.max_hp, 1);
        stakes[row] = (1 + kStakesUnit * learnt) * (1 - kLeastHpShare * lost);
      }
    });
  }

 private:
  Situation<View> situation_;
  Size width_;
  Table potion_;
  Matrix hidden_, hidden_bias_, last_, last_bias_;
  Rows<float> sums_, out_;
};

// From observations to the trunk.
template <class View>
class Encoder {
 public:
  Encoder(Weights& weights, Size counted)
      : situation_(weights),
        trunk_(situation_.width()),
        encounter_(weights, trunk_),
        task_(weights, trunk_),
        card_numbers_(weights, kCardSize, kCardSize, 0),
        width_(card_numbers_.width()),
        card_(weights, width_),
        potion_(weights, width_),
        monster_numbers_(weights, kSize<typename View::SeenMonster>, kSharp, kSharp, width_),
        monster_(weights, width_),
        intent_(weights, width_),
        last_move_(weights, width_),
        piles_(weights.next(2 * counted)),
        pooled_(weights, 3 * width_ + 2 * piles_.columns(), trunk_) {
    kernels::require(piles_.columns() % kLanes == 0, "The piles' width must be a multiple of 16.");
    for (Size block = weights.count(); block > 0; --block) {
      for (int half = 0; half < 2; ++half) blocks_.emplace_back(weights, trunk_, trunk_);
    }
  }

  Size trunk_width() const { return trunk_; }
  Size width() const { return width_; }

  const Rounded& see(std::span<const View* const> views) {
    const Out stream = situation_.apply(views, stream_);
    list_tokens(views);
    card_numbers_.apply(card_records_, cards_);
    monster_numbers_.apply(monster_records_, monsters_);
    const Out pool = pool_.take(stream.rows, 3 * width_ + 2 * piles_.columns());
    core::vectorized([&] {
      std::fill_n(pool.data, pool.rows * pool.columns, 0.0f);
      for (Size row = 0; row < stream.rows; ++row) pool_row(*views[row], row);
    });
    pooled_.apply(rounded_.of(pool, After::Nothing), stream, true);
    core::vectorized([&] {
      set(stream.data, stream.rows * trunk_, [=](Size at) { return relu(stream.data[at]); });
    });
    const Out inner = inner_.take(stream.rows, trunk_);
    for (std::size_t layer = 0; layer < blocks_.size(); layer += 2) {
      blocks_[layer].apply(rounded_.of(stream, After::LayerNorm), inner);
      blocks_[layer + 1].apply(rounded_.of(inner, After::Relu), stream, true);
    }
    return rounded_.of(stream, After::LayerNorm);
  }

  // Of the latest rows, before their ReLU. A slot that is empty has none.
  const float* hand(Size row, int slot) const { return token(cards_, places_[row].hand[slot]); }
  const float* monster(Size row, int slot) const {
    return token(monsters_, places_[row].monsters[slot]);
  }
  const float* card(int id) const { return card_[id]; }
  const float* potion(int id) const { return potion_[id]; }

 private:
  static constexpr Size kCardSize = kSize<typename View::SeenCard>;
  static constexpr Size kSharp = offsetof(typename View::SeenMonster, powers) / sizeof(Feature);
  static constexpr int kEmpty = -1;

  struct Places {
    std::array<int, kMaxHand> hand;
    std::array<int, kMaxMonsters> monsters;
  };

  static float* token(const Rows<float>& tokens, int place) {
    return place == kEmpty ? nullptr : tokens[place];
  }

  void list_tokens(std::span<const View* const> views) {
    places_.resize(views.size());
    card_records_.clear(), monster_records_.clear();
    const auto list = [](bool held, const auto& record, std::vector<const Feature*>& records) {
      if (held) records.push_back(features_of(record));
      return held ? static_cast<int>(records.size()) - 1 : kEmpty;
    };
    for (std::size_t row = 0; row < views.size(); ++row) {
      const View& view = *views[row];
      for (int slot = 0; slot < kMaxHand; ++slot)
        places_[row].hand[slot] = list(slot < view.fight.hand_size, view.hand[slot], card_records_);
      for (int slot = 0; slot < kMaxMonsters; ++slot) {
        const auto& seen = view.monsters[slot];
        places_[row].monsters[slot] = list(seen.monster > 0, seen, monster_records_);
      }
    }
  }

  void pool_row(const View& view, Size row) {
    float *stream = stream_[row], *hand = pool_[row];
    float *potions = hand + width_, *monsters = potions + width_;
    const float *encounter = encounter_[view.fight.encounter], *task = task_[view.fight.task];
    set(stream, trunk_, [=](Size at) { return stream[at] + encounter[at] + task[at]; });
    for (int slot = 0; slot < kMaxHand && slot < view.fight.hand_size; ++slot) {
      float* own = cards_[places_[row].hand[slot]];
      const float* id = card_[view.hand[slot].card];
      set(own, width_, [=](Size at) { return own[at] + id[at]; });
      set(hand, width_, [=](Size at) { return hand[at] + kHandShare * relu(own[at]); });
    }
    for (const Feature potion : view.potions) {
      const float* id = potion_[potion];
      if (potion > 0) set(potions, width_, [=](Size at) { return potions[at] + id[at]; });
    }
    for (int slot = 0; slot < kMaxMonsters; ++slot) {
      float* own = token(monsters_, places_[row].monsters[slot]);
      if (own == nullptr) continue;
      const auto& seen = view.monsters[slot];
      const float *id = monster_[seen.monster], *intent = intent_[seen.intent];
      const float* last = last_move_[seen.last_move];
      set(own, width_, [=](Size at) { return own[at] + id[at] + intent[at] + last[at]; });
      set(monsters, width_, [=](Size at) { return monsters[at] + relu(own[at]); });
    }
    float* pile = monsters + width_;
    const Feature* counts = features_of(view) + kSize<View>;
    for (const Feature size : {view.draw_summary.size, view.discard_summary.size}) {
      if (size > 0) kernels::run(kernels::SparseSum{counts, nullptr, piles_.in(), pile});
      const float share = 1 / std::sqrt(1.0f + size);
      set(pile, piles_.columns(), [=](Size at) { return pile[at] * share; });
      pile += piles_.columns(), counts += piles_.rows();
    }
  }

  Situation<View> situation_;
  Size trunk_;
  Table encounter_, task_;
  Numbers card_numbers_;
  Size width_;
  Table card_, potion_;
  Numbers monster_numbers_;
  Table monster_, intent_, last_move_;
  Matrix piles_;
  Dense pooled_;
  std::vector<Dense> blocks_;

  std::vector<Places> places_;
  std::vector<const Feature*> card_records_, monster_records_;
  Rows<float> stream_, inner_, cards_, monsters_, pool_;
  Rounded rounded_;
};

// From the trunk to the scores of the actions that are asked about.
template <class View>
class Actor {
 public:
  Actor(Weights& weights, const Encoder<View>& encoder)
      : encoder_(encoder),
        width_(encoder.width()),
        unit_(1 / std::sqrt(static_cast<float>(width_))),
        queries_(weights, encoder.trunk_width(), 3 * width_ + kAimWidth + kSmallOutputs),
        pick_(weights, encoder.trunk_width(), width_),
        mix_(weights, width_, width_),
        aim_(weights, width_, kAimWidth),
        target_(weights, width_, kAimWidth),
        task_query_(weights, width_),
        aim_sizes_(weights.next(1, kSize<env::Aim>)) {}

  // `rows` count from `first`.
  void score(std::span<const View* const> views, const Rounded& trunk, std::int64_t first,
             std::span<const std::int64_t> rows, std::span<const std::int64_t> actions,
             std::span<float> scores) {
    queries_.apply(trunk, asked_.take(std::ssize(views), queries_.width()));
    needs_.assign(views.size(), {});
    for (std::size_t at = 0; at < rows.size(); ++at)
      note(*views[rows[at] - first], static_cast<int>(actions[at]), needs_[rows[at] - first]);
    core::vectorized([&] { shift_tokens(views); });
    const Out mixed = mixed_.take(subjects_.view().rows, width_);
    mix_.apply(rounded_.of(subjects_.view(), After::Relu), mixed);
    aim_.apply(rounded_.of(mixed, After::Relu), aims_.take(mixed.rows, kAimWidth));
    target_.apply(rounded_.of(bodies_.view(), After::Relu),
                  targets_.take(bodies_.view().rows, kAimWidth));
    core::vectorized([&] {
      for (std::size_t at = 0; at < rows.size(); ++at) {
        const Size row = rows[at] - first;
        if (at == 0 || rows[at] != rows[at - 1]) begin_row(*views[row], trunk, row);
        scores[at] = score_of(*views[row], row, static_cast<int>(actions[at]));
      }
    });
  }

 private:
  // A subject is a card in hand or, after those, a potion.
  struct Needs {
    unsigned subjects = 0, targets = 0;
    bool picks = false;
    int first_subject = 0, first_target = 0;
  };

  static bool scries([[maybe_unused]] const View& view) {
    if constexpr (View::kWhole) return view.fight.picks_candidates > 0;
    return false;
  }

  static bool is_aimed(const View& view, int subject) {
    if (subject < kMaxHand) return view.hand[subject].targeted != 0;
    const int potion = view.potions[subject - kMaxHand];
    return potion > 0 && potion < kPotionCount && info(static_cast<PotionId>(potion)).needs_target;
  }

  static void note(const View& view, int action, Needs& needs) {
    needs.picks = needs.picks || action >= kFirstPick;
    if (action >= kFirstSubset && !scries(view)) needs.subjects |= action - kFirstSubset;
    if (action >= kFirstDiscard) return;
    needs.subjects |= 1u << action / kMaxMonsters;
    needs.targets |= unsigned{is_aimed(view, action / kMaxMonsters)} << action % kMaxMonsters;
  }

  static int place(unsigned needed, int first, int index) {
    return first + std::popcount(needed & ((1u << index) - 1));
  }

  void shift_tokens(std::span<const View* const> views) {
    int subjects = 0, targets = 0;
    for (Needs& needs : needs_) {
      needs.first_subject = std::exchange(subjects, subjects + std::popcount(needs.subjects));
      needs.first_target = std::exchange(targets, targets + std::popcount(needs.targets));
    }
    float* subject = subjects_.take(subjects, width_).data;
    float* body = bodies_.take(targets, width_).data;
    const auto add = [&](const float* token, const float* shift, float*& to) {
      const float* own = token ? token : shift;
      set(std::exchange(to, to + width_), width_, [=](Size at) { return own[at] + shift[at]; });
    };
    for (Size row = 0; row < std::ssize(views); ++row) {
      for (const int index : core::Bits(needs_[row].subjects)) {
        add(index < kMaxHand ? encoder_.hand(row, index)
                             : encoder_.potion(views[row]->potions[index - kMaxHand]),
            asked_[row], subject);
      }
      for (const int slot : core::Bits(needs_[row].targets))
        add(encoder_.monster(row, slot), asked_[row] + 2 * width_, body);
    }
  }

  const float* small_outputs(Size row) const { return asked_[row] + 3 * width_ + kAimWidth; }

  void begin_row(const View& view, const Rounded& trunk, Size row) {
    const Needs& needs = needs_[row];
    int next = needs.first_subject;
    for (const int index : core::Bits(needs.subjects))
      alone_[index] = relu_dot(mixed_[next++], asked_[row] + width_, width_) * (2 * unit_);
    if (!needs.picks) return;
    float* query = pick_query_.take(1, width_).data;
    std::copy_n(task_query_[view.fight.task], width_, query);
    pick_.apply(trunk, pick_query_.view(), true, row);
    for (int index = 0; index < kMaxHand; ++index) {
      members_[index] =
          scries(view) ? candidate(view, row, index) : alone_[index] + match(view.hand[index].card);
    }
  }

  float match(int card) const {
    return dot(pick_query_[0], encoder_.card(card), width_) * (4 * unit_);
  }

  float candidate(const View& view, Size row, int index) const {
    const Feature* fields = features_of(view.candidates[index]);
    float score = match(fields[0]);
    for (Size at = 1; at < kSize<env::SeenCandidate>; ++at)
      score += softsign(fields[at]) * small_outputs(row)[kOfCandidate + at - 1];
    return score;
  }

  float score_of(const View& view, Size row, int action) const {
    const float* small = small_outputs(row);
    if (action >= kFirstSubset) {
      float score = 0;
      for (const int index : core::Bits(static_cast<unsigned>(action - kFirstSubset)))
        score += members_[index];
      return score;
    }
    if (action >= kFirstPick) return candidate(view, row, action - kFirstPick);
    if (action == kEndTurn) return small[kOfEndTurn];
    if (action >= kFirstDiscard) return small[kOfDiscard] + kDiscardPotion;

    const int subject = action / kMaxMonsters, slot = action % kMaxMonsters;
    float score = alone_[subject] + (action >= kFirstPotion ? kUsePotion : 0);
    if (!is_aimed(view, subject)) return score;
    const Needs& needs = needs_[row];
    const float* aim = aims_[place(needs.subjects, needs.first_subject, subject)];
    const float* target = targets_[place(needs.targets, needs.first_target, slot)];
    const float* query = asked_[row] + 3 * width_;
    score += total(kAimWidth, [=](Size at) { return (aim[at] + query[at]) * target[at]; }) /
             std::sqrt(float{kAimWidth});
    for (Size at = 0; at < kSize<env::Aim> && subject < kMaxHand; ++at) {
      const float taken = features_of(view.hand[subject].aims[slot])[at];
      score += softsign(taken / aim_sizes_.data()[at]) * small[kOfAim + at];
    }
    return score;
  }

  const Encoder<View>& encoder_;
  Size width_;
  float unit_;
  Dense queries_, pick_, mix_, aim_, target_;
  Table task_query_;
  Matrix aim_sizes_;

  std::vector<Needs> needs_;
  Rows<float> asked_, subjects_, bodies_, mixed_, aims_, targets_, pick_query_;
  Rounded rounded_;
  // Of the row that is being scored.
  std::array<float, kSubjects> alone_{};
  std::array<float, kMaxHand> members_{};
};

template <class View>
class Tower final : public FightTower {
 public:
  Tower(Character own, Weights weights)
      : FightTower(own),
        features_(static_cast<std::size_t>(env::feature_count(character))),
        encoder_(weights, env::vocabulary(character).counted),
        actor_(weights, encoder_),
        stakes_(weights),
        critic_(weights, encoder_.trunk_width()),
        last_(weights.next(2, critic_.width())),
        last_bias_(weights.next(1, 2)) {
    weights.expect_end();
  }

  void value(std::span<const Feature> features, std::span<float> values) override {
    for (std::size_t first = 0; first < values.size(); first += kChunk) {
      list_views(features, first);
      stakes_.apply(views_, values.subspan(first));
      // With no monster left, the stakes are all.
      fighting_.clear();
      for (std::size_t row = 0; row < views_.size(); ++row) {
        const auto stands = [](const auto& seen) { return seen.monster > 0; };
        if (std::ranges::none_of(views_[row]->monsters, stands)) continue;
        views_[fighting_.size()] = views_[row];
        fighting_.push_back(first + row);
      }
      views_.resize(fighting_.size());
      if (views_.empty()) continue;
      const Size width = critic_.width();
      critic_.apply(encoder_.see(views_), hidden_.take(std::ssize(views_), width));
      for (Size row = 0; row < std::ssize(views_); ++row) {
        const auto output = [&](Size at) {
          return relu_dot(hidden_[row], last_.data() + at * width, width) + last_bias_.data()[at];
        };
        float& value = values[fighting_[row]];
        value = value / (1 + std::exp(-kKept - output(0))) + kRestUnit * output(1);
      }
    }
  }

  void score(std::span<const Feature> features, std::span<const std::int64_t> rows,
             std::span<const std::int64_t> actions, std::span<float> scores) override {
    for (std::size_t done = 0; done < rows.size();) {
      const std::int64_t first = rows[done];
      list_views(features, static_cast<std::size_t>(first));
      const auto end = std::ranges::lower_bound(rows, first + std::ssize(views_));
      const std::size_t count = static_cast<std::size_t>(end - rows.begin()) - done;
      actor_.score(views_, encoder_.see(views_), first, rows.subspan(done, count),
                   actions.subspan(done, count), scores.subspan(done, count));
      done += count;
    }
  }

 private:
  void list_views(std::span<const Feature> features, std::size_t first) {
    views_.clear();
    for (std::size_t row = first; row < std::min(first + kChunk, features.size() / features_);
         ++row)
      views_.push_back(reinterpret_cast<const View*>(features.data() + row * features_));
  }

  std::size_t features_;
  Encoder<View> encoder_;
  Actor<View> actor_;
  Stakes<View> stakes_;
  Dense critic_;
  Matrix last_, last_bias_;

  std::vector<const View*> views_;
  std::vector<std::size_t> fighting_;
  Rows<float> hidden_;
};

}  // namespace

std::unique_ptr<FightTower> FightTower::open(Character own, std::span<const float> weights) {
  if (own == Character::Ironclad)
    return std::make_unique<Tower<env::IroncladView>>(own, Weights(weights));
  return std::make_unique<Tower<env::WholeView>>(own, Weights(weights));
}

}  // namespace slay::tower
