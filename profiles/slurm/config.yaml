# Each job goes to Slurm with the threads, memory and time that its rule declares.
# docs/clusters.md says how to add a partition and an account.
executor: slurm
jobs: 50
cores: 400
max-threads: 8 # for the rules that take every core; no more than a node has
latency-wait: 60 # for a shared file system to show a job's outputs
rerun-incomplete: true
slurm-status-command: squeue # sacct needs an accounting database
slurm-init-seconds-before-status-checks: 10
