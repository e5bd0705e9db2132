"""A pygame script with two hitches, and with one function that is slow in every frame."""

import json
import time

import pygame

HITCH_S = 0.4


def find_path():
    end = time.monotonic() + HITCH_S
    while time.monotonic() < end:
        sum(step * step for step in range(20000))


def autosave():
    end = time.monotonic() + HITCH_S
    while time.monotonic() < end:
        json.dumps([{"x": number} for number in range(5000)])


def move_sprites():
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        sum(range(20000))


pygame.display.init()
pygame.display.set_mode((64, 64), pygame.OPENGL | pygame.DOUBLEBUF)
for frame in range(100):
    pygame.event.pump()
    move_sprites()
    if frame == 50:
        find_path()
    if frame == 75:
        autosave()
    pygame.display.flip()
