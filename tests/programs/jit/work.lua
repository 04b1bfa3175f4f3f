-- Hot loops for LuaJIT to compile, under a protected call and with a call to C.
local function hot(count)
    local sum = 0
    for i = 1, count do
        sum = sum + i % 7 + math.sin(i)
    end
    return sum
end

local function tables(count)
    local kept = {}
    for i = 1, count do
        kept[i % 100 + 1] = {i, tostring(i)}
    end
end

assert(pcall(hot, 1e7))
table.sort({2, 1}, function(a, b)
    tables(2e6)
    return a < b
end)
