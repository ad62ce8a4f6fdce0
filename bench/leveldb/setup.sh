need_packages build-essential libleveldb-dev
