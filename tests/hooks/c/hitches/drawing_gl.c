#define LINKED
#include "../gl.h"
#include "drawing.h"

static void *window, *context;

void drawing_start(void) {
  api = "glx", way = "link";
  open_display();
  make_current(window = new_window(), context = new_context(NULL));
  GLuint target, framebuffer;
  glGenRenderbuffers(1, &target);
  glBindRenderbuffer(GL_RENDERBUFFER, target);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 1024, 1024);
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, target);
  glViewport(0, 0, 1024, 1024);
  glEnable(GL_BLEND);
  glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
  /* The driver compiles its own shaders at the first draw. */
  drawing_heavy();
}

void drawing_present(void) { glXSwapBuffers(x11, (Window)window); }

void drawing_heavy(void) {
  glColor4f(1, 0, 0, 0.5);
  for (int layer = 0; layer < 20; layer++) glRectf(-1, -1, 1, 1);
  glFinish();
}

void drawing_compile(void) {
  static int number;
  char text[200];
  snprintf(text, sizeof text, "void main() { gl_FragColor = sin(gl_FragCoord * %d.0); }", ++number);
  GLuint shader = glCreateShader(GL_FRAGMENT_SHADER), program = glCreateProgram();
  glShaderSource(shader, 1, (const char *[]){text}, NULL);
  glCompileShader(shader);
  glAttachShader(program, shader);
  glLinkProgram(program);
}

void drawing_shade(void) {
  static GLuint program;
  if (!program) {
    const char *text = "void main() { vec4 sum = gl_FragCoord; for (int step = 0; step < 40; step++) sum = sin(sum * 3.0); gl_FragColor = sum; }";
    GLuint shader = glCreateShader(GL_FRAGMENT_SHADER);
    glShaderSource(shader, 1, &text, NULL);
    glCompileShader(shader);
    glAttachShader(program = glCreateProgram(), shader);
    glLinkProgram(program);
  }
  glUseProgram(program);
  glRectf(-1, -1, 0, 0);
}

#define MAKE_IMAGE(name) \
  (glBindTexture(GL_TEXTURE_2D, name), glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 512, 512), glFlush())

__attribute__((noipa)) static void make_atlas(GLuint name) { MAKE_IMAGE(name); }
__attribute__((noipa)) static void make_shadow_map(GLuint name) { MAKE_IMAGE(name); }

void drawing_leak(void) {
  make_atlas(1), make_atlas(2), make_shadow_map(3);
  swap(window, 1);
  make_current(NULL, NULL);
  destroy_context(context);
}
