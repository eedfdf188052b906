"""What a card or a unit does, as the figures of native/royale/env/profile.h.

They are read from the engine's table as the env is made, by field and never by a card's name. They
describe, and no rule depends on them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from _sparring_native import royale as native

Row = Mapping[str, Any]

MILLI, PERCENT = 1000, 100
#: The table's speed of a tile a second.
TILE_A_SECOND = 50
#: The engine's placement codes: on one's own side as a troop, and on any ground.
TROOP_PLACEMENT, ANYWHERE_PLACEMENTS = 0, (2, 4, 5)
#: Parts of a row that are not about what it does by itself.
SKIPPED = frozenset({"ability", "action_graph", "tables", "level_scaling", "raw"})
SPAWNERS = ("spawner", "interval_spawner", "life_state_spawner")


class Profiles:
    """`scale` takes the table's hitpoints and damage from level 1 to the usual level."""

    def __init__(self, table: Row, scale: float) -> None:
        self._table, self._scale = table, scale
        self.units: dict[str, Row] = dict(table["units"])
        for hero in table["hero_forms"]:
            self.units = dict(hero["tables"].get("units") or {}) | self.units

    def of_unit(self, name: str) -> list[float]:
        return _listed(self._body(self.units.get(name, {})))

    def of_card(self, row: Row, placement: int) -> list[float]:
        name, count = _brings(row)
        unit = self.units.get(name, {})
        unit = self.units.get(_part(unit, "spawn_pathfind").get("morph", ""), unit)
        figures = self._body(unit) | {"count": count, "anywhere": placement in ANYWHERE_PLACEMENTS}
        escort = _part(row, "second_summon")
        figures["escort_hitpoints"] = self._hitpoints(escort, escort.get("count"))
        if row.get("kind") == "spell" and placement != TROOP_PLACEMENT:
            return _listed(figures | self._blast(row) | _effects(row) | {"spell": 1})
        landing = _part(row, "deploy_projectile")
        landing = self._table["area_effect_objects"].get(row.get("deploy_area_effect"), landing)
        return _listed(figures | self._blast(landing))

    def _hitpoints(self, brought: Row, count: int | None) -> float:
        return _get(self.units.get(brought.get("character", ""), {}), "hitpoints") * (
            (count or 1) * self._scale
        )

    def _body(self, row: Row) -> dict[str, float]:
        if not row:
            return {}
        scale, raw, shot = self._scale, _part(row, "raw"), _part(row, "projectile")
        shot = self._table["projectiles"].get(raw.get("CustomFirstProjectile"), shot)
        burst = _part(shot, "spawn_projectile")
        hit = _get(row, "damage") or _get(shot, "damage")
        hit = hit or _get(burst, "damage") * (burst.get("spawn_count") or 1)
        # Of a scattered volley, about half hits.
        hits = raw.get("MultipleTargets") or (
            (raw.get("MultipleProjectiles") or 2) / 2 if shot.get("scatter") else 1
        )
        # One that dies as it strikes does so once.
        period = 1 if row.get("kamikaze") else (row.get("hit_speed_ms") or MILLI) / MILLI
        reaches = ("radius_milli", "projectile_radius_milli", "chained_hit_radius_milli")
        splash = max(_get(each, key) for each in (shot, burst) for key in reaches)
        spawner: Row = next((row[key] for key in SPAWNERS if row.get(key)), {})
        pause = max(
            _get(spawner, key) for key in ("pause_time_ms", "interval_ms", "spawn_interval_ms")
        )
        left = _part(row, "death_spawn")
        bomb = self.units.get(left.get("character", ""), {})
        hiding = ("idle_invisibility", "hides_when_not_attacking", "spawn_pathfind")
        charge = _get(_part(row, "charge"), "damage_special") or _get(_part(row, "dash"), "damage")
        return _effects(row) | {
            "hitpoints": _get(row, "hitpoints") * scale,
            "shield": _get(row, "shield_hitpoints") * scale,
            "count": 1,
            "damage_per_second": hit * hits * scale / period,
            "hit": hit * scale,
            "range": _get(row, "range_milli") / MILLI,
            "least_range": _get(row, "minimum_range_milli") / MILLI,
            "sight": _get(row, "sight_range_milli") / MILLI,
            "speed": _get(row, "speed") / TILE_A_SECOND,
            "splash": (_get(row, "area_damage_radius_milli") or splash) / MILLI,
            "flies": bool(row.get("flying_height")),
            "hits_air": bool(row.get("attacks_air")),
            "seeks_buildings": bool(row.get("target_only_buildings")),
            "building": not row.get("speed"),
            "lifetime": _get(row, "lifetime_ms") / MILLI,
            "ramped_damage_per_second": (
                _get(_part(row, "variable_damage"), "damage3") * scale / period
            ),
            "charge_damage": charge * scale,
            "kamikaze": bool(row.get("kamikaze")),
            "jumps": bool(row.get("jump") or row.get("hovering")),
            "hides": any(row.get(key) for key in hiding),
            "spawned_hitpoints_per_second": (
                self._hitpoints(spawner, spawner.get("number")) * MILLI / pause if pause else 0
            ),
            "death_damage": (_get(row, "death_damage") or _get(bomb, "death_damage")) * scale,
            "death_hitpoints": self._hitpoints(left, left.get("count")),
            "makes_elixir": bool(_part(row, "mana").get("collect_amount")),
        }

    def _blast(self, row: Row) -> dict[str, float]:
        parts, spell = list(_within(row)), _part(row, "spell")
        duration = _most(parts, "life_duration_ms") / MILLI
        key = "damage" if _most(parts, "damage") else "damage_per_second"
        hurts = max(parts, key=lambda part: _get(part, key))
        times = (spell.get("projectile_waves") or 1) if key == "damage" else duration
        damage = _get(hurts, key) * times * self._scale
        on_towers = _most(parts, "crown_tower_damage_per_hit") * duration * self._scale
        on_towers = on_towers or damage * _get(hurts, "crown_tower_damage_percent") / PERCENT
        radius = _get(spell, "radius_milli") or _get(row, "area_damage_radius_milli")
        hits_air = ("attacks_air", "hits_air", "aoe_to_air", "strike_area")
        return {
            "blast_radius": (radius or _most(parts, "radius_milli")) / MILLI,
            "blast_damage": damage,
            "blast_tower_damage": on_towers,
            "blast_hits_air": any(part.get(key) for part in parts for key in hits_air),
            "roll": _most(parts, "projectile_range_milli") / MILLI,
            "flight_speed": _get(_part(row, "projectile"), "speed") / TILE_A_SECOND,
            "duration": duration,
            # A spell that puts down a thing with no hitpoints leaves a boost behind.
            "helps": bool(_most(parts, "only_own_troops") or spell.get("summon")),
            "pulls": bool(_most(parts, "attract_percentage")),
        }


