/* Gives Node the function `present`. Node's headers are not needed for so little. */
#include <stddef.h>

#include "drawing.h"

int napi_create_function(void *env, const char *name, size_t length, void *(*call)(void *, void *), void *data, void **made);
int napi_set_named_property(void *env, void *object, const char *name, void *value);

static void *present(void *env, void *arguments) {
  (void)env, (void)arguments;
  drawing_present();
  return NULL;
}

void *napi_register_module_v1(void *env, void *exports) {
  void *function;
  drawing_start();
  napi_create_function(env, "present", 7, present, NULL, &function);
  napi_set_named_property(env, exports, "present", function);
  return exports;
}
