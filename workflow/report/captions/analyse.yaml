title: Your own tables
pages:
  report: The study of one table under `analyse` in config.yaml, with its findings first.
