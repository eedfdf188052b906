"""The cards of the Silent, the Defect and the Watcher, in the notation of scenes.py.

No recording shows their fights. The expected values are worked out from each card's numbers and
rules as other engines give them: see docs/reference/slay-rules.md.
"""

import re

import pytest

from envs.slay.content import table
from tests.envs.slay.scenes import Scene, misses, scenes

# Each card alone against two monsters that attack, with everything that it changes.
ALONE = {
    "silent": """
Strike^ | cost=1 foe.hurt=6/9
Defend^ | cost=1 block=5/8
Neutralize^ | foe.hurt=3/4 foe.Weak=1/2
Survivor^ | cost=1 block=8/11 asked=DISCARD1 discarded=1
Acrobatics^ | cost=1 drawn=3/4 asked=DISCARD1 discarded=1
Backflip^ | cost=1 block=5/8 drawn=2
Bane^ | cost=1 foe.hurt=7/10
Blade Dance^ | cost=1 made.Shiv=3/4
Cloak and Dagger^ | cost=1 block=6 made.Shiv=1/2
Dagger Spray^ | cost=1 foe.hurt=8/12 other.hurt=8/12
Dagger Throw^ | cost=1 foe.hurt=9/12 drawn=1 asked=DISCARD1 discarded=1
Deadly Poison^ | cost=1 foe.Poison=5/7
Deflect^ | block=4/7
Dodge and Roll^ | cost=1 block=4/6 NextTurnBlock=4/6
Flying Knee^ | cost=1 foe.hurt=8/11 Energized=1
Outmaneuver^ | cost=1 Energized=2/3
Piercing Wail^, #Orb Walker | cost=1 exhausted=1 foe.Strength=-6/-8 foe.Shackled=6/8
Poisoned Stab^ | cost=1 foe.hurt=6/8 foe.Poison=3/4
Prepared^ | drawn=1/2 asked=DISCARD1/DISCARD2 discarded=1/2
Quick Slash^ | cost=1 foe.hurt=8/12 drawn=1
Slice^ | foe.hurt=6/9
Sneaky Strike^ | cost=2 foe.hurt=12/16
Sucker Punch^ | cost=1 foe.hurt=7/9 foe.Weak=1/2
Accuracy^ | cost=1 Accuracy=4/6
All-Out Attack^ | cost=1 foe.hurt=10/14 other.hurt=10/14 discarded=1
Backstab^ | foe.hurt=11/15 exhausted=1
Blur^ | cost=1 block=5/8 Blur=1
Bouncing Flask^, #Orb Walker | cost=2 foe.Poison=9/12
Calculated Gamble^ | discarded=4 drawn=4 exhausted=1/0
Caltrops^ | cost=1 Thorns=3/5
Catalyst^ | cost=1 exhausted=1
Choke^ | cost=2 foe.hurt=12 foe.Choked=3/5
Concentrate^ | cost=-2 asked=DISCARD3/DISCARD2 discarded=3/2
Crippling Cloud^ | cost=2 exhausted=1 foe.Poison=4/7 foe.Weak=2 other.Poison=4/7 other.Weak=2
Dash^ | cost=2 block=10/13 foe.hurt=10/13
Endless Agony^ | foe.hurt=4/6 exhausted=1
Escape Plan^ | drawn=1
Eviscerate^ | cost=3 foe.hurt=21/27
Expertise^ | cost=1 drawn=2/3
Finisher^ | cost=1
Flechettes^, &Defend, &Deflect | cost=1 foe.hurt=8/12
Footwork^ | cost=1 Dexterity=2/3
Heel Hook^ | cost=1 foe.hurt=5/8
Infinite Blades^ | cost=1 InfiniteBlades=1
Leg Sweep^ | cost=2 block=11/14 foe.Weak=2/3
Masterful Stab^ | foe.hurt=12/16
Noxious Fumes^ | cost=1 NoxiousFumes=2/3
Predator^ | cost=2 foe.hurt=15/20 DrawCard=2
Riddle with Holes^ | cost=2 foe.hurt=15/20
Setup^ | cost=1/0 asked=SETUP drawn=-1
Skewer^ | cost=6 foe.hurt=42/60
Terror^ | cost=1/0 exhausted=1 foe.Vulnerable=99
Well-Laid Plans^ | cost=1 WellLaidPlans=1/2
A Thousand Cuts^ | cost=2 AThousandCuts=1/2
Adrenaline^ | cost=-1/-2 drawn=2 exhausted=1
After Image^ | cost=1 AfterImage=1
Alchemize^ | cost=1/0 exhausted=1 potions=1
Bullet Time^ | cost=3/2 NoDraw=1
Burst^ | cost=1 Burst=1/2
Corpse Explosion^ | cost=2 foe.Poison=6/9 foe.CorpseExplosion=1
Die Die Die^ | cost=1 exhausted=1 foe.hurt=13/17 other.hurt=13/17
Doppelganger^ | cost=6 exhausted=1 Energized=6/7 DrawCard=6/7
Envenom^ | cost=2/1 Envenom=1
Glass Knife^ | cost=1 foe.hurt=16/24
Grand Finale^, _ | foe.hurt=50/60 other.hurt=50/60
Malaise^ | cost=6 exhausted=1 foe.Strength=-6/-7 foe.Weak=6/7
Nightmare^ | cost=3/2 exhausted=1 asked=NIGHTMARE Nightmare=3
Phantasmal Killer^ | cost=1/0 Phantasmal=1
Storm of Steel^ | cost=1 discarded=4 made.Shiv=4/0 made.Shiv+=0/4
Tools of the Trade^ | cost=1/0 ToolsoftheTrade=1
Unload^, &Slice | cost=1 foe.hurt=14/18 discarded=3
Wraith Form^ | cost=3 Intangible=2/3 WraithForm=1
Shiv^ | foe.hurt=4/6 exhausted=1
""",
    "defect": """
Strike^ | cost=1 foe.hurt=6/9
Defend^ | cost=1 block=5/8
Zap^ | cost=1/0 orbs=Lightning
Dualcast^, @Cracked Core, #Orb Walker | cost=1/0 foe.hurt=16
Ball Lightning^ | cost=1 foe.hurt=7/10 orbs=Lightning
Barrage^, @Cracked Core, @Symbiotic Virus | cost=1 foe.hurt=8/12 orbs=Lightning,Dark6
Beam Cell^ | foe.hurt=3/4 foe.Vulnerable=1/2
Charge Battery^ | cost=1 block=7/10 EnergizedBlue=1
Claw^ | foe.hurt=3/5
Cold Snap^ | cost=1 foe.hurt=6/9 orbs=Frost
Compile Driver^, @Cracked Core | cost=1 foe.hurt=7/10 drawn=1 orbs=Lightning
Coolheaded^ | cost=1 drawn=1/2 orbs=Frost
Go for the Eyes^ | foe.hurt=3/4 foe.Weak=1/2
Hologram^ | cost=1 block=3/5 exhausted=1/0
Leap^ | cost=1 block=9/12
Rebound^ | cost=1 foe.hurt=9/12 Rebound=1
Recursion^, @Cracked Core, #Orb Walker | cost=1/0 foe.hurt=8 orbs=Lightning
Stack^ | cost=1 block=0/3
Steam Barrier^ | block=6/8
Streamline^ | cost=2 foe.hurt=15/20
Sweeping Beam^ | cost=1 foe.hurt=6/9 other.hurt=6/9 drawn=1
TURBO^ | cost=-2/-3 made.Void=1 discarded=1
Aggregate^ | cost=-4/-5
Auto-Shields^ | cost=1 block=11/15
Blizzard^ | cost=1
Boot Sequence^ | block=10/13 exhausted=1
Bullseye^ | cost=1 foe.hurt=8/11 foe.LockOn=2/3
Capacitor^ | cost=1 slots=2/3
Chill^ | exhausted=1 orbs=Frost,Frost
Consume^ | cost=2 Focus=2/3 slots=-1
Darkness^ | cost=1 orbs=Dark6/Dark12
Defragment^ | cost=1 Focus=1/2
Doom and Gloom^ | cost=2 foe.hurt=10/14 other.hurt=10/14 orbs=Dark6
Double Energy^ | cost=-4/-6 exhausted=1
Equilibrium^ | cost=2 block=13/16 Equilibrium=1
FTL^ | foe.hurt=5/6 drawn=1
Force Field^ | cost=4 block=12/16
Fusion^ | cost=2/1 orbs=Plasma
Genetic Algorithm^ | cost=1 block=1 exhausted=1
Glacier^ | cost=2 block=7/10 orbs=Frost,Frost
Heatsinks^ | cost=1 Heatsink=1/2
Hello World^ | cost=1 Hello=1
Loop^ | cost=1 Loop=1/2
Melter^, #Spheric Guardian | cost=1 foe.hurt=10/14
Overclock^ | drawn=2/3 made.Burn=1 discarded=1
Recycle^ | cost=1/0 asked=RECYCLE exhausted=1
Reinforced Body^ | cost=6 block=42/54
Reprogram^ | cost=1 Focus=-1/-2 Strength=1/2 Dexterity=1/2
Rip and Tear^, #Orb Walker | cost=1 foe.hurt=14/18
Scrape^ | cost=1 foe.hurt=7/10 drawn=4/5 discarded=4/5
Self Repair^ | cost=1 Repair=7/10
Skim^ | cost=1 drawn=3/4
Static Discharge^ | cost=1 StaticDischarge=1/2
Storm^ | cost=1 Storm=1
Sunder^ | cost=3 foe.hurt=24/32
Tempest^, #Orb Walker | cost=6 exhausted=1 foe.hurt=24/32 orbs=Lightning,Lightning,Lightning
All for One^ | cost=2 foe.hurt=10/14
Amplify^ | cost=1 Amplify=1/2
Biased Cognition^ | cost=1 Focus=4/5 Bias=1
Buffer^ | cost=2 Buffer=1/2
Core Surge^ | cost=1 foe.hurt=11/15 Artifact=1 exhausted=1
Creative AI^ | cost=3/2 CreativeAI=1
Echo Form^ | cost=3 EchoForm=1
Electrodynamics^ | cost=2 Electro=1 orbs=Lightning,Lightning/Lightning,Lightning,Lightning
Fission^, @Cracked Core, #Orb Walker | cost=-1 drawn=1 exhausted=1 foe.hurt=0/8
Hyperbeam^ | cost=2 foe.hurt=26/34 other.hurt=26/34 Focus=-3
Machine Learning^ | cost=1 MachineLearning=1
Meteor Strike^ | cost=5 foe.hurt=24/30 orbs=Plasma,Plasma,Plasma
Multi-Cast^, @Cracked Core, #Orb Walker | cost=6 foe.hurt=48/56
Rainbow^ | cost=2 exhausted=1/0 orbs=Lightning,Frost,Dark6
Reboot^ | exhausted=1 drawn=0/2
Seek^ | exhausted=1 drawn=1/2 asked=SEEK/SEEK,SEEK
Thunder Strike^, @Cracked Core, #Orb Walker | cost=3 foe.hurt=7/9 orbs=Lightning
""",
    "watcher": """
Strike^ | cost=1 foe.hurt=6/9
Defend^ | cost=1 block=5/8
Eruption^ | cost=2/1 foe.hurt=9 stance=Wrath
Vigilance^ | cost=2 block=8/12 stance=Calm
Bowling Bash^ | cost=1 foe.hurt=14/20
Consecrate^ | foe.hurt=5/8 other.hurt=5/8
Crescendo^ | cost=1/0 exhausted=1 stance=Wrath
Crush Joints^ | cost=1 foe.hurt=8/10
Cut Through Fate^ | cost=1 foe.hurt=7/9 asked=SCRY2/SCRY3 drawn=1
Empty Body^, @Teardrop Locket | cost=-1 block=7/10
Empty Fist^, @Teardrop Locket | cost=-1 foe.hurt=9/14
Evaluate^ | cost=1 block=6/10 made.Insight=1 drawn=-1
Flurry of Blows^ | foe.hurt=4/6
Flying Sleeves^ | cost=1 foe.hurt=8/12
Follow-Up^ | cost=1 foe.hurt=7/11
Halt^ | block=3/4
Just Lucky^ | asked=SCRY1/SCRY2 block=2/3 foe.hurt=3/4
Pressure Points^ | cost=1 foe.Mark=8/11 foe.hurt=8/11
Prostrate^ | Mantra=2/3 block=4
Protect^ | cost=2 block=12/16
Sash Whip^ | cost=1 foe.hurt=8/10
Third Eye^ | cost=1 block=7/9 asked=SCRY3/SCRY5
Tranquility^ | cost=1/0 exhausted=1 stance=Calm
Battle Hymn^ | cost=1 BattleHymn=1
Carve Reality^ | cost=1 foe.hurt=6/10 made.Smite=1
Collect^ | cost=6 exhausted=1 Collect=6/7
Deceive Reality^ | cost=1 block=4/7 made.Safety=1
Empty Mind^, @Teardrop Locket | cost=-1 drawn=2/3
Fasting^ | cost=2 Strength=3/4 Dexterity=3/4 Fasting=1
Fear No Evil^ | cost=1 foe.hurt=8/11 stance=Calm
Foreign Influence^, ?skip | exhausted=1 asked=FOREIGN_INFLUENCE3
Foresight^ | cost=1 Foresight=3/4
Indignation^ | cost=1 stance=Wrath
Inner Peace^ | cost=1 stance=Calm
Like Water^ | cost=1 LikeWater=5/7
Mental Fortress^ | cost=1 MentalFortress=4/6
Nirvana^ | cost=1 Nirvana=3/4
Perseverance^ | cost=1 block=5/7
Pray^ | cost=1 Mantra=3/4 made.Insight=1 drawn=-1
Reach Heaven^ | cost=2 foe.hurt=10/15 made.ThroughViolence=1 drawn=-1
Rushdown^ | cost=1/0 Rushdown=2
Sanctity^ | cost=1 block=6/9
Sands of Time^ | cost=4 foe.hurt=20/26
Signature Move^ | cost=2 foe.hurt=30/40
Simmering Fury^ | cost=1 SimmeringRage=1 DrawCard=2/3
Study^ | cost=2/1 Study=1
Swivel^ | cost=2 block=8/11 FreeAttack=1
Talk to the Hand^ | cost=1 exhausted=1 foe.hurt=5/7 foe.BlockReturn=2/3
Tantrum^ | cost=1 foe.hurt=9/12 stance=Wrath drawn=-1
Wallop^ | cost=2 foe.hurt=9/12 block=9/12
Wave of the Hand^ | cost=1 WaveoftheHand=1/2
Weave^ | foe.hurt=4/6
Wheel Kick^ | cost=2 foe.hurt=15/20 drawn=2
Windmill Strike^ | cost=2 foe.hurt=7/10
Worship^ | cost=2 Mantra=5
Wreath of Flame^ | cost=1 Vigor=5/8
Alpha^ | cost=1 exhausted=1 made.Beta=1 drawn=-1
Blasphemy^ | cost=-2 exhausted=1 stance=Divinity Blasphemer=1
Brilliance^ | cost=1 foe.hurt=12/16
Conjure Blade^ | cost=6 exhausted=1 made.Expunger=1 drawn=-1
Deva Form^ | cost=3 Deva=1
Devotion^ | cost=1 Devotion=2/3
Establishment^ | cost=1 Establishment=1
Judgment^ | cost=1
Lesson Learned^ | cost=2 exhausted=1 foe.hurt=10/13
Master Reality^ | cost=1/0 MasterReality=1
Omniscience^, _Strike, #Orb Walker | cost=4/3 drawn=1 exhausted=2 foe.hurt=12
Ragnarok^, #Orb Walker | cost=3 foe.hurt=25/36
Scrawl^ | cost=1/0 exhausted=1 drawn=6
Spirit Shield^ | cost=2 block=12/16
Wish^ | cost=3 exhausted=1 asked=WISH3 Strength=3/4
Miracle^ | cost=-1/-2 exhausted=1
Smite^ | cost=1 exhausted=1 foe.hurt=12/16
Safety^ | cost=1 exhausted=1 block=12/16
Insight^ | exhausted=1 drawn=2/3
Through Violence^ | exhausted=1 foe.hurt=20/30
Beta^ | cost=2/1 exhausted=1 made.Omega=1 drawn=-1
Omega^ | cost=3 Omega=50/60
""",
}

