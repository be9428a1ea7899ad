--- What the user can do with hunks. Each action is a request; the server decides what happens.
local hunks = require('cascade.hunks')
local navigation = require('cascade.navigation')
local panel = require('cascade.view.panel')
local proposals = require('cascade.proposals')
local scratch = require('cascade.view.scratch')
local server = require('cascade.server')
local session = require('cascade.session')
local task = require('cascade.task')
local text = require('cascade.text')
local workspace = require('cascade.workspace')
local workspace_edit = require('cascade.workspace_edit')

local M = {}

local NOTHING_ACCEPTED = 'Nothing has been accepted in this session.'

---@alias cascade.Scope 'hunk'|'file'|'all'

---@param scope cascade.Scope
---@return cascade.Hunk[]
local function open_hunks_in(scope)
  if scope == 'hunk' then
    return { navigation.under_cursor() }
  elseif scope == 'all' then
    return navigation.require_open()
  elseif scope ~= 'file' then
    error(('Expected hunk, file or all, but got "%s".'):format(scope), 0)
  end
  local open = navigation.require_open()
  local buf = vim.bo.buftype == 'quickfix' and navigation.under_cursor().buf
    or vim.api.nvim_get_current_buf()
  local found = vim.tbl_filter(function(hunk)
    return hunk.buf == buf
  end, open)
  return #found > 0 and found or error('This file has no hunks. :CascadeList shows them all.', 0)
end

--- The params of one request for each proposal that `chosen` has hunks of.
---@param chosen cascade.Hunk[]
---@return { proposalId: string, hunks: string[], note?: string }[]
local function by_proposal(chosen)
  local requests = {}
  for _, hunk in ipairs(chosen) do
    requests[hunk.proposalId] = requests[hunk.proposalId]
      or { proposalId = hunk.proposalId, hunks = {} }
    table.insert(requests[hunk.proposalId].hunks, hunk.id)
  end
  return vim.tbl_values(requests)
end

