need_packages redis-server
cargo build --quiet --release --package bloomline-module
