/* A LevelDB filter policy that wastes a ninth of the built-in one's block reads.
 *
 *   C:    bloomline_leveldb_policy(10)      for leveldb_filterpolicy_create_bloom(10)
 *   C++:  bloomline::NewLevelDBPolicy(10)   for leveldb::NewBloomFilterPolicy(10)
 *
 * Link with -lbloomline_leveldb -lleveldb. Each bit per key halves the wasted reads; more than 16
 * count as 16. Every function may be called from any thread.
 *
 * The one way to lose keys is, as with the built-in policy, a comparator under which keys with
 * different bytes are equal. */

#ifndef BLOOMLINE_LEVELDB_H
#define BLOOMLINE_LEVELDB_H

#include <leveldb/c.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library's own functions, from which the policies below are made. A pointer may be null if
 * its length is zero. */

/* The name that tables record. It is never freed. */
const char* bloomline_leveldb_name(void);

/* The bytes of a filter for `count` keys, repeats included. */
size_t bloomline_leveldb_filter_len(int bits_per_key, size_t count);

/* Overwrites the `filter_len` bytes at `filter` with the filter of `count` keys. */
void bloomline_leveldb_write_filter(const char* const* keys, const size_t* key_lens, size_t count,
                                    char* filter, size_t filter_len);

/* 0 only if `filter` is this policy's or the built-in one's, and was made without `key`. */
uint8_t bloomline_leveldb_may_match(const char* key, size_t key_len, const char* filter,
                                    size_t filter_len);

/* The C policy's callbacks. Its state is the bits per key, held in the pointer itself. */

static inline void bloomline_leveldb_on_destroy(void* state) { (void)state; }

static inline char* bloomline_leveldb_on_create(void* state, const char* const* keys,
                                                const size_t* key_lens, int count,
                                                size_t* filter_len) {
  size_t len = bloomline_leveldb_filter_len((int)(intptr_t)state, (size_t)count);
  char* filter = (char*)malloc(len);
  /* Without memory the filter is empty, which matches every key. */
  *filter_len = filter ? len : 0;
  bloomline_leveldb_write_filter(keys, key_lens, (size_t)count, filter, *filter_len);
  return filter;
}

static inline uint8_t bloomline_leveldb_on_match(void* state, const char* key, size_t key_len,
                                                 const char* filter, size_t filter_len) {
  (void)state;
  return bloomline_leveldb_may_match(key, key_len, filter, filter_len);
}

static inline const char* bloomline_leveldb_on_name(void* state) {
  (void)state;
  return bloomline_leveldb_name();
}

/* Free it with leveldb_filterpolicy_destroy, after closing the databases that use it. */
static inline leveldb_filterpolicy_t* bloomline_leveldb_policy(int bits_per_key) {
  return leveldb_filterpolicy_create((void*)(intptr_t)bits_per_key, bloomline_leveldb_on_destroy,
                                     bloomline_leveldb_on_create, bloomline_leveldb_on_match,
                                     bloomline_leveldb_on_name);
}

#ifdef __cplusplus
} /* extern "C" */

#include <leveldb/filter_policy.h>
#include <leveldb/slice.h>

#include <string>
#include <vector>

namespace bloomline {

class LevelDBPolicy final : public leveldb::FilterPolicy {
 public:
  explicit LevelDBPolicy(int bits_per_key) : bits_per_key_(bits_per_key) {}

  const char* Name() const override { return bloomline_leveldb_name(); }

  void CreateFilter(const leveldb::Slice* keys, int n, std::string* dst) const override {
    const size_t count = static_cast<size_t>(n);
    /* Allocation would be a large part of the time for a few keys. */
    const size_t kFew = 64;
    const char* few_starts[kFew];
    size_t few_lens[kFew];
    std::vector<const char*> many_starts(count > kFew ? count : 0);
    std::vector<size_t> many_lens(many_starts.size());
    const char** starts = count > kFew ? many_starts.data() : few_starts;
    size_t* lens = count > kFew ? many_lens.data() : few_lens;
    for (size_t i = 0; i < count; i++) {
      starts[i] = keys[i].data();
      lens[i] = keys[i].size();
    }
    const size_t end = dst->size(), len = bloomline_leveldb_filter_len(bits_per_key_, count);
    dst->resize(end + len);
    bloomline_leveldb_write_filter(count ? starts : NULL, count ? lens : NULL, count, &(*dst)[end],
                                   len);
  }

  bool KeyMayMatch(const leveldb::Slice& key, const leveldb::Slice& filter) const override {
    return bloomline_leveldb_may_match(key.data(), key.size(), filter.data(), filter.size()) != 0;
  }

 private:
  int bits_per_key_;
};

/* Delete it after closing the databases that use it. */
inline const leveldb::FilterPolicy* NewLevelDBPolicy(int bits_per_key) {
  return new LevelDBPolicy(bits_per_key);
}

} /* namespace bloomline */
#endif /* __cplusplus */

#endif /* BLOOMLINE_LEVELDB_H */
