--- The server process: started by the first request, and again by the first one after it exits.
local config = require('cascade.config')
local documents = require('cascade.documents')
local task = require('cascade.task')
local workspace = require('cascade.workspace')
local workspace_edit = require('cascade.workspace_edit')

local M = {}

local START_TIMEOUT_MS = 10000
local STOPPED = 'The server stopped, and will restart at next use. See :checkhealth cascade.'

---@type vim.lsp.Client?
local client
---@type table<string, lsp.Handler>
local handlers = {}
--- Tasks that wait for the server, and must be woken if it exits.
---@type table<function, true>
local waiting = {}

--- Called when the process has exited, with a message for the user.
---@type fun(message: string)
M.on_exit = nil

--- JSON's null arrives as `vim.NIL`, which is truthy.
---@param value any
---@return any
local function without_nulls(value)
  if type(value) == 'table' then
    for key, item in pairs(value) do
      value[key] = without_nulls(item)
    end
  elseif value == vim.NIL then
    return nil
  end
  return value
end

--- Handles a notification or a request from the server.
---@param method string
---@param handler fun(params: any): any
function M.on(method, handler)
  handlers[method] = function(_, params)
    return handler(without_nulls(params))
  end
end

---@param problem? lsp.ResponseError
local function wake_all(problem)
  for _, resume in ipairs(vim.tbl_keys(waiting)) do
    resume(problem)
  end
end

---@async
---@param begin? fun(resume: function)
---@return any
local function wait(begin)
  local waker
  local problem, result = task.await(function(resume)
    waker, waiting[resume] = resume, true
    if begin then
      begin(resume)
    end
  end)
  waiting[waker] = nil
  if problem then
    error(problem.message, 0)
  end
  return without_nulls(result)
end

---@param root string
---@return lsp.WorkspaceFolder
local function folder(root)
  return { uri = vim.uri_from_fname(root), name = root }
end

---@return vim.lsp.Client
local function start()
  local options = config.load()
  local id = vim.lsp.start({
    name = 'cascade',
    cmd = options.cmd,
    init_options = options.settings,
    workspace_folders = vim.tbl_map(folder, workspace.roots),
    capabilities = {
      general = { positionEncodings = { 'utf-8' } },
      workspace = { workspaceEdit = { documentChanges = true } },
      experimental = { cascade = { approve = true } },
    },
    handlers = handlers,
    on_init = function(ready)
      documents.connect(ready)
      wake_all()
    end,
    on_exit = vim.schedule_wrap(function()
      client = nil
      documents.connect(nil)
      M.on_exit(STOPPED)
      wake_all({ code = vim.lsp.protocol.ErrorCodes.InternalError, message = STOPPED })
    end),
  }, { attach = false })
  local started = id and vim.lsp.get_client_by_id(id)
    or error(('Cannot start %s. See :checkhealth cascade.'):format(options.cmd[1]), 0)
  vim.defer_fn(function()
    if not started.initialized then
      started:stop(true)
    end
  end, START_TIMEOUT_MS)
  return started
end

---@async
---@return vim.lsp.Client
local function ready_client()
  client = client or start()
  if not client.initialized then
    wait()
  end
  return client
end

--- Identifies the present process, if there is one.
---@return integer?
function M.id()
  return client and client.id
end

--- Starts the server if need be, and has it work in `root` too, if that is given.
---@async
---@param root? string
function M.connect(root)
  if root and not vim.list_contains(workspace.roots, root) then
    local running = client and ready_client()
    table.insert(workspace.roots, root)
    if running then
      local event = { added = { folder(root) }, removed = {} }
      running:notify('workspace/didChangeWorkspaceFolders', { event = event })
    end
  end
  ready_client()
end

--- Sends `cascade/{method}` after all pending text. A failure is raised as an error.
---@async
---@param method string
---@param params table
---@return any
function M.request(method, params)
  local ready = ready_client()
  documents.flush()
  return wait(function(resume)
    -- If the process is gone, its exit wakes this task.
    ready:request('cascade/' .. method, params, resume)
  end)
end

M.on('workspace/applyEdit', workspace_edit.apply)

return M
