"""Which columns hold values: one per hour, one per variable or one per station."""

import re
from dataclasses import replace

from air_pipeline.errors import UserError
from air_pipeline.files.account import quote, some
from air_pipeline.files.companions import is_mass
from air_pipeline.files.dates import clock_of
from air_pipeline.files.headers import (
    NoTable,
    has_clock,
)
from air_pipeline.files.plan import Measure, Plan
from air_pipeline.files.sheets import NOT_THIS_ENCODING, Sheet
from air_pipeline.files.units import split_unit
from air_pipeline.files.vocabulary import (
    DERIVED,
    MENTION,
    TIME_ROLES,
    fold,
    mentioned,
    role_of,
    variable_of,
    words,
)

NOT_STATIONS = re.compile(r"|unnamed\d*|index|indexlevel\d+|no|id|row|total|max|notes?|comments?")
MEANS = ("mean", "average", "avg")
OTHER_POLLUTANTS = {"no", "nox", "nh3", "pm1", "benzene", "nitricoxide", "bc", "aqi", "h2s"}


def by_hour(plan: Plan, sheet: Sheet) -> list[Measure]:
    if has_clock(plan.heading, plan.roles["time"]):
        return []
    names = plan.heading.names
    clocks = {
        position: clock_of(split_unit(name)[0].strip(" ()[]"))
        for position, name in enumerate(names)
    }
    clocks = {p: c for p, c in clocks.items() if re.fullmatch(r"[012]?\d:\d\d(:00)?( ?[ap]m)?", c)}
    # Names such as 1 or H1 may as well be stations' ids, unless they make up a day.
    if len(clocks) < (2 if all(":" in names[position] for position in clocks) else 23):
        return []
    plan.shape = "a column per hour"
    variable = _sole_variable(plan, sheet)
    return [Measure(position, variable, hour=clock) for position, clock in clocks.items()]


def by_variable(plan: Plan, sheet: Sheet) -> list[Measure]:
    heading, roles = plan.heading, plan.roles
    found = {p: v for p, name in enumerate(heading.names) if (v := plan.variable_in(name))}
    if "station" in roles or found:
        for variable in {"pm25", "pm10"}.intersection(plan.wanted) - set(found.values()):
            near = [p for p, name in enumerate(heading.names) if _is_about(name, variable)]
            found |= dict.fromkeys(near if len(near) == 1 else [], variable)
    for variable in plan.wanted:
        if given := heading.named(plan.layout.columns.get(variable, ())):
            found = {p: v for p, v in found.items() if v != variable}
            found |= dict.fromkeys(given, variable)
    is_long = "variable" in roles and any(
        map(plan.variable_in, heading.cells(roles["variable"][0]))
    )
    if "station" not in roles and not is_long and _has_station_columns(plan, found):
        return []
    if "value" in roles and (is_long or not found):
        plan.shape = "a row per time and pollutant" if "variable" in roles else plan.shape
        return [Measure(roles["value"][0], _sole_variable(plan, sheet))]
    if is_long and "station" not in roles:
        return []
    if found:
        roles.pop("variable", None)
    measures = [Measure(position, variable) for position, variable in sorted(found.items())]
    repeats = len(set(found.values())) < len(found)
    above = next((row for row in reversed(heading.title) if any(row)), [])
    if repeats and "station" not in roles and sum(map(bool, above[1:])) > 1:
        groups = [next(filter(None, reversed(above[: m.position + 1])), "") for m in measures]
        if not plan.titled(0, "station", "name"):
            return [replace(m, station=group) for m, group in zip(measures, groups, strict=True)]
    return measures


def _is_about(name: str, variable: str) -> bool:
    """As "PM2.5 BAM" is, and "PM2.5 AQI" is not."""
    return mentioned(name) == {variable} and not DERIVED.search(name.lower())


def _has_station_columns(plan: Plan, found: dict[int, str]) -> bool:
    """Whether names such as Mean or CO only look like those of a column of values."""
    if plan.layout.pollutant and found:
        return plan.layout.pollutant not in found.values()
    names = plan.heading.names
    taken = {position for positions in plan.roles.values() for position in positions}
    unknown = [
        n for p, n in enumerate(names) if n and p not in taken and not DERIVED.search(n.lower())
    ]
    value = [fold(names[position]) for position in plan.roles.get("value", [])]
    return not found and len(unknown) > 1 and any(name in MEANS for name in value)


