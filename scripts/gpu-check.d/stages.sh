# shellcheck shell=bash
# What each stage of gpu-check runs, and what counts as passing it. None changes a card's settings.

burn_options=(--duration 30)
memtest_memory=100%
# Round and odd sizes, and few enough that the types which matter most fit into the time.
ratio_options=(--gemm-sizes "8192,4096,2435,1217,512")
conformance_settings=('GTEST_FILTER=*')
# What the ratios leave for each sanitizer, and for their own last rows to be printed.
readonly sanitizer_seconds=45 closing_seconds=8

# The sizes and durations of a rehearsal. The stand-in has no peer, so the ratios take the CPU.
scale_down() {
  device=${device:-cuda:0}
  export ASSAY_PLUGIN_PATH=${ASSAY_PLUGIN_PATH:-${programs:-$PWD/build/test}/testing/stand-in}
  [[ -f $ASSAY_PLUGIN_PATH/${device%:*}.so ]] ||
    give_up "there is no stand-in in $ASSAY_PLUGIN_PATH. Build it with ./dev test."
  export ASSAY_STAND_IN_PACED=${ASSAY_STAND_IN_PACED:-0}
  burn_options=(--duration 1 --n 64)
  memtest_memory=4MiB
  ratio_options=(--device cpu --dtype fp32 int8 --gemm-sizes "96,64" --copy-sizes 1MiB
    --pipeline-n 100000 --burn-n 64 --burn-seconds 0.3 --rounds 3)
  conformance_settings=('GTEST_FILTER=-*VeryLongSum:*OddSizeOfTheSweep' ASSAY_STAND_IN_MEMORY_MIB=1024)
}

run_assay() { run "${with_libraries[@]:?}" "${programs:?}/bin/assay" "$@"; }

# The codes of a report's findings, each once.
findings_in() {
  grep --no-messages --only-matching --extended-regexp '"code": *"[^"]+"' "$1" |
    cut --delimiter='"' --fields=4 | sort --unique | paste --serial --delimiters=' '
}

# measure ASSAY_ARGUMENT... names the findings in the summary, whether they fail or only warn.
measure() {
  local code findings
  run_assay "$@" --json "${out:?}/${stage:?}.json"
  code=$?
  findings=$(findings_in "$out/$stage.json")
  if ((code != 0)) && [[ -n $findings && -z ${late:-} ]]; then
    conclude FAILED "exit code $code, with $findings"
  else
    conclude_by "$code" "${findings:+with $findings}"
  fi
}

stage_info() {
  if [[ $device == cuda:* ]] && command -v nvidia-smi >/dev/null; then run_for 10 nvidia-smi; fi
  run_assay info
  conclude_by $?
}

stage_check() { measure check --device "cpu,$device"; }

stage_burn() { measure burn --device "$device" "${burn_options[@]}"; }

stage_inject() {
  local code
  run_assay burn --device "$device" "${burn_options[@]}" --inject bitflip --fail-fast \
    --json "$out/inject.json"
  code=$?
  if [[ -n $late ]]; then
    conclude_by "$code"
  elif ((code == 1)) && [[ " $(findings_in "$out/inject.json") " == *" wrong-result "* ]]; then
    conclude ok "the burn failed with wrong-result, as it must"
  else
    conclude FAILED "the flipped bits were not reported as wrong-result; exit code $code"
  fi
}

stage_memtest() {
  run_assay memtest --device "$device" --memory "$memtest_memory"
  conclude_by $?
}

stage_conformance() {
  run "${with_libraries[@]}" "ASSAY_CONFORMANCE_DEVICE=$device" "${conformance_settings[@]}" \
    "$programs/testing/conformance"
  conclude_by $?
}

# The plug-in that assay itself loads for the device.
plugin_file() {
  local folder folders
  IFS=: read -ra folders <<<"${ASSAY_PLUGIN_PATH:-}"
  for folder in "${folders[@]}" "$programs/lib/assay"; do
    if [[ $folder == /* && -f $folder/${device%:*}.so ]]; then break; fi
  done
  echo "$folder/${device%:*}.so"
}

# test_kernels [WRAPPER...] launches every kernel from one process, as a sanitizer needs.
test_kernels() {
  if [[ ! -e $programs/testing/gpu ]]; then
    conclude "not run" "the kernels' tests are built only where CUDA's headers are"
    return
  fi
  run "${with_libraries[@]}" "ASSAY_GPU_PLUGIN=$(plugin_file)" "ASSAY_GPU_INDEX=${device#*:}" \
    "$@" "$programs/testing/gpu" '--gtest_filter=GpuKernels.*'
  conclude_by $?
}

stage_kernels() { test_kernels; }

find_sanitizer() {
  [[ $device == cuda:* && -z ${rehearsal:-} ]] &&
    PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer
}

sanitize() {
  local sanitizer
  if ! sanitizer=$(find_sanitizer); then
    conclude "not run" "it needs a real NVIDIA GPU and compute-sanitizer"
    return
  fi
  test_kernels "$sanitizer" --tool "$1" --report-api-errors no --error-exitcode 1
  if [[ $(stage_log) == *"Device not supported"* ]]; then
    conclude "not run" "compute-sanitizer does not support this device, or this sandbox"
  fi
}

stage_memcheck() { sanitize memcheck; }
stage_racecheck() { sanitize racecheck; }

# All the time that the later stages do not need, but never less than half of what is left.
seconds_for_ratios() {
  local name left kept=0 own
  left=$(seconds_left) own=$(allowance)
  for name in memcheck racecheck; do
    if [[ -n ${chosen[$name]:-} && -n $(find_sanitizer) ]]; then ((kept += sanitizer_seconds)); fi
  done
  ((left -= kept < left / 2 ? kept : left / 2))
  echo $((own < left ? own : left))
}

stage_ratios() {
  local seconds code counts pattern='^== ([0-9]+) met, ([0-9]+) missed, ([0-9]+) skipped$'
  if ! command -v "${python:?}" >/dev/null; then
    conclude "not run" "there is no $python; name one with --python"
    return
  fi
  seconds=$(seconds_for_ratios)
  if ((seconds <= closing_seconds)); then
    run_out_of_time
    return
  fi
  run_for "$seconds" "$python" bench/gpu.py --assay "$programs/bin/assay" --device "$device" \
    --library-path "${library_path:?}" --record "$out/ratios.jsonl" \
    --seconds $((seconds - closing_seconds)) "${ratio_options[@]}"
  code=$?
  counts=$(stage_log | grep --extended-regexp "$pattern")
  if [[ -n $late ]]; then
    conclude_by "$code"
  elif [[ ! $counts =~ $pattern ]]; then
    conclude FAILED "it ended without its summary; exit code $code"
  elif [[ $(stage_log) == *$'\n'FAILED:* ]]; then
    conclude FAILED "a row could not be measured; ${counts#== }"
  elif ((BASH_REMATCH[2] > 0)); then
    conclude MISSED "${counts#== }"
  elif ((BASH_REMATCH[1] == 0)); then
    conclude "not run" "${counts#== }"
  elif ((BASH_REMATCH[3] > 0)); then
    conclude partly "${counts#== }"
  else
    conclude_by "$code" "${counts#== }"
  fi
}
