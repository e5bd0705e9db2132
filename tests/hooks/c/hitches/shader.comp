#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const int number = 0;
shared int total;
void main() {
  float value = float(gl_GlobalInvocationID.x + number);
  for (int step = 0; step < 200; step++) value = sin(value * 3.0);
  atomicAdd(total, int(value * 9.0));
}
