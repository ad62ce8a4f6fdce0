-- Changes a sharded filter's manifest. ARGV: the action, and the id of a generation of shards.
-- Only the build that is `owner` may commit, which is what makes every other step safe to race.
local manifest, action, id = KEYS[1], ARGV[1], ARGV[2]
local found = redis.call('HMGET', manifest, 'generation', 'owner', 'beat')
local generation, owner = found[1] or '', found[2] or ''
local now = tonumber(redis.call('TIME')[1])

-- ARGV[3] is the generation to be replaced. Returns a ticket, larger than any before.
if action == 'claim' then
  if generation ~= ARGV[3] then return 0 end
  redis.call('HSET', manifest, 'owner', id, 'beat', now, unpack(ARGV, 4))
  return redis.call('HINCRBY', manifest, 'tickets', 1)
elseif action == 'beat' then
  if owner ~= id then return 0 end
  redis.call('HSET', manifest, 'beat', now, unpack(ARGV, 3))
elseif action == 'commit' and generation ~= id then
  if owner ~= id then return 0 end
  redis.call('HSET', manifest, 'generation', id, unpack(ARGV, 3))
  redis.call('HDEL', manifest, 'owner', 'beat')
-- ARGV[3] is the seconds of silence after which an owner is taken for dead.
elseif action == 'cancel' then
  if owner == id and (ARGV[3] == '0' or math.abs(now - found[3]) >= tonumber(ARGV[3])) then
    redis.call('HDEL', manifest, 'owner', 'beat')
  end
elseif action == 'note' then
  if generation == '' then return 0 end
  redis.call('HSET', manifest, unpack(ARGV, 3))
elseif action == 'retire' then
  redis.call('HDEL', manifest, 'generation', 'owner', 'beat')
elseif action == 'forget' then
  redis.call('HDEL', manifest, 'shards:' .. id)
  if generation ~= '' or owner ~= '' then return 1 end
  for _, field in ipairs(redis.call('HKEYS', manifest)) do
    if field:sub(1, 7) == 'shards:' then return 1 end
  end
  redis.call('DEL', manifest)
end
return 1
