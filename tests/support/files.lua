-- Scratch folders and whole files, for cases and specs.
local files = {}

local scratch_folders = {}

function files.quote(word) return "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end

-- The file's bytes, or nil when it cannot be opened.
function files.read(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a"
end

-- Makes the missing folders too.
function files.write(path, contents)
  local file = io.open(path, "wb")
  if not file then
    assert(os.execute("mkdir -p " .. files.quote(path:match "^(.*)/")))
    file = assert(io.open(path, "wb"))
  end
  assert(file:write(contents))
  assert(file:close())
end

-- A new folder, until clean_up or the end of the state. `contents` maps paths to their text.
function files.scratch(contents)
  local pipe <close> = assert(io.popen "mktemp -d")
  local folder = assert(pipe:read "l")
  scratch_folders[#scratch_folders + 1] = files.quote(folder)
  for path, text in pairs(contents or {}) do
    files.write(folder .. "/" .. path, text)
  end
  return folder
end

function files.clean_up()
  if #scratch_folders == 0 then return end
  local folders = table.concat(scratch_folders, " ")
  scratch_folders = {}
  assert(os.execute(("chmod -R u+rwX %s && rm -rf %s"):format(folders, folders)))
end

return setmetatable(files, { __gc = files.clean_up })
