#!/usr/bin/env bash
# gpu_check_test.sh BUILD CASE: runs scripts/gpu-check or scripts/stage in a copy of the source, with
# the programs of a finished build and the stand-in for a GPU.
# shellcheck disable=SC2016 # the quoted texts are scripts, which expand their own variables
set -euo pipefail
build=$1
source_folder=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "failed at lines $LINENO ${BASH_LINENO[*]}: $BASH_COMMAND"; cat "$work/said"' ERR
set -o errtrace
cd "$work"
mkdir tree tools
touch said
cp -r "$source_folder"/{CMakeLists.txt,dev,bench,cmake,include,plugins,scripts,src,tests} tree
tree=$work/tree
export ASSAY_PLUGIN_PATH=$build/testing/stand-in ASSAY_STAND_IN_PACED=0 PATH=$work/tools:$PATH

# exits CODES COMMAND... where CODES is a pattern.
exits() {
  local code=0
  "${@:2}" >said 2>&1 || code=$?
  [[ $code =~ ^($1)$ ]]
}

check() { "$tree/dev" gpu-check --out out "$@"; }
rehearse() { check --rehearse --programs "$build" "$@"; }

# shows STAGE PATTERN holds the rest of that stage's line in the summary against the pattern.
shows() { grep --quiet --extended-regexp "^$1 +([0-9]+ s +)?($2)" out/summary.txt; }
said() { grep --quiet --fixed-strings -- "$1" said; }
lacks() { if grep --no-messages "$@"; then false; fi; }

# script FILE BODY
script() {
  rm -f "$1"
  printf '#!/usr/bin/env bash\n%s\n' "$2" >"$1"
  chmod +x "$1"
}

# A folder of programs in which single ones can be replaced.
link_programs() {
  mkdir -p "$1"/{bin,testing}
  ln -s "$build/lib" "$1/lib"
  ln -s "$build/bin/assay" "$1/bin"
  ln -s "$build"/testing/{conformance,gpu} "$1/testing"
}

# Makes a conformance suite that hangs, in a child that ignores the polite signal.
hang_conformance() {
  link_programs own
  script own/testing/conformance "[[ \$1 == --gtest_filter=-* ]] && exit
    (trap '' TERM; exec sleep 500) & echo \$! >'$work/pid'; wait"
}

require_the_hang_is_over() {
  local pid
  pid=$(<pid)
  while grep --quiet --no-messages '^State:.[^Z]' "/proc/$pid/status"; do sleep 0.1; done
}

# Staged, moved, and run whole. Whether a ratio meets its target is left open.
rehearsal() {
  "$tree/scripts/stage" --from "$build"
  mv "$tree" "$work/another place"
  tree="$work/another place"
  # On a crowded machine the check may hold the CPU's rates too low.
  exits '0|1' check --rehearse --python /usr/bin/python3
  shows programs "ok: from $tree/.stage/programs"
  [[ $(sed --quiet 's/^== //p' said | grep -v '[ :]' | xargs) == \
    "programs info check burn inject memtest conformance kernels ratios memcheck racecheck" ]]
  for stage in info burn inject memtest conformance kernels; do shows $stage ok; done
  shows check 'ok|FAILED: exit code 1, with .*below-expected'
  jq --exit-status '[.results[] | select(.verified).device] | unique == ["cpu", "cuda:0"]' out/check.json
  jq --exit-status --slurp 'all(.[].results[]; .verified)' out/{check,burn}.json
  jq --exit-status 'any(.findings[]; .code == "wrong-result")' out/inject.json
  grep --quiet 'OK.*Conformance.EveryCheckFindsEveryInjectedWrongAnswer' out/tests.log
  grep --quiet 'OK.*GpuKernels.OddShapesAreMultipliedExactly' out/tests.log
  shows ratios 'ok|partly|MISSED'
  jq --exit-status --slurp 'map(select(.row | startswith("int8") | not)) | length == 7 and
    all(.device == "cpu" and (.ratios | length) == 3 and .low <= .median and .median <= .high)' \
    out/ratios.jsonl
  shows memcheck 'not run'
  shows racecheck 'not run'
  grep --quiet 'no figure in it is a GPU' out/summary.txt
  [[ $(find out -mindepth 1 | wc --lines) == 8 ]]
}

