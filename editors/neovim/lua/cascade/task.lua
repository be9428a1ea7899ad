--- Coroutines that wait for the server or the user without blocking the editor.
local M = {}

---@param message string
---@param level? integer
function M.notify(message, level)
  vim.notify('Cascade: ' .. message, level or vim.log.levels.INFO)
end

--- Starts `body` at once. An error that it raises is shown to the user.
---@param body function
function M.run(body, ...)
  coroutine.wrap(function(...)
    local ok, problem = pcall(body, ...)
    if not ok then
      -- Scheduled, because an error message inside a command comes with a Lua traceback.
      vim.schedule(function()
        M.notify(tostring(problem), vim.log.levels.ERROR)
      end)
    end
  end)(...)
end

--- Calls `begin`, waits for it to call back, and returns what it passed.
---@async
---@param begin fun(resume: function)
---@return any ...
function M.await(begin)
  local thread, results = coroutine.running(), nil
  local waiting = false
  begin(function(...)
    -- A picker may call back both before `begin` returns and again when it closes.
    if not results then
      results = vim.F.pack_len(...)
      if waiting then
        assert(coroutine.resume(thread))
      end
    end
  end)
  if not results then
    waiting = true
    coroutine.yield()
  end
  return vim.F.unpack_len(results)
end

--- Asks for a line. A blank one counts as none.
---@async
---@param prompt string
---@return string?
function M.input(prompt)
  local typed = M.await(function(resume)
    vim.ui.input({ prompt = prompt }, resume)
  end)
  return typed and typed:find('%S') and typed or nil
end

--- Returns a function that has `action` run `ms` later, once for any number of calls until then.
---@param ms integer
---@param action fun()
---@return fun()
function M.throttle(ms, action)
  local due = false
  return function()
    if not due then
      due = true
      vim.defer_fn(function()
        due = false
        action()
      end, ms)
    end
  end
end

--- Tells the panel, status lines and the user's own autocommands that there is news.
M.announce = M.throttle(30, function()
  vim.api.nvim_exec_autocmds('User', { pattern = 'CascadeChanged', modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end)

--- Waits until `condition` holds, looking again at each announcement.
---@async
---@param condition fun(): any
function M.await_news(condition)
  while not condition() do
    M.await(function(resume)
      vim.api.nvim_create_autocmd(
        'User',
        { pattern = 'CascadeChanged', once = true, callback = vim.schedule_wrap(resume) }
      )
    end)
  end
end

return M
