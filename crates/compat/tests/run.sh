#!/usr/bin/env bash
# The primer's example must print what the primer shows.
set -euo pipefail
cargo run --quiet --locked --all-features --example primer |
    diff - <(sed -n '/^\$ cargo run.*--example primer$/,/^```/p' docs/primer.md | sed '1d;$d')
