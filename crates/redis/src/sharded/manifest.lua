-- Changes a sharded filter's manifest. ARGV: the action, and the id of a generation of shards.
-- Only the build that is `owner` may commit, which is what makes every other step safe to race.
local manifest, action, id = KEYS[1], ARGV[1], ARGV[2]
local found = redis.call('HMGET', manifest, 'generation', 'owner', 'beat')
local generation, owner = found[1] or '', found[2] or ''
local now = tonumber(redis.call('TIME')[1])

-- Whether the owner has been heard from within so many seconds.
local function is_alive(seconds)
  return owner ~= '' and math.abs(now - found[3]) < tonumber(seconds)
end

-- ARGV: the generation to be replaced, and the seconds of silence after which an owner is taken
-- for dead. Returns a ticket, larger than any before, or if it yields, minus the owner's last beat.
if action == 'claim' then
  if generation ~= ARGV[3] then return 0 end
  if owner ~= id and is_alive(ARGV[4]) then return -found[3] end
  redis.call('HSET', manifest, 'owner', id, 'beat', now, unpack(ARGV, 5))
  return redis.call('HINCRBY', manifest, 'tickets', 1)
elseif action == 'beat' then
  if owner ~= id then return 0 end
  redis.call('HSET', manifest, 'beat', now, unpack(ARGV, 3))
elseif action == 'commit' and generation ~= id then
  if owner ~= id then return 0 end
  redis.call('HSET', manifest, 'generation', id, unpack(ARGV, 3))
  redis.call('HSETNX', manifest, 'origin', id)
  redis.call('HDEL', manifest, 'owner', 'beat')
-- ARGV[3] is the seconds of silence after which an owner is taken for dead.
elseif action == 'cancel' then
  if owner == id and not is_alive(ARGV[3]) then redis.call('HDEL', manifest, 'owner', 'beat') end
elseif action == 'note' then
  if generation == '' then return 0 end
  redis.call('HSET', manifest, unpack(ARGV, 3))
elseif action == 'retire' then
  redis.call('HDEL', manifest, 'generation', 'origin', 'owner', 'beat')
elseif action == 'forget' then
  redis.call('HDEL', manifest, 'shards:' .. id)
  if generation ~= '' or owner ~= '' then return 1 end
  for _, field in ipairs(redis.call('HKEYS', manifest)) do
    if field:sub(1, 7) == 'shards:' then return 1 end
  end
  redis.call('DEL', manifest)
end
return 1