# Cards together and over several turns, against a Cultist. It attacks from the second turn on,
# for 6 and then 9. Only what is named is compared.
TOGETHER = {
    "silent": """
Deadly Poison, end, end | foe.hurt=9 foe.Poison=3
Deadly Poison, end, #Lagavulin | foe.hurt=5 hurt=0
Deadly Poison, Bane^ | foe.hurt=14/20
Deadly Poison, Catalyst^ | foe.Poison=10/15
Deadly Poison+, Catalyst+, Catalyst+, Catalyst+, Catalyst+, Catalyst+ | foe.Poison=1701
Deadly Poison, Bouncing Flask, #Spheric Guardian | foe.Poison=3 foe.Artifact=-3
Bouncing Flask^, #3 Cultists | all.Poison=9/12
Envenom, Bane | foe.hurt=14 foe.Poison=2
Envenom, Slice, #Spheric Guardian | foe.Artifact=0
Noxious Fumes^, end, end | foe.hurt=2/3 foe.Poison=3/5
Choke^, Deflect, Deflect, end, *Deflect, _Deflect | foe.hurt=18/22
Accuracy^, Blade Dance, *Shiv, Slice | foe.hurt=14/16
Infinite Blades, end | hand.Shiv=1 hand=6
Calculated Gamble, &Reflex^ | drawn=6/7
Calculated Gamble, &Tactician^ | cost=-1/-2
&Reflex, &Tactician, end | hand=5 energy=6
Survivor, Sneaky Strike, ?Wound | cost=1
Prepared+, &Eviscerate, ?Wound and Wound | cost.Eviscerate=1
Calculated Gamble, _Eviscerate | cost.Eviscerate=0
Prepared, &Eviscerate, end, @Runic Pyramid, ?Wound | cost.Eviscerate=3
&Masterful Stab, end, end, @Runic Pyramid | cost.MasterfulStab=1
&Endless Agony^ | hand.EndlessAgony=2/0 hand.EndlessAgony+=0/2
Escape Plan^, _Deflect | block=3/5
Slice, Slice, Finisher^ | foe.hurt=24/28
Neutralize, Heel Hook | cost=0 drawn=1
Blur^, end | block=5/8
Blur, end, end | block=0 hurt=1
Dodge and Roll, Footwork, end | block=4
Outmaneuver^, end | energy=8/9 Energized=0
Predator, end | hand=7
Caltrops, end, end | foe.hurt=3
Piercing Wail, #3 Cultists | other.Strength=-6
Piercing Wail, end | foe.Strength=0
Setup, &Dash, end, ?Dash | cost.Dash=0
Well-Laid Plans, &Dash, end, ?Dash | hand=6 hand.Dash=1
Well-Laid Plans, &Dash, end, end, ?Dash, ?pick_many | hand=5
A Thousand Cuts^, Deflect, Deflect | foe.hurt=2/4
After Image, Slice, Slice | block=2
Bullet Time, &Dash, Backflip | cost=3 cost.Dash=0 drawn=0
Burst^, Deflect, Slice, Deflect | block=12/16 foe.hurt=6
Burst, end | Burst=0
Glass Knife^, end, *Glass Knife^, _ | foe.hurt=28/44
Nightmare, &Dash+, end, ?Dash+ | hand.Dash+=3 hand=8 Nightmare=0
Phantasmal Killer, end, *Slice, _Slice | foe.hurt=12
Phantasmal Killer, end, end | DoubleDamage=0 Phantasmal=0
Tools of the Trade, end | hand=5 drawn=6 asked=DISCARD1
Wraith Form, end, end | hurt=1 Dexterity=-2 Intangible=0
Panacea, Wraith Form, end | Dexterity=0 WraithForm=0
""",
    "defect": """
Zap, Chill, Darkness, end | foe.hurt=3 orbs=Lightning,Frost,Dark12
Zap, Glacier, Zap | foe.hurt=8 orbs=Frost,Frost,Lightning
Chill, Dualcast | block=10
Chill, end, end | hurt=4
Fusion, Dualcast | cost=-1
Fusion, end | energy=7
Darkness, Dualcast, #Cultist and Chosen | foe.hurt=12 other.hurt=0
Defragment+, Zap, Darkness, end | foe.hurt=5 orbs=Lightning,Dark14
Defragment+, Zap, Dualcast | foe.hurt=20
Hyperbeam, Reprogram, Zap, end | foe.hurt=26
Panacea, Hyperbeam | Focus=0 Artifact=0
Darkness+, Recursion | foe.hurt=12 orbs=Dark12
Bullseye, Zap, Dualcast | foe.hurt=32
Bullseye, end, end | foe.LockOn=0
Electrodynamics, end, #3 Cultists | all.hurt=18
Rainbow, Consume | orbs=Lightning,Frost foe.hurt=0
Capacitor+, Capacitor+, Capacitor+ | slots=7
Multi-Cast | cost=0
Glacier, Blizzard^ | foe.hurt=4/6
Glacier, Zap, Compile Driver | drawn=2
Claw^, Claw | foe.hurt=8/10
Go for the Eyes | foe.Weak=0
Leap, Hologram | hand.Leap=1
Leap, Claw, All for One | hand.Claw=1 hand.Leap=0
Rebound, Leap, Strike | top=Leap discard.Rebound=1 discard.Strike=1
Rebound, Defragment, Leap | discard.Leap=1
Leap, Claw, Stack^ | block=11/14
Leap, Auto-Shields | block=9
Steam Barrier^, Hologram, *Steam Barrier^ | block=14/18
Streamline, Hologram | cost.Streamline=1
Claw, Claw, Claw, FTL^ | drawn=0/1
Defragment, Loop, &Force Field | cost.ForceField=2
Heatsinks^, Defragment | drawn=1/2
Storm, Defragment | orbs=Lightning
Loop^, Zap, end | foe.hurt=6/9
Recycle, &Sunder, ?Sunder | cost=-2
Recycle, &Tempest, ?Tempest | cost=-4
Scrape, _Claw, _Leap | hand.Claw=1 discard.Leap=1
Static Discharge^, end, end | orbs=Lightning/Lightning,Lightning
Sunder, #2 Louse | killed=1 cost=0
Equilibrium, &Leap, &Dazed, end | hand=8 exhaust.Dazed=1 Equilibrium=0
Amplify^, Defragment, Defragment | Focus=3/4
Biased Cognition, end, end | Focus=2
Buffer, end, end | hurt=0 Buffer=0
Echo Form, Claw, end, *Strike, *Strike, _Strike, _Strike | foe.hurt=21
Echo Form, end, *Genetic Algorithm, _Genetic Algorithm | block=4
Machine Learning, end | hand=6
Hello World, end | hand=6
Creative AI, end | hand=6
""",
    "watcher": """
Crescendo, Strike | foe.hurt=12
Crescendo, end, end | hurt=12 stance=Wrath
Vigilance, Eruption | cost=2 foe.hurt=9
Tranquility, Tranquility | cost=2
Worship, Worship, Strike | stance=Divinity cost=2 foe.hurt=18 Mantra=0
Worship, Pray, Pray, Brilliance^, #Maw | Mantra=1 foe.hurt=69/81
Worship, Worship, end | stance=0 energy=6
Devotion^, end, end | Mantra=4/6
Blasphemy, Apparition, Apparition, end | hurt=1 stance=0 Blasphemer=0
Blasphemy, end | hurt=200
Defend, Crush Joints^ | foe.Vulnerable=1/2
Strike, Sash Whip^ | foe.Weak=1/2
Strike, Follow-Up | cost=1
Defend, Sanctity^ | drawn=2
Crescendo, Halt^ | block=12/18
Fasting, Crescendo, Halt | block=18
Crescendo, Indignation^ | foe.Vulnerable=3/5
Tranquility, Inner Peace^ | drawn=3/4
Fear No Evil | stance=0
Flurry of Blows, Crescendo | hand.FlurryofBlows=1
Weave, Third Eye | hand.Weave=1
Third Eye, _Weave, ?pick_many 0 | hand.Weave=1
Third Eye, ?pick_many 0 2 | discarded=2 drawn=2
Third Eye, _Reflex, _Tactician, ?pick_many 0 1 | cost=1 hand=4
Foresight+, Foresight+, Foresight+, end | asked=SCRY10,SCRY2
Nirvana^, Foresight, end | block=3/4 asked=SCRY3
Pressure Points, Pressure Points, #Lagavulin | foe.hurt=24
Mental Fortress^, Crescendo, Tranquility | block=8/12
Rushdown, Crescendo, Eruption | drawn=2
Like Water^, Tranquility, end, end | hurt=1/0
Battle Hymn, end | hand.Smite=1 hand=6
Master Reality, Carve Reality, Evaluate | hand.Smite+=1 draw.Insight+=1
Collect, end | hand.Miracle+=1 Collect=5
Conclude^, #3 Cultists | turns=1 all.hurt=36/48
Fasting, end | energy=5
Strike, Defend, Meditate^ | turns=1 stance=Calm hand=6/7
&Perseverance^, end, *Perseverance^ | block=7/10
&Windmill Strike^, end, end, *Windmill Strike^ | foe.hurt=15/20
&Sands of Time, end | cost.SandsofTime=3
Establishment, &Protect, end | cost.Protect=1
Simmering Fury, end | stance=Wrath hand=7 SimmeringRage=0
Study, end | made.Insight=1
Swivel, Wheel Kick, Strike | cost=3
Talk to the Hand^, Flying Sleeves | block=4/6
Wallop, #Lagavulin | block=1
Wave of the Hand^, Defend, Defend | foe.Weak=2/4
Wreath of Flame, Flying Sleeves, Strike | foe.hurt=24
Conjure Blade^, end, *Expunger, _, #Maw | foe.hurt=36/42
Master Reality+, Conjure Blade, end, *Expunger+, _, #Maw | foe.hurt=66
&Deus Ex Machina^ | hand.Miracle=2/3 exhausted=1
Deva Form, end, end | energy=8
Strike+, Strike, Judgment^ | killed=0/1
Wheel Kick, Strike+, Judgment | killed=1
Omniscience, _Fasting | Strength=6
Omega, end, #Maw | foe.hurt=50
Wish^, ?pick 1 | gold=25/30
Wish^, ?pick 2 | PlatedArmor=6/8
Vault^, #Jaw Worm | turns=1 hurt=0 exhausted=1 energy=6
Deadly Poison, Trip, Vault | foe.hurt=0 foe.Vulnerable=2 foe.Ritual=0
Vault, end | turns=2 hurt=0 foe.Ritual=3
!Duplication Potion, Vault, end, end | turns=3 hurt=6
""",
}


