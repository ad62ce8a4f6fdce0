source crates/redis/tests/setup.sh
source bench/module/setup.sh
