#!/usr/bin/env bash
# Runs the module's tests on Redis 8.8 and Valkey 9.1 from conda-forge. Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/../../.."
command -v micromamba >/dev/null || { echo "$0 needs micromamba" >&2; exit 1; }
source scripts/install.sh
need_rust
source crates/redis/tests/setup.sh
source crates/module/tests/setup.sh

# test_on SERVER VERSION [ARGUMENT...]
test_on() {
    local prefix
    prefix=$(realpath -m "${CARGO_TARGET_DIR:-target}/servers/$1-$2")
    [ -x "$prefix/bin/$1" ] ||
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$1=$2"
    # The same packages and features as in scripts/test, so that nothing is compiled again.
    BLOOMLINE_TEST_SERVER=$prefix/bin/$1 cargo test --locked --all-features --test module -- "${@:3}"
}
test_on redis-server 8.8 --include-ignored
test_on valkey-server 9.1
