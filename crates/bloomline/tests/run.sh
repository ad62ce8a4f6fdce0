#!/usr/bin/env bash
# A build without a rule's feature must refuse that rule by name.
set -euo pipefail
cargo test --locked --package bloomline --test features
