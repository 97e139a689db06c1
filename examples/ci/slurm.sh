#!/usr/bin/env bash
# One sweep over a Slurm array of eight GPUs, and a job that merges the reports: `slurm.sh SEED`.
set -euo pipefail
seed=${1:-0}
mkdir -p "sweep-$seed"
shards=$(sbatch --parsable --array=1-8 --gres=gpu:1 --cpus-per-task=16 --wrap "
    tilecheck sweep --backend cuda --seed $seed --cases 8000000 --shard \$SLURM_ARRAY_TASK_ID/8 \
        --out sweep-$seed/failures --json > sweep-$seed/\$SLURM_ARRAY_TASK_ID.json")
sbatch --dependency="afterany:${shards%%;*}" --wrap "tilecheck merge sweep-$seed/*.json --junit sweep-$seed/junit.xml"
