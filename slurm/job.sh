# shellcheck shell=bash
# What the batch scripts in this folder share. Its settings are environment variables:
#
#   KSWEEP_SETUP            a file to source first, to load modules; it may set the others
#   KSWEEP_PROGRAM          the ksweep to run (default: the one beside these scripts, or the PATH's)
#   KSWEEP_LAUNCHER         srun or Open MPI's mpirun, with any further options (default: srun)
#   KSWEEP_MAX_RESTARTS     how often the job may start again (default: 100)
#   KSWEEP_MAX_IDLE_STARTS  how many starts in a row may add no trial (default: 5)

readonly exit_done=0 exit_failed=1 exit_bad_input=2 exit_work_remains=75
# The scripts ask for the warning 60 s before the end, and Slurm may send it 60 s early.
readonly earliest_warning_s=120

scripts_folder=$(dirname "${BASH_SOURCE[0]}")
# For an array's last task, the plain job id would name the whole array.
job_id=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
job_id=${job_id:-$SLURM_JOB_ID}
warned=${warned:-false}
terminated=false
heeds_warning=true
launcher_pid=
# A script may add to these.
srun_options=()

say() { printf '%(%F %T)T job %s: %s\n' -1 "$job_id" "$*" >&2; }

refuse() {
  say "error: $*"
  exit $exit_bad_input
}

job_field() {
  SLURM_TIME_FORMAT=%s scontrol show job "$job_id" | grep -oE "(^| )$1=[^ ]*" | sed 's/^[^=]*=//; q'
}

# Always sends SIGUSR1, which launchers forward; on SIGTERM they kill the ranks.
pass_on_stop() {
  if [[ -n $launcher_pid ]] && { $terminated || { $warned && $heeds_warning; }; }; then
    kill -USR1 "$launcher_pid" 2>/dev/null
  fi
}

load_setup() {
  [[ -n ${KSWEEP_SETUP:-} ]] || return 0
  # shellcheck source=/dev/null
  source "$(realpath -m -- "$KSWEEP_SETUP")" || refuse "KSWEEP_SETUP: $KSWEEP_SETUP failed"
  # The file may have set -e or -u, which this script does not expect.
  set +eu
}

find_ksweep() {
  local candidate
  if [[ -n ${KSWEEP_PROGRAM:-} ]]; then
    type -P -- "$KSWEEP_PROGRAM"
    return
  fi
  for candidate in "${scripts_folder%/share/ksweep/slurm}/bin/ksweep" \
    "${scripts_folder%/slurm}/build/bin/ksweep" ksweep; do
    type -P -- "$candidate" && return
  done
}

# Slurm sets SLURM_JOB_END_TIME only from 23.02. ksweep stops shortly before that time.
export_end_time() {
  local start end
  start=$(job_field StartTime) end=$(job_field EndTime)
  unset SLURM_JOB_END_TIME
  [[ $(job_field TimeLimit) != UNLIMITED && $start$end =~ ^[0-9]+$ ]] || return 0
  export SLURM_JOB_END_TIME=$end
  # Such a short job is warned as soon as it starts, and would get no work done.
  ((end - start > earliest_warning_s)) || heeds_warning=false
}

# Counts the GPUs in `8`, `mi210:4,mi250:4`, `gres/gpu=8` or just `gpu`.
total_of() {
  tr , '\n' <<<"$1" | awk -F '[:=]' '{ sum += ($NF ~ /^[0-9]+$/ ? $NF : 1) } END { print sum }'
}

# Prefers the request: an exclusive job holds more GPUs, but a step inherits the request.
count_gpus() {
  local per_node
  if [[ -n ${SLURM_GPUS:-} ]]; then
    total_of "$SLURM_GPUS"
  elif [[ -n ${SLURM_GPUS_PER_TASK:-} && -n ${SLURM_NTASKS:-} ]]; then
    echo $(($(total_of "$SLURM_GPUS_PER_TASK") * SLURM_NTASKS))
  else
    # No variable shows a request by --gres.
    per_node=$(job_field TresPerNode | tr , '\n' | grep -E '(^|[:/])gpu([:=]|$)' | paste -sd ,)
    echo $(($(total_of "${per_node:-${SLURM_GPUS_ON_NODE:-0}}") * SLURM_JOB_NUM_NODES))
  fi
}

# Sets the array `launch`. Ranks are not bound to cores, because ksweep divides a node's cores by
# their distance from the GPUs.
choose_launcher() {
  local ranks chosen
  ranks=$(count_gpus)
  ((ranks > 0)) || refuse "the job has no GPU; ask sbatch for some, as with --gpus-per-node=8"
  read -ra chosen <<<"${KSWEEP_LAUNCHER:-srun}"
  case ${chosen[0]##*/} in
    srun)
      # When rank 0 exits with 1 or 75, --kill-on-bad-exit would kill the other ranks as they exit,
      # and srun might report their status instead.
      launch=(--ntasks="$ranks" --cpu-bind=none --export=ALL --kill-on-bad-exit=0 --wait=30
        "${srun_options[@]}")
      # srun would take these for the step's request. The first may name a type of GPU, which then
      # conflicts with --gpus-per-task=1. From 23.11 the last limits the step to that many cores.
      unset SLURM_GPUS SLURM_GPUS_PER_NODE SLURM_GPUS_PER_SOCKET SLURM_CPUS_PER_GPU
      if scontrol show config | grep -qE '^MpiDefault *= *(none|\(null\))'; then
        export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
      fi
      ;;
    mpirun* | mpiexec*)
      launch=(-n "$ranks" --map-by node --oversubscribe --bind-to none)
      ;;
    *) refuse "KSWEEP_LAUNCHER: expected srun or mpirun, not '${chosen[0]}'" ;;
  esac
  launch=("${chosen[0]}" "${launch[@]}" "${chosen[@]:1}")
}

