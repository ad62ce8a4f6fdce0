need_packages wamerican wamerican-insane zstd