def own_cards(character):
    return [card for card in table("cards").values() if card["character"] == character]


@pytest.mark.parametrize("character", ALONE)
def test_a_card_alone_does_what_its_numbers_say_and_nothing_else(character):
    found, wanted = {}, {}
    for steps, upgraded, expected in scenes(ALONE[character]):
        found[steps, upgraded] = Scene(character, steps, upgraded, "2 Orb Walkers").changes()
        wanted[steps, upgraded] = {name: value for name, value in expected.items() if value != "0"}
    assert found == wanted


@pytest.mark.parametrize("character", TOGETHER)
def test_cards_work_together_and_over_turns(character):
    assert misses(character, TOGETHER[character]) == []


@pytest.mark.parametrize("character", ALONE)
def test_no_card_lacks_a_scene_in_both_forms(character):
    in_scenes = set(re.findall(r"\w[\w -]*(?=\^)", ALONE[character] + TOGETHER[character]))
    options = {"Become Almighty", "Fame and Fortune", "Live Forever", "Wrath", "Calm"}
    elsewhere = {"Chaos", "Distraction", "White Noise", "Expunger"}
    assert {card["name"] for card in own_cards(character)} - options - elsewhere <= in_scenes


def cards_for_which(holds):
    """Of the playable cards of the three, the plain and the upgraded ones, by name."""
    return {
        card["name"] + plus
        for character in ALONE
        for card in own_cards(character)
        for plus in ("", "+")
        if card["cost"][0] != -2 and holds(character, card["name"] + plus)
    }


