# A name may be a regular expression. `timings` lists the tables that hold measured time, and
# `timed_claims` finds such rows of a scoreboard: reruns are compared without them.
title: Overview
pages:
  report: The whole report on one page, with the theses, every table and figure, and its provenance.
tables:
  theses: Each paper's theses, with their verdicts and evidence.
