-- The workload that is timed: trees, objects, a sieve, a matrix and text.
local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
local Point = {}
Point.__index = Point
function Point:moved(dx) return setmetatable({x = self.x + dx, y = self.y - dx}, Point) end
for _ = 1, 6 do
  size(tree(14))
  local point, composite, rows, text = setmetatable({x = 0, y = 0}, Point), {}, {}, {}
  for i = 1, 50000 do point = point:moved(i % 5) end
  for i = 2, 200000 do
    if not composite[i] then for j = i * 2, 200000, i do composite[j] = true end end
  end
  for i = 1, 90 do rows[i] = {} for j = 1, 90 do rows[i][j] = i / j end end
  for i = 1, 90 do for j = 1, 90 do
    local sum = 0
    for k = 1, 90 do sum = sum + rows[i][k] * rows[k][j] end
    text[#text + 1] = string.format("%d", sum // 1):reverse()
  end end
end
