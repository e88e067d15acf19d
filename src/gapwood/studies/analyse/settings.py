"""The `analyse` section of config.yaml: one entry for each table."""

from gapwood.studies.section import Section


class Analysis(Section):
    data: str
