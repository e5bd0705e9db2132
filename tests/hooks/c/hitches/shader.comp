#version 450
layout(constant_id = 0) const int number = 0;
shared float value;
void main() { value = sin(float(number) * value); }
