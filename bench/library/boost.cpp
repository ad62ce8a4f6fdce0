// Boost.Bloom behind a C interface, with each loop on this side so that it is inlined.

#include <boost/bloom.hpp>
#include <cstdint>
#include <span>
#include <string_view>

namespace {

struct Text {
  const char* data;
  std::size_t size;
};

// What Boost does by default for each type, in one hash so that one filter takes both.
struct Hash {
  using is_transparent = void;
  using is_avalanching = std::true_type;
  std::size_t operator()(std::uint64_t key) const { return boost::bloom::detail::mulx64(key); }
  std::size_t operator()(Text key) const { return boost::hash<std::string_view>{}({key.data, key.size}); }
};

using Filter = boost::bloom::filter<std::uint64_t, 1, boost::bloom::fast_multiblock32<8>, 0, Hash>;

template <class Key>
void insert(Filter& filter, const void* keys, std::size_t len, bool bulk) {
  std::span all(static_cast<const Key*>(keys), len);
  if (bulk) return filter.insert(all.begin(), all.end());
  for (Key key : all) filter.insert(key);
}

template <class Key>
void contains(const Filter& filter, const void* keys, std::size_t len, bool bulk, bool* answers) {
  std::span all(static_cast<const Key*>(keys), len);
  if (bulk) return filter.may_contain(all.begin(), all.end(), [&](Key, bool found) { *answers++ = found; });
  for (Key key : all) *answers++ = filter.may_contain(key);
}

}  // namespace

extern "C" {

Filter* boost_new(std::size_t capacity, double rate) { return new Filter(capacity, rate); }
void boost_free(Filter* filter) { delete filter; }
std::size_t boost_bits(const Filter* filter) { return filter->capacity(); }

void boost_insert(Filter* filter, const void* keys, std::size_t len, bool is_text, bool bulk) {
  (is_text ? insert<Text> : insert<std::uint64_t>)(*filter, keys, len, bulk);
}

void boost_contains(const Filter* filter, const void* keys, std::size_t len, bool is_text, bool bulk, bool* answers) {
  (is_text ? contains<Text> : contains<std::uint64_t>)(*filter, keys, len, bulk, answers);
}
}
