#!/usr/bin/env bash
# Lists ckProfiler's instances of a grouped convolution, and runs one of them by its name.
#
#   ck-instance.sh list ckProfiler OPERATION TYPE LAYOUT DIMS
#   ck-instance.sh run  ckProfiler OPERATION TYPE LAYOUT DIMS NAME SHAPE... [SPLIT_K]
#
# ckProfiler takes no name. Its --instance counts the instances that support the problem, its
# listing may have long names where its results have short ones, and short names repeat. Only the
# order is the same everywhere, so an instance is known by its position.

set -u
mode=$1 profiler=$2 operation=$3 type=$4 layout=$5 dims=$6
shift 6

# Runs the profiler with these arguments after DIMS, and sets `command`, `output` and `status`.
# Each instance that it mentions gets an entry in `shown` (its name), `numbers` (what --instance
# calls it, or - if it does not apply) and `texts` (its lines).
profile() {
  local index=() line name held='' supported=0
  if [[ $operation == *_fwd* ]]; then index=(0); fi
  # The inputs are small integers, as in Composable Kernel's tests, so that sums are exact.
  command=("$profiler" "$operation" "$type" "$layout" "${index[@]}" 1 1 0 1 "$dims" "$@")
  output=$("${command[@]}" 2>&1)
  status=$?
  shown=() numbers=() texts=()
  while IFS= read -r line; do
    case $line in
      '[Exception] '*) held=$line$'\n' && continue ;;
      '[Not supported] '* | *' does not support this problem') numbers+=(-) ;;
      'Perf: '* | '[Valid] '* | '[Error] '* | \[[0-9]*\]\ *) numbers+=($((supported++))) ;;
      *)
        # CK Tile's verdict is all in one line, and details may come before or after it.
        if [[ ${#texts[@]} -gt 0 && $operation != *_tile ]]; then texts[-1]+=$'\n'$line; fi
        continue
        ;;
    esac
    name=${line#\[*\] } name=${name#Perf:* ms, } name=${name#* GB/s, }
    name=${name% does not support this problem} name=${name%, SplitK *}
    name=${name% (SplitK=*} name=${name% (instance *}
    shown+=("$name") texts+=("$held$line") held=''
  done <<<"$output"
}

# Ends the script with what the profiler said.
pass_on() {
  printf '%s\n' "$output" "\$ ${command[*]}"
  exit "$status"
}

crashed() { ((status >= 126)); }

# The forward operation runs its first instance twice, to warm up.
drop_warm_up() {
  if [[ $operation == *_fwd && ${#shown[@]} -gt 1 && ${shown[0]} == "${shown[1]}" ]] &&
    { ((${#shown[@]} == ${#names[@]} + 1)) || crashed; }; then
    if [[ ${texts[0]} == *$'\n'* ]]; then texts[1]+=$'\n'${texts[0]#*$'\n'}; fi
    shown=("${shown[@]:1}") texts=("${texts[@]:1}") numbers=("${numbers[0]}" "${numbers[@]:2}")
  fi
}

# Sets `names` to those of all instances, in order.
list_names() {
  local line smallest=(1 1 64 64) value i
  names=()
  if [[ $operation == *_tile ]]; then
    # These have no listing, but name every instance as they go through a problem.
    for value in 1 8 1 1 0 0; do
      for ((i = 0; i < dims; i++)); do smallest+=("$value"); done
    done
    if [[ $operation != *_fwd* ]]; then smallest+=(1); fi
    profile "${smallest[@]}"
    names=("${shown[@]}")
  else
    command=("$profiler" "$operation" "$type" "$layout" "$dims" --instances)
    output=$("${command[@]}" 2>&1)
    status=$?
    while IFS= read -r line; do
      if [[ $line =~ ^[[:alnum:]_]+\< ]]; then names+=("${line%"${line##*[! ]}"}"); fi
    done <<<"$output"
  fi
  if crashed || ((${#names[@]} == 0)); then pass_on >&2; fi
}

# Sets `distinct` to the given names, with " #1", " #2" and so on after a short one that repeats.
# Long names have no space, and are equal only if the instances are.
number_twins() {
  local -A all=() seen=()
  local name
  for name in "$@"; do all[x$name]=$((${all[x$name]:-0} + 1)); done
  distinct=()
  for name in "$@"; do
    seen[x$name]=$((${seen[x$name]:-0} + 1))
    if [[ ${all[x$name]} -gt 1 && $name == *' '* ]]; then name+=" #${seen[x$name]}"; fi
    distinct+=("$name")
  done
}

# Finds each instance's short name and number for this problem, and keeps them for later trials.
# Without numbers, all instances have to run together.
write_table() {
  local listing=$tables/$operation-$type-$layout-$dims
  if [[ -s $listing ]]; then
    mapfile -t names <"$listing"
  else
    list_names
    printf '%s\n' "${names[@]}" >"$listing"
  fi
  table_names=("${names[@]}") table_numbers=("${!names[@]}")
  if [[ $operation != *_tile ]]; then
    profile "${shape[@]}" --list-instances
    drop_warm_up
    if ((${#shown[@]} == ${#names[@]})); then
      table_names=("${shown[@]}") table_numbers=("${numbers[@]}")
    else
      : >"$kept/together"
    fi
  fi
  number_twins "${names[@]}" && listed_twins=("${distinct[@]}")
  number_twins "${table_names[@]}" && shown_twins=("${distinct[@]}")
  declare -p names table_names table_numbers listed_twins shown_twins >"$kept/table"
}

# Keeps each instance's part of a run of all instances, as its exit status and then its lines.
keep_parts() {
  # An instance is named once it has run, so a crash is that of the next one, if there is one.
  local i own=0 culprit=$((${#shown[@]} < ${#names[@]} ? ${#shown[@]} : ${#names[@]} - 1))
  if ! crashed && ((${#shown[@]} != ${#names[@]})); then
    output+=$'\n'"error: ${#names[@]} instances are listed, but ${#shown[@]} have a result"
    status=1 && pass_on
  fi
  # A failure that no instance's lines explain belongs to all of them.
  if ! crashed && [[ ${texts[*]} != *'Incorrect results'* && ${texts[*]} != *'[Error] '* ]]; then
    own=$status
  fi
  for i in "${!names[@]}"; do
    if crashed && ((i == culprit)); then
      printf '%s\n' "$status" "${output: -1000}"
    elif crashed && ((i > culprit)); then
      printf '%s\n' 0 "not reached: an earlier instance crashed, and this build runs all together"
    else
      printf '%s\n' "$own" "${texts[i]}"
    fi >"$kept/$i"
    echo "\$ ${command[*]}" >>"$kept/$i"
  done
}

# Prints the lines of the instance at this position, and sets `status`.
run_position() {
  local position=$1
  if [[ ! -e $kept/together ]]; then
    profile "${shape[@]}" --instance "${table_numbers[position]}"
    # Some builds mention the instances that do not apply even so.
    local i own=()
    for i in "${!shown[@]}"; do
      if [[ ${numbers[i]} != - || $operation == *_tile ]]; then own+=("${shown[i]}"); fi
    done
    if crashed || [[ ${#own[@]} == 1 && ${own[0]} == "${table_names[position]}" ]]; then
      if [[ $operation != *_tile ]]; then output=$(grep -v 'does not support' <<<"$output"); fi
      printf '%s\n' "$output" "\$ ${command[*]}"
      return
    fi
    # This build refuses the option, ignores it, or finds no instance with it.
    : >"$kept/together"
  fi
  if [[ ! -e $kept/$position ]]; then
    profile "${shape[@]}"
    drop_warm_up
    keep_parts
  fi
  # A part is used only once, so that a trial that is repeated is measured again.
  { read -r status && cat; } <"$kept/$position"
  rm "$kept/$position"
}

if [[ $mode == list ]]; then
  list_names
  number_twins "${names[@]}"
  printf '%s\n' "${distinct[@]}"
  exit 0
fi

wanted=$1
shape=("${@:2}")
tables=${KSWEEP_KEPT:-}
if [[ -z $tables ]]; then tables=$(mktemp -d) && trap 'rm -r "$tables"' EXIT; fi
kept="$tables/$operation-$type-$layout-$dims ${shape[*]}"
if [[ -s $kept/table ]]; then
  # shellcheck source=/dev/null
  source "$kept/table"
else
  known=("$tables"/grouped_conv_*)
  if ((${#known[@]} >= 256)); then rm -r "${known[@]}"; fi
  mkdir -p "$kept" && write_table
fi

# A short name without its number stands for all the instances that have it.
found=0 ran=0 worst=0
for position in "${!names[@]}"; do
  case $wanted in
    "${names[position]}" | "${listed_twins[position]}") ;;
    "${table_names[position]}" | "${shown_twins[position]}") ;;
    *) continue ;;
  esac
  found=1
  if [[ ${table_numbers[position]} == - ]]; then continue; fi
  run_position "$position"
  ran=1 worst=$((status > worst ? status : worst))
done
if ((!found)); then
  echo "no such instance: this build lists others, and long names only with CK_EXPERIMENTAL_BUILDER"
elif ((!ran)); then
  echo "$wanted does not support this problem"
fi
exit "$worst"
