#!/usr/bin/env bash
# usage: with_slurm.sh FOLDER COMMAND...
# Runs COMMAND beside a one-node Slurm, whose logs go to FOLDER. Slurm and munge get namespaces of
# their own: loopback is their only network, the machine's /etc/slurm and /run stay as they are,
# and all of their processes end with COMMAND.
set -euo pipefail
if [ $$ -ne 1 ]; then
  exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi
logs=$1
shift

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, Slurm cannot look up any name
hostname localhost
mount -t tmpfs -o mode=755 none /run
mount -t tmpfs -o mode=755 none /etc/slurm
mkdir -p "$logs" /run/munge /run/slurm/{state,spool}

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=gapwood
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
# A job that passes the memory it declared is killed.
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
JobCompType=jobcomp/filetxt
JobCompLoc=$logs/jobs.txt
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONF

mungekey --create --keyfile /run/munge/key
munged --key-file /run/munge/key --seed-file /run/munge/seed --log-file /run/munge/log
slurmctld -D >"$logs/slurmctld.log" 2>&1 &
slurmd -D >"$logs/slurmd.log" 2>&1 &
for _ in $(seq 20); do
  if [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; then
    "$@"
    exit
  fi
  sleep 1
done
echo "Slurm did not start; see $logs" >&2
exit 1
