--- `:checkhealth cascade`
local config = require('cascade.config')
local health = vim.health

local M = {}

---@param binary string
local function check_binary(binary)
  local result = vim.system({ binary, '--version' }, { text = true }):wait(5000)
  local version = vim.trim(result.stdout or '')
  if result.code == 0 and vim.startswith(version, 'cascade ') then
    health.ok(('%s (%s)'):format(version, vim.fn.exepath(binary)))
  else
    health.warn(
      ('`%s --version` did not name Cascade: %s'):format(binary, version .. (result.stderr or '')),
      'Point vim.g.cascade.cmd at the cascade binary.'
    )
  end
end

local function check_server()
  local client = vim.lsp.get_clients({ name = 'cascade' })[1]
  if client then
    health.ok('The server runs in ' .. table.concat(require('cascade.workspace').roots, ', '))
  else
    health.info('The server is not running. The next prompt starts it.')
  end
  health.info('Its errors go to ' .. vim.lsp.log.get_filename())
end

--- Only the server knows the providers, so the latest run is the evidence.
local function check_latest_run()
  local runs = require('cascade.session').runs()
  local run = runs[#runs]
  if run and run.outcome and run.outcome.error then
    health.error('The latest run failed: ' .. run.outcome.error)
  elseif run and run.agents[1] then
    health.ok('The latest run used ' .. run.agents[1].model)
  else
    health.info('No model has been tried yet. `:CascadeAsk hello` tries one.')
  end
end

function M.check()
  health.start('Cascade')
  if vim.fn.has('nvim-0.11') == 0 then
    return health.error('Cascade needs Neovim 0.11 or later.')
  end
  local ok, options = pcall(config.load)
  if not ok then
    return health.error(tostring(options))
  end
  check_binary(options.cmd[1])
  check_server()
  check_latest_run()
end

return M