def both(names):
    return {name + plus for name in names.split(", ") for plus in ("", "+")}


def test_which_cards_are_innate():
    def innate(character, card):
        """Only an innate card can join a first hand that five bottled ones have filled."""
        return len(Scene(character, f"&Wound, _{card}").start["hand"]) > 5

    upgraded = "After Image, Infinite Blades, Chill, Hello World, Machine Learning, Storm"
    upgraded += ", Alpha, Battle Hymn, Establishment"
    expected = both("Backstab, Boot Sequence") | {f"{name}+" for name in upgraded.split(", ")}
    assert cards_for_which(innate) == expected


def test_which_cards_are_retained_and_which_ethereal():
    def after_a_turn(character, card):
        return Scene(character, f"&{card}, end").facts()

    retained = both("Crescendo, Tranquility, Flying Sleeves, Protect, Perseverance, Sands of Time")
    retained |= both("Windmill Strike, Miracle, Smite, Safety, Insight, Through Violence")
    retained |= {"Worship+", "Blasphemy+"}
    assert cards_for_which(lambda *card: after_a_turn(*card)["hand"] == "6") == retained
    ethereal = cards_for_which(lambda *card: "exhausted" in after_a_turn(*card))
    assert ethereal == {"Echo Form", "Deva Form"}


