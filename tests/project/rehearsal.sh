# shellcheck shell=bash
# The stage for the manual's commands: the real program on less work, with two stand-in GPUs where a
# command asks for them, stand-ins for a cluster's tools, and the files that examples take as given.
set -eo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
PROGRAM=$(command -v assay)
export PROGRAM TESTING STAGE=$PWD LOGS=$PWD CONFIG=$PWD TEXTFILES=$PWD SLURM_JOB_ID=1 SLURM_CPUS_ON_NODE=2
export FI_PROVIDER=tcp FI_TCP_IFACE=lo
mkdir stand-ins reports
for name in assay mpirun srun torchrun pdsh sbatch scontrol; do ln -s "$here/stand-in" "stand-ins/$name"; done
ln -s "$(type -P true)" app
PATH=$PWD/stand-ins:$PATH
for name in node7 before after old new small large gpu reports/n1; do
  cp "$here/../reports/schema-1/check.json" "$name.json"
done
mkdir my-model
tee config.json >my-model/config.json <"$here/../models/gpt2.json"
# A failure inside $(...) does not end a script.
trap '[ ! -s "$STAGE/failed" ] || { cat "$STAGE/failed" >&2; exit 1; }' EXIT