# output_of KSWEEP_ARGUMENTS
output_of() {
  while (($# > 0)); do
    case $1 in
      --) break ;;
      -o | --output) realpath -qm -- "${2:-}" && return ;;
      --output=*) realpath -qm -- "${1#*=}" && return ;;
      -o*) realpath -qm -- "${1#-o}" && return ;;
    esac
    shift
  done
  return 1
}

# Prints a value that changes once ksweep touches the output.
output_state() { stat -c '%n %i %s %y' -- "$1" "$1".journal/* 2>/dev/null; }

# Traps run only if the command is in the background, and each one interrupts `wait`.
run_launcher() {
  local status
  "$@" </dev/null &
  launcher_pid=$!
  pass_on_stop
  while kill -0 "$launcher_pid" 2>/dev/null; do wait "$launcher_pid"; done
  wait "$launcher_pid"
  status=$?
  launcher_pid=
  return $status
}

# summary KEY prints a number or boolean from `ksweep show --json`.
summary() {
  "$ksweep" show --json "$output" 2>/dev/null | sed -nE "/^  \"$1\": / { s/.*: ([^,]*),?/\1/p; q }"
}

# Sets `idle_starts` to the number of starts in a row that finished no trial. OUT.h5.requeue carries
# the count from one start to the next.
count_idle_starts() {
  local active owner='' earlier state=$output.requeue
  active=$(summary last_active_run)
  [[ ! -f $state ]] || read -r owner earlier idle_starts <"$state"
  [[ $owner == "$job_id" ]] || earlier=-1 idle_starts=0
  idle_starts=$((${active:=-1} > earlier ? 0 : idle_starts + 1))
  echo "$job_id $active $idle_starts" >"$state"
}

# finish STATUS
finish() {
  rm -f -- "$output.requeue"
  exit "$1"
}

# Slurm would requeue even a cancelled job. Its state changes before any signal is sent.
ended_from_outside() {
  [[ $(job_field Reason) != TimeLimit ]] || return 1
  $terminated || [[ $(job_field JobState) != RUNNING ]]
}

# requeue STATUS REASON
requeue() {
  local restarts=${SLURM_RESTART_COUNT:-0} idle_starts
  count_idle_starts
  if ended_from_outside; then
    say "$2; the job is being ended from outside, so it does not requeue itself"
  elif ((restarts >= max_restarts)); then
    say "$2; giving up, as KSWEEP_MAX_RESTARTS is $max_restarts. The same command resumes."
  elif ((idle_starts > 0 && idle_starts >= max_idle_starts)); then
    say "$2; giving up, as $idle_starts starts in a row finished no trial. The same command resumes."
  else
    say "$2; requeueing (restart $((restarts + 1)) of at most $max_restarts)"
    scontrol requeue "$job_id" && exit "$1"
    say "Slurm refused to requeue the job. The same command resumes."
  fi
  finish "$1"
}

# check_number NAME VALUE
check_number() { [[ $2 =~ ^(0|[1-9][0-9]*)$ ]] || refuse "$1: expected a whole number, not '$2'"; }

# run_job KSWEEP_ARGUMENTS
run_job() {
  trap 'warned=true; pass_on_stop' USR1
  trap 'terminated=true; pass_on_stop' TERM
  load_setup

  local ksweep output launch before status command=run
  if [[ ${1:-} == tune ]]; then command=tune && shift; fi
  # ksweep takes up to four starts to single out a trial that kills the job.
  local max_restarts=${KSWEEP_MAX_RESTARTS:-100} max_idle_starts=${KSWEEP_MAX_IDLE_STARTS:-5}
  check_number KSWEEP_MAX_RESTARTS "$max_restarts"
  check_number KSWEEP_MAX_IDLE_STARTS "$max_idle_starts"
  ksweep=$(find_ksweep) ||
    refuse "cannot find ${KSWEEP_PROGRAM:-ksweep}; set KSWEEP_PROGRAM to the path of ksweep"
  choose_launcher
  output=$(output_of "$@") ||
    refuse "expected the arguments of ksweep run: SWEEP -o OUT.h5 [options], or tune and its arguments"
  export_end_time
  $heeds_warning || warned=false
  if $warned || $terminated; then requeue $exit_work_remains "stopped before ksweep started"; fi

  before=$(output_state "$output")
  launch+=("$ksweep" "$command" "$@")
  say "${launch[*]@Q}"
  run_launcher "${launch[@]}"
  status=$?

  case $status in
    "$exit_done" | "$exit_bad_input") finish $status ;;
    "$exit_work_remains") requeue $status "work remains" ;;
  esac
  # Launchers also exit with 1 for their own errors, and if a rank runs out of memory. A finished
  # sweep differs from these in leaving no journal.
  if [[ $(output_state "$output") != "$before" ]]; then
    [[ $status == "$exit_failed" && ! -d $output.journal ]] && finish $status
    # A stalled rank is killed, and the launcher reports that.
    if [[ ! -d $output.journal && $(summary complete) == true ]]; then
      [[ $(summary ok) == true ]] && finish $exit_done
      finish $exit_failed
    fi
    requeue $status "the ranks died (status $status)"
  elif $warned || $terminated || ((status == 128 + $(kill -l USR1))); then
    requeue $exit_work_remains "stopped before ksweep was ready"
  fi
  say "error: ${launch[0]} could not start the sweep (status $status)"
  finish $exit_bad_input
}