@pytest.mark.parametrize(
    ("character", "steps"),
    [
        ("silent", "&Grand Finale"),
        ("silent", "&Reflex, &Tactician, @Medical Kit, @Blue Candle, &Grand Finale, &Grand Finale"),
        ("watcher", "&Signature Move, &Signature Move+"),
    ],
)
def test_a_card_whose_condition_fails_cannot_be_played(character, steps):
    scene = Scene(character, steps)
    moves = [move.split() for move in scene.combat.legal() if move != "end"]
    assert {scene.start["hand"][int(move[1])] for move in moves} <= {"Wound"}


def made_by(character, steps, upgraded=False, seeds=200):
    """The rows of the cards that the steps add to the hand, and the scenes."""
    played = [Scene(character, steps, upgraded, seed=seed) for seed in range(seeds)]
    made = {card for scene in played for card in scene.combat.state()["hand"]} - {"Wound"}
    return [table("cards")[card] for card in made], played


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize(
    ("character", "card", "kind", "barred"),
    [
        ("silent", "Distraction", "Skill", "Alchemize"),
        ("defect", "White Noise", "Power", "Self Repair"),
    ],
)
def test_a_random_card_is_the_characters_own_and_free(character, card, kind, barred, upgraded):
    made, played = made_by(character, f"{card}^", upgraded)
    pool = [row for row in own_cards(character) if row["rarity"] not in ("Basic", "Special")]
    assert {row["name"] for row in made} == {row["name"] for row in pool if row["type"] == kind} - {
        barred
    }
    assert all(scene.combat.state()["costs"][-1] <= 0 for scene in played)
    assert played[0].changes().get("cost") == (None if upgraded else "1")
    assert played[0].changes()["exhausted"] == "1"


