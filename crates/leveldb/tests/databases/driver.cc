#include "driver.h"

#include <bloomline_leveldb.h>
#include <leveldb/db.h>

#include <memory>

int main(int argc, char** argv) {
  require(argc == 4, "three arguments");
  const std::string name = argv[2], step = argv[3];
  std::unique_ptr<const leveldb::FilterPolicy> policy;
  if (name == "Ours") policy.reset(bloomline::NewLevelDBPolicy(10));
  if (name == "BuiltIn") policy.reset(leveldb::NewBloomFilterPolicy(10));
  leveldb::Options options;
  options.create_if_missing = true;
  options.write_buffer_size = 1 << 18;
  options.filter_policy = policy.get();
  leveldb::DB* opened;
  require(leveldb::DB::Open(options, argv[1], &opened).ok(), "cannot open");
  const std::unique_ptr<leveldb::DB> db(opened);

  std::string value;
  auto put = [&](int id) { require(db->Put({}, {record(id), KEY_LEN}, record(id)).ok(), "put"); };
  auto check = [&](int id) {
    const leveldb::Status status = db->Get({}, {record(id), KEY_LEN}, &value);
    require(id % 2 ? status.IsNotFound() : status.ok() && value == record(id), "a wrong answer");
  };
  if (step == "Write") {
    for (int n = 0; n < IDS; n++) put(n * 7919 % IDS / 2 * 2);
  } else if (step == "Compact") {
    db->CompactRange(nullptr, nullptr);
    put(0);
    put(IDS - 2);
    db->CompactRange(nullptr, nullptr);
  } else if (step == "Probe") {
    for (int id = 1; id < IDS; id += STRANGER_STEP) check(id);
    require(db->GetProperty("leveldb.approximate-memory-usage", &value), "no such property");
    puts(value.c_str());
  } else {
    for (int id = 0; id < IDS; id++) check(id);
  }
}
