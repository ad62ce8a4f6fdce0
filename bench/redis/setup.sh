source crates/redis/tests/setup.sh