def test_hello_world_makes_commons_and_creative_ai_powers():
    made, _ = made_by("defect", "Hello World, end")
    assert {(row["character"], row["rarity"]) for row in made} == {("defect", "Common")}
    assert len(made) == 18
    made, _ = made_by("defect", "Creative AI, end")
    assert {(row["character"], row["type"]) for row in made} == {("defect", "Power")}


@pytest.mark.parametrize("upgraded", [False, True])
def test_foreign_influence_offers_attacks_of_every_colour(upgraded):
    made, played = made_by("watcher", "Foreign Influence^", upgraded)
    assert {row["type"] for row in made} == {"Attack"}
    assert {row["color"] for row in made} == {"Red", "Green", "Blue", "Purple", "Colourless"}
    assert not {row["name"] for row in made} & {"Feed", "Reaper", "Lesson Learned"}
    assert all(scene.combat.state()["costs"][-1] <= 0 for scene in played) == upgraded


@pytest.mark.parametrize("upgraded", [False, True])
def test_chaos_channels_any_orb(upgraded):
    played = [Scene("defect", "Chaos^", upgraded, seed=seed).changes() for seed in range(40)]
    orbs = [changes["orbs"].split(",") for changes in played]
    assert {len(each) for each in orbs} == {1 + upgraded}
    assert {each[-1] for each in orbs} == {"Lightning", "Frost", "Dark6", "Plasma"}
    assert played[0]["cost"] == "1"


