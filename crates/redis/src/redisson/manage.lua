-- Changes both keys of a Redisson filter at once. KEYS are its settings, its bits, and two more.
local config, bits, action = KEYS[1], KEYS[2], ARGV[1]

-- ARGV: the offset of the last byte, a life in ms or 0, then fields and values.
if action == 'create' then
  if redis.call('EXISTS', config, bits) > 0 then return 'exists' end
  redis.call('SETRANGE', bits, ARGV[2], '\0')
  redis.call('HSET', config, unpack(ARGV, 4))
  if ARGV[3] ~= '0' then
    redis.call('PEXPIRE', config, ARGV[3])
    redis.call('PEXPIRE', bits, ARGV[3])
  end
  return 'done'
end

-- The rest are given the size and the hash count that the caller expects.
local found = redis.call('HMGET', config, 'size', 'hashIterations', 'preallocated')
if not found[1] then return 'missing' end
if found[1] ~= ARGV[2] or found[2] ~= ARGV[3] then return 'changed' end
if found[3] and redis.call('STRLEN', bits) < tonumber(found[3]) then return 'lost' end

local function persist(key, other)
  redis.call('PERSIST', key)
  redis.call('PERSIST', other)
end

if action == 'expire' then
  -- Java makes the bits at the first add, and they would outlive their settings.
  redis.call('APPEND', bits, '')
  redis.call('PEXPIRE', config, ARGV[4])
  redis.call('PEXPIRE', bits, ARGV[4])
elseif action == 'persist' then
  persist(config, bits)
elseif action == 'rename' or action == 'publish' then
  if ARGV[4] ~= 'replace' then
    if redis.call('EXISTS', KEYS[3], KEYS[4]) > 0 then return 'exists' end
  elseif redis.call('EXISTS', KEYS[3]) == 0 and redis.call('EXISTS', KEYS[4]) == 1 then
    return 'other'
  end
  redis.call('APPEND', bits, '')
  redis.call('RENAME', config, KEYS[3])
  redis.call('RENAME', bits, KEYS[4])
  if action == 'publish' then persist(KEYS[3], KEYS[4]) end
elseif action == 'merge' then
  -- ARGV: the offset of a chunk, its bytes, and the most bits that it may end up with.
  -- BITOP takes whole strings, so it works on copies of one chunk.
  local first = tonumber(ARGV[4])
  redis.call('SET', KEYS[3], redis.call('GETRANGE', bits, first, first + #ARGV[5] - 1))
  redis.call('SET', KEYS[4], ARGV[5])
  local most = math.max(redis.call('BITCOUNT', KEYS[3]), tonumber(ARGV[6]))
  redis.call('BITOP', 'OR', KEYS[3], KEYS[3], KEYS[4])
  local fits = redis.call('BITCOUNT', KEYS[3]) <= most
  if fits then redis.call('SETRANGE', bits, first, redis.call('GET', KEYS[3])) end
  redis.call('DEL', KEYS[3], KEYS[4])
  if not fits then return 'full' end
  local life = redis.call('PTTL', config)
  if life > 0 and redis.call('PTTL', bits) < 0 then redis.call('PEXPIRE', bits, life) end
end
return 'done'
