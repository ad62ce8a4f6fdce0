need_packages redis-server
