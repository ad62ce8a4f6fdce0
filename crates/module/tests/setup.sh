# The tests load the module into a server and drive it with redis-py and with Redisson, which
# crates/redis/tests/setup.sh installs.
need_packages redis-server python3 python3-venv
redis_py=${CARGO_TARGET_DIR:-$PWD/target}/redis-py
if ! cmp -s crates/module/tests/clients/requirements.txt "$redis_py/requirements.txt"; then
    python3 -m venv --clear "$redis_py"
    "$redis_py/bin/pip" install --quiet --no-compile -r crates/module/tests/clients/requirements.txt
    cp crates/module/tests/clients/requirements.txt "$redis_py/"
fi
