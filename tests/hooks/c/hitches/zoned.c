/* An app with zones, whose twentieth frame waits for a slow zone on a worker. */
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

#include "../../../../crates/frametare-c/include/frametare.h"
#include "drawing.h"

#define IN_ZONE(name, work) (frametare_zone_begin(name), (work), frametare_zone_end())

static void *load(void *unused) {
  pthread_setname_np(pthread_self(), "loader");
  IN_ZONE("job", IN_ZONE("load <level>", usleep(400000)));
  return unused;
}

int main(void) {
  pthread_t loader;
  /* Neither harms the zones that follow. */
  frametare_zone_end();
  IN_ZONE(NULL, 0);
  drawing_start();
  for (int frame = 0; frame < 40; frame++) {
    frametare_zone_begin("update");
    IN_ZONE("physics", IN_ZONE("physics", usleep(20000)));
    for (int enemy = 0; enemy < 100; enemy++) IN_ZONE("think", 0);
    if (frame == 20) pthread_create(&loader, NULL, load, NULL), IN_ZONE("wait", pthread_join(loader, NULL));
    frametare_zone_end();
    drawing_present();
  }
}
