-- A real Neovim, driven over RPC as a user would drive it, in a scratch project and HOME.
local Model = require('support.model')
local expect = require('support.expect')
local tools = require('support.tools')

local support = vim.fs.dirname(debug.getinfo(1, 'S').source:sub(2))

local Editor = { repository = vim.fs.normalize(support .. '/../../..') }
Editor.__index = Editor

function Editor.new()
  local scratch = vim.fn.tempname()
  vim.fn.mkdir(scratch .. '/project', 'p')
  scratch = vim.uv.fs_realpath(scratch)
  local self = setmetatable({ scratch = scratch, model = Model.start(), cleanups = {} }, Editor)
  self.ollama_host = self.model.address
  local price = { inputUsd = 1, outputUsd = 10 }
  self:configure({
    providers = {
      { type = 'openai-compatible', baseUrl = 'http://' .. self.model.address .. '/v1' },
    },
    models = { t1 = 'big', t2 = 'mid', t3 = 'small' },
    modelInfo = { big = price, mid = price, small = price },
    t3Execution = 'parallel',
    retry = { maxRetries = 0 },
  })
  return self
end

function Editor:path(name)
  return self.scratch .. '/project/' .. name
end

function Editor:write(name, content)
  vim.fn.mkdir(vim.fs.dirname(self:path(name)), 'p')
  local file = assert(io.open(self:path(name), 'wb'))
  file:write(content)
  file:close()
end

-- The file's bytes, or nil if it does not exist.
function Editor:disk(name)
  local file = io.open(self:path(name), 'rb')
  if file then
    local content = file:read('*a')
    file:close()
    return content
  end
end

-- Adds to the user's config.
function Editor:set(settings)
  self:configure(vim.tbl_extend('force', self.config, settings))
end

function Editor:configure(config)
  self.config = config
  self:write('../home/config.json', vim.json.encode(config))
end

-- Neovim starts at the first call, so that a test can prepare its surroundings.
function Editor:call(method, ...)
  local home = self.scratch .. '/home'
  self.channel = self.channel
    or vim.fn.jobstart({ vim.v.progpath, '--embed', '--headless', '-u', support .. '/init.lua' }, {
      rpc = true,
      cwd = self:path(''),
      -- No provider's key may reach the server.
      clear_env = true,
      env = {
        PATH = vim.env.PATH,
        HOME = home,
        CASCADE_HOME = home,
        CASCADE_BIN = vim.fs.abspath(vim.env.CASCADE_BIN),
        CASCADE_PLUGIN = self.repository .. '/editors/neovim',
        CASCADE_CATALOGUE_URL = 'http://' .. self.model.address .. '/prices.json',
        OLLAMA_HOST = self.ollama_host,
      },
    })
  local result = vim.rpcrequest(self.channel, method, ...)
  if result ~= vim.NIL then
    return result
  end
end

function Editor:lua(code, ...)
  return self:call('nvim_exec_lua', code, { ... })
end

function Editor:eval(expression)
  return self:call('nvim_eval', expression)
end

function Editor:command(line)
  self:call('nvim_command', line)
end

-- Types keys, and returns once Neovim has taken them.
function Editor:type(keys)
  self:call('nvim_input', keys)
  self:eval('0')
end

-- Edits a file, which is first written if `content` is given.
function Editor:open(name, content)
  if content then
    self:write(name, content)
  end
  self:command('edit ' .. vim.fn.fnameescape(name))
end

function Editor:lines(name)
  return self:lua('return vim.fn.getbufline(... and vim.fn.bufadd(...) or "%", 1, "$")', name)
end

function Editor:await_lines(expected, name)
  expect.eventually(function()
    expect.equal(self:lines(name), expected)
  end)
end

function Editor:panel()
  return table.concat(self:eval('getbufline(bufnr("cascade://panel"), 1, "$")'), '\n')
end

function Editor:await_panel(part)
  expect.eventually(function()
    expect.contains(self:panel(), part)
  end)
end

-- The text of the question that has the cursor.
function Editor:await_question()
  expect.eventually(function()
    expect.equal(self:eval('bufname()'), 'cascade://question')
  end)
  return table.concat(self:lines(), '\n')
end

-- Takes the first choice whose label starts with `label`.
function Editor:choose(label)
  local question = self:await_question()
  self:type(assert(question:match('\n(%d)%. ' .. label), question) .. '<CR>')
end

-- Answers `vim.ui.input`, or with no words cancels it.
function Editor:input(words)
  expect.eventually(function()
    expect.equal(self:lua('return require("seen").answer_input ~= nil'), true)
  end)
  self:lua(
    [[
      local seen = require('seen')
      local answer = seen.answer_input
      seen.answer_input = nil
      answer(...)
    ]],
    words
  )
