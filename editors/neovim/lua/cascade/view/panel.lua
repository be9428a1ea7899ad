--- The side window that shows the session. It never takes the cursor.
local cost = require('cascade.view.cost')
local proposals = require('cascade.proposals')
local session = require('cascade.session')
local summary = require('cascade.view.summary')
local task = require('cascade.task')
local transcript = require('cascade.view.transcript')
local api = vim.api

require('cascade.view.highlights')

local M = {}

local namespace = api.nvim_create_namespace('cascade.panel')

local WINDOW_OPTIONS = {
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = 'list:-1',
  smoothscroll = true,
  winfixwidth = true,
  winfixbuf = true,
  foldenable = false,
  conceallevel = 0,
  scrolloff = 0,
  winbar = '%#CascadeMuted# i prompt   CTRL-C stop   s/x steer/stop agent   q close',
}

local KEYS = {
  i = 'Cascade',
  I = 'Cascade!',
  ['<C-c>'] = 'CascadeStop',
  s = 'CascadeSteerAgent',
  x = 'CascadeStopAgent',
  R = 'CascadeRetry',
  q = 'CascadePanel',
}

local buf = -1
---@type cascade.Line[]
local shown = {}
--- A finished run or a reply is laid out once.
---@type table<cascade.Run|cascade.Reply, cascade.Line[]>
local finished = setmetatable({}, { __mode = 'k' })

--- What can be done about the way a run ended.
---@param run cascade.Run
---@return cascade.Line?
local function offer_for(run)
  local raise, tier = cost.offer(run), run.outcome and run.outcome.retryTier
  return raise and { raise, 'CascadeWarning' }
    or tier
      and { (':CascadeRetry retries stronger, on %s.'):format(tier:upper()), 'CascadeMuted' }
end

