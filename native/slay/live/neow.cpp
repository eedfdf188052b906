#include "slay/live/neow.h"

namespace slay::live {
namespace {

using enum NeowBonus;

class Wording {
 public:
  explicit Wording(const Json& option)
      : words_(plain(option["text"].text())), numbers_(numbers_in(option["text"].text())) {}

  bool says(std::string_view words) const { return words_.find(words) != words_.npos; }
  bool shows(int number) const { return std::ranges::count(numbers_, number) > 0; }

 private:
  std::string words_;
  std::vector<int> numbers_;
};

NeowBonus card_gift(const Wording& text) {
  if (text.says("remove")) return RemoveCard;
  if (text.says("upgrade")) return UpgradeCard;
  if (text.says("transform")) return TransformCard;
  if (text.says("colorless")) return ChooseColorless;
  return text.says("rare") ? RandomRare : ChooseCard;
}

NeowBonus small_gift(const Wording& text, const Hero& hero) {
  if (text.shows(100)) return SmallGold;
  if (text.shows(hero.max_hp / 10)) return SmallMaxHp;
  if (text.shows(1) || text.says("enemies")) return Lament;
  return text.shows(3) || text.says("potion") ? ThreePotions : CommonRelic;
}

NeowBonus large_gift(const Wording& text, const Hero& hero) {
  if (text.shows(250)) return LargeGold;
  if (text.shows(hero.max_hp / 10 * 2)) return LargeMaxHp;
  if (text.says("remove")) return RemoveTwo;
  if (text.says("transform") || text.shows(2)) return TransformTwo;
  if (text.says("relic")) return RareRelic;
  return text.says("rare") && !text.says("colorless") ? ChooseRare : ChooseRareColorless;
}

NeowCost price(const Wording& text, const Hero& hero) {
  if (text.says("allgold")) return NeowCost::AllGold;
  if (text.shows(hero.max_hp / 10)) return NeowCost::MaxHp;
  return text.shows(hero.hp / 10 * 3) || text.says("damage") ? NeowCost::Damage : NeowCost::Curse;
}

}  // namespace

core::FixedList<NeowOffer, 4> read_blessings(const Json& options, const Hero& hero) {
  core::FixedList<NeowOffer, 4> offers{};
  const bool short_blessing = options.size() == 2;
  const Wording first(options.at(0)), second(options.at(1)), third(options.at(2));
  offers.push({short_blessing ? Lament : card_gift(first), NeowCost::None});
  offers.push({short_blessing ? SmallMaxHp : small_gift(second, hero), NeowCost::None});
  if (short_blessing) return offers;
  offers.push({large_gift(third, hero), price(third, hero)});
  offers.push({BossSwap, NeowCost::None});
  return offers;
}

}  // namespace slay::live
