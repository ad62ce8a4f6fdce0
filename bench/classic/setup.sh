source crates/compat/tests/setup.sh
