// Times the two policies without a database, on 16-byte keys, and prints the rows of a table.

#include <bloomline_leveldb.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>

using namespace leveldb;

constexpr size_t kKeys = 30000;

template <typename Run>
static void KeepBest(double* best_ns, Run run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  *best_ns = std::min(*best_ns, time.count() / kKeys);
}

int main() {
  std::mt19937_64 random(1);
  std::vector<uint64_t> words(4 * kKeys);
  std::generate(words.begin(), words.end(), random);
  // The second half are absent.
  std::vector<Slice> keys;
  for (size_t at = 0; at < words.size(); at += 2) keys.emplace_back((char*)&words[at], 16);

  const FilterPolicy* policies[] = {NewBloomFilterPolicy(10), bloomline::NewLevelDBPolicy(10)};
  for (size_t len : {5, 40, 300}) {
    double best[3][2];
    for (auto& pair : best) pair[0] = pair[1] = INFINITY;
    std::string filters;
    for (int turn = 0; turn < 40; turn++) {
      const FilterPolicy* policy = policies[turn % 2];
      filters.clear();
      KeepBest(&best[0][turn % 2], [&] {
        for (size_t at = 0; at < kKeys; at += len) policy->CreateFilter(&keys[at], len, &filters);
      });
      const size_t bytes = filters.size() / (kKeys / len);
      for (size_t absent : {0, 1}) {
        size_t matches = 0;
        KeepBest(&best[1 + absent][turn % 2], [&] {
          const Slice* key = &keys[absent * kKeys];
          for (size_t at = 0; at < filters.size(); at += bytes) {
            const Slice filter(&filters[at], bytes);
            for (size_t n = 0; n < len; n++) matches += policy->KeyMayMatch(*key++, filter);
          }
        });
        if (absent ? matches > kKeys / 50 : matches < kKeys) {
          fprintf(stderr, "%s gave wrong answers\n", policy->Name());
          return 2;
        }
      }
    }
    printf("| %zu |", len);
    for (auto& pair : best) printf(" %.1f / %.1f |", pair[0], pair[1]);
    printf("\n");
  }
}