def plainest_of(plan: Plan, measures: list[Measure]) -> list[Measure]:
    """Columns of one name are instruments. But of pm25 and pm25_raw, only the first is read."""
    if plan.shape.startswith("a column per"):
        return measures
    given = {p for names in plan.layout.columns.values() for p in plan.heading.named(names)}
    names = {m: fold(split_unit(plan.heading.names[m.position])[0]) for m in measures}
    plainest: dict[tuple[str, str], str] = {}
    for measure in sorted(measures, key=lambda measure: len(names[measure])):
        plainest.setdefault((measure.variable, measure.station), names[measure])
    return [
        m for m in measures if m.position in given or names[m] == plainest[m.variable, m.station]
    ]


def by_station(plan: Plan, sheet: Sheet) -> list[Measure]:
    heading = plan.heading
    taken = {position for positions in plan.roles.values() for position in positions}
    free = {
        position: name
        for position, name in enumerate(heading.names)
        if position not in taken and role_of(name)[0] not in (*TIME_ROLES, "flag", "unit")
    }
    others = [n for n in free.values() if variable_of(n) or fold(n) in OTHER_POLLUTANTS - {"no"}]
    others = [] if plan.layout.pollutant else others
    free = {p: name for p, name in free.items() if not NOT_STATIONS.fullmatch(fold(name))}
    if only := set(plan.layout.only):
        free = {position: name for position, name in free.items() if name in only}
        if not free:
            raise NoTable(f"{sheet} has no column for {some(map(quote, plan.layout.only))}.")
    if any("\ufffd" in name for name in free.values()):
        raise UserError(f"{sheet.at(heading.start)} has garbled letters. {NOT_THIS_ENCODING}")
    labelled = {p: MENTION.search(name) for p, name in free.items() if MENTION.search(name)}
    if all(found and found.lastgroup == "co" for found in labelled.values()):
        labelled = labelled if len(labelled) == len(free) > 1 else {}  # as in "Kerry Co"
    is_derived = bool(labelled) and all(DERIVED.search(free[p].lower()) for p in labelled)
    if "station" in plan.roles or others or is_derived or not free or "pm25" not in plan.wanted:
        is_other_table = not labelled and len(others) >= min(2, max(len(free), 1))
        raise (NoTable if is_other_table else UserError)(
            f"{sheet.at(heading.start)}: no column is known to hold {plan.wanted[0]} or the like, "
            f"among {some(map(quote, heading.names))}. Name it: --column {plan.wanted[0]}=NAME."
        )
    plan.shape = "a column per station"
    if labelled:
        return [
            Measure(
                position,
                found.lastgroup or "",
                MENTION.sub("", _unitless(free[position])).strip(" _-:.,"),
            )
            for position, found in labelled.items()
            if found and not DERIVED.search(free[position].lower())
        ]
    variable = _sole_variable(plan, sheet)
    return [Measure(position, variable, _unitless(name)) for position, name in free.items()]


def _unitless(name: str) -> str:
    return re.sub(r"[(\[][^()]*[)\]]", lambda m: "" if is_mass(m[0]) else m[0], name).strip()


def _sole_variable(plan: Plan, sheet: Sheet) -> str:
    """What a table holds whose columns do not say: '' if its rows do."""
    if "variable" in plan.roles:
        return ""
    name = sheet.member.name
    title = " ".join(cell for row in plan.heading.title for cell in row[:3])
    for text in (sheet.tab, title, name.stem, name.parent.name):
        found = mentioned(text)
        if found == {"co"} and plan.layout.pollutant and fold(text) != "co":
            continue  # as in "Denver, CO"
        if len(found) == 1:
            return found.pop()
        if len(found) > 1 and not plan.layout.pollutant and text != name.parent.name:
            raise UserError(
                f"{sheet} could hold {' or '.join(sorted(found))}. Say which with --pollutant."
            )
    if plan.layout.pollutant:
        return plan.layout.pollutant
    said = {*words(sheet.tab), *words(name.stem)}
    if (
        "pm25" not in plan.wanted
        or any(map(variable_of, said - {"at", "fine"}))
        or said & (OTHER_POLLUTANTS - {"no", "aqi"})
    ):
        raise NoTable(
            f"{sheet} does not seem to hold {plan.wanted[0]}. If it does, use --pollutant."
        )
    plan.assumed = True
    return "pm25"
