"""One spelling for each label."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.words import keys, matches, strings

MAX_REMEMBERED = 1000
_TRUTHS = strings(["False", "True"])


def canonical(texts: pa.Array, counts: np.ndarray) -> pa.Array:
    """For each text, the commonest among those that differ from it only in case or spacing."""
    folded = keys(texts)
    if len(texts) < 50 and pc.all(pc.is_in(folded, keys(_TRUTHS))).as_py():
        return as_known(texts, _TRUTHS)
    initials = pc.equal(pc.utf8_length(texts), 1)
    if len(texts) > 6 and initials.true_count and initials.false_count > initials.true_count:
        folded = pc.if_else(initials, texts, folded)  # symbols among words, such as s and S
    groups = folded.dictionary_encode()
    if len(groups.dictionary) == len(texts):
        return texts
    spellings = texts.dictionary_encode()
    spelling = spellings.indices.to_numpy()
    n_merged = len(spellings.dictionary) - len(groups.dictionary)
    if not n_merged or _case_matters(spellings.dictionary, len(groups.dictionary), n_merged):
        return texts
    group = groups.indices.to_numpy()
    order = np.lexsort((-np.bincount(spelling, counts)[spelling], group))
    _, first = np.unique(group[order], return_index=True)
    return texts.take(order[first][group])


def _case_matters(spellings: pa.Array, n_groups: int, n_merged: int) -> bool:
    """As in the genotypes AA, Aa and aa, codes from A to z, or keys such as a0Bx7 and a0bX7."""
    if matches(spellings, r"^\pL{1,4}$").all():
        doubled = pc.ascii_lower(spellings).to_pylist()
        if all(len(text) % 2 == 0 and text[::2] == text[1::2] for text in doubled):
            return n_merged >= 2 * n_groups
        return bool(matches(spellings, r"^.$").all()) and (n_groups == 1 or n_groups > 12)
    jumbled = matches(spellings, r"^[\w+/=-]*([a-z]\d*[A-Z].*\d|\d.*[a-z]\d*[A-Z])[\w+/=-]*$")
    return bool(jumbled.mean() > 0.3)


def as_known(texts: pa.Array, known: pa.Array) -> pa.Array:
    """Each text in its known spelling, if it has just one."""
    known_keys = keys(known)
    tally = pc.value_counts(known_keys)
    single = pc.is_in(known_keys, tally.field("values").filter(pc.equal(tally.field("counts"), 1)))
    found = known.filter(single).take(pc.index_in(keys(texts), known_keys.filter(single)))
    return pc.coalesce(found, texts)


def remembered(labels: pa.Array, counts: np.ndarray) -> tuple[str, ...]:
    """The labels that a rule keeps: all of a few, or the commonest repeated ones of many."""
    if len(labels) > MAX_REMEMBERED:
        labels, counts = labels.filter(counts > 1), counts[counts > 1]
    distinct = labels.dictionary_encode()
    totals = np.bincount(distinct.indices.to_numpy(), counts)
    kept = np.argsort(-totals, kind="stable")[:MAX_REMEMBERED]
    return tuple(sorted(distinct.dictionary.take(kept).to_pylist()))
