-- Goes through much of Lua, for as many milliseconds of CPU time as the argument says.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

while os.clock() * 1000 < tonumber(arg[1]) do
    local words = {}
    for i = 1, 200 do words[i] = string.format("%x-%5.2f", i * 7919 % 1009, i / 3) end
    table.sort(words, function(a, b) return a:reverse() < b:reverse() end)
    table.concat(words, " "):gsub("(%w+)%-", function(word) return word:upper() end)
    assert(load("local t = {} for i = 1, 50 do t[i] = {i, i .. 'x'} end return #t"))()
    local counter = coroutine.wrap(function() for i = 1, 50 do coroutine.yield(i) end end)
    for _ = 1, 50 do counter() pcall(error, "thrown") end
    fib(15)
end
