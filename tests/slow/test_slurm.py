import os
import re
from pathlib import Path

from runs import overruns, receipts_of


def test_slurm_gives_the_tables_of_a_local_run(bench, reference):
    bench.needs("slurmctld", "slurmd", "munged", "ip")
    assert os.geteuid() == 0, "Slurm's daemons need root."
    folder, logs = bench.empty("slurm"), bench.empty("slurm-logs")
    options = ["--profile", "profiles/slurm", "--max-threads", "2"]
    options += ["--slurm-init-seconds-before-status-checks", "1"]
    options += ["--max-status-checks-per-second", "10"]
    bench.call(Path(__file__).with_name("with_slurm.sh"), logs, *bench.snakemake(folder, *options))
    bench.assert_complete(folder)
    bench.assert_same(folder)
    assert overruns(folder) == []

    pattern = r"JobState=(\w+) .*TimeLimit=(\d+) .*Tres=cpu=(\d+),mem=(\d+)([MG])"
    granted = [
        (state, int(minutes), int(cores), int(memory) * (1024 if unit == "G" else 1))
        for state, minutes, cores, memory, unit in re.findall(
            pattern, (logs / "jobs.txt").read_text()
        )
    ]
    declared = [
        ("COMPLETED", job["runtime"], job["threads"], job["mem_mb"]) for job in receipts_of(folder)
    ]
    assert sorted(granted) == sorted(declared)
    print(f"Slurm ran {len(granted)} jobs, each with the limits that its rule declares")
