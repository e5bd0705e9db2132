// A script with one hitch. Each call of `present` is a frame.

import { createRequire } from "node:module";

const { present } = createRequire(`${process.cwd()}/`)("./present.node");

function findPath() {
  let length = 0;
  for (const end = Date.now() + 400; Date.now() < end; ) for (let step = 0; step < 1e5; step++) length += Math.sqrt(step);
  return length;
}

const pause = new Int32Array(new SharedArrayBuffer(4));
for (let frame = 0; frame < 30; frame++) {
  Atomics.wait(pause, 0, 0, 30);
  if (frame === 20) findPath();
  present();
}
