extends Node2D

const FRAME_MS = 60
const HITCH_MS = 600

var frame = 0

func _process(_delta):
	frame += 1
	OS.delay_msec(FRAME_MS)
	if frame in [25, 35]:
		var end = OS.get_ticks_msec() + HITCH_MS
		while OS.get_ticks_msec() < end:
			pass
	if frame == 45:
		get_tree().quit()
