#!/bin/sh
# Explores every state of a Promela model: model_check.sh MODEL [-DNAME=VALUE]...
set -eu
model=$(realpath "$1")
shift
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

spin "$@" -a "$model"
cc -O0 -w -DSAFETY -DNOFAIR -DCOLLAPSE -o pan pan.c
./pan -n -m100000 -w23 | tee report
if [ -f "$(basename "$model").trail" ]; then
    cp "$model" .
    spin "$@" -t -p -g "$(basename "$model")" | tail -n 150
fi
grep -q 'errors: 0' report && ! grep -q -e 'not completed' -e 'depth too small' report
