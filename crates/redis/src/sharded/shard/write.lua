-- Changes one shard. KEYS are its state, a hash, and its bits. Returns a status and a detail.
--
-- A field of the state that is 16 bytes long is an exception. Its value is a digit, to which being
-- removed adds 1 and being allowed adds 2, and then the spelling of an allowed key.
--
-- The action has the prefix 'staged:' if it comes from the build that is filling the shard.
local state, bits = KEYS[1], KEYS[2]
local action, staged = ARGV[1]:gsub('^staged:', '')
local PAGE_BYTES, MAX_JOURNAL_PAGES = 1024, 8192
-- Of each kind. A rebuild copies them while writers wait, and a slot moves its keys whole.
local MAX_EXCEPTIONS = 1000000

-- ARGV: the seal, then for a BF.* shard its rate and capacity. A seal is a bit past a bitmap's end,
-- or an item that is no hash. Whatever recreates a lost shard leaves it out.
if action == 'create' then
  if redis.call('EXISTS', state) == 1 then return {'done', ''} end
  if ARGV[3] then
    redis.call('BF.RESERVE', bits, ARGV[3], ARGV[4], 'EXPANSION', 2)
    redis.call('BF.INSERT', bits, 'NOCREATE', 'ITEMS', ARGV[2])
  else
    redis.call('SETBIT', bits, ARGV[2], 1)
  end
  redis.call('HSET', state, 'keys', 0, 'removed', 0, 'allowed', 0, 'recent', 0)
  return {'done', ''}
end

local keys, removed, allowed, ready, phase, owner, ticket, page = unpack(redis.call(
  'HMGET', state, 'keys', 'removed', 'allowed', 'ready', 'phase', 'owner', 'ticket', 'page'))
if not removed or not ready and staged == 0 then return {'lost', state} end

-- A build's last write, so a replica that has it has the rest. ARGV[2] is the entries that the
-- build was told had been taken. There may be more, if it lost a reply and sent them again.
if action == 'ready' then
  if keys + removed + allowed < tonumber(ARGV[2]) then return {'lost', state} end
  redis.call('HSET', state, 'ready', 1)
  return {'done', ''}
end

local function end_rebuild()
  for number = 0, tonumber(page or -1) do redis.call('HDEL', state, 'page:' .. number) end
  redis.call('HDEL', state, 'phase', 'owner', 'page')
end

-- ARGV[2] is the id of a build. A later ticket takes the shard from an earlier one.
if action == 'begin' then
  if tonumber(ARGV[3]) < tonumber(ticket or 0) then return {'interrupted', ''} end
  if ARGV[3] ~= ticket then
    end_rebuild()
    redis.call('HSET', state, 'owner', ARGV[2], 'ticket', ARGV[3], 'phase', ARGV[4], 'page', 0)
  end
  return {'done', ''}
elseif action == 'freeze' then
  if owner ~= ARGV[2] then return {'interrupted', ''} end
  redis.call('HSET', state, 'phase', 'frozen')
  return {'done', ''}
elseif action == 'thaw' then
  if owner == ARGV[2] then end_rebuild() end
  return {'done', ''}
end

-- KEYS[3] is a copy of the bits with a list's added. ARGV: the merges that the shard had had when
-- it was copied, its limit, the entries that were new to the copy, the copy's set bits, the seal.
if action == 'merge' then
  if redis.call('GETBIT', bits, ARGV[6]) ~= 1 then return {'lost', bits} end
  if (redis.call('HGET', state, 'merges') or '0') ~= ARGV[2] then return {'done', 'overtaken'} end
  -- The copy too may have been evicted, or have lost a piece in a failover.
  if phase or keys + ARGV[4] > tonumber(ARGV[3]) or redis.call('BITCOUNT', KEYS[3]) ~= tonumber(ARGV[5]) then
    return {'done', 'refused'}
  end
  redis.call('BITOP', 'OR', bits, bits, KEYS[3])
  redis.call('HINCRBY', state, 'keys', ARGV[4])
  redis.call('HINCRBY', state, 'merges', 1)
  return {'done', 'merged'}
end

-- The rest change entries. ARGV[2] is their digests, end to end.
if phase == 'frozen' then return {'frozen', owner} end
local digests = ARGV[2]
local count = #digests / 16

-- The detail has a digit for each entry: 0 if it was held, 1 if it is new, 2 if it was refused.
local codes = {}
local more_removed, more_allowed = 0, 0

