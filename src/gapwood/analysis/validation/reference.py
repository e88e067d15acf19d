"""What a study keeps in its model file, so that the model can be validated later."""

from dataclasses import replace

from gapwood.analysis.explanation import Explained
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.report.checks import subgroups
from gapwood.analysis.saved_study import Reference
from gapwood.core.outcomes import Family
from gapwood.core.outcomes.validation import discrimination
from gapwood.table.reading import ColumnRule, Reading

PROTECTED = "protected "
"""How the role of a protected column starts. Its name follows, since there may be several."""


def study_reference(data: Prepared, explained: Explained, family: Family) -> Reference:
    design, rows = data.design, data.tested
    read = {"target": design.target} | design.roles
    reading = Reading.from_dict(design.reading)
    rules = reading.for_columns(read.values()).columns
    # A rule holds its column's labels, and these may name people.
    named = {"group": design.group, "time": design.time}
    columns = {role: ColumnRule(name, "empty") for role, name in named.items() if name}
    for rule in reading.for_columns(design.protected).columns:
        shown = subgroups(data.frame[rule.name]).categories
        labels = tuple(label for label in rule.labels if label in shown)
        columns[PROTECTED + rule.name] = replace(rule, labels=labels)
    statuses = []
    if design.event is not None:
        event = design.event[0]
        statuses = [event, *(label for label in design.classes or () if label != event)]
    truth = replace(data.target.take(rows), groups=data.clusters[rows])
    value, lower, upper = next(iter(discrimination(family, explained.mean[rows], truth).values()))
    return Reference(
        columns | dict(zip(read, rules, strict=True)),
        tuple(statuses),
        family.horizon,
        (float(value), float(lower), float(upper)),
        tuple(sorted(design.private)),
    )
