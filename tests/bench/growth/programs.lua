-- The programs that hold the growth rows. Each takes a size and optional words, works in its current folder, and
-- prints the title of each row that it runs. It calls `difftime`, which nothing else does, before and after the row.
return function(source_dir, build_dir)
  local rows = source_dir .. "/tests/bench/growth/rows.lua"
  return {
    { build_dir .. "/worldhost", "--max-callback-seconds", "0", rows },
    { build_dir .. "/tests/bench/bench_growth", "lua" },
    { build_dir .. "/tests/bench/bench_growth", "plain" },
  }
end
