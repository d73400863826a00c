-- Calls, tables, sorting, strings and garbage, for as many rounds as the argument says.
local function tree(depth)
	return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end

local function size(node)
	return node[1] and 1 + size(node[1]) + size(node[2]) or 1
end

local function primes(limit)
	local composite, count = {}, 0
	for i = 2, limit do
		if not composite[i] then
			count = count + 1
			for j = i * i, limit, i do composite[j] = true end
		end
	end
	return count
end

local function words(seed)
	local list = {}
	for i = 1, 600 do
		seed = seed * 48271 % 2147483647
		list[i] = string.format("%x", seed)
	end
	table.sort(list, function(a, b) return a > b end)
	return select(2, table.concat(list, " "):gsub("%d%a", string.upper))
end

local sum = 0
for round = 1, tonumber(arg[1]) do
	sum = sum + size(tree(10)) + primes(10000) + words(round)
end
print(sum)
