"""A column of labels: which texts are gaps, and which are spellings of one label."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading import words
from gapwood.table.reading.cells import AS_GAP, AS_TEXT, MANY_TEXTS, Cells
from gapwood.table.reading.words import are_gaps, keys, matches, strings

KEPT_APART = "Labels that differ only in letter case were kept apart"
_MAX_LABELS = 1000
# Beside these, NA is North America or Namibia. None of them is also a state of the USA.
_PLACES = r"^(EU|AF|OC|SA|EMEA|APAC|APJ|LATAM|US|GB|UK|FR|ZA|BW|AO|ZM|CN|JP|BR|AU)$"


def read_labels(cells: Cells) -> None:
    rule, texts = cells.rule, cells.texts
    absent = cells.declared | words.among(texts, [""])
    if not (rule.is_text or cells.are_keys or (cells.context.is_declared and not cells.is_new)):
        absent |= _usual_gaps(cells, absent)
    cells.mark_gaps(absent & ~words.among(texts, rule.labels))
    if not cells.present.any() and not cells.is_new:
        cells.values, cells.rule = np.full(len(cells.rows), np.nan), replace(rule, kind="empty")
        return
    texts = texts if rule.is_text else _respelled(cells)
    if cells.as_typed is None and not cells.is_new and len(cells.texts.unique()) < len(texts):
        cells.note("Labels that differ only in spaces around them were joined.")
    if texts is not cells.texts or not cells.present.all() or cells.as_typed is None:
        cells.as_typed = pc.if_else(cells.present, texts, None).take(cells.codes)
    cells.values = cells.as_typed.to_pandas()
    if not cells.is_new:
        kept = np.flatnonzero(cells.present & (not rule.is_code))
        if len(kept) > _MAX_LABELS:  # a rule keeps the commonest of those that repeat
            kept = kept[(counts := cells.counts())[kept] > 1]
            kept = kept[np.argsort(-counts[kept], kind="stable")[:_MAX_LABELS]]
        cells.amend(kind="label", labels=tuple(sorted(set(texts.take(kept).to_pylist()))))
        # The estimators convert ISO dates, and text of many numbers, unless it is a category.
        numeric = matches(texts.take(kept), r"^[-+]?[1-9]\d*(\.\d*)?$|^-?0\.\d+$")
        if numeric.sum() > 15 or matches(texts[:_MAX_LABELS], r"^\d{4}-\d\d(-|$)").any():
            cells.values = cells.values.astype("category")


def _usual_gaps(cells: Cells, absent: np.ndarray) -> np.ndarray:
    """The usual spellings of a gap, but for those that the other labels show to be labels."""
    usual = are_gaps(cells.texts, words.WORDS_FOR_GAPS * cells.rule.is_code) & ~absent
    if not usual.any():
        return usual
    others = strings(cells.rule.labels) if cells.is_new else cells.texts.filter(~(usual | absent))
    real = "Na|Nan"  # sodium, and a name
    if "NA" not in cells.context.gaps and not cells.is_new and matches(others, _PLACES).any():
        real += "|NA"
    if matches(others, r"^[+±]|[-+]$").any() or (len(others) == 1 and not cells.is_new):
        real += f"|{words.DASHES}"
    kept = usual & matches(cells.texts, f"^({real})$")
    cells.tell(kept, f"{{}} was kept as a label. If a gap, {AS_GAP}.", "NA" not in real)
    return usual & ~kept


def _respelled(cells: Cells) -> pa.Array:
    """Labels stay as typed, but for other spellings of a word or of a known label."""
    texts, known = cells.texts, cells.rule.labels
    if not cells.is_new:
        return texts if cells.given.kind == "label" or len(texts) > MANY_TEXTS else _joined(cells)
    if not known:
        return texts
    own = pd.Series(keys(texts.to_pylist()))
    spelling = pd.Series(known, keys(known))
    found = own.map(spelling[~spelling.index.duplicated(keep=False)])
    changed = found.notna().to_numpy() & ~words.among(texts, known) & cells.present
    cells.tell(changed, "As spelled in training, {}.", known == ("False", "True"), found)
    return pc.coalesce(strings(found.to_numpy(object, na_value=None)), texts)


def _joined(cells: Cells) -> pa.Array:
    """Each label in its commonest spelling, where the spellings cannot be different codes."""
    if len(cells.texts) < 50 and not cells.is_text and cells.are_all("(?i)^(true|false)$"):
        return pc.utf8_capitalize(cells.texts)
    folded = pc.utf8_lower(pc.utf8_normalize(cells.texts, "NFKD"))
    folded = pc.utf8_rtrim(pc.replace_substring(folded, " ", ""), ".")
    groups = folded.dictionary_encode().indices.to_numpy()
    if not (twins := cells.present & (np.bincount(groups)[groups] > 1)).any():
        return cells.texts
    texts, counts, by_key = np.array(cells.texts), cells.counts(), dict[str, list[int]]()
    for at in sorted(np.flatnonzero(twins), key=lambda at: -counts[at]):
        by_key.setdefault(keys([texts[at]])[0], []).append(int(at))
    usual, apart, are_answers = texts.copy(), np.zeros_like(twins), cells.are_all(words.ANSWERS)
    for key, own in by_key.items():
        is_one = words.is_mere_spelling(key, texts[own], are_answers)
        usual[own], apart[own] = texts[own[0] if is_one else own], not is_one
    note = f"Spellings of one label were joined: {{}}. To keep them apart, {AS_TEXT}."
    cells.tell(usual != texts, note, as_=usual)
    cells.tell(apart, f"{KEPT_APART}, such as {{}}.")
    return strings(usual)