---@param verb string
---@param result cascade.Applied
local function report(verb, result)
  local parts = {}
  if #result.applied > 0 then
    table.insert(parts, ('%s %s.'):format(verb, hunks.counted(#result.applied, 'hunk')))
  end
  if #result.conflicts > 0 then
    table.insert(parts, ('Skipped %s.'):format(hunks.counted(#result.conflicts, 'conflict')))
  end
  if #result.unconfirmed > 0 then
    table.insert(
      parts,
      ('%s not confirmed yet.'):format(hunks.counted(#result.unconfirmed, 'hunk'))
    )
  end
  table.insert(parts, result.message)
  local complete = #result.applied > 0 and #parts == 1
  task.notify(
    #parts > 0 and table.concat(parts, ' ') or 'Nothing changed.',
    complete and vim.log.levels.INFO or vim.log.levels.WARN
  )
end

--- Makes requests that edit the files of the `chosen` hunks.
---@async
---@param verb string
---@param method string
---@param chosen cascade.Hunk[]
---@param requests? table[] One for each proposal by default.
local function change_files(verb, method, chosen, requests)
  local uris = {}
  for _, hunk in ipairs(chosen) do
    vim.list_extend(uris, { hunk.uri, hunk.newUri })
  end
  server.connect()
  local total = { applied = {}, conflicts = {}, unconfirmed = {} }
  for _, params in ipairs(requests or by_proposal(chosen)) do
    workspace_edit.prepare(uris)
    local result = server.request(method, params)
    vim.list_extend(total.applied, result.applied)
    vim.list_extend(total.conflicts, result.conflicts)
    vim.list_extend(total.unconfirmed, result.unconfirmed)
    total.message = total.message or result.message
  end
  report(verb, total)
end

---@async
---@param scope cascade.Scope
function M.accept(scope)
  change_files('Accepted', 'proposal/apply', open_hunks_in(scope))
end

---@async
---@param scope cascade.Scope
---@param note? string
function M.reject(scope, note)
  local chosen = open_hunks_in(scope)
  for _, params in ipairs(by_proposal(chosen)) do
    params.note = note
    server.request('proposal/reject', params)
  end
  task.notify(('Rejected %s.'):format(hunks.counted(#chosen, 'hunk')))
end

function M.edit()
  local hunk = navigation.under_cursor()
  if hunk.state ~= 'pending' or (hunk.kind ~= 'edit' and hunk.kind ~= 'create') then
    error(('This hunk has no text to change (%s).'):format(hunks.summary(hunk)), 0)
  end
  local sample = hunk.newText ~= '' and hunk.newText or hunk.oldText
  local ending = sample:match('\r?\n') or '\n'
  local last_ending = vim.endswith(sample, '\n') and ending or ''
  local filetype = vim.filetype.match({ filename = vim.uri_to_fname(hunk.uri) }) or ''
  scratch.open(workspace.label(hunk.uri), text.split(hunk.newText), filetype, function(lines)
    local new_text = table.concat(lines, ending)
    server.request('proposal/edit', {
      proposalId = hunk.proposalId,
      hunk = hunk.id,
      newText = new_text ~= '' and new_text .. last_ending or '',
    })
  end)
end

--- Shows in full what the hunk's caption has room to begin.
function M.who()
  local author = navigation.under_cursor().author or error('This hunk names no author.', 0)
  local lines = vim.list_extend({ hunks.byline(author), '' }, text.split(author.reason))
  vim.lsp.util.open_floating_preview(lines, '', { border = 'rounded', max_width = 80 })
end

---@async
function M.redo()
  local hunk = navigation.under_cursor()
  local title = ('Redo the hunk at %s:%d'):format(
    workspace.label(hunk.uri),
    hunk.range.start.line + 1
  )
  session.start(title, 'proposal/redo', { proposalId = hunk.proposalId, hunk = hunk.id })
end

--- Runs the checks on the present text plus just these hunks.
---@async
---@param scope cascade.Scope
function M.check(scope)
  local chosen = open_hunks_in(scope)
  local requests = by_proposal(chosen)
  if #requests > 1 then
    error('These hunks come from several sessions. Check one hunk or file at a time.', 0)
  end
  local title = ('Check %d of %s'):format(#chosen, hunks.counted(#proposals.open(), 'hunk'))
  session.start(title, 'proposal/check', requests[1])
  panel.open()
end

--- The accepted hunks of each run of the session that has any, oldest run first.
---@return cascade.Hunk[][]
local function accepted_by_run()
  local groups = {}
  for _, run in ipairs(session.runs()) do
    local found = proposals.hunks(function(hunk)
      return hunks.is_applied(hunk) and hunk.runId == run.id
    end)
    groups[#groups + 1] = #found > 0 and found or nil
  end
  return groups
end

---@async
---@return cascade.Hunk
local function accepted_hunk_under_cursor()
  local buf, row = vim.api.nvim_get_current_buf(), vim.fn.line('.') - 1
  return navigation.at(proposals.accepted_in(buf), buf, row)
    or error('No accepted hunk is under the cursor. Try :CascadeUndo run.', 0)
end

---@async
---@param scope 'hunk'|'run'
function M.undo(scope)
  if scope ~= 'hunk' and scope ~= 'run' then
    error(('Expected hunk or run, but got "%s".'):format(scope), 0)
  end
  local chosen = scope == 'hunk' and { accepted_hunk_under_cursor() }
    or table.remove(accepted_by_run())
    or error(NOTHING_ACCEPTED, 0)
  change_files('Took back', 'proposal/undo', chosen)
end

---@async
function M.rollback()
  local id = session.id() or error(NOTHING_ACCEPTED, 0)
  -- In a restored session, the server knows of more than these.
  local accepted = vim.iter(accepted_by_run()):flatten():totable()
  change_files('Took back', 'rollback', accepted, { { sessionId = id } })
end

return M
