/* What the C and C++ drivers share. Each is run as DRIVER DIRECTORY POLICY STEP, and does a step
 * as main.rs describes. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { IDS = 20000, KEY_LEN = 16, VALUE_LEN = 100, STRANGER_STEP = 100 };

static void require(int is_true, const char* what) {
  if (is_true) return;
  fprintf(stderr, "%s\n", what);
  exit(1);
}

/* A value, whose first KEY_LEN bytes are its key. */
static const char* record(int id) {
  static char text[VALUE_LEN + 1];
  snprintf(text, sizeof text, "%016d%084d", id, id);
  return text;
}
