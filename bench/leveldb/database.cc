// Loads one database for each policy, and measures them side by side.
//
//   database DIRECTORY KEYS random|decimal|big-endian VALUE_BYTES
//
// Prints a line for each policy: filter bits a key, the share of absent keys that read a block,
// seconds to load and compact, those of them spent making filters, and nanoseconds for a cached
// Get of a present and an absent key. A last line has the median, over the slices of each, of our
// time over the built-in policy's: for the load and for the two kinds of Get.

#include <bloomline_leveldb.h>
#include <leveldb/cache.h>
#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/write_batch.h>

#include <algorithm>
#include <array>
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

static double Median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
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
static std::string noise(1 << 20, 0);
static Cache* const cache = NewLRUCache(256 << 20);

// The places of stored keys, all of them in the end, in a scattered order.
static size_t Scattered(size_t n) { return n * 2654435761 % (keys.size() / 2) * 2; }

struct Entrant {
  std::string path;
  CountingPolicy counting;
  std::unique_ptr<DB> db;
  double wasted = 0, load = 0;
  std::vector<double> gets[2];

  void Open() {
    Options options;
    options.create_if_missing = true;
    options.env = &env;
    options.block_cache = cache;
    options.filter_policy = counting.policy ? &counting : nullptr;
    DB* opened;
    Require(DB::Open(options, path, &opened));
    db.reset(opened);
  }

  void Destroy() {
    db.reset();
    Require(DestroyDB(path, {}));
  }

  // Writes the stored keys from `begin` to `end`, and compacts them. Sorted batches leave LevelDB
  // the least other work, so the filter's share is at its largest. Values are half random and half
  // zeros.
  void Load(size_t begin, size_t end, size_t value_bytes) {
    std::mt19937_64 random(begin);
    std::string value(value_bytes, 0);
    WriteBatch batch;
    for (size_t n = begin; n < end; n++) {
      noise.copy(&value[0], value_bytes / 2, random() % (noise.size() - value_bytes));
      batch.Put(keys[2 * n], value);
      if (n % 1000 == 999 || n + 1 == end) {
        Require(db->Write({}, &batch));
        batch.Clear();
      }
    }
    // Tables in order are only moved down. One that spans them all has them rewritten.
    const Slice first = keys[2 * begin], last = keys[2 * end - 2];
    db->CompactRange(&first, &last);
    for (const Slice& key : {first, last}) Require(db->Put({}, key, value));
    db->CompactRange(&first, &last);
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

// Times one slice of work for both, one straight after the other, so that they meet the same
// machine. They take turns to go first.
template <typename Run>
static std::array<double, 2> TimeBoth(std::array<Entrant*, 2> pair, size_t turn, Run run) {
  std::array<double, 2> seconds;
  for (size_t at : {turn % 2, 1 - turn % 2}) seconds[at] = Seconds([&] { run(pair[at]); });
  return seconds;
}

int main(int argc, char** argv) {
  Require(argc == 5, "four arguments");
  std::generate(noise.begin(), noise.end(), std::mt19937_64(2));
  keys = MakeKeys(argv[3], std::stoul(argv[2]));
  Entrant none, built_in, ours, ours_at_7;
  built_in.counting.policy.reset(NewBloomFilterPolicy(10));
  ours.counting.policy.reset(bloomline::NewLevelDBPolicy(10));
  ours_at_7.counting.policy.reset(bloomline::NewLevelDBPolicy(7));
  const auto all = {&none, &built_in, &ours, &ours_at_7};
  int number = 0;
  for (Entrant* entrant : all) entrant->path = argv[1] + ("/db" + std::to_string(number++));

  const std::array<Entrant*, 2> pair = {&built_in, &ours};
  const size_t stored = keys.size() / 2, value_bytes = std::stoul(argv[4]);
  std::vector<double> load_ratios, get_ratios[2];

  constexpr size_t kLoadSlices = 50;
  Require(stored >= kLoadSlices, "too few keys");
  for (Entrant* entrant : {&built_in, &ours, &ours_at_7}) entrant->Open();
  for (size_t slice = 0; slice < kLoadSlices; slice++) {
    const auto seconds = TimeBoth(pair, slice, [&](Entrant* entrant) {
      entrant->Load(stored * slice / kLoadSlices, stored * (slice + 1) / kLoadSlices, value_bytes);
    });
    for (size_t at : {0, 1}) pair[at]->load += seconds[at];
    load_ratios.push_back(seconds[1] / seconds[0]);
  }
  ours_at_7.Load(0, stored, value_bytes);
  for (Entrant* entrant : {&built_in, &ours, &ours_at_7}) entrant->CountWasted();

  // The cache is filled key by key, so that neither's blocks lie in better memory.
  constexpr size_t kHot = 2000, kSlice = 100, kSlices = kHot / kSlice;
  for (size_t n = 0; n < kHot; n++) {
    for (size_t at : {n % 2, 1 - n % 2}) pair[at]->Get(Scattered(n), true);
  }
  for (size_t absent : {0, 1}) {
    for (size_t turn = 0; turn < 60 * kSlices; turn += 2) {
      // Whoever goes first brings the keys into cache for the other, so a ratio has both orders.
      double sums[2] = {};
      for (size_t half : {turn, turn + 1}) {
        const size_t first = half % kSlices * kSlice;
        const auto seconds = TimeBoth(pair, half + half / kSlices, [&](Entrant* entrant) {
          for (size_t n = first; n < first + kSlice; n++) entrant->Get(Scattered(n) + absent, true);
        });
        for (size_t at : {0, 1}) sums[at] += seconds[at];
      }
      for (size_t at : {0, 1}) pair[at]->gets[absent].push_back(sums[at] * 1e9 / (2 * kSlice));
      get_ratios[absent].push_back(sums[1] / sums[0]);
    }
  }
  // Without a policy, LevelDB ignores the filters in its tables.
  ours_at_7.db.reset();
  none.path = ours_at_7.path;
  none.Open();
  none.CountWasted();

  for (Entrant* it : all) {
    printf("%f %f %f %f %f %f\n", 8 * it->counting.bytes / std::max(it->counting.keys, 1.0),
           it->wasted, it->load, it->counting.seconds, Median(it->gets[0]), Median(it->gets[1]));
    it->Destroy();
  }
  printf("%f %f %f\n", Median(load_ratios), Median(get_ratios[0]), Median(get_ratios[1]));
}