faults() {
  ASSAY_STAND_IN_WRONG=0:0.02 exits 1 rehearse --only burn,info
  shows info ok
  shows burn 'FAILED: exit code 1, with .*wrong-result'
  shows inject 'not run: not asked for'

  ASSAY_STAND_IN_HUNG=0:0.02 exits 1 rehearse --only burn,memcheck --limit burn=2
  shows burn 'FAILED: not done in [12] s'
  shows memcheck 'not run: it needs'

  hang_conformance
  script own/bin/assay "[[ \$1 == info ]] && kill -SEGV \$\$; exec '$build/bin/assay' \"\$@\""
  exits 1 rehearse --programs own --only info,inject,conformance,kernels --limit conformance=2
  shows info 'FAILED: exit code 139'
  shows inject ok
  shows conformance 'FAILED: not done in [12] s'
  shows kernels ok
  require_the_hang_is_over
  # The reports of the runs before are gone.
  [[ ! -e out/burn.json ]]
}

silent_alarm() {
  exits 0 rehearse --only inject
  shows inject ok

  link_programs own
  script own/bin/assay "exec '$build/bin/assay' \"\${@/#bitflip/slow}\""
  exits 1 rehearse --programs own --only inject
  shows inject 'FAILED: the flipped bits were not reported'

  # Failing for another reason does not count.
  ASSAY_STAND_IN_LOST=0:0.01 exits 1 rehearse --only inject
  shows inject 'FAILED: the flipped bits were not reported'
}

time_runs_out() {
  hang_conformance
  script own/bin/assay true
  exits 1 rehearse --programs own --only conformance,kernels --seconds 4
  shows conformance 'FAILED: not done'
  shows kernels 'not run: no time was left'

  exits 3 rehearse --programs own --only info,ratios --seconds 8
  shows info ok
  shows ratios 'not run: no time was left'
}

interruption() {
  local code=0
  hang_conformance
  "$tree/dev" gpu-check --out out --rehearse --programs own --only info,conformance,kernels >said &
  until [[ -s pid ]]; do sleep 0.1; done
  # What is known so far is on the disk already.
  shows info ok
  shows conformance 'unfinished$'
  kill -TERM $!
  wait $! || code=$?
  ((code == 143))
  shows conformance 'unfinished: interrupted'
  shows kernels 'not run'
  require_the_hang_is_over
}

# with_ratios OUTPUT CODE [OPTION...] has them print that and exit so.
with_ratios() {
  script tools/peer "echo \"libraries: \${LD_LIBRARY_PATH:-}\"; printf '$1\\n'; exit $2"
  check cuda:0 --programs "$build" --only ratios --python peer "${@:3}"
}

ratio_outcomes() {
  exits 0 with_ratios '== 3 met, 0 missed, 0 skipped' 0
  shows ratios 'ok: 3 met'
  lacks "^libraries: .*$build" out/ratios.log
  exits 0 with_ratios '== 3 met, 0 missed, 2 skipped' 0
  shows ratios 'partly: 3 met, 0 missed, 2 skipped'
  exits 1 with_ratios '== 3 met, 1 missed, 2 skipped' 1
  shows ratios 'MISSED: 3 met, 1 missed'
  exits 0 with_ratios '== 3 met, 1 missed, 2 skipped' 1 --rehearse
  shows ratios MISSED
  exits 1 with_ratios 'FAILED: wrong\n== 3 met, 1 missed, 0 skipped' 1 --rehearse
  shows ratios FAILED
  exits 1 with_ratios Traceback 1
  shows ratios 'FAILED: it ended without its summary'
  exits 3 with_ratios '== 0 met, 0 missed, 5 skipped' 3
  shows ratios 'not run'
  exits 3 with_ratios '' 0 --python absent
  shows ratios 'not run: there is no absent'
}

sanitizers() {
  local only=(cuda:1 --programs "$build" --only sanitizers)
  export ASSAY_STAND_IN_GPUS=2
  # The first card would fail the tests.
  script tools/compute-sanitizer 'while [[ $1 == --* ]]; do shift 2; done; exec "$@"'
  ASSAY_STAND_IN_WRONG=0:0 exits 0 check cuda:1 --programs "$build" --only memcheck
  shows memcheck ok
  grep --quiet 'OK.*GpuKernels' out/tests.log

  script tools/compute-sanitizer '[[ $2 == racecheck ]]'
  exits 1 check "${only[@]}"
  shows memcheck FAILED
  shows racecheck ok

  script tools/compute-sanitizer 'echo "Error: Device not supported."; exit 1'
  exits 3 check "${only[@]}"
  shows memcheck 'not run: compute-sanitizer does not support'

  script tools/compute-sanitizer true
  exits 3 check "${only[@]}" --rehearse
  shows memcheck 'not run: it needs a real'
}

