# shellcheck shell=bash
# Runs the stages of gpu-check within their time, and keeps the logs and the summary up to date.

# All that is written to the output folder. Some machines hand back no more than eight files.
readonly files=(summary.txt assay.log check.json burn.json inject.json tests.log ratios.log
  ratios.jsonl)
declare -A states=() reasons=() durations=()
rows=() title='' stage='' log='' child='' late='' short_of_time=''

give_up() {
  echo "gpu-check: $1" >&2
  exit 3
}

seconds_left() { echo $((${budget_seconds:?} - SECONDS)); }

# The file is written in place, since a temporary one could be left behind as a ninth.
write_summary() {
  local name text=$title$'\n'
  for name in "${rows[@]}"; do
    text+=$(printf '%-12s %6s  %s' "$name" "${durations[$name]:-}" "${states[$name]}")
    text+=${reasons[$name]:+: ${reasons[$name]}}$'\n'
  done
  printf '%s' "$text" >"$out/summary.txt"
}

# open_record TITLE STAGE... removes what an earlier run left, which would pass for this one's.
open_record() {
  local name
  title="$1, $(date --utc '+%Y-%m-%d %H:%M UTC')"
  rows=("${@:2}")
  out=${out:-$PWD/build/gpu-check/results/$(date --utc +%Y%m%d_%H%M%S)}
  for name in "${rows[@]}"; do states[$name]="not run"; done
  { mkdir -p "$out" && rm -f "${files[@]/#/"$out"/}" && write_summary; } ||
    give_up "cannot write to $out. Name another folder with --out."
  trap 'interrupted 130' INT
  trap 'interrupted 143' TERM
  trap 'interrupted 129' HUP
}

# record STAGE STATE [REASON]
record() {
  states[$1]=$2
  reasons[$1]=${3:-}
  write_summary
}

# conclude STATE [REASON] is the same for the stage that is running.
conclude() { record "$stage" "$@"; }

# The seconds that the running stage may still take. One tick of SECONDS may be no time at all.
allowance() {
  local used=$((SECONDS - stage_start)) own all
  own=$((${limits[${stage/programs/build}]:?} - (used > 0 ? used - 1 : 0)))
  all=$(seconds_left)
  echo $((own < all ? own : all))
}

end_child() {
  wait "$child"
  local code=$?
  # `timeout` leads a process group, and does not wait for the rest of it.
  kill -KILL -- "-$child"
  child=''
  return "$code"
} 2>/dev/null

# run_for SECONDS COMMAND... logs the output, and sets `late` if it had to stop the command.
run_for() {
  local most start=$SECONDS code
  most=$(allowance)
  most=$(($1 < most ? $1 : most))
  most=$((most < 1 ? 1 : most))
  late=''
  echo "\$ ${*:2}" >>"$log"
  # In the background, so that a signal is handled at once.
  timeout --kill-after=3 "$most" "${@:2}" </dev/null >>"$log" 2>&1 &
  child=$!
  end_child
  code=$?
  if ((code == 124 || code == 137)) && ((SECONDS - start >= most)); then late=$most; fi
  return "$code"
}

run() { run_for "$(allowance)" "$@"; }

# conclude_by EXIT_CODE [REASON_IF_OK]
conclude_by() {
  if [[ -n $late ]]; then
    conclude FAILED "not done in $late s"
  elif (($1 == 0)); then
    conclude ok "${2:-}"
  else
    conclude FAILED "exit code $1"
  fi
}

run_out_of_time() {
  short_of_time=1
  conclude "not run" "no time was left"
}

# What the running stage has logged.
stage_log() { tail --bytes="+$((log_start + 1))" "$log"; }

# attend STAGE FUNCTION calls the function, which has to conclude, and shows what came of it.
attend() {
  stage=$1 stage_start=$SECONDS
  if (($(seconds_left) <= 0)); then
    run_out_of_time
    return
  fi
  case $stage in
    programs | info | check | burn | inject | memtest) log=$out/assay.log ;;
    ratios) log=$out/ratios.log ;;
    *) log=$out/tests.log ;;
  esac
  echo "== $stage" | tee --append "$log"
  log_start=$(stat --format=%s "$log")
  conclude unfinished
  "$2"
  durations[$stage]="$((SECONDS - stage_start)) s"
  write_summary
  if [[ $stage == @(check|ratios) ]]; then
    stage_log
  elif [[ ${states[$stage]} == FAILED ]]; then
    stage_log | tail --lines=30
  fi
}

interrupted() {
  trap '' INT TERM HUP
  if [[ -n $child ]]; then kill -TERM "$child" 2>/dev/null && end_child; fi
  if [[ -n $stage && ${states[$stage]} == unfinished ]]; then conclude unfinished interrupted; fi
  finish "$1"
}

# A rehearsal's ratios are not a GPU's, so it does not fail by missing a target.
exit_code() {
  local name any_ran=''
  for name in "${rows[@]}"; do
    case ${states[$name]} in
      FAILED) return 1 ;;
      MISSED) [[ -n ${rehearsal:-} ]] || return 1 ;;
      "not run") continue ;;
    esac
    if [[ $name != programs || ${#rows[@]} == 1 ]]; then any_ran=1; fi
  done
  [[ -n $any_ran && -z $short_of_time ]] || return 3
}

# finish [EXIT_CODE]
finish() {
  echo
  cat "$out/summary.txt"
  echo "The logs and reports are in $out."
  exit_code
  exit "${1:-$?}"
}
