extends Node2D

# Frames are this slow so that a busy machine cannot double one.
const FRAME_MS = 400
const HITCH_MS = 1500
const HITCHES = [6, 12, 18, 24]

var frame = 0

func _process(_delta):
	frame += 1
	OS.delay_msec(HITCH_MS if frame in HITCHES else FRAME_MS)
	if frame == 30:
		get_tree().quit()
