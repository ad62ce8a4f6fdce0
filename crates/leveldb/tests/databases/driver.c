#include "driver.h"

#include <bloomline_leveldb.h>

static leveldb_t* db;
static char* error;

static void put(int id) {
  leveldb_writeoptions_t* options = leveldb_writeoptions_create();
  leveldb_put(db, options, record(id), KEY_LEN, record(id), VALUE_LEN, &error);
  require(!error, error);
  leveldb_writeoptions_destroy(options);
}

static void check(int id) {
  size_t len;
  leveldb_readoptions_t* options = leveldb_readoptions_create();
  char* value = leveldb_get(db, options, record(id), KEY_LEN, &len, &error);
  require(!error, error);
  require(id % 2 ? !value : value && !memcmp(value, record(id), VALUE_LEN), "a wrong answer");
  leveldb_free(value);
  leveldb_readoptions_destroy(options);
}

int main(int argc, char** argv) {
  require(argc == 4, "three arguments");
  leveldb_filterpolicy_t* policy = NULL;
  if (!strcmp(argv[2], "Ours")) policy = bloomline_leveldb_policy(10);
  if (!strcmp(argv[2], "BuiltIn")) policy = leveldb_filterpolicy_create_bloom(10);
  leveldb_options_t* options = leveldb_options_create();
  leveldb_options_set_create_if_missing(options, 1);
  leveldb_options_set_write_buffer_size(options, 1 << 18);
  leveldb_options_set_filter_policy(options, policy);
  db = leveldb_open(options, argv[1], &error);
  require(!error, error);

  if (!strcmp(argv[3], "Write")) {
    for (int n = 0; n < IDS; n++) put(n * 7919 % IDS / 2 * 2);
  } else if (!strcmp(argv[3], "Compact")) {
    leveldb_compact_range(db, NULL, 0, NULL, 0);
    put(0);
    put(IDS - 2);
    leveldb_compact_range(db, NULL, 0, NULL, 0);
  } else if (!strcmp(argv[3], "Probe")) {
    for (int id = 1; id < IDS; id += STRANGER_STEP) check(id);
    char* bytes = leveldb_property_value(db, "leveldb.approximate-memory-usage");
    puts(bytes);
    leveldb_free(bytes);
  } else {
    for (int id = 0; id < IDS; id++) check(id);
  }
  leveldb_close(db);
  leveldb_options_destroy(options);
  if (policy) leveldb_filterpolicy_destroy(policy);
}
