// Loads one database for each policy, and measures them side by side.
//
//   database DIRECTORY KEYS random|decimal|big-endian VALUE_BYTES ROUNDS
//
// Prints a line for each policy: filter bits a key, the share of absent keys that read a block,
// seconds to load and compact, those of them spent making filters, and nanoseconds for a cached
// Get of a present and an absent key.

#include <bloomline_leveldb.h>
#include <leveldb/cache.h>
#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/write_batch.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <memory>
#include <random>

using namespace leveldb;

static void Require(bool is_true, const std::string& what) {
  if (is_true) return;
  fprintf(stderr, "%s\n", what.c_str());
  exit(2);
}

static void Require(const Status& status) { Require(status.ok(), status.ToString()); }

template <typename Run>
static double Seconds(Run run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <typename Run>
static void KeepBest(double* best_seconds, Run run) {
  *best_seconds = std::min(*best_seconds, Seconds(run));
}

// Once a table is open, each read of it is of one block.
static std::atomic<long> reads;

struct CountingFile : RandomAccessFile {
  std::unique_ptr<RandomAccessFile> file;
  Status Read(uint64_t offset, size_t len, Slice* result, char* scratch) const override {
    reads++;
    return file->Read(offset, len, result, scratch);
  }
};

struct CountingEnv : EnvWrapper {
  CountingEnv() : EnvWrapper(Env::Default()) {}
  Status NewRandomAccessFile(const std::string& name, RandomAccessFile** result) override {
    Require(target()->NewRandomAccessFile(name, result));
    auto* counting = new CountingFile;
    counting->file.reset(*result);
    *result = counting;
    return Status::OK();
  }
} env;

struct CountingPolicy : FilterPolicy {
  std::unique_ptr<const FilterPolicy> policy;
  mutable double keys = 0, bytes = 0, seconds = 0;
  const char* Name() const override { return policy->Name(); }
  void CreateFilter(const Slice* slices, int n, std::string* dst) const override {
    const size_t before = dst->size();
    seconds += Seconds([&] { policy->CreateFilter(slices, n, dst); });
    keys += n;
    bytes += dst->size() - before;
  }
  bool KeyMayMatch(const Slice& key, const Slice& filter) const override {
    return policy->KeyMayMatch(key, filter);
  }
};

// Sorted. Those at even places are stored, and those between them are absent.
static std::vector<std::string> MakeKeys(const std::string& kind, size_t stored) {
  std::mt19937_64 random(1);
  std::vector<std::string> keys;
  for (uint64_t id = 0; id < 2 * stored; id++) {
    uint64_t words[3] = {__builtin_bswap64(id)};
    char* bytes = reinterpret_cast<char*>(words);
    if (kind == "random") words[0] = random(), words[1] = random();
    if (kind == "decimal") snprintf(bytes, sizeof words, "%016lu", id);
    keys.emplace_back(bytes, kind == "big-endian" ? 8 : 16);
  }
  std::sort(keys.begin(), keys.end());
  return keys;
}

static std::vector<std::string> keys;

// The places of stored keys, all of them in the end, in a scattered order.
static size_t Scattered(size_t n) { return n * 2654435761 % (keys.size() / 2) * 2; }

struct Entrant {
  std::string path;
  CountingPolicy counting;
  std::unique_ptr<Cache> cache{NewLRUCache(256 << 20)};
  std::unique_ptr<DB> db;
  double wasted = 0, load = INFINITY, filtering = INFINITY, gets[2] = {INFINITY, INFINITY};

  void Open() {
    Options options;
    options.create_if_missing = true;
    options.env = &env;
    options.block_cache = cache.get();
    options.filter_policy = counting.policy ? &counting : nullptr;
    DB* opened;
    Require(DB::Open(options, path, &opened));
    db.reset(opened);
  }

  void Destroy() {
    db.reset();
    Require(DestroyDB(path, {}));
  }

  // Sorted batches leave LevelDB the least other work, so the filter's share is at its largest.
  // Values are half random and half zeros.
  void Load(size_t value_bytes) {
    std::mt19937_64 random(2);
    std::string noise(1 << 20, 0), value(value_bytes, 0);
    for (char& byte : noise) byte = static_cast<char>(random());
    WriteBatch batch;
    for (size_t at = 0; at < keys.size(); at += 2) {
      noise.copy(&value[0], value_bytes / 2, random() % (noise.size() - value_bytes));
      batch.Put(keys[at], value);
      if (at % 2000 == 0 || at + 2 == keys.size()) {
        Require(db->Write({}, &batch));
        batch.Clear();
      }
    }
    // Tables in order are only moved down. One that spans them all has them rewritten.
    db->CompactRange(nullptr, nullptr);
    for (size_t at : {size_t{0}, keys.size() - 2}) Require(db->Put({}, keys[at], value));
    db->CompactRange(nullptr, nullptr);
  }

  void Get(size_t at, bool fill_cache) {
    static std::string value;
    ReadOptions options;
    options.fill_cache = fill_cache;
    const Status status = db->Get(options, keys[at], &value);
    Require(at % 2 ? status.IsNotFound() : status.ok(), "a wrong answer");
  }

  // Asks for every absent key, or for as many as waste 20,000 reads, with nothing in the cache.
  void CountWasted() {
    for (size_t at = 0; at < keys.size(); at += 200) Get(at, false);
    size_t asked = 0;
    for (reads = 0; asked < keys.size() / 2 && reads < 20000;) Get(Scattered(asked++) + 1, false);
    wasted = static_cast<double>(reads) / asked;
  }
};

int main(int argc, char** argv) {
  Require(argc == 6, "five arguments");
  keys = MakeKeys(argv[3], std::stoul(argv[2]));
  Entrant none, built_in, ours, ours_at_7;
  built_in.counting.policy.reset(NewBloomFilterPolicy(10));
  ours.counting.policy.reset(bloomline::NewLevelDBPolicy(10));
  ours_at_7.counting.policy.reset(bloomline::NewLevelDBPolicy(7));
  const auto all = {&none, &built_in, &ours, &ours_at_7};
  int number = 0;
  for (Entrant* entrant : all) entrant->path = argv[1] + ("/db" + std::to_string(number++));

  for (int round = 0; round < std::stoi(argv[5]); round++) {
    for (Entrant* entrant : {&built_in, &ours, &ours_at_7}) {
      if (round > 0 && entrant == &ours_at_7) continue;
      entrant->Destroy();
      entrant->Open();
      entrant->counting.seconds = 0;
      KeepBest(&entrant->load, [&] { entrant->Load(std::stoul(argv[4])); });
      entrant->filtering = std::min(entrant->filtering, entrant->counting.seconds);
    }
  }

  constexpr size_t kHot = 2000;
  for (Entrant* entrant : {&built_in, &ours, &ours_at_7}) entrant->CountWasted();
  for (int round = 0; round < 60; round++) {
    for (size_t absent : {0, 1}) {
      for (Entrant* entrant : {&built_in, &ours}) {
        KeepBest(&entrant->gets[absent], [&] {
          for (size_t n = 0; n < kHot; n++) entrant->Get(Scattered(n) + absent, true);
        });
      }
    }
  }
  // Without a policy, LevelDB ignores the filters in its tables.
  ours_at_7.db.reset();
  none.path = ours_at_7.path;
  none.Open();
  none.CountWasted();

  for (Entrant* it : all) {
    printf("%f %f %f %f %f %f\n", 8 * it->counting.bytes / std::max(it->counting.keys, 1.0),
           it->wasted, it->load, it->filtering, it->gets[0] * 1e9 / kHot,
           it->gets[1] * 1e9 / kHot);
    it->Destroy();
  }
}
