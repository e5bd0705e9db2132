/* Makes buffers between markers, all sooner than the recorder reads the hooks' ring. */
#include "gl.h"

static void buffer(GLsizeiptr bytes) {
  GLuint name;
  glGenBuffers(1, &name);
  glBindBuffer(GL_ARRAY_BUFFER, name);
  glBufferData(GL_ARRAY_BUFFER, bytes, NULL, GL_STATIC_DRAW);
}

int main(void) {
  void (*marker)(const char *) = dlsym(dlopen("libframetare_c.so", RTLD_NOW), "frametare_marker");
  api = "glx", way = "link";
  open_display();
  void *window = new_window();
  void *context = new_context(NULL);
  make_current(window, context);
  buffer(100);
  marker("before any frame");
  buffer(2000), swap(window, 1);
  marker("second");
  buffer(30000), swap(window, 1);
  marker("third");
  buffer(400000), swap(window, 1);
  make_current(NULL, NULL);
  destroy_context(context);
  return 0;
}
