/* Keeps a timer query active, a buffer bound for results and an error pending across each swap, and prints what it finds. */
#define LINKED
#include "gl.h"

int main(void) {
  api = "glx", way = "link";
  open_display();
  void *window = new_window();
  for (int round = 0; round < 2; round++) {
    void *context = new_context(NULL);
    make_current(window, context);
    GLuint buffer, content[4] = {1, 2, 3, 4};
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_QUERY_BUFFER, buffer);
    glBufferData(GL_QUERY_BUFFER, sizeof content, content, GL_STATIC_READ);
    for (GLuint frame = 1; frame <= 20; frame++) {
      /* An old program chooses its own names. */
      glBeginQuery(GL_TIME_ELAPSED, frame);
      if (frame % 2) glEnable(0);
      glFinish();
      swap(window, 1);
      GLint bound, active, error = glGetError();
      glGetIntegerv(GL_QUERY_BUFFER_BINDING, &bound);
      glGetQueryiv(GL_TIME_ELAPSED, GL_CURRENT_QUERY, &active);
      glEndQuery(GL_TIME_ELAPSED);
      glGetBufferSubData(GL_QUERY_BUFFER, 0, sizeof content, content);
      printf("%x %d %d %u %x\n", error, bound, active, content[0], glGetError());
    }
    make_current(NULL, NULL);
    destroy_context(context);
  }
  XCloseDisplay(x11);
  puts("done");
}
