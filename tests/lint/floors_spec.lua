-- Folders call one way. `./dev lint` runs this, with the object files of its own build.
local floors = require "floors"
local shell = require "shell"

describe("the floors", function()
  after_each(shell.clean_up)

  local function output_of(line, folder)
    local result = shell.run(line, { cwd = folder })
    assert.equal(0, result.status, result.stderr)
    return result.stdout
  end

  it("have no include that goes up", function()
    local sources = {}
    for _, path in ipairs(shell.lines(output_of("find src bindings -name '*.[ch]'", shell.source_dir))) do
      sources[path] = shell.read(shell.source_dir .. "/" .. path)
    end
    assert.truthy(sources["bindings/module.c"])
    assert.same({}, floors.check_includes(sources))
  end)

  it("have no call that goes up", function()
    local listing = output_of("find CMakeFiles -name '*.c.o' | xargs nm -A -P", shell.build_dir)
    local faults, uses = floors.check_calls(listing)
    assert.is_true(uses > 1000)
    assert.same({}, faults)
  end)

  it("are checked by rules that notice a fault", function()
    assert.same(
      {
        "bindings/attic/a.c is on no floor",
        "bindings/model/a.c includes bindings/run/threads.h",
        "src/command/a.c includes core/game.h",
        "src/core/a.c includes worldhost/worldhost.h",
      },
      floors.check_includes {
        ["bindings/attic/a.c"] = "",
        ["bindings/model/a.c"] = '#include "bindings/run/threads.h"\n#include "core/game.h"',
        ["src/command/a.c"] = '#include "core/game.h"\n#include <worldhost/lua.h>',
        ["src/core/a.c"] = "#include <worldhost/worldhost.h>\n#include <stdio.h>",
      }
    )
    local listing = [[
      x.dir/bindings/run/a.c.o: high T 0 1
      x.dir/bindings/run/a.c.o: low U
      x.dir/bindings/model/b.c.o: low T 0 1
      x.dir/bindings/model/b.c.o: high U]]
    assert.same({ "bindings/model/b.c uses high of bindings/run/a.c" }, (floors.check_calls(listing)))
  end)
end)
