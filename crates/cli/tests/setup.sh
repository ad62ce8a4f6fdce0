need_packages groff-base redis-server wamerican wamerican-insane zstd
