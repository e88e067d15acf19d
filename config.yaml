# docs/workflow.md explains each key. Unknown keys are refused.
# Any value or section may be written {quick: ..., full: ...} to depend on the scale.

scale: quick
seed: 1
data_dir: null  # a folder of local copies of the public data; null downloads them when needed
