#!/bin/bash
# Runs a sweep on the GPUs of many nodes, and requeues itself until the sweep is done.
#
#   sbatch -N 16 --gpus-per-node=8 -t 4:00:00 many_nodes.sbatch SWEEP -o OUT.h5 [ksweep run options]
#   sbatch -N 16 --gpus-per-node=8 -t 4:00:00 many_nodes.sbatch tune -o OUT.h5 [options] -- COMMAND
#
# Options of sbatch override the lines below. The other settings are listed in job.sh.
#
#SBATCH --job-name=ksweep
#SBATCH --output=ksweep-%j.log
#SBATCH --open-mode=append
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

# This makes Slurm place ranks where the GPUs are, even if nodes have different numbers.
srun_options+=(--gpus-per-task=1)
run_job "$@"
