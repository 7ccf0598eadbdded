#!/usr/bin/env bash
# Submits a search as a job array, and its merge to follow. The folder must be on a shared file system.
#   deploy/slurm-nightly.sh FOLDER SHARDS [options of `zoobreak nightly`]
# sbatch takes a partition, an account or a time limit from SBATCH_PARTITION and the like.
set -euo pipefail

case ${ZOOBREAK_STEP:-submit} in
  submit)
    (($# >= 2)) || { echo "usage: $0 FOLDER SHARDS [options of zoobreak nightly]" >&2; exit 2; }
    mkdir "$1"
    night=$(realpath "$1") shards=$2
    shift 2
    # SIGTERM comes a minute before the time limit, so that a shard can write what it has.
    array=$(ZOOBREAK_STEP=search sbatch --parsable --job-name zoobreak --array "1-$shards" --signal B:TERM@60 \
      --cpus-per-task "${CPUS_PER_SHARD:-2}" --output "$night/search-%a.log" "$0" "$night" "$@")
    ZOOBREAK_STEP=merge sbatch --job-name zoobreak-merge --dependency "afterany:${array%%;*}" \
      --output "$night/merge.log" "$0" "$night"
    ;;
  search)
    exec zoobreak nightly --accept known --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --seed "$SLURM_ARRAY_JOB_ID" \
      --out "$1/shard-$SLURM_ARRAY_TASK_ID" "${@:2}"
    ;;
  merge)
    exec zoobreak merge "$1"/shard-* --out "$1/merged"
    ;;
esac