---@return cascade.Line[]
local function content()
  local lines, runs = {}, session.runs()
  local function add_replies(count)
    for _, reply in ipairs(session.replies_after(count)) do
      finished[reply] = finished[reply] or transcript.reply(reply)
      vim.list_extend(lines, finished[reply])
    end
  end
  add_replies(0)
  for index, run in ipairs(runs) do
    local laid_out = finished[run] or transcript.run(run)
    finished[run] = run.outcome and laid_out
    vim.list_extend(lines, laid_out)
    add_replies(index)
  end
  local offer = runs[#runs] and offer_for(runs[#runs])
  if offer then
    vim.list_extend(lines, { offer, { '' } })
  end
  vim.list_extend(lines, summary.lines(proposals.open(), proposals.checks()))
  return #lines > 0 and lines or { { ':Cascade {prompt} starts a session.', 'CascadeMuted' } }
end

--- Rewrites the buffer from its first line that differs.
---@param lines cascade.Line[]
local function write(lines)
  local same = 0
  while same < #lines and vim.deep_equal(lines[same + 1], shown[same + 1]) do
    same = same + 1
  end
  if same == #lines and same == #shown then
    return
  end
  local fresh = vim.list_slice(lines, same + 1)
  api.nvim_buf_clear_namespace(buf, namespace, same, -1)
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(
    buf,
    same,
    -1,
    true,
    vim.tbl_map(function(line)
      return line[1]
    end, fresh)
  )
  vim.bo[buf].modifiable = false
  for index, line in ipairs(fresh) do
    if line[2] then
      local mark = { end_col = #line[1], hl_group = line[2] }
      api.nvim_buf_set_extmark(buf, namespace, same + index - 1, 0, mark)
    end
  end
  shown = lines
end

--- The agent whose line of the tree has a window's cursor.
---@param win integer
---@return string?
local function agent_at(win)
  local line = api.nvim_win_get_buf(win) == buf and shown[api.nvim_win_get_cursor(win)[1]]
  return line and line.agent or nil
end

---@return string?
function M.agent_under_cursor()
  return agent_at(api.nvim_get_current_win())
end

--- A window follows the output unless the user has moved up from its last line. Output pushes the
--- tree down, so a cursor on an agent goes with it: a key must not reach another agent.
local function render()
  local following, pointing = {}, {}
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    following[#following + 1] = api.nvim_win_get_cursor(win)[1] >= #shown and win or nil
    pointing[win] = agent_at(win)
  end
  write(content())
  for win, agent in pairs(pointing) do
    local row = vim.iter(ipairs(shown)):find(function(_, line)
      return line.agent == agent
    end)
    if row and agent_at(win) ~= agent then
      api.nvim_win_set_cursor(win, { row, 0 })
    end
  end
  for _, win in ipairs(following) do
    api.nvim_win_set_cursor(win, { #shown, #shown[#shown][1] })
  end
end

local function create_buffer()
  if api.nvim_buf_is_valid(buf) then
    api.nvim_buf_delete(buf, { force = true })
  end
  -- A scratch buffer reads no modelines, so nothing in a reply can set an option.
  buf, shown = api.nvim_create_buf(false, true), {}
  api.nvim_buf_set_name(buf, 'cascade://panel')
  vim.bo[buf].undolevels = -1
  -- A wrapped line hangs under its text, not under its sign.
  vim.bo[buf].formatlistpat = [[^\s*[-*?!❯…✓✗●○–↑⇄├└│ ]\+ ]]
  vim.treesitter.start(buf, 'markdown')
  for key, command in pairs(KEYS) do
    vim.keymap.set('n', key, ('<Cmd>%s<CR>'):format(command), { buffer = buf, nowait = true })
  end
end

--- The panel's window in this tab page.
---@return integer?
local function window()
  local win = api.nvim_buf_is_loaded(buf) and vim.fn.bufwinid(buf) or -1
  return win ~= -1 and win or nil
end

---@return integer
local function width()
  return math.min(72, math.floor(vim.o.columns * 0.4))
end

--- Shows the panel, scrolled to its end.
function M.open()
  if not api.nvim_buf_is_loaded(buf) then
    create_buffer()
  end
  local win = window()
  if not win then
    win = api.nvim_open_win(
      buf,
      false,
      { split = 'right', win = -1, width = width(), style = 'minimal' }
    )
    for name, value in pairs(WINDOW_OPTIONS) do
      vim.wo[win][0][name] = value
    end
    -- Last, so that the user's FileType autocommands have the final say.
    api.nvim_win_call(win, function()
      vim.bo.filetype = 'cascade'
    end)
  end
  api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
  render()
end

function M.toggle()
  local win = window()
  if win then
    api.nvim_win_close(win, false)
  else
    M.open()
  end
end

---@type cascade.Outcome?
local last_outcome

--- With the panel out of sight, the end of a run would pass unnoticed.
local function report_outcome()
  local run = session.runs()[#session.runs()]
  local outcome = run and run.outcome
  if outcome and outcome ~= last_outcome and not window() then
    local offer = cost.offer(run)
    if offer then
      -- The whole error would bring up the hit-enter prompt, which takes the user's next key.
      task.notify('Capped. ' .. offer, vim.log.levels.WARN)
    elseif outcome.error then
      task.notify(outcome.error, vim.log.levels.ERROR)
    else
      task.notify(('The run is %s. :CascadePanel shows it.'):format(outcome.status))
    end
  end
  last_outcome = outcome
end

--- The panel must not keep Neovim open when the user quits their last window.
local function close_if_left_alone()
  local win = window()
  local others = vim.tbl_filter(function(other)
    return other ~= win and vim.fn.win_gettype(other) ~= 'popup'
  end, api.nvim_tabpage_list_wins(0))
  if win and vim.deep_equal(others, { api.nvim_get_current_win() }) then
    api.nvim_win_close(win, false)
  end
end

local group = api.nvim_create_augroup('cascade.panel', {})
api.nvim_create_autocmd('QuitPre', { group = group, callback = close_if_left_alone })
api.nvim_create_autocmd('VimResized', {
  group = group,
  callback = function()
    local win = window()
    if win then
      api.nvim_win_set_width(win, width())
    end
  end,
})
api.nvim_create_autocmd('User', {
  group = group,
  pattern = 'CascadeChanged',
  callback = function()
    if api.nvim_buf_is_loaded(buf) then
      render()
    end
    report_outcome()
  end,
})

return M
