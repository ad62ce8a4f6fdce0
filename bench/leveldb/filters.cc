// Times the two policies without a database, as `src/policies.rs` does for Rust.
//
//   filters c|c++ KEYS KEYS_A_FILTER KEY_BYTES BITS_A_KEY
//
// Prints nanoseconds a key, the built-in policy's and then ours: to make the filters, to ask for a
// present key and to ask for an absent one.

#include <bloomline_leveldb.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>

using namespace leveldb;

template <typename Run>
static void KeepBest(double* best_ns, Run run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  *best_ns = std::min(*best_ns, time.count());
}

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  const size_t count = atoi(argv[2]), len = atoi(argv[3]), key_bytes = atoi(argv[4]);
  const int bits = atoi(argv[5]);
  std::string bytes(2 * count * key_bytes, 0);
  std::generate(bytes.begin(), bytes.end(), std::mt19937_64(1));
  // The second half are absent.
  std::vector<Slice> keys;
  for (size_t at = 0; at < bytes.size(); at += key_bytes) keys.emplace_back(&bytes[at], key_bytes);

  const FilterPolicy* policies[] = {NewBloomFilterPolicy(bits), bloomline::NewLevelDBPolicy(bits)};
  if (argv[1] == std::string("c")) {
    // In LevelDB's c.cc, this opaque type derives from FilterPolicy alone.
    policies[0] = reinterpret_cast<FilterPolicy*>(leveldb_filterpolicy_create_bloom(bits));
    policies[1] = reinterpret_cast<FilterPolicy*>(bloomline_leveldb_policy(bits));
  }
  double best[3][2];
  for (auto& pair : best) pair[0] = pair[1] = INFINITY;
  std::string filters;
  for (int turn = 0; turn < 40; turn++) {
    const FilterPolicy* policy = policies[turn % 2];
    filters.clear();
    KeepBest(&best[0][turn % 2], [&] {
      for (size_t at = 0; at < count; at += len) policy->CreateFilter(&keys[at], len, &filters);
    });
    const size_t filter_bytes = filters.size() / (count / len);
    for (size_t absent : {0, 1}) {
      size_t matches = 0;
      KeepBest(&best[1 + absent][turn % 2], [&] {
        const Slice* key = &keys[absent * count];
        for (size_t at = 0; at < filters.size(); at += filter_bytes) {
          const Slice filter(&filters[at], filter_bytes);
          for (size_t n = 0; n < len; n++) matches += policy->KeyMayMatch(*key++, filter);
        }
      });
      if (absent ? matches > count / 4 : matches < count) {
        fprintf(stderr, "%s gave wrong answers\n", policy->Name());
        return 2;
      }
    }
  }
  for (auto& pair : best) printf("%f %f\n", pair[0] / count, pair[1] / count);
}
