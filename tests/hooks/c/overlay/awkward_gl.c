/* Draws a fixed picture, leaves awkward state before each swap, and exits with 9 unless it finds all of that unchanged.
 * Its words: glx, core or gles, and then any of multisampled, srgb and deleted. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/glx.h>

#include "window.h"

#define COUNT(items) (sizeof items / sizeof *items)

static char **words;
static int is_es, is_es_2;

static int has(const char *word) {
  for (char **given = words; *given; given++) {
    if (strcmp(*given, word) == 0) return 1;
  }
  return 0;
}

static const GLenum FEATURES[] = {GL_SCISSOR_TEST, GL_BLEND, GL_CULL_FACE, GL_DEPTH_TEST, GL_STENCIL_TEST, GL_DITHER,
                                  GL_SAMPLE_COVERAGE, GL_SAMPLE_ALPHA_TO_COVERAGE};
static const GLenum STATES[] = {GL_VIEWPORT, GL_SCISSOR_BOX, GL_COLOR_WRITEMASK, GL_CURRENT_PROGRAM, GL_ACTIVE_TEXTURE,
                                GL_TEXTURE_BINDING_2D, GL_ARRAY_BUFFER_BINDING, GL_FRAMEBUFFER_BINDING, GL_UNPACK_ALIGNMENT};
static const GLenum NEWER_STATES[] = {GL_READ_FRAMEBUFFER_BINDING, GL_PIXEL_UNPACK_BUFFER_BINDING, GL_UNPACK_ROW_LENGTH,
                                      GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS, GL_VERTEX_ARRAY_BINDING,
                                      GL_SAMPLER_BINDING, GL_RASTERIZER_DISCARD};
static const GLenum OF_ATTRIBUTE[] = {GL_VERTEX_ATTRIB_ARRAY_ENABLED, GL_VERTEX_ATTRIB_ARRAY_SIZE, GL_VERTEX_ATTRIB_ARRAY_TYPE,
                                      GL_VERTEX_ATTRIB_ARRAY_STRIDE, GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING};

typedef struct {
  GLint values[48][4];
  void *pointer;
} State;

static State read_state(void) {
  State state = {0};
  GLint(*next)[4] = state.values;
  for (size_t at = 0; at < COUNT(FEATURES); at++) glGetIntegerv(FEATURES[at], *next++);
  for (size_t at = 0; at < COUNT(STATES); at++) glGetIntegerv(STATES[at], *next++);
  for (size_t at = 0; at < COUNT(NEWER_STATES) && !is_es_2; at++) glGetIntegerv(NEWER_STATES[at], *next++);
  for (size_t at = 0; at < COUNT(OF_ATTRIBUTE); at++) glGetVertexAttribiv(0, OF_ATTRIBUTE[at], *next++);
  glGetVertexAttribPointerv(0, GL_VERTEX_ATTRIB_ARRAY_POINTER, &state.pointer);
  if (!is_es_2) **next++ = glIsEnabledi(GL_BLEND, 1), glGetIntegeri_v(GL_COLOR_WRITEMASK, 1, *next++);
  if (!is_es) **next++ = glIsEnabledi(GL_SCISSOR_TEST, 1), **next++ = glIsEnabled(GL_FRAMEBUFFER_SRGB);
  glActiveTexture(GL_TEXTURE0);
  glGetIntegerv(GL_TEXTURE_BINDING_2D, *next++);
  if (!is_es_2) glGetIntegerv(GL_SAMPLER_BINDING, *next++);
  glActiveTexture(GL_TEXTURE2);
  return state;
}

static GLuint new_program(void) {
  const char *sources[] = {"#version 100\nvoid main() { gl_Position = vec4(0.0); }", "#version 100\nvoid main() { discard; }"};
  GLuint program = glCreateProgram();
  for (int stage = 0; stage < 2; stage++) {
    GLuint shader = glCreateShader(stage ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
    glShaderSource(shader, 1, &sources[stage], NULL), glCompileShader(shader), glAttachShader(program, shader);
  }
  glLinkProgram(program);
  return program;
}

static void draw_stripes(void) {
  glBindFramebuffer(GL_FRAMEBUFFER, 0);
  if (!is_es_2) glDisable(GL_RASTERIZER_DISCARD);
  if (!is_es) glDisable(GL_FRAMEBUFFER_SRGB);
  glViewport(0, 0, width, height), glColorMask(1, 1, 1, 1), glEnable(GL_SCISSOR_TEST), glDisable(GL_DITHER);
  for (int left = 0; left < width; left += 50) {
    glScissor(left, 0, 50, height), glClearColor(left % 150 / 100.0, 0.5, left % 100 / 50.0, 1), glClear(GL_COLOR_BUFFER_BIT);
  }
  /* Without this, llvmpipe can show a multisampled frame with some tiles unfinished. */
  glFinish();
}

