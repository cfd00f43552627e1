std = "lua54"
max_line_length = 120
self = false -- a hook need not use its object
exclude_files = { "build*" }

files["**/*_spec.lua"] = { std = "+busted" }
files["tests/support"] = { std = "+busted" }
files["bindings/definitions"] = { unused = false, max_comment_line_length = false }
