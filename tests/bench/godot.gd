# The hot paths of hot_paths.lua in Godot 3: godot3-server --fixed-fps 60 -s godot.gd PATH
extends SceneTree

const ITEMS = 10000
const CALLS = 500000

signal hit(damage, share)

class Pawn extends Node:
	var hp = 0
	var age = 0.0
	func _ready():
		hp = 100
	func on_hit(damage, _share):
		hp -= damage

class Ticker extends Pawn:
	func _process(dt):
		age += dt

var count = 0

func period(i):
	return 0.2 + fmod(i * 0.6180339887, 1) * 0.8

func added(node):
	root.add_child(node)
	return node

func counted():
	count += 1

func wait_forever(seconds):
	while true:
		yield(create_timer(seconds), "timeout")
		count += 1

func set_up(path):
	for i in range(100 if path == "event" else ITEMS):
		if path == "tick":
			added(Ticker.new())
		elif path == "event":
			connect("hit", added(Pawn.new()), "on_hit")
		elif path == "resume":
			wait_forever(period(i))
		elif path == "timer":
			var timer = added(Timer.new())
			timer.connect("timeout", self, "counted")
			timer.start(period(i))

func run_at_once(path):
	var node = added(Pawn.new())
	if path == "get_world":
		for _i in range(CALLS):
			node.get_tree()
	elif path == "scalar_node":
		for _i in range(CALLS):
			node.get_process_delta_time()
	elif path == "event":
		for _i in range(CALLS / 100):
			emit_signal("hit", 1, 0.5)
	else:
		for _round in range(20):
			var pawns = []
			for _i in range(1000):
				pawns.append(added(Pawn.new()))
			for pawn in pawns:
				pawn.free()
		return 20000
	return CALLS

func _init():
	yield(self, "idle_frame")
	var path = OS.get_cmdline_args()[-1]
	set_up(path)
	var best = INF
	for _run in range(3):
		count = 0
		var began = OS.get_ticks_usec()
		if path in ["tick", "timer", "resume"]:
			for _frame in range(60):
				yield(self, "idle_frame")
			count = 60 * ITEMS if path == "tick" else count
		else:
			count = run_at_once(path)
		best = min(best, (OS.get_ticks_usec() - began) * 1000.0 / count)
	print("ns ", best)
	quit()
