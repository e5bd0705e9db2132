/* An OpenGL app whose swaps and bytes are known: gl_app glx|egl|gles WAY SCENE */
#include "gl.h"

#include <sys/wait.h>
#include <unistd.h>

static void *window, *context;

static GLuint texture(GLenum target, const char *label) {
  GLuint name;
  F(glGenTextures)(1, &name);
  F(glBindTexture)(target, name);
  if (label) F(glObjectLabel)(GL_TEXTURE, name, -1, label);
  return name;
}

static GLuint buffer(GLenum target, GLsizeiptr bytes) {
  GLuint name;
  F(glGenBuffers)(1, &name);
  F(glBindBuffer)(target, name);
  F(glBufferData)(target, bytes, NULL, GL_STATIC_DRAW);
  return name;
}

static void image(GLenum target, int level, GLenum format, int width, int height) {
  F(glTexImage2D)(target, level, format, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
}

static void two_windows(void) {
  texture(GL_TEXTURE_2D, NULL);
  image(GL_TEXTURE_2D, 0, GL_RGBA, 64, 32);
  buffer(GL_ARRAY_BUFFER, 1000);
  swap(window, 30);
  void *second = new_window();
  make_current(second, context);
  swap(second, 10);
}

static void every_object(void) {
  GLuint name;
  swap(window, 1);
  texture(GL_TEXTURE_2D, "mips");
  image(GL_TEXTURE_2D, 0, GL_RGBA8, 16, 4);
  F(glGenerateMipmap)(GL_TEXTURE_2D);
  texture(GL_TEXTURE_2D, "few mips");
  F(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, 1);
  F(glTexParameteri)(GL_TEXTURE_2D, GL_GENERATE_MIPMAP, GL_TRUE);
  image(GL_TEXTURE_2D, 0, GL_R8, 16, 16);
  texture(GL_TEXTURE_CUBE_MAP, "cube");
  for (int face = 0; face < 6; face++) image(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, GL_RGB8, 8, 8);
  texture(GL_TEXTURE_2D_ARRAY, "array");
  F(glTexStorage3D)(GL_TEXTURE_2D_ARRAY, 2, GL_RG16F, 8, 8, 5);
  texture(GL_TEXTURE_3D, "volume");
  F(glTexImage3D)(GL_TEXTURE_3D, 0, GL_R32F, 4, 4, 4, 0, GL_RED, GL_FLOAT, NULL);
  F(glGenerateMipmap)(GL_TEXTURE_3D);
  texture(GL_TEXTURE_2D, "compressed");
  F(glCompressedTexImage2D)(GL_TEXTURE_2D, 0, GL_COMPRESSED_RGBA_S3TC_DXT5_EXT, 10, 10, 0, 144, NULL);
  texture(GL_TEXTURE_2D, "compressed storage");
  F(glTexStorage2D)(GL_TEXTURE_2D, 4, GL_COMPRESSED_RGB_S3TC_DXT1_EXT, 8, 8);
  texture(GL_TEXTURE_2D_MULTISAMPLE, "multisample");
  F(glTexImage2DMultisample)(GL_TEXTURE_2D_MULTISAMPLE, 4, GL_RGBA8, 8, 8, GL_TRUE);
  texture(GL_TEXTURE_2D, "respecified");
  image(GL_TEXTURE_2D, 0, GL_RGBA8, 512, 512);
  image(GL_TEXTURE_2D, 0, GL_RGBA16F, 3, 3);
  image(GL_PROXY_TEXTURE_2D, 0, GL_RGBA8, 2048, 2048);
  texture(GL_TEXTURE_2D, "copied");
  F(glCopyTexImage2D)(GL_TEXTURE_2D, 0, GL_RGB, 1, 2, 5, 7, 0);
  F(glCreateTextures)(GL_TEXTURE_CUBE_MAP, 1, &name);
  F(glTextureStorage2D)(name, 2, GL_RGBA8, 4, 4);
  F(glObjectLabel)(GL_TEXTURE, name, 11, "direct cube, cut here");
  name = texture(GL_TEXTURE_2D, "deleted");
  image(GL_TEXTURE_2D, 0, GL_RGBA8, 32, 32);
  F(glDeleteTextures)(1, &name);
  /* That left the default texture bound, which cannot be deleted and so is no leak. */
  image(GL_TEXTURE_2D, 0, GL_RGBA8, 2, 2);

  F(glGenRenderbuffers)(1, &name);
  F(glBindRenderbuffer)(GL_RENDERBUFFER, name);
  F(glRenderbufferStorageMultisample)(GL_RENDERBUFFER, 4, GL_DEPTH24_STENCIL8, 10, 10);
  F(glCreateRenderbuffers)(1, &name);
  F(glNamedRenderbufferStorage)(name, GL_RGB565, 10, 3);

  buffer(GL_ELEMENT_ARRAY_BUFFER, 1 << 20);
  F(glBufferData)(GL_ELEMENT_ARRAY_BUFFER, 77, NULL, GL_STREAM_DRAW);
  F(glCreateBuffers)(1, &name);
  F(glNamedBufferStorage)(name, 300, NULL, 0);
  F(glObjectLabel)(GL_BUFFER, name, -1, "immutable");
  REQUIRE(F(glGetError)() == GL_NO_ERROR);

  /* The app's own error stays for it to read, and the call changes nothing. */
  F(glNamedBufferData)(name, 9999, NULL, GL_STATIC_DRAW);
  swap(window, 1);
  REQUIRE(F(glGetError)() == GL_INVALID_OPERATION);
}

static void shared_contexts(void) {
  GLuint freed_later = buffer(GL_ARRAY_BUFFER, 5000);
  buffer(GL_UNIFORM_BUFFER, 600);
  void *apart = new_context(NULL), *sharing = new_context(context);
  /* Its first buffer has the same name as the other group's. */
  make_current(window, apart);
  buffer(GL_ELEMENT_ARRAY_BUFFER, 70);
  swap(window, 1);
  make_current(window, sharing);
  destroy_context(apart);
  destroy_context(context);
  /* A context that is destroyed lives on while it is current. */
  destroy_context(sharing);
  context = NULL;
  F(glDeleteBuffers)(1, &freed_later);
}

static void growth(void) {
  for (int frame = 0; frame < 20; frame++) {
    texture(GL_TEXTURE_2D, "cache");
    image(GL_TEXTURE_2D, 0, GL_RGBA, 16, 16);
    swap(window, 1);
  }
}

static void forks(void) {
  swap(window, 5);
  if (fork() == 0) exit(0);
  if (fork() == 0) execlp("true", "true", NULL), _exit(1);
  for (int status; wait(&status) > 0;) REQUIRE(status == 0);
  swap(window, 5);
}

/* Says that it has drawn, and goes on when it gets a line. */
static void pause_between(int swaps) {
  swap(window, 5);
  puts("drawn"), fflush(stdout);
  getchar();
  swap(window, swaps);
  puts("done"), fflush(stdout);
}

int run(int count, char **words) {
  REQUIRE(count == 4);
  api = words[1], way = words[2];
  const char *scene = words[3];
  open_display();
  window = new_window(), context = new_context(NULL);
  make_current(window, context);
  if (IS(scene, "two-windows")) two_windows();
  if (IS(scene, "every-object")) every_object();
  if (IS(scene, "shared")) shared_contexts();
  if (IS(scene, "growth")) growth();
  if (IS(scene, "forks")) forks();
  if (IS(scene, "pause")) pause_between(20000);
  if (IS(scene, "exits")) buffer(GL_ARRAY_BUFFER, 50), swap(window, 1), exit(0);
  if (IS(scene, "unsized")) {
    texture(GL_TEXTURE_2D, NULL), image(GL_TEXTURE_2D, 0, GL_COMPRESSED_RGBA, 64, 64), swap(window, 1);
  }
  if (IS(scene, "floats")) {
    texture(GL_TEXTURE_2D, NULL);
    F(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, 10, 10, 0, GL_RGBA, GL_FLOAT, NULL);
  }
  if (IS(scene, "own-frames") || IS(scene, "own-marker")) {
    void (*send)(const char *) = dlsym(dlopen("libframetare_c.so", RTLD_NOW),
                                       IS(scene, "own-frames") ? "frametare_frame_of" : "frametare_marker");
    for (int frame = 0; frame < 20; frame++) swap(window, 2), send("own");
  }
  REQUIRE(F(glGetError)() == GL_NO_ERROR);
  make_current(NULL, NULL);
  if (context) destroy_context(context);
  return 0;
}

int main(int count, char **words) { return run(count, words); }
