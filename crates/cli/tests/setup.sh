need_packages redis-server wamerican wamerican-insane zstd
