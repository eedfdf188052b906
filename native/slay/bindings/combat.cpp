// One fight, for Python, in the words of the reference traces.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "slay/bindings/bindings.h"
#include "slay/bindings/trace_format.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

class TracedFight {
 public:
  explicit TracedFight(const nb::dict& setup) : hero_(parse_hero(setup)) {
    combat_.start(hero_, parse_fight_setup(setup));
  }

  const Combat& combat() const { return combat_; }

  // On a copy, so that a move that overflows a pile leaves the fight as it was.
  void apply(std::string_view text) {
    Combat next = combat_;
    next.apply(parse_move(next, text));
    combat_ = next;
  }

  nb::list previews() const {
    nb::list cards;
    for (const Card& card : combat_.hand) {
      nb::list damage;
      for (const Monster& monster : combat_.monsters) {
        if (monster.present()) damage.append(combat_.card_damage(card, monster.slot));
      }
      nb::dict preview;
      preview["cost"] = combat_.energy_cost(card);
      preview["damage"] = damage;
      preview["hits"] = combat_.card_hits(card);
      preview["block"] = combat_.card_block(card);
      cards.append(preview);
    }
    return cards;
  }

  nb::dict after() const {
    if (!combat_.over())
      throw std::invalid_argument("The fight has no `after` yet. Play it to its end first.");
    Combat ended = combat_;
    Hero hero = hero_;
    ended.finish(hero);

    nb::list deck;
    nb::dict card_misc;
    for (const DeckCard& card : hero.deck) {
      if (card.misc != 0) card_misc[std::to_string(deck.size()).c_str()] = card.misc;
      deck.append(card_text(card.id, card.upgrades));
    }
    nb::dict result;
    result["hp"] = hero.hp;
    result["max_hp"] = hero.max_hp;
    result["gold"] = hero.gold;
    result["relics"] = relic_list(hero.relics);
    result["potions"] = potion_list(hero.potions, hero.potion_slots);
    result["deck"] = deck;
    result["card_misc"] = card_misc;
    result["stolen_gold"] = ended.stolen_gold();
    result["monsters_fled"] = ended.monsters_fled();
    return result;
  }

 private:
  Hero hero_;
  Combat combat_{};
};

}  // namespace

void bind_combat(nb::module_ module) {
  using Fight = const TracedFight&;
  nb::class_<TracedFight>(module, "Combat", "One fight, from a `setup` as the traces give it.")
      .def(nb::init<const nb::dict&>(), "setup"_a)
      .def("state", [](Fight fight) { return combat_state(fight.combat()); })
      .def("legal", [](Fight fight) { return legal_texts(fight.combat()); })
      .def(
          "is_legal",
          [](Fight fight, std::string_view text) {
            return find_move(fight.combat(), text).has_value();
          },
          "move"_a)
      .def("apply", &TracedFight::apply, "move"_a, "Plays a move, such as 'play 2 0' or 'end'.")
      .def("previews", &TracedFight::previews,
           "For each card in hand: cost, damage of a hit to each monster, hits and block.")
      .def("after", &TracedFight::after, "What the player leaves the fight with.")
      .def_prop_ro("outcome", [](Fight fight) { return outcome_word(fight.combat().outcome); })
      .def("copy", [](Fight fight) { return fight; })
      .def("__copy__", [](Fight fight) { return fight; })
      .def("__deepcopy__", [](Fight fight, nb::handle) { return fight; }, "memo"_a);
}

}  // namespace slay
