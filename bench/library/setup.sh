# Boost.Bloom is newer than Debian's Boost, so its headers come from conda-forge.
[ -d "$SCRATCH/boost" ] ||
    micromamba create -y -q -p "$SCRATCH/boost" -c conda-forge libboost-headers=1.91
g++ -O3 -march=native -DNDEBUG -std=c++20 -shared -fPIC -I"$SCRATCH/boost/include" \
    bench/library/boost.cpp -o "$SCRATCH/boost.so"
