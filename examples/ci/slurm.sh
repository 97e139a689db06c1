#!/usr/bin/env bash
# One sweep over a Slurm array of eight GPUs, and a job that merges the reports: `slurm.sh SEED`.
#
# At a job's time limit Slurm sends SIGTERM, on which a shard writes a partial report. The merge
# then exits 3, as it does if a shard found no GPU.
set -euo pipefail
seed=${1:-0}
[[ $seed =~ ^[0-9]+$ ]] || { echo "usage: $0 SEED" >&2; exit 2; }
# This fails if the folder is there, since an earlier run's reports would be merged too.
mkdir "sweep-$seed"
shards=$(sbatch --parsable --array=1-8 --gres=gpu:1 --cpus-per-task=16 --wrap "
    exec tilecheck sweep --backend cuda --seed $seed --cases 8000000 --shard \$SLURM_ARRAY_TASK_ID/8 \
        --out sweep-$seed/failures --json > sweep-$seed/\$SLURM_ARRAY_TASK_ID.json")
sbatch --dependency="afterany:${shards%%;*}" --wrap "tilecheck merge sweep-$seed/*.json --junit sweep-$seed/junit.xml"
