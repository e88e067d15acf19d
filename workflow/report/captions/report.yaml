title: Overview
pages:
  report: The whole report on one page, with its findings, every table and figure, and its provenance.
