---@meta worldhost
-- The Lua API of worldhost, for lua-language-server. This file is read by editors and never run.
-- In worldhost's repository, `./dev reference` writes docs/reference.md from it.

--#region The module

---What `require "worldhost"` returns. It sets no globals.
---@class wh
---@field Object wh.Object The root of every class.
---@field Manager wh.Manager The base of game systems.
---@field GameInstance wh.GameInstance The base of games.
---@field World wh.World The base of levels.
---@field Actor wh.Actor The base of things in a world.
---@field ActorComponent wh.ActorComponent The base of an actor's parts.
---@field Event wh.Event Makes events.
---@field engine wh.Engine The one engine of this Lua state.
local wh = {}

---Makes and starts a game. If it raises an error, no game is left behind. If an `on_init` waits, it
---returns there, and the start goes on as the game is stepped.
---@param options? wh.GameOptions
---@return wh.GameInstance
function wh.new_game(options) end

---Ends every game and context. Call it in a test's `after_each`.
function wh.reset() end

---Whether the value is an object that has not been destroyed.
---@param value any
---@return boolean
function wh.is_valid(value) end

---A pointer that does not keep the object alive.
---@param object wh.Object
---@return wh.Weak
function wh.weak(object) end

---Makes each function a node of every object, with the world check done for it. A class's own
---method of that name wins, and a built-in node gives way, with a warning.
---Declaring the same library again replaces it.
---@param name string
---@param functions table<string, fun(self: wh.Object, ...): ...>
---@return table
function wh.library(name, functions) end

---A value for a `<close>` variable, which calls `fn()` when its scope is left, however that happens.
---@param fn fun()
---@return wh.Deferred
---@nodiscard
function wh.defer(fn) end

---Gives a table, function or event a lasting name, and returns it. Saves store it as that name, and
---a table whose metatable it is gets it back. Only the file that registered a name may do so again.
---@generic T
---@param name string
---@param value T
---@return T
function wh.register(name, value) end

---Reads a CSV sheet as a read-only table of rows by key. A relative path is from the project's folder, or the script's.
---@param path string
---@param columns table<string, string|table> Each column's type, such as `"integer"`, `"float?"`, `"string[]"` or a data table.
---@return table<string, table<string, any>>
function wh.data_table(path, columns) end

---Loads a changed file into the running game. Returns true, or nil and a message.
---@param path string
---@return boolean? reloaded
---@return string? message
function wh.reload(path) end

---The options of `wh.new_game`.
---@class (exact) wh.GameOptions
---@field class? wh.GameInstance The game's class.
---@field managers? (wh.Manager|string)[] Classes, in init order. A path from `require` is ignored.
---@field levels? (wh.World|string)[] The classes that `open_level` finds by name.
---@field level? wh.World|string The first level.
---@field root? string A project folder to load.
---@field only? string[] Start only these managers and their dependencies.
---@field replace? table<string, wh.Manager> Stand-ins by class name: `{ Economy = FakeEconomy }`.
---@field world_type? wh.WorldType The default is `"game"`.
---@field fps? number Frames in a second of game time. The default is 60.
---@field seed? integer Fixes every object's `random`. The default is 0.
---@field save_dir? string The save folder. The default is `--save-dir`, or else memory.
---@field config? table<string, table> Settings that win over files: `{ Class = { key = value } }`.
---@field quiet? boolean Keeps log lines off standard output.
---@field name? string The game's name, which its log lines and errors show.
---@field on_error? fun(fault: wh.Fault) Takes the game's errors, once each frame or call is over.

---What `on_error` gets.
---@class (exact) wh.Fault
---@field message string The error, with its file and line.
---@field traceback string The calls that led to it.
---@field object string The name of the object whose callback failed.
---@field callback string A hook's name, or words such as `timer`.
---@field game string The game's name.
---@field time number The game's uptime in seconds.
---@field frame integer The game's frame count.
---@field seed integer The game's seed.

--#endregion
--#region Classes and objects

