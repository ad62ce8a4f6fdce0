#!/usr/bin/env bash
# Installs the last commit from its git URL, and a wheel of this checkout, each into a clean
# virtual environment, and tries them. Two release builds take minutes, so CI leaves it out.
set -euo pipefail
cd "$(dirname "$0")/../../.."
source scripts/install.sh
need_packages git python3 python3-venv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

try() {
    python3 -m venv --clear "$scratch/venv"
    "$scratch/venv/bin/pip" install --quiet --no-cache-dir "$1"
    "$scratch/venv/bin/python" -I - "$scratch/seen.bloom" <<'END'
import pickle, sys
from importlib.resources import files
from bloomline import Filter, View

Filter.from_keys(iter(["a", 1])).save(sys.argv[1])
view = pickle.loads(pickle.dumps(View(sys.argv[1])))
assert view.contains_many(["a", "b", 1]) == [True, False, True]
assert all((files("bloomline") / name).is_file() for name in ["py.typed", "_native.pyi"])
END
    echo "works: $1"
}

try "git+file://$PWD"
"$scratch/venv/bin/pip" wheel --quiet --wheel-dir "$scratch" .
try "$scratch"/bloomline-*.whl
