"""Making a table's plan: a layout's description, completed from the header."""

import re
from collections.abc import Sequence

from air_pipeline.errors import UserError
from air_pipeline.files.companions import completed
from air_pipeline.files.dates import is_dated
from air_pipeline.files.formats import format_of
from air_pipeline.files.headers import (
    GLANCE,
    NoTable,
    find_heading,
    time_columns,
)
from air_pipeline.files.limits import require_within
from air_pipeline.files.measures import (
    by_hour,
    by_station,
    by_variable,
    plainest_of,
)
from air_pipeline.files.plan import Plan
from air_pipeline.files.sheets import Sheet
from air_pipeline.files.vocabulary import (
    WEAK_IDS,
    fold,
    variable_of,
)
from air_pipeline.networks.files import OFFSET, ROLES, TableLayout
from air_pipeline.variables import POLLUTANTS

STATED_ZONE = re.compile(r"(?:utc|gmt)(?: ?[+-]\d\d?(?::?\d\d)?)?", re.IGNORECASE)
HOUR_ENDING = re.compile(r"(?:hour|time|period)[ _-]?ending|end of (?:the )?hour", re.IGNORECASE)
METHODS = ("method", "methodcode", "instrumenttype", "channel")


def plan_for(sheet: Sheet, given: TableLayout, wanted: Sequence[str]) -> Plan:
    heading, known = find_heading(sheet, given)
    require_within("columns", len(heading.names), str(sheet), "Split the file.")
    known = known or format_of(heading.names, heading.title)
    plan = Plan(heading, given.over(known.layout) if known else given, wanted, known)
    if not heading.below:
        raise NoTable(f"{sheet} has no rows below its header.")
    _assign_roles(plan, sheet)
    _state_time_rules(plan)
    plan.measures = by_hour(plan, sheet) or by_variable(plan, sheet) or by_station(plan, sheet)
    plan.measures = plainest_of(plan, [completed(plan, measure) for measure in plan.measures])
    for role in ("unit", "flag", "value"):
        plan.roles.pop(role, None)
    return plan


def _assign_roles(plan: Plan, sheet: Sheet) -> None:
    heading, roles = plan.heading, plan.roles
    given = {role: heading.named(plan.layout.columns.get(role, ())) for role in ROLES}
    taken = {p for names in plan.layout.columns.values() for p in heading.named(names)}
    is_weather = "pm25" not in plan.wanted
    for role in (role for role in ROLES if role != "issued" or is_weather):
        if found := given[role] or [p for p in heading.with_role(role) if p not in taken][:1]:
            roles[role] = found
    if not given["time"]:
        start, end = time_columns(heading)
        roles |= {"time": start or end, "end": given["end"] or (end if start else [])}
        if end and not start:
            plan.layout = plan.layout.over(TableLayout(hour_ending=True))
    elif not given["end"]:
        roles["end"] = []
    if not roles["time"]:
        raise UserError(f"{sheet} has no column of dates. Name it with --column time=NAME.")
    if ("latitude" in roles) != ("longitude" in roles):  # a station may be called Long
        roles.pop("latitude" if "latitude" in roles else "longitude")
    if "value" in roles and "variable" not in roles:
        for position in range(min(len(heading.names), GLANCE)):
            cells = (cell for cell in heading.cells(position) if not cell.isdigit())
            if any(variable_of(cell) in POLLUTANTS and cell != "CO" for cell in cells):
                roles.setdefault("variable", [position])
    if "station" not in roles:
        sensors = [p for p in roles.get("instrument", []) if fold(heading.names[p]) not in METHODS]
        if stand_in := roles.get("name") or sensors or _weak_id(plan):
            roles["station"] = stand_in
        if stand_in == sensors != []:
            del roles["instrument"]


def _weak_id(plan: Plan) -> list[int]:
    """A column such as "id" names stations only if it, or the time, comes back."""
    heading = plan.heading
    times = list(zip(*map(heading.cells, plan.roles["time"]), strict=False))
    for name in WEAK_IDS:
        for position in heading.named((name,)):
            ids = heading.cells(position)
            is_word = not all(re.fullmatch(r"[\d.,]+", cell) for cell in ids)
            repeats = len(set(ids)) < len(ids) or len(set(times)) < len(times)
            if is_word or (repeats and name != "city"):
                return [position]
    return []


def _state_time_rules(plan: Plan) -> None:
    """Take the zone and the meaning of the labels from the header, or else from the title."""
    first = plan.heading.below[0]
    units = [first[p] for p in plan.roles["time"] if p < len(first) and not is_dated(first[p])]
    title = [" ".join(row) for row in plan.heading.title]
    # "Exported at 10:00 UTC" says nothing of the readings.
    rules = [line for line in title if not re.search(r"(?<![+\-\d])\d\d?:\d\d", line)]
    for text in (*plan.time_names(), *(u for u in units if STATED_ZONE.match(u)), *rules):
        zone = STATED_ZONE.search(text)
        if zone and not re.search(r"offset", text, re.IGNORECASE):
            name = zone[0].upper() if OFFSET.fullmatch(zone[0]) else "UTC"
            plan.layout = plan.layout.over(TableLayout(timezone=name))
    if any(map(HOUR_ENDING.search, (*plan.time_names(), *title))):
        plan.layout = plan.layout.over(TableLayout(hour_ending=True))