---Every class and instance has these members, and the nodes in the sections that follow.
---@class wh.Object
---@field class_name string The name given to `extend`.
---@field super any The parent class: `Child.super.on_init(self)`.
---@field defaults? table Fields that are deep-copied onto each new instance, the parents' first.
---@field tick_interval? number Seconds between calls of `on_tick`, which is at most once a frame.
---@field tick_when_paused? boolean Whether `on_tick` goes on in a pause.
---@field save_version? integer Stored with the class's data; see `on_migrate`. The default is 1.
---@field former_names? string[] Data and settings stored under these names are this class's.
---@field transient? boolean|string[] The fields that a checkpoint leaves out, or `true` for the whole object.
local Object = {}

---Makes a subclass. Write `---@class Name: Parent` above the call, so the editor knows its members.
---@generic T
---@param self T
---@param name string
---@return T|table
function Object:extend(name) end

---Makes an Object, Manager or GameInstance and runs `on_create`. A manager's outer becomes its
---owner, and then `on_init` runs too.
---@generic T
---@param self T
---@param outer? wh.Object
---@param name? string
---@return T
function Object:new(outer, name) end

---The name that it was given, else `<class_name>_<n>`, where `n` counts from 0 in each game.
---@return string
function Object:get_name() end

---Its outers' names and its own. `tostring` gives this too.
---@return string
function Object:get_path_name() end

---The class that it was made from.
---@generic T
---@param self T
---@return T
function Object:get_class() end

---Whether its class is this one or a subclass of it.
---@param class wh.Object
---@return boolean
function Object:is_a(class) end

---The object that it lives inside and is destroyed with.
---@return wh.Object?
function Object:get_outer() end

---Runs its ending hook, ends its timers, waits and bindings, and destroys the objects whose outer
---it is. A second call does nothing.
function Object:destroy() end

---False once `destroy` has returned.
---@return boolean
function Object:is_valid() end

---The world that its nodes work in, or nil when it has none. Any class may override this.
---@return wh.World
function Object:get_world() end

---The steps that the search for its world took, as text.
---@return string
function Object:explain_world() end

---The game of its world, or nil when that world is in no game.
---@return wh.GameInstance
function Object:get_game_instance() end

---Hook: the instance has its fields. It cannot wait, and an error discards the object.
function Object:on_create() end

---Hook: a reload has updated its class or its settings.
function Object:on_reload() end

---Hook: a load has set its fields. After a checkpoint, start again here what was not saved.
function Object:on_loaded() end

---Hook: a save holds an older `save_version`. Edit `data`, the stored fields, in place; no field has
---been set yet. It cannot wait, and an error fails the load.
---@param data table
---@param from integer
function Object:on_migrate(data, from) end

---What `wh.weak` returns.
---@class wh.Weak
local Weak = {}

---The object, or nil once it is destroyed or collected.
---@return any
function Weak:get() end

--#endregion
--#region Output

---Shows `tostring(value)` on the screen and writes it to the log. The default is `Hello`.
---@param value? any
---@param options? wh.PrintOptions
function Object:print_string(value, options) end

---The options of `print_string`.
---@class (exact) wh.PrintOptions
---@field screen? boolean The default is true.
---@field log? boolean The default is true.
---@field duration? number Seconds on the screen. The default is 2.
---@field color? string|integer|table Handed to whoever draws the message.
---@field key? string|integer A message replaces the one with the same key.

--#endregion
--#region Time

---Seconds since this world began. Dilated, and stopped in a pause.
---@return number
function Object:get_time_seconds() end

---Seconds since the game began. Dilated and stopped in a pause, but not reset by travel.
---@return number
function Object:get_game_time_seconds() end

---Seconds since this world began, neither dilated nor paused.
---@return number
function Object:get_real_time_seconds() end

---Seconds since the game began, neither dilated nor paused. Log stamps use it.
---@return number
function Object:get_uptime_seconds() end

---The length of the latest frame.
---@return number
function Object:get_delta_seconds() end

---How many frames the game has run.
---@return integer
function Object:get_frame_count() end

---From the next frame, a pause stops timers and delays but the `real_time` ones, and ticks but
---those of classes with `tick_when_paused`. Travel ends it.
---@param paused boolean
function Object:set_game_paused(paused) end

---Whether the game is paused.
---@return boolean
function Object:is_game_paused() end

---Scales game time from the next frame. Travel resets it to 1.
---@param dilation number
function Object:set_global_time_dilation(dilation) end

