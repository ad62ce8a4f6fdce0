need_packages wamerican-insane zstd
