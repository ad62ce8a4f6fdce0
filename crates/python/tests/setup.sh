# Sets PYTHON_DIR, which has the virtual environment and whatever else the Python tools write.
need_packages python3 python3-venv
PYTHON_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}/python")
if ! cmp -s crates/python/tests/requirements.txt "$PYTHON_DIR/venv/requirements.txt"; then
    python3 -m venv --clear "$PYTHON_DIR/venv"
    "$PYTHON_DIR/venv/bin/pip" install --quiet --no-compile -r crates/python/tests/requirements.txt
    cp crates/python/tests/requirements.txt "$PYTHON_DIR/venv/"
fi