---The scale of game time.
---@return number
function Object:get_global_time_dilation() end

---Turns this object's `on_tick` on or off.
---@param enabled boolean
function Object:set_tick_enabled(enabled) end

---As `math.random`, from this object's own stream, which the game's seed and its name fix. A level
---has a new stream on each visit.
---@param m integer
---@param n? integer
---@return integer
---@overload fun(self: wh.Object): number
function Object:random(m, n) end

---Shuts the game down when the frame, the start or the outermost call has finished.
---@param code? integer
function Object:quit_game(code) end

---Calls `callback(self)` in the first frame that reaches the deadline, unless this object is
---destroyed first. Dropping the handle does not stop the timer.
---@param seconds number
---@param callback wh.Callback
---@param options? wh.TimerOptions
---@return wh.Timer
function Object:set_timer(seconds, callback, options) end

---A function or callable table that gets the object first, or the name of one of its methods.
---@alias wh.Callback string|fun(self: any, ...): any

---The options of `set_timer`.
---@class (exact) wh.TimerOptions
---@field loop? boolean Fires every `seconds`, and skips firings while the last one still waits.
---@field first_delay? number Seconds until the first firing.
---@field real_time? boolean Ignores pause and dilation.
---@field args? any[] What the callback gets after `self`. The items are not copied.
---@field transient? boolean A checkpoint leaves it out, and a load ends it.

---What `set_timer` returns. Each method is safe at any time, also in the timer's own callback. In a
---`<close>` variable, it is cleared when the scope is left.
---@class wh.Timer
local Timer = {}

---Ends the timer.
function Timer:clear() end

---Stops the countdown.
function Timer:pause() end

---Goes on from where `pause` stopped.
function Timer:resume() end

---Starts a countdown of `seconds` again, also after the timer has ended.
function Timer:restart() end

---Whether it is counting down. A paused timer is not.
---@return boolean
function Timer:is_active() end

---Seconds until it fires, or 0 once it has ended.
---@return number
function Timer:get_remaining() end

--#endregion
--#region Waiting

---Waits inside any callback, while the game goes on. `0` waits for the next frame.
---@param seconds number
---@param options? wh.WaitOptions
function Object:delay(seconds, options) end

---Waits for an event's next broadcast, or for a task to return. Returns true and the arguments or
---results, or false after `timeout` seconds.
---@param event_or_task wh.Event|wh.Task
---@param timeout? number
---@param options? wh.WaitOptions
---@return boolean happened
---@return any ...
function Object:wait_for(event_or_task, timeout, options) end

---Asks `condition(self)` now and then once a frame. Returns true when it holds, or false after
---`timeout` seconds.
---@param condition fun(self: any): any
---@param timeout? number
---@param options? wh.WaitOptions
---@return boolean held
function Object:wait_until(condition, timeout, options) end

---Waits for the first arm to finish, and returns its key and its values. The other function arms
---are cancelled first.
---@param arms table<any, wh.Arm>
---@param options? wh.WaitOptions
---@return any key
---@return any ...
function Object:wait_any(arms, options) end

---Waits for every arm, and returns a table with each one's first value under its key.
---@param arms table<any, wh.Arm>
---@param options? wh.WaitOptions
---@return table
function Object:wait_all(arms, options) end

---Runs `callback(self, ...)` at once, up to its first wait, and then returns to the caller.
---@param callback wh.Callback
---@param ... any
---@return wh.Task
function Object:start_task(callback, ...) end

---The options of each wait.
---@class (exact) wh.WaitOptions
---@field real_time? boolean Its own times ignore pause and dilation. Waits inside its arms do not.

---A function, which is called with `self`; an event; a task; or a number of seconds.
---@alias wh.Arm (fun(self: any): ...)|wh.Event|wh.Task|number

---What `wh.defer` returns. It does nothing unless it is put in a `<close>` variable.
---@class wh.Deferred

---What `start_task` returns. In a `<close>` variable, it is cancelled when the scope is left.
---@class wh.Task
local Task = {}

---Ends the task at its wait and closes its `<close>` variables.
function Task:cancel() end

---False once it has returned, failed or been cancelled.
---@return boolean
function Task:is_running() end

--#endregion
--#region Events

---An event dispatcher. One in `defaults` gives each instance a fresh event, which it owns.
---@class wh.Event
local Event = {}

