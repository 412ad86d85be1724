"""A column of text as codes and distinct values, so that each value is parsed once."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Cells:
    codes: np.ndarray
    texts: list[str]

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Cells":
        if not pa.types.is_dictionary(column.type):
            column = column.dictionary_encode()
        encoded = column.combine_chunks()
        texts = pc.fill_null(encoded.dictionary.cast(pa.string()), "").to_pylist()
        codes = pc.fill_null(encoded.indices.cast(pa.int32()), len(texts)).to_numpy()
        return cls(codes, tidied([*texts, ""])).rewrite(str)

    @classmethod
    def constant(cls, text: str, rows: int) -> "Cells":
        return cls(np.zeros(rows, np.int32), [text])

    def __getitem__(self, row: int) -> str:
        return self.texts[self.codes[row]]

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.codes[rows], self.texts)

    def used(self) -> list[str]:
        """The texts that some row has."""
        counts = np.bincount(self.codes, minlength=len(self.texts))
        return [self.texts[code] for code in np.flatnonzero(counts)]

    def each(self, function: Callable[[str], Any], dtype: type) -> np.ndarray:
        """The function's result for every row."""
        return np.array([function(text) for text in self.texts], dtype)[self.codes]

    def rewrite(self, function: Callable[[str], str]) -> "Cells":
        """Texts that become equal share a code."""
        distinct: dict[str, int] = {}
        new = [distinct.setdefault(function(text), len(distinct)) for text in self.texts]
        return Cells(np.array(new, np.int32)[self.codes], list(distinct))


def joined(parts: Sequence[Cells], separator: str) -> Cells:
    whole, *rest = parts
    for part in rest:
        size = len(part.texts)
        codes, pairs = pd.factorize(whole.codes.astype(np.int64) * size + part.codes)
        texts = [whole.texts[p // size] + separator + part.texts[p % size] for p in pairs.tolist()]
        whole = Cells(codes.astype(np.int32), texts)
    return whole


def tidy(text: str) -> str:
    """One spelling of what looks alike: no padding, control characters or loose accents."""
    text = unicodedata.normalize("NFC", text)
    if not text.isprintable():
        text = CONTROL.sub(" ", text.replace("\ufeff", ""))
    return " ".join(text.split())


def tidied(texts: list[str]) -> list[str]:
    """Most texts are tidy already, which one look at them all together shows."""
    whole = "|".join(texts)
    if tidy(whole) == whole and " |" not in whole and "| " not in whole:
        return texts
    return list(map(tidy, texts))
