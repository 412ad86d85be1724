"""Numbers as they are written: decimal commas, thousands marks and words for a gap."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from air_pipeline.files.sheets import TEXT

BATCH = 1_000_000
SMALL = 20_000  # cells
FEW = 1_000  # distinct texts. Small files repeat them, and Arrow compiles a pattern at every call.
PADDING = " \t\r\n\xa0\0"
NOTHING = np.zeros(0, int)
PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# 1.234 and 1,234 are each a thousand times more in one half of the world.
EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
WRITTEN_WITH = {
    ".": re.compile(r"[+-]?(?:\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+)(?:\.\d*)?(?:[eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(?:\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,\d*)?(?:[eE][+-]?\d+)?"),
}
SHOWS_MARK = {".": r"^[+-]?[\d, ]*\.\d+$", ",": r"^[+-]?[\d. ]*,\d+$"}


class Undecidable(Exception):
    """The cell at this index could have either decimal mark."""


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # of the columns, one after another
    worded: np.ndarray  # indices of the gaps that hold a word, such as "No data"
    garbled: np.ndarray  # indices of the gaps that hold digits, but no number
    halved: np.ndarray  # indices of cells such as "<2", which count as half that limit


def parse_numbers(
    columns: Sequence[pa.ChunkedArray],
    decimal: Callable[[set[str]], str | None],
    named: Mapping[str, float] | None = None,
) -> Numbers:
    """`decimal` is asked for the mark only if needed, with the marks that nearby cells show."""
    values = np.empty(sum(map(len, columns)))
    worded, garbled, halved, start = [NOTHING], [NOTHING], [NOTHING], 0
    for chunks in _batches(columns):
        try:
            part = _parse(chunks, decimal, named or {})
        except Undecidable as doubt:
            raise Undecidable(start + doubt.args[0]) from None
        values[start : start + len(part.values)] = part.values
        worded.append(start + part.worded)
        garbled.append(start + part.garbled)
        halved.append(start + part.halved)
        start += len(part.values)
    values[np.isinf(values)] = np.nan
    return Numbers(values, *map(np.concatenate, (worded, garbled, halved)))


def _batches(columns: Sequence[pa.ChunkedArray]) -> Iterator[list[pa.Array]]:
    """Many small columns are parsed at once, and a large one in parts."""
    batch, size = [], 0
    for chunk in (chunk for column in columns for chunk in column.chunks):
        batch.append(chunk)
        size += len(chunk)
        if size >= BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _parse(
    chunks: list[pa.Array], decimal: Callable[[set[str]], str | None], named: Mapping[str, float]
) -> Numbers:
    if all(chunk.type == pa.float64() or pa.types.is_integer(chunk.type) for chunk in chunks):
        parts = [chunk.to_numpy(zero_copy_only=False) for chunk in chunks]
        return Numbers(np.concatenate(parts), NOTHING, NOTHING, NOTHING)

    codes, texts = _distinct(chunks)
    values, either = _spellings(texts)
    mark = decimal(_marks(texts)) if either.any() and either[codes].any() else "."
    if mark is None:
        raise Undecidable(int(either[codes].argmax()))

    worded, garbled, halved = kinds = np.zeros((3, len(texts)), bool)
    used = np.zeros(len(texts), bool)
    used[codes] = True
    special = np.flatnonzero(used & (np.isnan(values) | (either & (mark == ","))))
    spelled = texts.take(special).to_pylist() if len(special) else []
    for index, text in zip(special, spelled, strict=True):
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
        values[index] = named.get(text.upper(), _number(text, mark))
        if text.startswith("<") and not np.isnan(limit := _number(text[1:].strip(), mark)):
            values[index], halved[index] = limit / 2, True
        if text and np.isnan(values[index]):
            has_digits = any(map(str.isdigit, text)) and not text.startswith("#")
            (garbled if has_digits else worded)[index] = True
    gaps = [np.flatnonzero(kind[codes]) if kind.any() else NOTHING for kind in kinds]
    return Numbers(values[codes], *gaps)


def _spellings(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The value of each text that is `PLAIN`, or NaN, and whether it is `EITHER`."""
    if len(texts) <= FEW:
        known = np.fromiter(map(_spelling, texts.to_pylist()), "f8,?", len(texts))
        return known["f0"], known["f1"]
    plain, values = _matches(texts, PLAIN), np.full(len(texts), np.nan)
    values[plain] = texts.filter(plain).cast(pa.float64()).to_numpy()
    return values, _matches(texts, EITHER)


@lru_cache(maxsize=2**16)
def _spelling(text: str) -> tuple[float, bool]:
    plain, either = (re.fullmatch(pattern, text, re.ASCII) for pattern in (PLAIN, EITHER))
    return float(text) if plain else np.nan, bool(either)


def marks_shown(columns: Sequence[pa.ChunkedArray]) -> set[str]:
    """The decimal marks of the numbers that can be read in only one way."""
    return {mark for chunks in _batches(columns) for mark in _marks(_distinct(chunks)[1])}


def _marks(texts: pa.Array) -> set[str]:
    clear = texts.filter(~_matches(texts, EITHER))
    return {mark for mark, pattern in SHOWS_MARK.items() if _matches(clear, pattern).any()}


def _number(text: str, first_choice: str) -> float:
    for mark in (first_choice, *WRITTEN_WITH):
        if WRITTEN_WITH[mark].fullmatch(text):
            try:
                return float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, "."))
            except ValueError:
                break
    return np.nan


def _distinct(chunks: list[pa.Array]) -> tuple[np.ndarray, pa.Array]:
    """Codes into the chunks' dictionaries laid end to end. Only small ones repay merging."""
    if sum(map(len, chunks)) <= SMALL and all(chunk.type == TEXT for chunk in chunks):
        merged = pa.concat_arrays(chunks) if len(chunks) > 1 else chunks[0]
        if not merged.null_count:
            return merged.indices.to_numpy(), pc.utf8_trim(merged.dictionary, PADDING)
    codes, texts, size = [np.zeros(0, np.int32)], [pa.array([""], pa.large_string())], 1
    for chunk in chunks:
        if not isinstance(chunk, pa.DictionaryArray):
            chunk = chunk.dictionary_encode()
        indices = chunk.indices
        if chunk.null_count:
            indices = pc.fill_null(indices.cast(pa.int32()), -size)
        codes.append(indices.to_numpy().astype(np.int32, copy=False) + size)
        texts.append(chunk.dictionary)
        size += len(texts[-1])
    runs = [pa.chunked_array(list(run)) for _, run in groupby(texts, key=lambda part: part.type)]
    whole = [chunk for run in runs for chunk in run.cast(pa.large_string()).chunks]
    trimmed = pc.utf8_trim(pc.fill_null(pa.concat_arrays(whole), ""), PADDING)
    return np.concatenate(codes), trimmed


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
