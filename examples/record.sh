#!/bin/sh
# Records the example traces and the tests' recordings again. Needs: pip install dftracer viztracer
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)

# Traces hold paths, so the programs run in a folder whose name says nothing of this checkout.
work=/tmp/demo
mkdir "$work"
trap 'rm -r "$work"' EXIT
cd "$work"
cp "$root"/examples/*.py .
mkdir data out
for shard in 0 1 2 3; do
    head -c 524288 /dev/urandom >"data/shard-$shard.bin"
done

# traced NAME [SETTING...] COMMAND...
traced() {
    name=$1
    shift
    env DFTRACER_ENABLE=1 DFTRACER_INC_METADATA=1 DFTRACER_DATA_DIR="$work/data" \
        DFTRACER_LOG_FILE="$work/out/$name" "$@"
}

for rank in 0 1 2 3; do
    traced "rank$rank" python train.py "$rank" "$work/data" &
done
wait
traced nanoseconds DFTRACER_TIME_METRIC=NS python train.py 0 "$work/data"
traced aggregated DFTRACER_ENABLE_AGGREGATION=1 DFTRACER_AGGREGATION_TYPE=FULL python train.py 0 "$work/data"
traced fork python fork.py "$work/data"
python -m viztracer --quiet --ignore_c_function -o "$root/examples/viztracer.json" fibonacci.py

for rank in 0 1 2 3; do
    mv out/rank$rank-*.pfw.gz "$root/examples/traces/rank$rank.pfw.gz"
done
for name in nanoseconds aggregated; do
    mv out/$name-*.pfw.gz "$root/tests/data/$name.pfw.gz"
done
rm -f "$root"/tests/data/fork/*
mkdir -p "$root/tests/data/fork"
mv out/fork-* "$root/tests/data/fork/"
