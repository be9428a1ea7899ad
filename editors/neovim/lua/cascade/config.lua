--- Reads `vim.g.cascade`.
local M = {}

---@class cascade.Config
---@field cmd string[] The server's command line.
---@field settings? table Laid over Cascade's config files.

--- Raises an error that names the fix if the options are wrong or the binary is missing.
---@return cascade.Config
function M.load()
  local given = vim.g.cascade or {}
  if type(given) ~= 'table' then
    error('vim.g.cascade must be a table. See :help cascade-config.', 0)
  end
  for key in pairs(given) do
    if key ~= 'cmd' and key ~= 'settings' then
      error(('vim.g.cascade.%s is unknown. The keys are cmd and settings.'):format(key), 0)
    end
  end
  local cmd, settings = given.cmd or { 'cascade', 'lsp' }, given.settings or {}
  if type(cmd) ~= 'table' or type(cmd[1]) ~= 'string' then
    error("vim.g.cascade.cmd must be a list, such as { '/path/to/cascade', 'lsp' }.", 0)
  end
  if type(settings) ~= 'table' then
    error('vim.g.cascade.settings must be a table. See :help cascade-config.', 0)
  end
  if vim.startswith(cmd[1], '~') then
    cmd[1] = vim.fs.normalize(cmd[1])
  end
  if vim.fn.executable(cmd[1]) == 0 then
    error(
      ('Cannot run %s. Put the cascade binary on $PATH, or set vim.g.cascade.cmd.'):format(cmd[1]),
      0
    )
  end
  return { cmd = cmd, settings = next(settings) and settings or nil }
end

return M
