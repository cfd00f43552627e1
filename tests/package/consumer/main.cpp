#include <worldhost/lua.h>
#include <worldhost/tools.h>

static bool greet(wh_call *call) {
  return wh_print(call->engine, call->self, "Hello from Untitled", nullptr);
}

int main() {
#ifdef WITHOUT_LUA
  wh_engine *engine = wh_open_without_lua(nullptr);
#else
  wh_engine *engine = wh_open(nullptr);
#endif
  const wh_method methods[] = {{"on_init", greet}, {}};
  wh_class_spec spec{};
  spec.name = "Greeter";
  spec.methods = methods;
  wh_class *greeter = wh_extend(engine, wh_builtin(engine, "Manager"), &spec);
  bool has_greeted = wh_add_manager(engine, wh_new_game(engine, nullptr), greeter, nullptr);
  wh_close(engine);
  return has_greeted ? 0 : 1;
}
