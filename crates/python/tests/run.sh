#!/usr/bin/env bash
# Tests a dev build of the package. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../../.."
source scripts/install.sh
source crates/python/tests/setup.sh
programs=$PYTHON_DIR/../debug

# With the default members, so that their dependencies keep their features and are not rebuilt.
cargo build --quiet --locked --all-features --package 'bloomline*'
export PYTHONPATH=$PYTHON_DIR/site PATH=$programs:$PATH
rm -rf "$PYTHONPATH"
mkdir "$PYTHONPATH"
cp -r crates/python/bloomline "$PYTHONPATH"
cp "$programs/libbloomline_python.so" "$PYTHONPATH/bloomline/_native.so"
"$PYTHON_DIR/venv/bin/pytest" --quiet "$@"