def test_a_scry_shows_the_top_card_first_and_leaves_the_rest_in_order():
    scene = Scene("watcher", "&Third Eye, _Strike, _Defend, _Halt, _Protect")
    *_, third, second, first = scene.start["draw"]
    scene.combat.apply(f"play {scene.start['hand'].index('ThirdEye')}")
    assert scene.combat.state()["select"]["offer"] == [first, second, third]
    scene.combat.apply("pick_many 1")
    assert scene.combat.state()["draw"] == [scene.start["draw"][0], third, first]


@pytest.mark.parametrize("upgraded", [False, True])
def test_what_outlasts_the_fight(upgraded):
    def after(character, steps):
        return Scene(character, f"{steps}, Strike+, Strike+, Judgment+", upgraded).combat.after()

    assert after("defect", "Self Repair^")["hp"] == 200 + (7, 10)[upgraded]
    assert after("defect", "Genetic Algorithm^")["card_misc"] == {"0": 1 + (2, 3)[upgraded]}
    assert after("watcher", "Wish^, ?pick 1")["gold"] == (25, 30)[upgraded]
    assert after("silent", "Alchemize^")["potions"] != [None]
    assert after("silent", "Alchemize^, @Sozu")["potions"] == [None]


def test_lesson_learned_upgrades_a_card_of_the_deck_only_when_it_is_fatal():
    steps = "Crescendo+, Wheel Kick+, Lesson Learned+, &Defend"
    assert "Defend_P+1" in Scene("watcher", steps).combat.after()["deck"]
    steps = "Lesson Learned+, Strike+, Judgment+, &Defend"
    assert "Defend_P" in Scene("watcher", steps).combat.after()["deck"]


def test_a_corpse_explodes_for_its_max_hp():
    scene = Scene("silent", "Corpse Explosion, Slice+, Slice+, Judgment+, #Cultist and Chosen")
    assert scene.changes()["foe.hurt"] == str(scene.start["monsters"][0]["max_hp"])
