"""The relics and potions of the Silent, the Defect and the Watcher, in the notation of scenes.py,
and how the shared ones meet their mechanics. The values are as other engines give them."""

import re

import pytest

from envs.slay.content import table
from tests.envs.slay.scenes import misses

OWN = {
    "silent": """
@Ring of the Snake | hand=7
@Ring of the Snake, end | hand=5
@Ring of the Serpent, end | hand=6
@Snecko Skull, Deadly Poison, Catalyst | foe.Poison=13
@Ninja Scroll | hand.Shiv=3 hand=8
@Paper Krane, Leg Sweep+, end, end | hurt=3
@Tough Bandages, Calculated Gamble, &Reflex | block=12
@Tough Bandages, end, end | hurt=6
@The Specimen, Deadly Poison, Judgment, #2 Fungi Beasts | killed=1 all.Poison=5
@Tingsha, Calculated Gamble | foe.hurt=12
@Twisted Funnel, #3 Cultists | all.Poison=12
@Wrist Blade, Slice, Strike | foe.hurt=16
@Wrist Blade, Bullet Time, Strike | foe.hurt=10
@Hovering Kite, Calculated Gamble | cost=-1
!Poison Potion | foe.Poison=6
!Cunning Potion | hand.Shiv+=3
!Ghost in a Jar | Intangible=1
""",
    "defect": """
@Cracked Core | orbs=Lightning
@Data Disk | Focus=1
@Symbiotic Virus | orbs=Dark6
@Gold-Plated Cables, Zap, Zap, end | foe.hurt=9
@Emotion Chip, Zap, end, end | foe.hurt=9
@Emotion Chip, Zap, end | foe.hurt=3
@Runic Capacitor, Tempest | foe.hurt=0
@Inserter, end | slots=1
@Inserter, end, end, end | slots=2
@Frozen Core, end | orbs=Frost
@Frozen Core, Rainbow, end | orbs=Lightning,Frost,Dark12
@Nuclear Battery | orbs=Plasma energy=7
!Focus Potion | Focus=2
!Potion of Capacity | slots=2
!Essence of Darkness | orbs=Dark6,Dark6,Dark6
""",
    "watcher": """
@Pure Water | hand.Miracle=1 hand=6
@Holy Water | hand.Miracle=3
@Damaru, end | Mantra=2
@Duality, Strike, Defend | block=6
@Duality, Strike, end | Dexterity=0
@Teardrop Locket | stance=Calm
@Cloak Clasp, end, end | hurt=1
@Golden Eye, Third Eye | asked=SCRY5
@Melange, Defend, Defend, Defend, Wheel Kick, _ | asked=SCRY1
@Violet Lotus, Tranquility, Crescendo | cost=-1
!Bottled Miracle | hand.Miracle=2
!Stance Potion | stance=Wrath
!Stance Potion, ?pick 1 | stance=Calm
!Ambrosia | stance=Divinity cost=-3
""",
}

SHARED = {
    "ironclad": """
Zap | orbs=0
@Prismatic Shard, Zap, Chill | orbs=Frost foe.hurt=8
Capacitor, Zap, Chill | orbs=Lightning,Frost
Setup, Setup, &Limit Break, &Flex, ?Limit Break, ?Flex, !Distilled Chaos | Strength=4
Skewer, Offering, _Void, #Maw | energy=1
Havoc, @Necronomicon, _Carnage | foe.hurt=40
@Gremlin Visage, @Clockwork Souvenir | Weak=0
""",
    "silent": """
@Sacred Bark, !Poison Potion, !Cunning Potion | foe.Poison=12 made.Shiv+=6
@Chemical X, Skewer, #Maw | foe.hurt=56
@Gambling Chip, &Tactician, ?Tactician | cost=-1
!Gambler's Brew, @Tingsha, ?pick_many 0 1 | foe.hurt=6 drawn=2
@Shuriken, @Kunai, Blade Dance, *Shiv, *Shiv, *Shiv | Strength=1 Dexterity=1
@Runic Pyramid, Well-Laid Plans, end | asked=0
@Velvet Choker, Slice, Slice, Slice, Slice, Burst, Deflect | block=4
Sadistic Nature, Crippling Cloud | foe.hurt=10
Deadly Poison+, end, end, #Nemesis | foe.hurt=8
Deadly Poison, end, #Transient | foe.hurt=5 hurt=25
Deadly Poison+, Catalyst+, Catalyst+, Catalyst+, Catalyst+, end, #The Heart | foe.hurt=300
After Image, Slice, #The Heart | hurt=1
""",
    "defect": """
@Prismatic Shard, Tempest | foe.hurt=24
@Sacred Bark, !Essence of Darkness | foe.hurt=18
@Mummified Hand, Defragment, &Sunder | cost.Sunder=0
@Orange Pellets, Biased Cognition, Claw, Leap | Bias=0 Focus=4
@Orange Pellets, Hyperbeam, Leap, Loop | Focus=0
Inflame, Terror, Zap, Dualcast | foe.hurt=16
Zap, Dualcast, #3 Byrds | all.hurt=16
Juggernaut, Chill, end | foe.hurt=5
""",
    "watcher": """
@Strike Dummy, Crescendo, Windmill Strike | foe.hurt=20
@Runic Pyramid, Establishment, &Protect, &Defend, end | cost.Protect=1 cost.Defend=1
@Fossilized Helix, Blasphemy, end | hurt=0
Master Reality, !Bottled Miracle | hand.Miracle+=2
Talk to the Hand, Strike, #Gremlin Nob | block=2
Swivel, Whirlwind | cost=2 foe.hurt=20
Vault, end, end, #The Guardian | turns=3 hurt=32
""",
}


@pytest.mark.parametrize("character", OWN)
def test_a_characters_relics_and_potions_do_what_their_numbers_say(character):
    assert misses(character, OWN[character]) == []


@pytest.mark.parametrize("character", SHARED)
def test_shared_relics_potions_and_monsters_meet_each_characters_mechanics(character):
    assert misses(character, SHARED[character]) == []


@pytest.mark.parametrize("character", OWN)
def test_no_relic_or_potion_lacks_a_scene(character):
    rows = [*table("relics").values(), *table("potions").values()]
    own = {row["name"] for row in rows if row["character"] == character}
    assert own == set(re.findall(r"[@!]([\w -]*\w)", OWN[character]))
