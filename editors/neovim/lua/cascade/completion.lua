--- Command-line completion for a prompt: slash commands, their arguments, and otherwise files.
local context = require('cascade.context')
local session = require('cascade.session')
local slash = require('cascade.slash')
local task = require('cascade.task')
local workspace = require('cascade.workspace')

local M = {}

local TIMEOUT_MS = 3000

--- Completion cannot be asynchronous, so this blocks. A failure is left for the command to report.
---@return cascade.CommandInfo[]
local function commands()
  local found
  task.run(function()
    local root = session.root() or workspace.root_of(context.source_buffer())
    local ok, list = pcall(slash.list, root)
    found = ok and list or {}
  end)
  vim.wait(TIMEOUT_MS, function()
    return found ~= nil
  end, 10)
  return found or {}
end

--- Neovim replaces only the last word, so each match loses the words before that one.
---@param wholes string[]
---@param typed string
---@param lead string
---@return string[]
local function endings(wholes, typed, lead)
  local found = {}
  for _, whole in ipairs(wholes) do
    found[#found + 1] = vim.startswith(whole, typed) and whole:sub(#typed - #lead + 1) or nil
  end
  return found
end

---@param lead string The word before the cursor.
---@param line string The command line before the cursor.
---@return string[]
function M.candidates(lead, line)
  local prompt = line:match('Cascade%a*!?%s*(.*)') or ''
  local listed = vim.startswith(prompt, '/') and commands() or {}
  local command, arguments = slash.find(listed, prompt), prompt:match('^%S+%s+(.*)')
  if command and arguments then
    return endings(command.completions, (arguments:gsub('%s+', ' ')), lead)
  end
  local names = vim.tbl_map(function(each)
    return each.name
  end, listed)
  local found = endings(names, prompt, lead)
  return #found > 0 and found or vim.fn.getcompletion(lead, 'file')
end

return M