/* As old games do, it takes names without asking, and one more in each frame. */
static void overwrite_textures(int frame) {
  static const char PIXELS[64];
  if (!is_es_2) glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0), glPixelStorei(GL_UNPACK_SKIP_ROWS, 0), glPixelStorei(GL_UNPACK_SKIP_PIXELS, 0);
  for (int name = 1; name <= frame % 64 + 1; name++) {
    glBindTexture(GL_TEXTURE_2D, name), glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, PIXELS);
  }
}

static void leave_awkward_state(void) {
  static GLuint framebuffers[2], textures[2], buffers[3], sampler, array;
  if (!buffers[0]) {
    glGenFramebuffers(2, framebuffers), glGenTextures(2, textures), glGenBuffers(3, buffers);
    if (!is_es_2) glGenSamplers(1, &sampler), glGenVertexArrays(1, &array);
    GLuint program = new_program();
    glUseProgram(program);
    if (has("deleted")) glDeleteProgram(program);
  }
  for (size_t at = 0; at < COUNT(FEATURES); at++) glEnable(FEATURES[at]);
  glBlendFunc(GL_ZERO, GL_ONE), glCullFace(GL_FRONT_AND_BACK), glDepthFunc(GL_NEVER), glSampleCoverage(0, 0);
  glScissor(1, 2, 3, 4), glViewport(5, 6, 7, 8), glColorMask(0, 1, 0, 0), glPixelStorei(GL_UNPACK_ALIGNMENT, 8);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[0]);
  for (int unit = 0; unit < 2; unit++) glActiveTexture(GL_TEXTURE0 + 2 * unit), glBindTexture(GL_TEXTURE_2D, textures[unit]);
  if (!is_es_2) {
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffers[1]), glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffers[2]);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 3), glPixelStorei(GL_UNPACK_SKIP_ROWS, 5), glPixelStorei(GL_UNPACK_SKIP_PIXELS, 1);
    glBindSampler(0, sampler), glBindVertexArray(array), glEnable(GL_RASTERIZER_DISCARD);
    glDisablei(GL_BLEND, 1), glColorMaski(1, 1, 0, 0, 1);
  }
  if (!is_es) glDisablei(GL_SCISSOR_TEST, 1), glEnable(GL_FRAMEBUFFER_SRGB), glClipControl(GL_UPPER_LEFT, GL_ZERO_TO_ONE);
  glBindBuffer(GL_ARRAY_BUFFER, buffers[0]), glVertexAttribPointer(0, 3, GL_SHORT, 0, 12, (void *)8);
  glBindBuffer(GL_ARRAY_BUFFER, buffers[1]);
}

int main(int count, char **arguments) {
  words = arguments;
  REQUIRE(count > 1 && (x11 = XOpenDisplay(NULL)));
  int samples = has("multisampled") ? 4 : 0;
  Window window;
  EGLDisplay egl = NULL;
  EGLSurface surface = NULL;
  if (has("glx")) {
    XVisualInfo *visual = glXChooseVisual(x11, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, GLX_RED_SIZE, 8, GLX_SAMPLES, samples, None});
    window = open_window(visual->visual);
    glXMakeCurrent(x11, window, glXCreateContext(x11, visual, NULL, True));
  } else {
    EGLConfig config;
    is_es = has("gles");
    REQUIRE(eglInitialize(egl = eglGetDisplay(x11), NULL, NULL) && eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    EGLint wanted[] = {EGL_RED_SIZE, 8, EGL_SAMPLES, samples, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT | EGL_OPENGL_ES2_BIT, EGL_NONE};
    REQUIRE(eglChooseConfig(egl, wanted, &config, 1, &count) && count == 1);
    window = open_window(DefaultVisual(x11, 0));
    EGLint color_space[] = {has("srgb") ? EGL_GL_COLORSPACE : EGL_NONE, EGL_GL_COLORSPACE_SRGB, EGL_NONE};
    REQUIRE((surface = eglCreateWindowSurface(egl, config, window, color_space)));
    EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, is_es ? 2 : 4, EGL_NONE};
    REQUIRE(eglMakeCurrent(egl, surface, surface, eglCreateContext(egl, config, NULL, version)));
    is_es_2 = strstr((const char *)glGetString(GL_VERSION), "ES 2") != NULL;
  }
  for (int frame = 0; handle_events(); frame++) {
    draw_stripes();
    if (!has("core")) overwrite_textures(frame);
    leave_awkward_state();
    State before = read_state();
    REQUIRE(glGetError() == GL_NO_ERROR);
    /* Only the first error is kept, so an error of the overlay's shows in the frames without ours. */
    if (frame % 2) glLineWidth(-1);
    egl ? (void)eglSwapBuffers(egl, surface) : glXSwapBuffers(x11, window);
    REQUIRE(glGetError() == (frame % 2 ? GL_INVALID_VALUE : GL_NO_ERROR));
    State after = read_state();
    REQUIRE(memcmp(&before, &after, sizeof before) == 0);
  }
}
