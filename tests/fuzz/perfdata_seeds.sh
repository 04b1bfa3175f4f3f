#!/bin/sh
# perfdata_seeds.sh FOLDER: small files of every layout, and the smallest ones of TESTDATA.
set -eu

PYTHONPATH=tests /usr/bin/python3 tests/fuzz/perfdata_seeds.py "$1"
if [ -n "${TESTDATA:-}" ]; then
    find "$TESTDATA/corpus" -name '*data*' -type f -size -20k -exec cp --backup=numbered {} "$1" \;
fi
