-- The workload that profiles are taken from: a tokeniser, a heap, closures and arithmetic.
local function push(heap, item)
  local at = #heap + 1
  while at > 1 and heap[at // 2].cost > item.cost do heap[at], at = heap[at // 2], at // 2 end
  heap[at] = item
end
local function counter() local n = 0; return function(step) n = n + step; return n end end
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
for round = 1, 60 do
  local parts, counts, heap, add, x = {}, {}, {}, counter(), 0.5
  for i = 1, 12000 do parts[#parts + 1] = "w" .. (i * 7919 + round) % 1500 end
  for word in table.concat(parts, " "):gmatch("%w+") do counts[word] = (counts[word] or 0) + 1 end
  for word, n in pairs(counts) do push(heap, {cost = n * #word + word:byte(2), name = word:sub(2)}) end
  table.sort(parts)
  for i = 1, 100000 do x = x * 0.999 + add(i % 3) / (i + 1.5) end
  fib(24)
end
