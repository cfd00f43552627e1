-- Sheets as people and spreadsheets save them.
local expect = require "expect"
local files = require "files"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises

local folder, count = files.scratch(), 0

local function sheet(text, columns)
  count = count + 1
  local path = ("%s/%d.csv"):format(folder, count)
  files.write(path, text)
  return wh.data_table(path, columns)
end

-- The lines of the error, each from its line number on.
local function faults(text, columns)
  local lines = {}
  for line in raises(function() sheet(text, columns) end):gmatch "%.csv:(%d[^\n]*)" do
    lines[#lines + 1] = line
  end
  return lines
end

local function refuses(text, columns, ...) expect.holds(table.concat(faults(text, columns), "\n"), ...) end

local ITEM = { name = "string", max_weight = "float?", sold = "boolean" }

case("every usual form gives the clean file's rows", function()
  for _, text in ipairs {
    "id,name,max_weight,sold\na,Épée,3.5,true\nb,,,false\n",
    "\u{FEFF}sep=;\r\nID;Name;Max Weight;SOLD\r\na;Épée;3,5;YES\r\nb;;;off",
    '"---"\t"name"\t"max\nweight"\t"sold"\r"a"\t"Épée "\t"3,5"\t1\r"b"\t""\t\t0\r',
    '"Best" prices; all, of them\nName\n\n,,Name,name,,max_weight,sold,\n,,a,Épée,,3.5,true,x\n,,,,,,,y\n,,b,,,,no\n',
    ',sold,name,max_weight\na,on,Épée,35e-1,\n  \nb,no\n,,,,,\n',
    'id , name , max_weight , sold\n\u{A0}a\u{200B}, "Épée" ,\t3.5\u{202F}, true\n b , , , false\n',
  } do
    local Items = sheet(text, ITEM)
    local a, b = Items.a, Items.b
    same({ #Items, a.name, a.max_weight, a.sold, b.name, b.sold, b.max_weight }, { 2, "Épée", 3.5, true, "", false })
  end
end)

case("quoted text keeps its separators, quotes and line breaks", function()
  local Texts = sheet('id,text\r\n"a ""1""","x,""y""\r\nz"\r\nb,5" nail\r\n', { text = "string" })
  same({ Texts['a "1"'].text, Texts.b.text }, { 'x,"y"\nz', '5" nail' })
end)

case("a declared name is the key's column only if no other has it, and a title is no header", function()
  equal(sheet("Name,price\na,1", { name = "string" }).a.name, "a")
  equal(sheet("Name,name\na,b", { name = "string" }).a.name, "b")
  equal(#sheet("Items,\nid,items\na,b", { items = "string[]" }), 1)
  equal(#sheet("id\na\nb", {}), 2)
  equal(sheet("id,ЦЕНА\na,1", { ["цена"] = "integer" }).a["цена"], 1)
end)

case("a number is read only if it can mean one thing", function()
  local function read(separator, type, text, other)
    local rows = ('id,n\na,"%s"\nb,"%s"'):gsub(",", separator):format(text, other or "1")
    local is_read, result = pcall(sheet, rows, { n = type })
    return is_read and tostring(result.a.n) or result:match "' (%a+ %a+)"
  end
  local AMBIGUOUS = "is ambiguous"
  for _, row in ipairs {
    { "1.25", ",", "float", "1.250" },
    { "2.0", ",", "float", "2" },
    { "12", ",", "integer", "12.0" },
    { "9223372036854775807", ",", "integer", "9223372036854775807" },
    { "0.125", ";", "float", "0,125" },
    { "1234.567", ";", "float", "1234,567" },
    { "1.25", "\t", "float", "1.250", "0.5" },
    { AMBIGUOUS, "\t", "float", "1.250" },
    { AMBIGUOUS, ";", "float", "1.250", "0,5" },
    { AMBIGUOUS, ";", "float", "-1,250", "0,5" },
    { AMBIGUOUS, ";", "float", "1.234,5" },
    { AMBIGUOUS, ",", "float", "1,5" },
    { AMBIGUOUS, ",", "integer", "1.000" },
    { "may have", ",", "integer", "1.23457E+11" },
    { "is not", ",", "integer", "9223372036854775808" },
    { "is not", ",", "integer", "1.5" },
    { "is not", ",", "integer", "0x10" },
    { "is not", ",", "float", "1e999" },
    { "is not", ",", "float", "50%" },
    { "is not", ";", "float", "1 000" },
  } do
    same({ row[4], read(table.unpack(row, 2)) }, { row[4], row[1] })
  end
end)

case("every fault is listed, by the file's own lines", function()
  local text = 'Title\n\nid,note,price,tags,next\na,"1\n2",1S,x||y,b\n\nb,,,#REF!,B\na,,3,,\n,,4,,\n'
  local found = faults(text, { price = "integer", tags = "string[]", next = "self?", gone = "string?" })
  same(found, {
    "3: column gone: it is missing from the header",
    "5: column 3 (price): '1S' is not an integer; save it as plain digits, with no unit or spaces",
    "5: column 4 (tags): 'x||y' has an empty item",
    "7: column 3 (price): the cell is empty, and the column's type has no ?",
    "7: column 4 (tags): '#REF!' is the error of a formula",
    ("7: column 5 (next): 'B' is the key of no row in %s/1.csv"):format(folder),
    "8: column 1: 'a' is repeated: it is already the key on line 4",
    "9: column 1: the row has no key; keys are in the first column that is not empty",
  })
end)

case("a row whose cells may have moved is refused, also where any text would do", function()
  local TEXT = { a = "string" }
  refuses("id,a\nx,Potion, small", TEXT, "2: column 3: the row has more cells")
  refuses("id,a,note\nx,1,000,\ny,2,", TEXT, "2: column 4: the row has more cells")
  refuses('id,a,note\nx,1,"open\ny,2,', TEXT, "2: column 3: the quote that opens")
  refuses('id,a,note\nx,1,"open\ny,2,"z"', TEXT, "2: column 3: text follows")
  refuses("id,a\nx;1", TEXT, "2: the row has another separator")
  refuses("id,a\n<<<<<<< HEAD\nx,1\n=======\n>>>>>>> b", TEXT, "2: a merge conflict")
  refuses("id,a,A\nx,1,2", TEXT, "1: column 3 (a): an earlier column")
  refuses("id,a\n#N/A,1", TEXT, "2: column 1: '#N/A' is the error")
  equal(#sheet("id,a,b\nx,1,2,\ny,3,4,", TEXT), 2)
end)

case("a row of totals is refused, but a row that is only called so is data", function()
  refuses("id,n\na,1.5\nb,2\nTotal,3.5", { n = "float" }, "4: column 1: 'Total' adds up the rows above")
  equal(#sheet("id,n\na,1\nb,2\ntotal,4", { n = "float" }), 3)
  equal(#sheet("id,n\na,1\nb,2\nc,3", { n = "float" }), 3)
end)

case("what is not UTF-8 text says how to save it", function()
  refuses("id\r\na\r\n\xC9p\xE9e", {}, "3: the text is not UTF-8; save it as CSV UTF-8")
  refuses("\xFF\xFEi\0d\0", {}, "1: the file is UTF-16")
  refuses("PK\3\4\20\0", {}, "1: the file is a spreadsheet in its own format")
  refuses("id\na\0", {}, "2: the text has a NUL")
  refuses("\u{FEFF} \n", {}, "1: the file is empty")
end)

case("a cell is shown short and printable, and a flood of faults is counted", function()
  refuses("id,n\na,\27" .. ("é"):rep(99), { n = "float" }, "'\\x1b" .. ("é"):rep(29) .. "...' is not")
  raises(function() sheet("id\n" .. ("a\n"):rep(10006), {}) end, ":10002: column 1", "\nand 5 more faults")
end)

case("a sheet past a limit is refused", function()
  refuses("id\n" .. ("a\n"):rep(1000001), {}, "1000002: the sheet has more than 1,000,000 rows")
  equal(#sheet(("title\n"):rep(1000) .. "id,n\na,1", { n = "float" }), 1)
  refuses(("title\n"):rep(1001) .. "id,n\na,1", { n = "float" }, "column n: it is missing")
  local file = assert(io.open(folder .. "/large.csv", "w"))
  assert(file:seek("set", 64 << 20) and file:write("\n"):close())
  raises(function() wh.data_table(folder .. "/large.csv", {}) end, "larger than 64 MiB")
end)