# A real build takes minutes, so `cmake` only notes its arguments, and the programs are put there.
building() {
  local staged=$tree/.stage/programs
  script tools/cmake "echo \"\$*\" >>'$work/asked'"
  link_programs "$tree/build/gpu-check"
  exits 0 check cuda:0 --only info
  shows programs 'ok: built here.*there are none'
  grep --quiet 'ASSAY_PLUGINS=cpu;gpu .*ASSAY_CUDA_ARCHITECTURES=native' asked
  grep --quiet -- '--target assay_program conformance gpu' asked

  "$tree/scripts/stage" --from "$build"
  rm asked
  exits 0 check cuda:0 --only info
  shows programs 'ok: from'
  [[ ! -e asked ]]
  exits 0 check --build-only
  grep --quiet "ARCHITECTURES=80 .*CMAKE_PREFIX_PATH=.*$tree/.stage/usr" asked

  ASSAY_STAND_IN_CAPABILITY=70 exits '0|1' check cuda:0 --only info
  shows programs 'ok: built here.*they cannot multiply on cuda:0'
  # A card that gives wrong answers is no reason to build.
  ASSAY_STAND_IN_WRONG=0:0 exits 0 check cuda:0 --only info
  shows programs 'ok: from'

  echo >>"$tree/plugins/gpu/job.cpp"
  exits 0 check cuda:0 --only info
  shows programs 'ok: built here.*the source has changed'
  script tools/cmake '[[ $1 != --build ]]'
  exits 1 check cuda:0 --only info
  shows programs 'FAILED: the build failed. Those in .* are used, although the source has changed'
  shows info ok
  exits 1 check --build-only

  truncate --size=100 "$staged/bin/assay"
  script tools/cmake false
  exits 3 check cuda:0 --only info
  said 'bin/assay does not start here'
  shows programs 'FAILED: CMake failed'
  shows info 'not run'
  exits 3 check --build-only
}

arguments() {
  local wrong
  for wrong in cpu cuda:1x --fast '--only nothing' '--only ,' '--limit burn' '--limit none=3' \
    '--limit burn=0' '--seconds 1e3' --out; do
    # shellcheck disable=SC2086 # some are two words
    exits 2 check $wrong
  done
  [[ ! -e out ]]
  exits 0 check --help
  exits 3 check cuda:0 --out said/below
  said 'cannot write'
  ASSAY_PLUGIN_PATH=$work exits 3 check --rehearse
  said 'there is no stand-in'

  script tools/nvidia-smi false
  script tools/rocminfo false
  exits 3 check
  said 'no GPU'
  script tools/nvidia-smi "echo \"[\$*]\" >>'$work/asked'; echo 'GPU 0: Stand-in'"
  exits 0 check --programs "$build" --only info
  grep --quiet '^gpu-check on cuda:0' out/summary.txt
  # It is asked, and told nothing.
  [[ $(xargs <asked) == '[--list-gpus] []' ]]
}

staging() {
  local programs=$tree/.stage/programs
  mkdir -p "$tree/build/cuda/include"
  echo '// declarations' >"$tree/build/cuda/include/nvml.h"
  truncate --size=64M "$tree/build/large"
  script tools/cmake "echo \"\$*\" >>'$work/asked'"
  link_programs "$tree/build/stage"
  echo 'build gpu: phony' >"$tree/build/stage/build.ninja"
  exits 0 "$tree/scripts/stage"
  grep --quiet "ASSAY_PLUGINS=cpu;gpu -DCMAKE_PREFIX_PATH=$tree/build/cuda" asked
  grep --quiet -- '--parallel [1-9][0-9]* --target assay_program conformance gpu' asked
  cmp "$tree"/{build/cuda,.stage/usr}/include/nvml.h
  [[ -z $(find "$tree/.stage" -type l -o -name '*stand-in*' -o -name 'libc.so*' -o -name 'libstdc++*') ]]
  # Another distribution needs to have only the C and C++ runtimes.
  LD_LIBRARY_PATH=$programs/lib ldd "$programs"/{bin/assay,testing/*} \
    "$programs"/lib/assay/{assay-worker,c*.so} | grep '=>' >loaded
  grep --quiet "$programs/lib/libhwloc" loaded
  lacks --invert-match --extended-regexp "$programs/|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so" loaded

  mv "$tree/build/large" "$tree"
  exits 3 "$tree/scripts/stage" --from "$build"
  said 'may take 64'
  exits 3 "$tree/scripts/stage" --from "$work"
  said 'has no bin/assay'
  exits 2 "$tree/scripts/stage" --from
}

"$2"