def _brings(card: Row) -> tuple[str, int]:
    """The unit that a card puts down, and how many."""
    if card.get("summon_character"):
        return card["summon_character"], card["count"]
    parts = list(_within(card))
    if timed := [part["spawn"] for part in parts if part.get("spawn_type") == "CharacterType"]:
        return timed[0], len(timed)
    for part in parts:
        if name := part.get("spawn_character") or part.get("character"):
            return name, part.get("spawn_character_count") or part.get("count") or 1
    return "", 0


def _effects(row: Row) -> dict[str, float]:
    """What it does to those that it hits."""
    parts = list(_within(row))
    stun = slow = 0.0
    for part in parts:
        buff = _part(part, "buff") or _part(part, "target_buff")
        lost = -(buff.get("speed_multiplier_raw") or 0) / PERCENT
        if lost >= 1:
            stun = max(stun, (_get(part, "buff_time_ms") or _get(part, "time_ms")) / MILLI)
        else:
            slow = max(slow, lost)
    return {"stun": stun, "slow": slow, "pushback": _most(parts, "pushback_milli") / MILLI}


def _within(value: Any) -> Iterator[Row]:
    """A row, and every table inside it."""
    if isinstance(value, dict):
        yield value
        value = [inner for key, inner in value.items() if key not in SKIPPED]
    if isinstance(value, list):
        for inner in value:
            if isinstance(inner, dict | list):
                yield from _within(inner)


def _part(row: Row, key: str) -> Row:
    found = row.get(key)
    return found if isinstance(found, dict) else {}


def _get(row: Row, key: str) -> float:
    return max(row.get(key) or 0, 0)


def _most(parts: list[Row], key: str) -> float:
    return max(_get(part, key) for part in parts)


def _listed(figures: Mapping[str, float]) -> list[float]:
    return [float(figures.get(name, 0)) for name, _ in native.profile_figures]