---Makes an event: `wh.Event:new()`. Once its owner has ended, a wait for it can no longer end.
---@param owner? wh.Object
---@return wh.Event
function Event:new(owner) end

---Calls `callback(object, ...)` on each broadcast, until the object is destroyed. Binding the same
---pair with the same `args` again does nothing.
---@param object wh.Object
---@param callback wh.Callback
---@param options? wh.BindOptions
function Event:bind(object, callback, options) end

---The options of `bind`.
---@class (exact) wh.BindOptions
---@field args? any[] What the callback gets after the object, before the broadcast's arguments.
---@field transient? boolean A checkpoint leaves it out, and a load ends it.

---Removes that callback's bindings or, with no callback, all of the object's. A method's name and its value
---are the same callback here.
---@param object wh.Object
---@param callback? wh.Callback
function Event:unbind(object, callback) end

---Calls the listeners at once, in the order in which they were bound.
---@param ... any
function Event:broadcast(...) end

---The number of live bindings.
---@return integer
function Event:count() end

--#endregion
--#region Managers

---The manager of that class, else the one of a subclass, initialized first if its turn has not
---come. This world's managers are tried before the game's. No match, or several, is an error.
---@generic T
---@param class_or_name T|`T`
---@return T
---@overload fun(self: wh.Object, name: string): any
function Object:get_manager(class_or_name) end

---As `get_manager`, but nil when there is no match.
---@generic T
---@param class_or_name T|`T`
---@return T?
---@overload fun(self: wh.Object, name: string): any
function Object:find_manager(class_or_name) end

---Every manager, in init order.
---@return wh.Manager[]
function Object:get_managers() end

---A game system. It finds its world through its owner.
---@class wh.Manager: wh.Object
---@field depends_on? (wh.Manager|string)[] Classes or class names that are initialized first.
---@field scope? "game"|"world" With `"world"`, each world gets an instance of its own.
---@field abstract? boolean A project skips this class, but not its subclasses.
---@field config table<string, any> On the class, settings and their defaults. On `self`, the values.
---@field saved? string[] The fields that `save_managers` stores, besides its parents'.
local Manager = {}

---Sets the owner, which is held weakly. The first call also runs `on_init`.
---@param owner? wh.Object
function Manager:initialize(owner) end

---The owner, or nil when there is none or it is dead.
---@return wh.Object?
function Manager:get_owner() end

---Stores the settings in `self.config` that this game has changed. Returns true, or nil and a
---message.
---@return boolean? saved
---@return string? message
function Manager:save_config() end

---Hook: its dependencies are initialized. If it waits, the start waits. An error stops the start.
function Manager:on_init() end

---Hook: every manager is initialized and the first level has begun.
function Manager:on_start() end

---Hook: a frame, before the level and its actors.
---@param dt number
function Manager:on_tick(dt) end

---Hook: a new level has begun play.
---@param world wh.World
function Manager:on_world_changed(world) end

---Hook: it is ending, in the reverse of init order. It still has its world, but cannot wait.
function Manager:on_shutdown() end

--#endregion
--#region Actors and components

---Makes an actor in this world. Copies `defaults`, then `fields`, and runs `on_create` and
---`on_begin_play` before it returns.
---@generic T
---@param class T
---@param fields? table
---@return T
function Object:spawn_actor(class, fields) end

---The live actors of that class or a subclass, in spawn order.
---@generic T
---@param class T
---@return T[]
function Object:get_all_actors_of_class(class) end

---The first of those, or nil.
---@generic T
---@param class T
---@return T?
function Object:get_actor_of_class(class) end

---The live actors with that tag, in spawn order.
---@param tag string
---@return wh.Actor[]
function Object:get_all_actors_with_tag(tag) end

---A thing in a world. `spawn_actor` makes one.
---@class wh.Actor: wh.Object
local Actor = {}

---Makes a component. One added in `on_create` begins play before its actor, a later one at once.
---@generic T
---@param class T
---@param fields? table
---@return T
function Actor:add_component(class, fields) end

---Its first component of that class or a subclass, or nil.
---@generic T
---@param class T
---@return T?
function Actor:get_component(class) end

