"""The measured values of a table: parsed, rid of flagged ones, and in the project's units."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from air_pipeline.errors import UserError
from air_pipeline.files.account import Account, quote, some
from air_pipeline.files.cells import Cells
from air_pipeline.files.numbers import Undecidable, marks_shown, parse_numbers
from air_pipeline.files.plan import Measure, Plan
from air_pipeline.files.sheets import NOT_THIS_ENCODING, Sheet
from air_pipeline.files.units import DEGREES, FACTORS, ZEROS, own_unit, split_unit
from air_pipeline.files.vocabulary import fold, words
from air_pipeline.quality.flags import SENTINELS
from air_pipeline.quality.weather import POSSIBLE

MOST_GARBLED = 0.1
GOOD = "v p r valid ok good verified ratified provisional unverified preliminary validated normal "
GOOD += "pass passed raw final active online"
BAD = "i s m x invalid missing suspect bad rejected error fail failed fault calibration calib cal "
BAD += "maintenance offline void"
YES, NO = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
# A median outside these means that the values are in another unit than the project's.
USUAL = POSSIBLE | {"co": (-np.inf, 50.0), "temperature": (-70, 45)}


@dataclass(frozen=True)
class Table:
    """The rows of a sheet that hold readings."""

    sheet: Sheet
    plan: Plan
    columns: Mapping[int, pa.ChunkedArray]
    numbers: np.ndarray

    @cached_property
    def marks(self) -> set[str]:
        return marks_shown([self.columns[measure.position] for measure in self.plan.measures])

    def at(self, index: int) -> str:
        return self.sheet.at(self.numbers[index % len(self.numbers)])

    def cells(self, position: int) -> Cells:
        return Cells.of(self.columns[position])

    def only(self, rows: np.ndarray) -> "Table":
        if rows.all():
            return self
        whole = pa.Table.from_arrays([*self.columns.values()], [*map(str, self.columns)])
        columns = dict(zip(self.columns, whole.filter(pa.array(rows)).columns, strict=True))
        return Table(self.sheet, self.plan, columns, self.numbers[rows])


def read_values(
    table: Table, measures: Sequence[Measure], variables: Cells, account: Account
) -> np.ndarray:
    """A (measure, row) array. `variables` gives each row's variable."""
    values = _numbers(table, measures, account).reshape(len(measures), -1)
    treatments: dict[tuple[str, int | None, int | None], list[int]] = {}
    for index, m in enumerate(measures):
        treatments.setdefault((m.unit, m.unit_column, m.flag_column), []).append(index)
    for (unit, unit_column, flag_column), chosen in treatments.items():
        block = values if len(treatments) == 1 else values[chosen]
        units = None if unit_column is None else table.cells(unit_column)
        if flag_column is not None:
            flags = table.cells(flag_column)
            _blank_flagged(table, block, flags, flag_column, account)
            units = units or flags.rewrite(lambda text: split_unit(text)[1])  # as in "V ugm-3"
        _convert(table, block, variables, units or Cells.constant("", 1), unit, account)
        if block is not values:
            values[chosen] = block
    return values


def _numbers(table: Table, measures: Sequence[Measure], account: Account) -> np.ndarray:
    columns, layout = [table.columns[m.position] for m in measures], table.plan.layout

    def cell(index: int) -> str:
        column, row = divmod(int(index), len(table.numbers))
        return quote(str(columns[column][row].as_py()))

    @cache
    def has_commas() -> bool:
        chunks = (chunk for column in columns for chunk in column.chunks)
        texts = (getattr(chunk, "dictionary", chunk).cast(pa.string()) for chunk in chunks)
        return any(pc.any(pc.match_substring(part, ",")).as_py() for part in texts)

    def decimal(shown: set[str]) -> str | None:
        if layout.decimal:
            return layout.decimal
        if len(shown := shown or table.marks) == 1:
            return next(iter(shown))
        return None if table.sheet.separator == ";" or has_commas() else "."

    is_wind = any(measure.variable in ("wind_direction", "") for measure in measures)
    try:
        parsed = parse_numbers(columns, decimal, DEGREES if is_wind else None)
    except Undecidable as doubt:
        raise UserError(
            f"{table.at(doubt.args[0])}: {cell(doubt.args[0])} could have a decimal mark or a "
            "thousands mark. Say which is the decimal one: --decimal . or --decimal ,"
        ) from None
    if len(parsed.halved):
        account.note("detection limit", "a value such as '<2' is taken as half that limit")
    garbled, worded = parsed.garbled, parsed.worded
    if len(garbled):
        if len(garbled) > MOST_GARBLED * np.count_nonzero(~np.isnan(parsed.values)):
            raise UserError(
                f"{table.at(garbled[0])}: {cell(garbled[0])} is not a number. Correct or empty "
                f"such cells ({len(garbled):,} in all)."
            )
        account.drop("not a number", len(garbled), f"{cell(garbled[0])} in {table.at(garbled[0])}")
    if len(worded):
        account.drop("word for a gap", len(worded), f"{cell(worded[0])} in {table.at(worded[0])}")
    return parsed.values


