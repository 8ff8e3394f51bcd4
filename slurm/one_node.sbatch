#!/bin/bash
# Runs a sweep on the GPUs of one node, and requeues itself until the sweep is done.
#
#   sbatch --gpus-per-node=8 -p gpu -t 4:00:00 one_node.sbatch SWEEP -o OUT.h5 [ksweep run options]
#   sbatch --gpus-per-node=8 -p gpu -t 4:00:00 one_node.sbatch tune -o OUT.h5 [options] -- COMMAND
#
# Options of sbatch override the lines below. The other settings are listed in job.sh.
#
#SBATCH --job-name=ksweep
#SBATCH --output=ksweep-%j.log
#SBATCH --open-mode=append
#SBATCH --nodes=1
#SBATCH --cpus-per-gpu=4
#SBATCH --signal=B:USR1@60
#SBATCH --requeue

# This comes first, because the warning signal kills a shell without a trap.
trap 'warned=true' USR1

# Slurm runs a copy of this file, and only Slurm knows where the original is.
script=$(scontrol show job "${SLURM_JOB_ID:?submit this script with sbatch}" |
  sed -n '/^ *Command=/ { s/^ *Command=//; s/\.sbatch .*/.sbatch/; p; q }')
# shellcheck source=slurm/job.sh
source "$(dirname "$(realpath "$script")")/job.sh" || exit 2

# Every rank sees all the GPUs, and ksweep gives each its own.
run_job "$@"
