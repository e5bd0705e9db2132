/* What an app with planted hitches needs of a graphics API. Each drawing_*.c is a library that has it. */
#ifdef __cplusplus
extern "C" {
#endif

void drawing_start(void);
void drawing_present(void);
/* Gives the GPU much to do, and waits for it. */
void drawing_heavy(void);
/* Runs a long shader. Vulkan then waits for its queue, and OpenGL leaves it for the swap. Only those two have it. */
void drawing_shade(void);
/* Compiles a shader that no cache has. */
void drawing_compile(void);
/* Makes unnamed images of one size: two in `make_atlas`, and one in `make_shadow_map`. Then destroys their owner. */
void drawing_leak(void);

#ifdef __cplusplus
}
#endif
