// The power cards. What each power then does is in turns.cpp, plays.cpp, piles.cpp and player.cpp.

#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

void berserk(Combat& combat, Play& play) {
  queue(combat, effect::debuff(Power::Vulnerable, play.card.magic(), Tick::Prompt));
  queue(combat, effect::buff(Power::Berserk));
}

}  // namespace

constexpr CardRules kPowerRules =
    card_rules([](const CardInfo& card) { return card.type == CardType::Power; },
               {
                   {CardId::Combust, gain<Power::Combust>},
                   {CardId::DarkEmbrace, gain<Power::DarkEmbrace>},
                   {CardId::Evolve, gain<Power::Evolve>},
                   {CardId::FeelNoPain, gain<Power::FeelNoPain>},
                   {CardId::FireBreathing, gain<Power::FireBreathing>},
                   {CardId::Inflame, gain<Power::Strength>},
                   {CardId::Metallicize, gain<Power::Metallicize>},
                   {CardId::Rupture, gain<Power::Rupture>},
                   {CardId::Barricade, gain<Power::Barricade>},
                   {CardId::Berserk, berserk},
                   {CardId::Brutality, gain<Power::Brutality>},
                   {CardId::Corruption, gain<Power::Corruption>},
                   {CardId::DemonForm, gain<Power::DemonForm>},
                   {CardId::Juggernaut, gain<Power::Juggernaut>},
                   {CardId::Magnetism, gain<Power::Magnetism>},
                   {CardId::Mayhem, gain<Power::Mayhem>},
                   {CardId::Panache, gain<Power::Panache>},
                   {CardId::SadisticNature, gain<Power::SadisticNature>},
               });

}  // namespace slay::combat_rules
