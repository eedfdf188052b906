// How the monsters of the City choose their moves. The odds are content, like a table's.

#include "slay/combat/monster_rules.h"

namespace slay::combat_rules {
namespace {

using enum MonsterMove;

MonsterMove spheric_guardian(Actor sphere, int) {
  const Monster& self = sphere.self;
  if (self.first_move()) return SphereActivate;
  if (self.just(SphereActivate)) return SphereDebilitate;
  return self.just(SphereSlam) ? SphereHarden : SphereSlam;
}

void spheric_guardian_enters(Actor sphere) {
  sphere.gain(Power::Artifact, 3);
  sphere.gain(Power::Barricade);
  sphere.self.gain_block(40);
}

MonsterMove chosen(Actor actor, int roll) {
  const Monster& self = actor.self;
  if (self.first_move() && !actor.from(17)) return ChosenPoke;
  if (actor.once()) return ChosenHex;
  if (self.just(ChosenDebilitate) || self.just(ChosenDrain))
    return roll < 40 ? ChosenZap : ChosenPoke;
  return roll < 50 ? ChosenDebilitate : ChosenDrain;
}

MonsterMove shelled_parasite(Actor parasite, int roll) {
  Monster& self = parasite.self;
  if (self.first_move()) {
    if (parasite.from(17)) return ParasiteFell;
    return parasite.ai().coin() ? ParasiteDoubleStrike : ParasiteSuck;
  }
  // A turn spent stunned counts as a Fell.
  if (self.just(ParasiteStunned)) self.intend(ParasiteFell);
  if (roll < 20) {
    if (!self.just(ParasiteFell)) return ParasiteFell;
    roll = parasite.ai().between(20, 99);
  }
  if (roll < 60) return self.twice(ParasiteDoubleStrike) ? ParasiteSuck : ParasiteDoubleStrike;
  return self.twice(ParasiteSuck) ? ParasiteDoubleStrike : ParasiteSuck;
}

void shelled_parasite_enters(Actor parasite) {
  parasite.gain(Power::PlatedArmor, 14);
  parasite.self.gain_block(14);
}

MonsterMove byrd(Actor actor, int roll) {
  const Monster& self = actor.self;
  if (self.just(ByrdStunned)) return ByrdHeadbutt;
  if (self.first_move()) return actor.either(0.375f, ByrdCaw, ByrdPeck);
  if (roll < 50) return self.twice(ByrdPeck) ? actor.either(0.4f, ByrdSwoop, ByrdCaw) : ByrdPeck;
  if (roll < 70) return self.just(ByrdSwoop) ? actor.either(0.375f, ByrdCaw, ByrdPeck) : ByrdSwoop;
  return self.just(ByrdCaw) ? actor.either(0.2857f, ByrdSwoop, ByrdPeck) : ByrdCaw;
}

void byrd_enters(Actor actor) { actor.gain(Power::Flight, kFlight); }

MonsterMove snake_plant(Actor plant, int roll) {
  const Monster& self = plant.self;
  constexpr MonsterMove kSpores = SnakePlantEnfeeblingSpores;
  if (roll < 65) return self.twice(SnakePlantChomp) ? kSpores : SnakePlantChomp;
  return (plant.from(17) ? self.lately(kSpores) : self.just(kSpores)) ? SnakePlantChomp : kSpores;
}

MonsterMove snecko(Actor actor, int roll) {
  if (actor.self.first_move()) return SneckoPerplexingGlare;
  return roll < 40 || actor.self.twice(SneckoBite) ? SneckoTailWhip : SneckoBite;
}

MonsterMove centurion(Actor actor, int roll) {
  const Monster& self = actor.self;
  const bool tired = self.twice(CenturionDefend) || self.twice(CenturionFury);
  if ((roll < 65 || tired) && !self.twice(CenturionSlash)) return CenturionSlash;
  return living_monsters(actor.combat) > 1 ? CenturionDefend : CenturionFury;
}

void centurion_defends(Actor actor, MonsterMove, int block) { protect_ally(actor, block); }

MonsterMove mystic(Actor actor, int roll) {
  const Monster& self = actor.self;
  int missing = 0;
  for (const Monster& ally : monsters(actor.combat)) {
    if (ally.alive()) missing += ally.max_hp - ally.hp;
  }
  if (missing > actor.scaled({15, A17(20)}) && !self.twice(MysticHeal)) return MysticHeal;
  if (roll >= 40 && !(actor.from(17) ? self.just(MysticAttack) : self.twice(MysticAttack)))
    return MysticAttack;
  return self.twice(MysticBuff) ? MysticAttack : MysticBuff;
}

void mystic_heals(Actor actor, MonsterMove, int amount) {
  for (Monster& ally : monsters(actor.combat)) {
    if (ally.alive()) ally.heal(amount);
  }
}

void romeo_follows_up(Actor romeo, MonsterMove, int) {
  const bool again = romeo.from(17) && !romeo.self.twice(RomeoCrossSlash);
  romeo.self.intend(again ? RomeoCrossSlash : RomeoAgonizingSlash);
}

MonsterMove gremlin_leader(Actor leader, int roll) {
  const Monster& self = leader.self;
  const int gremlins = living_monsters(leader.combat) - self.alive();
  if (gremlins == 0) {
    if (roll < 75) return self.just(LeaderRally) ? LeaderStab : LeaderRally;
    return self.just(LeaderStab) ? LeaderRally : LeaderStab;
  }
  if (gremlins > 1) {
    if (roll < 66) return self.just(LeaderEncourage) ? LeaderStab : LeaderEncourage;
    return self.just(LeaderStab) ? LeaderEncourage : LeaderStab;
  }
  if (roll < 50) {
    if (!self.just(LeaderRally)) return LeaderRally;
    roll = leader.ai().between(50, 99);
  }
  if (roll < 80) return self.just(LeaderEncourage) ? LeaderStab : LeaderEncourage;
  if (!self.just(LeaderStab)) return LeaderStab;
  return leader.ai().between(0, 80) < 50 ? LeaderRally : LeaderEncourage;
}

void gremlin_leader_enters(Actor leader) {
  for (Monster& gremlin : monsters(leader.combat)) {
    if (gremlin.alive() && &gremlin != &leader.self) gremlin.powers.add(Power::Minion, 1);
  }
}

void gremlin_leader_acts(Actor leader, MonsterMove move, int) {
  Combat& combat = leader.combat;
  if (move == LeaderEncourage) {
    leader.ai().below(3);  // what it says
    return;
  }
  core::FixedList<Monster*, 2> rallied;
  for (const int slot : {1, 2, 0}) {
    if (rallied.full() || monster_at(combat, slot).alive()) continue;
    rallied.push(&summon_minion(combat, one_of(kGremlins, leader.ai()), slot));
  }
  for (Monster* gremlin : rallied) roll_move(combat, *gremlin);
}

MonsterMove book_of_stabbing(Actor book, int roll) {
  Monster& self = book.self;
  const bool multi = roll < 15 ? self.just(BookSingleStab) : !self.twice(BookMultiStab);
  if (self.first_move()) self.own = 1;
  if (multi || book.from(18)) ++self.own;
  return multi ? BookMultiStab : BookSingleStab;
}

MonsterMove bronze_automaton(Actor automaton, int) {
  switch (automaton.self.move) {
    case None: return AutomatonSpawnOrbs;
    case AutomatonFlail: return AutomatonBoost;
    case AutomatonBoost:
      return (automaton.round() + 1) % 6 == 0 ? AutomatonHyperBeam : AutomatonFlail;
    case AutomatonHyperBeam: return automaton.from(19) ? AutomatonBoost : AutomatonStunned;
    default: return AutomatonFlail;
  }
}

void automaton_spawns_orbs(Actor automaton, MonsterMove, int) {
  Combat& combat = automaton.combat;
  for (const int side : {-1, 1}) {
    roll_move(combat, summon_minion(combat, MonsterId::BronzeOrb, automaton.self.slot + side));
  }
}

MonsterMove bronze_orb(Actor orb, int roll) {
  if (roll >= 25 && orb.once()) return BronzeOrbStasis;
  if (roll >= 70 && !orb.self.twice(BronzeOrbSupportBeam)) return BronzeOrbSupportBeam;
  return orb.self.twice(BronzeOrbBeam) ? BronzeOrbSupportBeam : BronzeOrbBeam;
}

// A random card of the highest rarity there, from a list sorted by the game's ids.
int stasis_choice(const Pile& pile, Rng& rng) {
  for (const CardRarity rarity : {CardRarity::Rare, CardRarity::Uncommon, CardRarity::Common}) {
    core::FixedList<int, kMaxPile> indexes;
    for (int index = 0; index < pile.size(); ++index) {
      if (info(pile[index].id).rarity == rarity) indexes.push(index);
    }
    if (indexes.empty()) continue;
    std::ranges::sort(indexes, {},
                      [&](int index) { return std::pair(info(pile[index].id).id, index); });
    return indexes[rng.below(indexes.size())];
  }
  return rng.below(pile.size());
}

void bronze_orb_acts(Actor orb, MonsterMove move, int block) {
  Combat& combat = orb.combat;
  if (move == BronzeOrbSupportBeam) return monster_at(combat, 1).gain_block(block);
  Pile& pile = combat.draw_pile.empty() ? combat.discard_pile : combat.draw_pile;
  if (pile.empty()) return;
  const int index = stasis_choice(pile, combat.streams.card_random);
  orb.self.held =
      &pile == &combat.draw_pile ? take_from_draw_pile(combat, index) : pile.take(index);
  orb.gain(Power::Stasis);
}

MonsterMove collector(Actor actor, int roll) {
  const Monster& self = actor.self;
  if (self.first_move()) return CollectorSpawn;
  if (actor.round() == 3) return CollectorMegaDebuff;
  if (roll <= 25 && living_monsters(actor.combat) < 3 && !self.just(CollectorSpawn))
    return CollectorSpawn;
  if (roll <= 70 && !self.twice(CollectorFireball)) return CollectorFireball;
  return self.just(CollectorBuff) ? CollectorFireball : CollectorBuff;
}

void collector_spawns(Actor actor, MonsterMove, int) {
  Combat& combat = actor.combat;
  for (const int slot : {1, 0}) {
    if (!monster_at(combat, slot).alive())
      roll_move(combat, summon_minion(combat, MonsterId::TorchHead, slot));
  }
}

// Its count is how often it has taken its Defensive Stance.
MonsterMove champ(Actor actor, int roll) {
  Monster& self = actor.self;
  if (self.hp < self.max_hp / 2 && actor.once()) return ChampAnger;
  if (self.used_once && !self.lately(ChampExecute)) return ChampExecute;
  if (!self.used_once && (actor.round() + 1) % 4 == 0) return ChampTaunt;
  if (roll <= actor.scaled({15, A19(30)}) && !self.just(ChampDefensiveStance) && self.count < 2) {
    ++self.count;
    return ChampDefensiveStance;
  }
  if (roll <= 30 && !self.just(ChampGloat) && !self.just(ChampDefensiveStance)) return ChampGloat;
  if (roll <= 55 && !self.just(ChampFaceSlap)) return ChampFaceSlap;
  return self.just(ChampHeavySlash) ? ChampFaceSlap : ChampHeavySlash;
}

void champ_angers(Actor actor, MonsterMove, int) { actor.self.powers.remove_debuffs(); }

}  // namespace

constexpr MonsterRules kAct2Rules = monster_rules(
    MonsterId::SphericGuardian, MonsterId::TheChamp,
    {
        {MonsterId::SphericGuardian, spheric_guardian, spheric_guardian_enters},
        {MonsterId::Chosen, chosen},
        {MonsterId::ShelledParasite, shelled_parasite, shelled_parasite_enters},
        {MonsterId::Byrd, byrd, byrd_enters},
        {MonsterId::Mugger, always<ThiefMug>, thief_enters, thief_acts},
        {MonsterId::SnakePlant, snake_plant, starts_with<Power::Malleable, kMalleable>},
        {MonsterId::Snecko, snecko},
        {MonsterId::Centurion, centurion, nullptr, centurion_defends},
        {MonsterId::Mystic, mystic, nullptr, mystic_heals},
        {MonsterId::Pointy, always<PointyAttack>},
        {MonsterId::Romeo, always<RomeoMock>, nullptr, romeo_follows_up},
        {MonsterId::Bear, always<BearHug>},
        {MonsterId::GremlinLeader, gremlin_leader, gremlin_leader_enters, gremlin_leader_acts},
        {MonsterId::Taskmaster, always<TaskmasterScouringWhip>},
        {MonsterId::BookOfStabbing, book_of_stabbing, starts_with<Power::PainfulStabs>},
        {MonsterId::BronzeAutomaton, bronze_automaton, starts_with<Power::Artifact, 3>,
         automaton_spawns_orbs},
        {MonsterId::BronzeOrb, bronze_orb, nullptr, bronze_orb_acts},
        {MonsterId::TheCollector, collector, nullptr, collector_spawns},
        {MonsterId::TorchHead, always<TorchHeadTackle>},
        {MonsterId::TheChamp, champ, nullptr, champ_angers},
    });

}  // namespace slay::combat_rules
