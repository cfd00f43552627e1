-- The product as others get it: installed, packaged, fetched, or built by Clang.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local consumer = shell.source_dir .. "/tests/package/consumer"
local CLEAN = { LUA_PATH = false, LUA_CPATH = false }
local GREETING = "[0.000] [Greeter_0] Hello from Untitled\n"

local function sh(format, ...)
  local words = { ... }
  for i, word in ipairs(words) do
    words[i] = shell.quote(word)
  end
  local result = shell.run(format:format(table.unpack(words)), { env = CLEAN, cwd = shell.scratch() })
  assert.equal(0, result.status, result.stdout .. result.stderr)
  return result.stdout
end

local function installed()
  local prefix = shell.scratch()
  sh("cmake --install %s --prefix %s", shell.build_dir, prefix)
  return prefix
end

local function assert_works_from(prefix)
  command.holds(
    sh(
      "export PATH=%s/bin:$PATH LUA_CPATH=%s'/lib/lua/5.4/?.so;;'; worldhost new game && cd game"
        .. " && worldhost --fast . && worldhost check . && busted",
      prefix,
      prefix
    ),
    "You win",
    "1 success"
  )
end

local function built_consumer(option)
  return sh(
    "cmake -S %s -B . %s >&2 && cmake --build . -j 2 >&2 && ./consumer && ./core_consumer && ldd *consumer",
    consumer,
    option
  )
end

describe("an installed copy", function()
  it("works outside the checkout, and has its definitions and man page", function()
    local prefix = installed()
    assert_works_from(prefix)
    assert.is_string(shell.read(prefix .. "/share/worldhost/definitions/worldhost.lua"))
    assert.is_string(shell.read(prefix .. "/share/man/man1/worldhost.1"))
  end)

  it("serves find_package, in C++, with no Check or libedit, and with no Lua for the core", function()
    local output = built_consumer("-DCMAKE_PREFIX_PATH=" .. installed())
    assert.equal(2, command.count(output, GREETING))
    assert.same(
      { 0, 0, 1 },
      { command.count(output, "libedit"), command.count(output, "libcheck"), command.count(output, "/liblua") }
    )
  end)

  it(
    "serves pkg-config",
    function()
      command.holds(
        sh(
          "export PKG_CONFIG_PATH=$(dirname $(find %s -name worldhost.pc));"
            .. " cc %s $(pkg-config --cflags --libs worldhost) && LD_LIBRARY_PATH=$PKG_CONFIG_PATH/.. ./a.out %s",
          installed(),
          shell.source_dir .. "/docs/examples/minimal/main.c",
          shell.source_dir .. "/docs/examples/minimal/user_config.lua"
        ),
        "C reads"
      )
    end
  )

  it("exports the public API and nothing else", function()
    local declared, exported = {}, {}
    for name in sh("cat %s/src/include/worldhost/*.h", shell.source_dir):gmatch "\nWH_API [^;]-(wh_[%w_]+)%(" do
      declared[name] = true
    end
    for name in sh("nm -D --defined-only %s/libworldhost.so", shell.build_dir):gmatch "(%S+)\n" do
      exported[name] = true
    end
    assert.same(declared, exported)
    assert.matches("^%x+ T luaopen_worldhost\n$", sh("nm -D --defined-only %s/worldhost.so", shell.build_dir))
  end)
end)

describe("the .deb", function()
  it("names its dependencies, and works once unpacked", function()
    local folder = shell.scratch()
    local depends = sh(
      "cpack --config %s/CPackConfig.cmake >&2 && dpkg-deb -x *.deb %s && dpkg-deb -f *.deb Depends",
      shell.build_dir,
      folder
    )
    command.holds(depends, "liblua5.4-0", "libedit2")
    assert_works_from(folder .. "/usr")
  end)
end)

describe("the source", function()
  it("serves FetchContent", function()
    local repository = shell.scratch()
    sh(
      "cd %s && cp -R CMakeLists.txt src bindings %s && cd %s && git init -q -b main && git add . "
        .. "&& git -c user.name=test -c user.email=test@example.invalid commit -qm copy",
      shell.source_dir,
      repository,
      repository
    )
    assert.equal(2, command.count(built_consumer("-DWORLDHOST_URL=file://" .. repository), GREETING))
  end)

  it("plays the same match when Clang builds it", function()
    local sample = shell.source_dir .. "/scripts/sample"
    assert.equal(
      sh("%s --fast --no-save --seed 5 --fps 47 %s", shell.command, sample),
      sh(
        "CC=clang cmake -S %s -B . -DWORLDHOST_TESTS=OFF -DWORLDHOST_WERROR=ON >&2"
          .. " && cmake --build . -j 2 -t worldhost >&2"
          .. " && ./worldhost --fast --no-save --seed 5 --fps 47 %s",
        shell.source_dir,
        sample
      )
    )
  end)
end)
