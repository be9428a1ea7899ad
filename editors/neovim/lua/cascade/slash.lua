--- Slash commands. The server names and runs them; the plugin acts on the shape of their data.
local export = require('cascade.view.export')
local panel = require('cascade.view.panel')
local server = require('cascade.server')
local session = require('cascade.session')
local workspace_edit = require('cascade.workspace_edit')

local M = {}

--- The last list. Its names hold as long as the process, and a new list may ask every provider.
---@type { server?: integer, commands: cascade.CommandInfo[] }
local last = { commands = {} }

--- The commands, with their completions as of now.
---@async
---@param root string
---@return cascade.CommandInfo[]
function M.list(root)
  server.connect(root)
  local params = session.id() and { sessionId = session.id() } or vim.empty_dict()
  local commands = server.request('commands', params).commands
  last = { server = server.id(), commands = commands }
  return commands
end

--- The command that a line starts with.
---@param commands cascade.CommandInfo[]
---@param line string
---@return cascade.CommandInfo?
function M.find(commands, line)
  local word = line:match('^%S*'):lower()
  return vim.iter(commands):find(function(command)
    return command.name == word
  end)
end

--- A prompt may start with a path, so only a listed name counts.
---@async
---@param line string
---@param root string
---@return boolean
function M.is_command(line, root)
  if not vim.startswith(line, '/') then
    return false
  end
  server.connect(root)
  return M.find(last.server == server.id() and last.commands or M.list(root), line) ~= nil
end

---@async
---@param started cascade.RunStarted
---@param line string
---@param reply string
local function follow(started, line, reply)
  local is_elsewhere = started.sessionId ~= session.id()
  -- First, since its events do not wait.
  session.follow(started, line).note = reply
  panel.open()
  if is_elsewhere then
    session.restore(server.request('session/get', { sessionId = started.sessionId }))
  end
end

---@param text string
local function yank(text)
  vim.fn.setreg('"', text)
  if vim.fn.has('clipboard') == 1 then
    vim.fn.setreg('+', text)
  end
end

---@async
---@param line string
function M.run(line)
  -- A command may edit files, and to type it is to agree to that.
  workspace_edit.prepare({})
  local result = server.request('command', { line = line, sessionId = session.id() })
  local data = result.data or {}
  if data.runId and data.sessionId then
    return follow(data, line, result.markdown)
  elseif data.sessionId and data.turns then
    session.restore(data)
  elseif data.deleted then
    session.forget(data.deleted)
  elseif data.clipboard then
    yank(data.clipboard)
  elseif data.fileName and data.text then
    export.open(data.fileName, data.text)
  end
  session.add_reply({ line = line, markdown = result.markdown })
  panel.open()
end

return M
