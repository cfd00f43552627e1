// Any file either is refused with its name and a line, and changes nothing, or gives rows of the
// declared types, which read the same once they are written out plainly.
#include "harness.h"

static const char SOURCE[] =
    "local wh = require 'worldhost'\n"
    "local COLUMNS = { name = 'string', price = 'integer', weights = 'float[]',\n"
    "                  for_sale = 'boolean', next = 'self?' }\n"
    "local function quoted(text) return '\"' .. text:gsub('\"', '\"\"') .. '\"' end\n"
    "local function written(Items)\n"
    "  local lines = { 'id,name,price,weights,for_sale,next' }\n"
    "  for key, row in pairs(Items) do\n"
    "    assert(Items[key] == row and row.key == key and key ~= '' and utf8.len(row.name))\n"
    "    assert(math.type(row.price) == 'integer' and type(row.for_sale) == 'boolean')\n"
    "    assert(not row.next or Items[row.next.key] == row.next)\n"
    "    local weights = {}\n"
    "    for i, weight in ipairs(row.weights) do\n"
    "      weights[i] = assert(math.type(weight) == 'float') and ('%.17e'):format(weight)\n"
    "    end\n"
    "    lines[#lines + 1] = table.concat({ quoted(key), quoted(row.name), row.price,\n"
    "      table.concat(weights, '|'), tostring(row.for_sale),\n"
    "      quoted(row.next and row.next.key or '') }, ',')\n"
    "  end\n"
    "  assert(#lines == #Items + 1)\n"
    "  return table.concat(lines, '\\n')\n"
    "end\n"
    "local Items\n"
    "return function(folder)\n"
    "  local path = folder .. '/items.csv'\n"
    "  local before = Items and written(Items)\n"
    "  local is_read, result\n"
    "  if Items then is_read, result = wh.reload(path)\n"
    "  else is_read, result = pcall(wh.data_table, path, COLUMNS) end\n"
    "  if not is_read then\n"
    "    assert(result:find('items%.csv:%d+: ') and utf8.len(result), result)\n"
    "    return assert(not Items or written(Items) == before)\n"
    "  end\n"
    "  Items = Items or result\n"
    "  local plain = written(Items)\n"
    "  assert(assert(io.open(path, 'wb')):write(plain):close() and wh.reload(path))\n"
    "  assert(written(Items) == plain)\n"
    "end";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  fuzz_with_file(SOURCE, "items.csv", bytes, length);
  return 0;
}