end

function Editor:statusline()
  return self:lua('return require("cascade").statusline()')
end

-- Waits for the status line, less the cost at its end.
function Editor:await_status(expected, timeout_ms)
  expect.eventually(function()
    local line = self:statusline():gsub('≤', '')
    expect.equal(line:gsub(' · %$.*', ''):gsub('^Cascade: %$.*', ''), expected)
  end, timeout_ms)
end

-- Waits for a notification, and takes it and those before it off the record.
function Editor:await_message(part)
  expect.eventually(function()
    local message = self:lua('return table.remove(require("seen").messages, 1)')
    expect.contains(message and message.text or '', part)
  end)
end

-- What is drawn in the current buffer: "N-" for each struck line, and "N text" for each virtual
-- line below line N, but for that of a hunk's author.
function Editor:drawn()
  local marks = self:lua([[
    local namespace = vim.api.nvim_create_namespace('cascade.hunks')
    return vim.api.nvim_buf_get_extmarks(0, namespace, 0, -1, { details = true })
  ]])
  local struck, virtual = {}, {}
  for _, mark in ipairs(marks) do
    local row, details = mark[2], mark[4]
    for line = row + 1, details.hl_group and details.end_row or 0 do
      table.insert(struck, line .. (details.hl_group == 'CascadeConflict' and '!' or '-'))
    end
    for _, chunks in ipairs(details.virt_lines or {}) do
      local shown = vim.iter(chunks):fold('', function(all, chunk)
        return all .. (chunk[2] == 'CascadeMuted' and '' or chunk[1])
      end)
      local below = details.virt_lines_above and row or row + 1
      if not vim.startswith(chunks[1][1], '│ ') then
        table.insert(virtual, below .. ' ' .. shown:gsub('%s+$', ''))
      end
    end
  end
  return vim.list_extend(struck, virtual)
end

function Editor:await_drawn(expected)
  expect.eventually(function()
    expect.equal(self:drawn(), expected)
  end)
end

function Editor:quickfix()
  return self:eval(
    [[getqflist()->map({_, e -> $'{bufname(e.bufnr)->fnamemodify(":.")}:{e.lnum} {e.text}'})]]
  )
end

local function runs_ended(self)
  return select(2, self:panel():gsub('\ndone · ', ''))
end

-- Types a command that starts a run, which gets `replies`, and waits until the run is done.
function Editor:run(keys, ...)
  local before = runs_ended(self)
  self.model:script(...)
  self:type(keys)
  expect.eventually(function()
    expect.equal(runs_ended(self), before + 1)
  end)
end

-- Types a slash command, and waits until the panel holds `part`.
function Editor:slash(line, part)
  self:type((':Cascade %s<CR>'):format(line))
  self:await_panel(part)
end

-- Has an agent make `calls`, and waits until `count` hunks are open.
function Editor:propose(count, calls, prompt)
  self:run(
    (':Cascade %s<CR>'):format(prompt or 'change it'),
    vim.list_extend(calls, { tools.finish() })
  )
  self:await_status(('Cascade: %d hunk%s'):format(count, count == 1 and '' or 's'))
end

function Editor:accept_all()
  self:command('CascadeAccept all')
  self:await_message('Accepted')
  self:await_status('')
end

-- An error that the test has not waited for is a failure.
function Editor:assert_no_errors()
  expect.equal(self:eval('v:errmsg'), '')
  for _, message in ipairs(self:lua('return require("seen").messages')) do
    assert(not message.is_error, message.text)
  end
end

function Editor:describe()
  local messages = vim.inspect(self:lua('return require("seen").messages'))
  return table.concat({ self:panel(), messages, self:eval('execute("messages")') }, '\n---\n')
end

function Editor:crash_server()
  -- The server is the only child of the Neovim under test.
  local children = self:call('nvim_get_proc_children', self:eval('getpid()'))
  expect.equal(#children, 1)
  vim.uv.kill(children[1], 'sigkill')
end

-- The next call starts a new Neovim, with the same files and HOME.
function Editor:quit()
  if self.channel then
    vim.rpcnotify(self.channel, 'nvim_input', '<C-\\><C-n>:qall!<CR>')
    vim.fn.jobwait({ self.channel }, 5000)
    vim.fn.jobstop(self.channel)
    self.channel = nil
  end
end

function Editor:close()
  self:quit()
  for _, cleanup in ipairs(self.cleanups) do
    cleanup()
  end
  self.model:stop()
  vim.fn.delete(self.scratch, 'rf')
end

return Editor