---Adds a tag, which `get_all_actors_with_tag` finds.
---@param tag string
function Actor:add_tag(tag) end

---Removes a tag, if it has it.
---@param tag string
function Actor:remove_tag(tag) end

---Whether it has the tag.
---@param tag string
---@return boolean
function Actor:has_tag(tag) end

---An event that is broadcast with the actor and the reason, after its `on_end_play`.
---@return wh.Event
function Actor:get_destroyed_event() end

---Hook: it has entered its world.
function Actor:on_begin_play() end

---Hook: a frame.
---@param dt number
function Actor:on_tick(dt) end

---Hook: it is ending. It still has its world, but cannot wait.
---@param reason wh.EndReason
function Actor:on_end_play(reason) end

---Why `on_end_play` runs.
---@alias wh.EndReason "destroyed"|"level_transition"|"quit"

---A part of an actor. `add_component` makes one.
---@class wh.ActorComponent: wh.Object
local ActorComponent = {}

---Its actor.
---@return wh.Actor
function ActorComponent:get_owner() end

---Hook: it has entered its actor's world.
function ActorComponent:on_begin_play() end

---Hook: a frame.
---@param dt number
function ActorComponent:on_tick(dt) end

---Hook: it is ending, after its actor if that ends too. It cannot wait.
---@param reason wh.EndReason
function ActorComponent:on_end_play(reason) end

--#endregion
--#region Levels

---Travels at the start of the next frame. The last request wins, and `fields` go onto the new level.
---@param class_or_name wh.World|string
---@param fields? table
function Object:open_level(class_or_name, fields) end

---The world's name, which for a level is its class name.
---@return string
function Object:get_current_level_name() end

---A world. A level is a subclass of it.
---@class wh.World: wh.Object
local World = {}

---What the world is for.
---@return wh.WorldType
function World:get_world_type() end

---Hook: travel has arrived here.
function World:on_begin_play() end

---Hook: a frame, after the managers and before the actors.
---@param dt number
function World:on_tick(dt) end

---Hook: it is ending, after its actors. It cannot wait.
---@param reason wh.EndReason
function World:on_end_play(reason) end

--#endregion
--#region Saves

---Returns true once the data is durable, or nil and a message. A failed save leaves the earlier
---one whole. The data may hold booleans, numbers, strings, tables, classes and registered values.
---@param slot string
---@param data table
---@return boolean? saved
---@return string? message
function Object:save_game_to_slot(slot, data) end

---The table, or nil when the slot does not exist. A damaged file is an error.
---@param slot string
---@return table?
function Object:load_game_from_slot(slot) end

---Whether the slot exists.
---@param slot string
---@return boolean
function Object:does_save_game_exist(slot) end

---Removes the slot. Returns whether there was one, or nil and a message.
---@param slot string
---@return boolean? deleted
---@return string? message
function Object:delete_game_in_slot(slot) end

---The names of the slots.
---@return string[]
function Object:get_save_slots() end

---Stores the fields that the game and its managers list in `saved`, and their random streams. It
---keeps what the slot holds for managers that are absent. Returns true, or nil and a message.
---@param slot string
---@return boolean? saved
---@return string? message
function Object:save_managers(slot) end

---Sets those fields and then runs each `on_loaded`. False when the slot does not exist.
---@param slot string
---@return boolean loaded
function Object:load_managers(slot) end

---Saves the whole game. Outside callbacks it returns true, or nil and every cause. In a callback it
---returns nothing and saves once the frame is over; with no `done`, a failure is then an error.
---@param slot string
---@param done? wh.Callback Called as `done(self, saved, message)`.
---@return boolean? saved
---@return string? message
function Object:save_checkpoint(slot, done) end

---Brings the whole game back, and acts when `save_checkpoint` would. It gives false when the slot does
---not exist, and nil and a message, with nothing changed, when it cannot be loaded.
---@param slot string
---@param done? wh.Callback Called as `done(self, loaded, message)`, if this object is still valid.
---@return boolean? loaded
---@return string? message
function Object:load_checkpoint(slot, done) end

--#endregion
--#region Games

---One game, with its own managers, clock and log. It lasts across levels.
---@class wh.GameInstance: wh.Object
---@field start_level? wh.World|string The first level.
---@field saved? string[] The fields that `save_managers` stores, besides its parents'.
local GameInstance = {}