def _blank_flagged(
    table: Table, block: np.ndarray, flags: Cells, column: int, account: Account
) -> None:
    name, valid = table.plan.heading.names[column], table.plan.layout.valid_flags
    measured = ~np.isnan(block).all(axis=0)
    verdicts = {text: _verdict(text, name, valid) for text in flags.take(measured).used()}
    unknown = [text for text, verdict in verdicts.items() if verdict is None]
    if unknown and len(verdicts) > 1:
        row = int((flags.each(unknown[0].__eq__, bool) & measured).argmax())
        raise UserError(
            f"{table.at(row)}: does {quote(unknown[0])} in {quote(name)} mark a valid reading? "
            f"Of {some(map(quote, verdicts))}, list the valid ones with --valid-flags."
        )
    bad = flags.each(lambda text: verdicts.get(text) is False, bool)
    if bad.any():
        first = int(bad.argmax())
        where = f"{quote(flags[first])} in {table.at(first)}"
        account.drop("flagged invalid", np.count_nonzero(~np.isnan(block[:, bad])), where)
        block[:, bad] = np.nan


def _verdict(flag: str, column: str, valid: Sequence[str]) -> bool | None:
    rest, unit = split_unit(flag) if " " in flag else (flag, "")
    code = rest.split()[0] if unit and rest.split() else flag.removesuffix(".0")
    if not flag:
        return True
    if valid:
        return code.casefold() in (text.casefold() for text in valid)
    word = fold(code)
    if word in GOOD.split() or word in BAD.split():
        return word in GOOD.split()
    if unit and word == "n":  # UK-AIR's "not verified"
        return True
    if any(part in ("valid", "validity", "isvalid") for part in words(column)) or re.fullmatch(
        r"V\d\d", column
    ):
        return False if code.startswith("-") or word in NO else (word in YES or None)
    return True if word in ("0", "false") and "flag" in fold(column) else None


def _convert(
    table: Table, block: np.ndarray, variables: Cells, units: Cells, headed: str, account: Account
) -> None:
    kinds = variables.codes * len(units.texts) + units.codes
    for kind in np.flatnonzero(np.bincount(kinds)):
        variable, cell = (
            variables.texts[kind // len(units.texts)],
            units.texts[kind % len(units.texts)],
        )
        rows = slice(None) if len(kinds) == 1 else kinds == kind
        values = block[:, rows]
        if np.isnan(values).all():
            continue
        where = table.at(int((kinds == kind).argmax()))
        spelled = cell or headed or table.plan.layout.units.get(variable, "")
        unit = spelled if spelled in FACTORS[variable] else split_unit(spelled)[1]
        if not spelled:
            _require_usual(values, variable, str(table.sheet))
            account.note("units", f"{variable} taken as {own_unit(variable)}")
            continue
        if unit not in FACTORS[variable]:
            given = table.plan.layout.units.get(variable, "")
            unit = given if given in FACTORS[variable] else split_unit(given)[1]
        if unit not in FACTORS[variable]:
            fix = f"Give one of {', '.join(FACTORS[variable])} with --unit {variable}=UNIT."
            fix = NOT_THIS_ENCODING if "\ufffd" in spelled else fix
            raise UserError(f"{where}: {quote(spelled)} is not a unit of {variable}. {fix}")
        factor, zero = FACTORS[variable][unit], ZEROS.get(unit, 0.0)
        if (factor, zero) == (1, 0):
            account.note("units", f"{variable} in {own_unit(variable)}")
            continue
        account.note("units", f"{variable} converted from {unit} to {own_unit(variable)}")
        # A code for "missing" must still be one afterwards.
        converted = np.round((values - zero) * factor, 6)
        block[:, rows] = np.where(np.isin(values, SENTINELS), values, converted)


def _require_usual(values: np.ndarray, variable: str, where: str) -> None:
    if variable in USUAL and len(FACTORS[variable]) > 1:
        sample = values[:, :: 1 + values.shape[1] // 10_000]
        sample = sample[~np.isnan(sample) & ~np.isin(sample, SENTINELS)]
        low, high = USUAL[variable]
        if len(sample) and not low <= (median := np.median(sample)) <= high:
            raise UserError(
                f"{where}: {variable} has no unit, and is about {median:g}, so not in "
                f"{own_unit(variable)}. Give one of {', '.join(FACTORS[variable])} with "
                f"--unit {variable}=UNIT."
            )
