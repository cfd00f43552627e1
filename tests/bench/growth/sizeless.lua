-- The public operations that have no growth row, under the reason why no size applies to them.
return {
  ["It fills a struct from its arguments, and has no engine."] = [[
    wh_nil wh_boolean wh_integer wh_number wh_object_value wh_event_value wh_class_value]],
  ["It reads a fixed number of the engine's fields."] = "wh_error wh_engine_status_of wh_lua_state wh_eval_is_waiting",
  ["It replaces one function, once."] = "wh_on_exit",
  ["It searches the six built-in classes."] = "wh_builtin",
  ["It makes an empty engine, which shares nothing with another."] = "wh_open wh_open_without_lua wh_open_in",
  ["It runs in a signal handler, and looks only at the callbacks that are running, whose depth has a limit."] = [[
    wh_interrupt wh_interrupt_load wh_watchdog_tick wh_running_callback]],
}
