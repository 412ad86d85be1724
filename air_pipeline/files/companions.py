"""What a column of values takes from around it: its station, unit and flag."""

import re
from dataclasses import replace

from air_pipeline.files.plan import Measure, Plan
from air_pipeline.files.units import split_unit
from air_pipeline.files.vocabulary import (
    FILLER,
    MENTION,
    fold,
    mentioned,
    role_of,
)


def completed(plan: Plan, measure: Measure) -> Measure:
    station = measure.station
    if not station and "station" not in plan.roles:
        station = plan.titled(measure.position, "station") or plan.titled(measure.position, "name")
    return replace(
        measure,
        station=station,
        unit=_stated_unit(plan, measure),
        unit_column=_companion(plan, measure, "unit"),
        flag_column=_companion(plan, measure, "flag"),
    )


def is_mass(text: str) -> bool:
    return split_unit(text)[1].endswith(("/m³", "ppb", "ppm"))


def _stated_unit(plan: Plan, measure: Measure) -> str:
    """The unit in the column's name, in a row of units below it, or in the title."""
    name, first = plan.heading.names[measure.position], plan.heading.below[0]
    is_label = bool(measure.station or measure.hour)
    if (unit := split_unit(name)[1]) and (is_mass(name) or not is_label):
        return unit
    if measure.position < len(first) and not first[measure.position][:1].isdigit():
        rest, unit = split_unit(first[measure.position])
        if unit and not fold(rest):
            return unit
    if is_label or len(plan.measures) == 1:
        stated = {split_unit(c)[1] for row in plan.heading.title for c in row[:3] if is_mass(c)}
        return stated.pop() if len(stated) == 1 else ""
    return ""


def _companion(plan: Plan, measure: Measure, role: str) -> int | None:
    """A measure's own unit or flag bears its name or follows it. Else the table's applies."""
    names, shared = plan.heading.names, plan.roles.get(role)
    if shared and (role in plan.layout.columns or len(plan.measures) == 1):
        return shared[0]
    if measure.variable and not (measure.station or measure.hour):
        for position, name in enumerate(names):
            rest = FILLER.sub("", MENTION.sub("", name))
            if role_of(rest)[0] == role and mentioned(name) == {measure.variable}:
                return position
    for position in range(measure.position + 1, min(measure.position + 3, len(names))):
        is_hourly_flag = measure.hour and re.fullmatch(r"[VF]\d\d", names[position])
        found = "flag" if is_hourly_flag else role_of(names[position])[0]
        if found == role:
            return position
        if found not in ("unit", "flag"):
            break
    return shared[0] if shared and _is_shared(plan, role) else None


def _is_shared(plan: Plan, role: str) -> bool:
    """Whether the table has one such column for all its measures."""
    if role == "unit" and len({measure.variable for measure in plan.measures}) > 1:
        return False
    return sum(role_of(name)[0] == role for name in plan.heading.names[:200]) == 1
