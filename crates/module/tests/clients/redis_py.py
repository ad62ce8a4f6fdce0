"""Drives redis-py's bf() client, in both protocols, on the server whose URL is the argument."""

import sys

import redis


def drive(client: redis.Redis) -> None:
    client.flushall()
    bf = client.bf()
    assert bf.create("a", 0.01, 1000, expansion=4)
    assert [bf.add("a", "x"), bf.add("a", "x")] == [1, 0]
    assert bf.madd("a", "x", "y") == [0, 1]
    assert [bf.exists("a", "y"), bf.exists("a", "z")] == [1, 0]
    assert bf.mexists("a", "z", "x") == [0, 1]
    assert [bf.card("a"), bf.card("missing")] == [2, 0]

    assert bf.insert("b", ["x", "y"], capacity=50, error=0.001, noScale=True) == [1, 1]
    assert bf.insert("b", ["y", "z"], noCreate=True) == [0, 1]

    for name, expected in [("a", (1000, 2, 4)), ("b", (50, 3, None))]:
        info = bf.info(name)
        if isinstance(info, dict):
            fields = (b"Capacity", b"Number of items inserted", b"Expansion rate")
            assert tuple(info[field] for field in fields) == expected
        else:
            assert (info.capacity, info.insertedNum, info.expansionRate) == expected

    iterator, chunk = bf.scandump("a", 0)
    while iterator:
        bf.loadchunk("copy", iterator, chunk)
        iterator, chunk = bf.scandump("a", iterator)
    assert bf.mexists("copy", "x", "y", "z") == [1, 1, 0]


for protocol in (2, 3):
    drive(redis.Redis.from_url(sys.argv[1], protocol=protocol))
