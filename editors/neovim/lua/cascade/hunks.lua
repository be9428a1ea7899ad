--- Facts about hunks that several views need.
local text = require('cascade.text')
local workspace = require('cascade.workspace')

local M = {}

--- Whether the hunk waits for the user.
---@param hunk cascade.Hunk
---@return boolean
function M.is_open(hunk)
  return hunk.state == 'pending' or hunk.state == 'conflict'
end

---@param hunk cascade.Hunk
---@return boolean
function M.is_conflict(hunk)
  return hunk.state == 'conflict'
end

---@param hunk cascade.Hunk
---@return boolean
function M.is_applied(hunk)
  return hunk.state == 'applied'
end

---@param count integer
---@param noun string
---@return string
function M.counted(count, noun)
  return ('%d %s%s'):format(count, noun, count == 1 and '' or 's')
end

--- Such as "3 hunks, 1 conflict".
---@param open cascade.Hunk[]
---@return string
function M.tally(open)
  local conflicts = #vim.tbl_filter(M.is_conflict, open)
  return M.counted(#open, 'hunk')
    .. (conflicts > 0 and ', ' .. M.counted(conflicts, 'conflict') or '')
end

---@type table<string, fun(hunk: cascade.Hunk): string>
local SUMMARIES = {
  edit = function(hunk)
    return ('+%d -%d'):format(#text.split(hunk.newText), #text.split(hunk.oldText))
  end,
  create = function(hunk)
    return 'new file, ' .. M.counted(#text.split(hunk.newText), 'line')
  end,
  delete = function()
    return 'delete this file'
  end,
  rename = function(hunk)
    return 'rename to ' .. workspace.label(hunk.newUri)
  end,
  mode = function(hunk)
    return hunk.executable and 'make executable' or 'make not executable'
  end,
}

--- What accepting the hunk would do, in a few words.
---@param hunk cascade.Hunk
---@return string
function M.summary(hunk)
  return (M.is_conflict(hunk) and 'conflict: ' or '') .. SUMMARIES[hunk.kind](hunk)
end

--- Such as "T3 Parser · small".
---@param author cascade.Author
---@return string
function M.byline(author)
  return ('%s %s · %s'):format(author.tier:upper(), text.one_line(author.title), author.model)
end

--- Identifies a hunk among those of all proposals.
---@param hunk cascade.Hunk
---@return string
function M.key(hunk)
  return hunk.proposalId .. '/' .. hunk.id
end

return M