---Makes the game's context, of type `game`, with a placeholder world, and starts the game. The
---default name is `Untitled`.
---@param world_name? string
function GameInstance:initialize_standalone(world_name) end

---The same with a context of type `game_rpc`.
---@param world_name string
function GameInstance:initialize_for_minimal_net_rpc(world_name) end

---Makes a manager that the game owns. Before the start it waits its turn; afterwards it is
---initialized at once.
---@generic T
---@param class T
---@return T
function GameInstance:add_manager(class) end

---Runs one frame, of `1 / fps` seconds by default. A callback of this game may not call it.
---@param dt? number
function GameInstance:step(dt) end

---Runs `seconds * fps` frames without waiting on the wall clock. The part of a frame that rounding
---leaves is carried to the next call. It returns early if the game quits.
---@param seconds number
function GameInstance:advance(seconds) end

---Ends the game and destroys its managers, world and context. The same as `destroy`.
function GameInstance:shutdown() end

---The latest log entries, oldest first. It works on a game that has ended.
---@return wh.LogEntry[]
function GameInstance:get_log() end

---The messages whose duration has not run out, oldest first.
---@return wh.ScreenMessage[]
function GameInstance:get_screen_messages() end

---Whether its start is over. It is not while an `on_init` waits, nor during the `on_start` hooks.
---@return boolean
function GameInstance:has_started() end

---Every callback that is waiting, oldest first.
---@return wh.WaitEntry[]
function GameInstance:get_tasks() end

---The code given to `quit_game`. It works on a game that has ended.
---@return integer
function GameInstance:get_exit_code() end

---Hook: after its managers' `on_init`. An error stops the start.
function GameInstance:on_init() end

---Hook: after its managers' `on_start`.
function GameInstance:on_start() end

---Hook: after its world has ended play, and before its managers' `on_shutdown`. It cannot wait.
function GameInstance:on_shutdown() end

---An entry of `get_tasks`.
---@class (exact) wh.WaitEntry
---@field owner wh.Object Whose callback it is.
---@field callback string A hook's or method's name, or the file and line of its function.
---@field file string Where it waits.
---@field line integer The line there.
---@field waiting_for string Such as `delay` or `Signals_0.killed`.
---@field remaining? number Seconds until its deadline, if it has one.
---@field parent? wh.WaitEntry For an arm, its caller's entry.

---An entry of `get_log`.
---@class (exact) wh.LogEntry
---@field time number The game's uptime in seconds.
---@field frame integer The game's frame count.
---@field source string The name of the object that printed.
---@field text string What it printed.

---An entry of `get_screen_messages`.
---@class (exact) wh.ScreenMessage
---@field text string What was printed.
---@field color? string|integer|table As given to `print_string`.
---@field key? string|integer As given to `print_string`.

--#endregion
--#region The engine and world contexts

---`wh.engine`, which holds the world contexts.
---@class wh.Engine
local Engine = {}

---Every context, oldest first.
---@return wh.WorldContext[]
function Engine:get_world_contexts() end

---Makes a context with no world.
---@param world_type wh.WorldType
---@return wh.WorldContext
function Engine:create_world_context(world_type) end

---Makes a world in no context.
---@param world_type wh.WorldType
---@param name? string
---@return wh.World
function Engine:create_world(world_type, name) end

---What a world or context is for. A manager with no owner falls back only on `"game"`.
---@alias wh.WorldType
---| "none"
---| "game"
---| "editor"
---| "pie"
---| "editor_preview"
---| "game_preview"
---| "game_rpc"
---| "inactive"

---The place where the engine keeps one current world.
---@class wh.WorldContext
local WorldContext = {}

---What the context is for.
---@return wh.WorldType
function WorldContext:get_world_type() end

---Its current world, or nil.
---@return wh.World?
function WorldContext:get_world() end

---The game that it belongs to, or nil.
---@return wh.GameInstance?
function WorldContext:get_game_instance() end

---Changes its world. For a live game's context, use `open_level`.
---@param world? wh.World
function WorldContext:set_current_world(world) end

---Destroys the context and its world. For a live game's context, use `shutdown`.
function WorldContext:destroy() end

--#endregion

return wh