-- Sets whether an entry is removed and allowed; nil leaves that as it is. Returns 1 if it was
-- either, 2 if there is no room for it, or else nil.
local function except(at, is_removed, is_allowed, spelling)
  local digest = digests:sub(16 * at - 15, 16 * at)
  local old = redis.call('HGET', state, digest) or '0'
  local flags = tonumber(old:sub(1, 1))
  local was_removed, was_allowed = flags % 2, math.floor(flags / 2)
  is_removed, is_allowed = is_removed or was_removed, is_allowed or was_allowed
  if staged == 0 and (is_removed > was_removed and removed + more_removed >= MAX_EXCEPTIONS
      or is_allowed > was_allowed and allowed + more_allowed >= MAX_EXCEPTIONS) then
    return '2'
  end
  local new_flags = is_removed + 2 * is_allowed
  if new_flags == 0 and flags > 0 then
    redis.call('HDEL', state, digest)
  elseif new_flags ~= flags then
    spelling = is_allowed == 1 and (spelling or old:sub(2)) or ''
    redis.call('HSET', state, digest, string.char(48 + new_flags) .. spelling)
  end
  more_removed = more_removed + is_removed - was_removed
  more_allowed = more_allowed + is_allowed - was_allowed
  return flags > 0 and '1' or nil
end

local function done()
  if more_allowed ~= 0 then redis.call('HINCRBY', state, 'allowed', more_allowed) end
  if more_removed ~= 0 then
    local left = redis.call('HINCRBY', state, 'removed', more_removed)
    -- A forgotten removal may have been an old one, so it cannot just be taken off.
    if action ~= 'keep' and redis.call('HINCRBY', state, 'recent', math.max(more_removed, 0)) > left then
      redis.call('HSET', state, 'recent', left)
    end
  end
  return {'done', table.concat(codes)}
end

if action ~= 'add' then
  for at = 1, count do
    if action == 'allow' then codes[at] = except(at, nil, 1, ARGV[2 + at]) or '0'
    elseif action == 'disallow' then codes[at] = except(at, nil, 0) or '0'
    else codes[at] = except(at, 1) or '0' end
  end
  return done()
end

-- ARGV: the limit, the seal, the bits for each entry or 0 for BF.*, then every position.
local room, seal, hashes = ARGV[3] - keys, ARGV[4], tonumber(ARGV[5])
if redis.call(hashes > 0 and 'GETBIT' or 'BF.EXISTS', bits, seal) ~= 1 then
  return {'lost', bits}
end

local function hash(at) return digests:sub(16 * at - 15, 16 * at - 8) end

local added = 0

-- The start of each digest in a range, by a layout of 16 bytes. One call is far quicker than many.
local function split(layout, first, last)
  local len = last - first + 1
  return unpack({struct.unpack(layout:rep(len), digests, 16 * first - 15)}, 1, len)
end

-- Bits go some 64 to a command, through one short table: growing a long one takes a sixth longer.
local step, args = hashes > 0 and math.ceil(64 / hashes) or count, {}

local function write(first, last)
  if hashes == 0 then
    local new = redis.call('BF.INSERT', bits, 'NOCREATE', 'ITEMS', split('c8xxxxxxxx', first, last))
    for at = first, last do
      local answer = new[at - first + 1]
      if answer == 1 then codes[at], added = '1', added + 1 else codes[at] = answer == 0 and '0' or '2' end
    end
    return
  end
  local n, ARGV = 0, ARGV
  for position = 6 + (first - 1) * hashes, 5 + last * hashes do
    args[n + 1], args[n + 2], args[n + 3], args[n + 4] = 'SET', 'u1', ARGV[position], '1'
    n = n + 4
  end
  local were = redis.call('BITFIELD', bits, unpack(args, 1, n))
  for at = first, last do
    codes[at] = '0'
    for position = (at - first) * hashes + 1, (at - first + 1) * hashes do
      if were[position] == 0 then codes[at], added = '1', added + 1 break end
    end
  end
end

local function holds(at)
  if hashes == 0 then return redis.call('BF.EXISTS', bits, hash(at)) == 1 end
  for position = 6 + (at - 1) * hashes, 5 + at * hashes do
    if redis.call('GETBIT', bits, ARGV[position]) == 0 then return false end
  end
  return true
end

while #codes < count and added < room do
  write(#codes + 1, math.min(count, #codes + step, #codes + room - added))
end
for at = #codes + 1, count do codes[at] = holds(at) and '0' or '2' end
if added > 0 then redis.call('HINCRBY', state, 'keys', added) end

if removed ~= '0' or allowed ~= '0' then
  local found = redis.call('HMGET', state, split('c16', 1, count))
  for at = 1, count do
    if found[at] and codes[at] ~= '2' and except(at, 0) then codes[at] = '1' end
  end
end

-- A rebuild is told of every add. If it falls too far behind, or has died, the adds win.
if phase == 'journal' then
  local entries = {redis.call('HGET', state, 'page:' .. page) or ''}
  for at = 1, count do
    if codes[at] ~= '2' then entries[#entries + 1] = hash(at) end
  end
  local text = table.concat(entries)
  for first = 1, #text + 1, PAGE_BYTES do
    if first > 1 then page = page + 1 end
    redis.call('HSET', state, 'page', page, 'page:' .. page, text:sub(first, first + PAGE_BYTES - 1))
  end
  if tonumber(page) >= MAX_JOURNAL_PAGES then end_rebuild() end
end
return done()
