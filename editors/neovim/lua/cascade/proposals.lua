--- The hunks and checks that the server last reported, kept fresh as the user types.
local documents = require('cascade.documents')
local hunks = require('cascade.hunks')
local inline = require('cascade.view.inline')
local quickfix = require('cascade.view.quickfix')
local server = require('cascade.server')
local task = require('cascade.task')

local M = {}

---@class cascade.Proposal
---@field id string
---@field hunks cascade.Hunk[]
---@field checks cascade.Check[]
---@field stale? boolean
---@field fetching? boolean

--- Oldest first.
---@type cascade.Proposal[]
local proposals = {}
--- The ids of those that are not shown, whatever happens to them.
---@type table<string, true>
local set_aside = {}

--- The last known hunks that are `wanted`, oldest proposal first.
---@param wanted fun(hunk: cascade.Hunk): boolean
---@return cascade.Hunk[]
function M.hunks(wanted)
  local found = {}
  for _, proposal in ipairs(proposals) do
    vim.list_extend(found, vim.tbl_filter(wanted, proposal.hunks))
  end
  return found
end

--- The hunks that wait for review, by file and line.
---@return cascade.Hunk[]
function M.open()
  local found = M.hunks(hunks.is_open)
  table.sort(found, function(a, b)
    if a.uri ~= b.uri then
      return a.uri < b.uri
    elseif a.range.start.line ~= b.range.start.line then
      return a.range.start.line < b.range.start.line
    end
    return a.id < b.id
  end)
  return found
end

--- The checks of the proposals that wait for review.
---@return cascade.Check[]
function M.checks()
  local found = {}
  for _, proposal in ipairs(proposals) do
    if vim.iter(proposal.hunks):any(hunks.is_open) then
      vim.list_extend(found, proposal.checks)
    end
  end
  return found
end

---@async
---@param id string
---@return { hunks: cascade.Hunk[], checks: cascade.Check[] }
local function fetch(id)
  local reported, found = server.request('proposal/get', { proposalId = id }), {}
  for _, hunk in ipairs(reported.hunks) do
    if hunk.state ~= 'rejected' then
      hunk.proposalId, hunk.buf = id, vim.uri_to_bufnr(hunk.uri)
      table.insert(found, hunk)
    end
  end
  return { hunks = found, checks = reported.checks }
end

--- The accepted hunks of a buffer, newest first. Only open hunks are followed as the user types,
--- so this asks where they are now.
---@async
---@param buf integer
---@return cascade.Hunk[]
function M.accepted_in(buf)
  local function wanted(hunk)
    return hunks.is_applied(hunk) and vim.uri_to_bufnr(hunk.uri) == buf
  end
  local found = {}
  for _, proposal in ipairs(proposals) do
    if vim.iter(proposal.hunks):any(wanted) then
      vim.list_extend(found, vim.tbl_filter(wanted, fetch(proposal.id).hunks))
    end
  end
  return vim.iter(found):rev():totable()
end

local function draw()
  local open = M.open()
  inline.show(open)
  quickfix.update(open)
  task.announce()
end

--- Asks until an answer describes the present text, with one request at a time.
---@async
---@param proposal cascade.Proposal
local function refresh(proposal)
  proposal.stale = true
  if proposal.fetching then
    return
  end
  proposal.fetching = true
  local ok, result
  repeat
    local version = documents.version()
    proposal.stale = false
    ok, result = pcall(fetch, proposal.id)
  until not ok or (documents.version() == version and not proposal.stale)
  proposal.fetching = false
  if not ok then
    error(result, 0)
  end
  proposal.hunks, proposal.checks = result.hunks, result.checks
  draw()
end

--- Shows a proposal, and follows it from now on.
---@async
---@param id string
function M.load(id)
  set_aside[id] = nil
  local proposal = vim.iter(proposals):find(function(known)
    return known.id == id
  end)
  if not proposal then
    proposal = { id = id, hunks = {}, checks = {} }
    table.insert(proposals, proposal)
  end
  refresh(proposal)
end

---@param unwanted cascade.Proposal[]
local function put_away(unwanted)
  for _, proposal in ipairs(unwanted) do
    set_aside[proposal.id] = true
  end
  proposals = vim.tbl_filter(function(proposal)
    return not set_aside[proposal.id]
  end, proposals)
  draw()
end

--- Hides the open hunks of other sessions, since a branch has copies of them. The server keeps them.
---@param id? string The proposal that stays.
function M.set_aside_all_but(id)
  put_away(vim.tbl_filter(function(proposal)
    return proposal.id ~= id and vim.iter(proposal.hunks):any(hunks.is_open)
  end, proposals))
end

--- Forgets the proposals that went with a deleted session.
---@async
function M.drop_deleted()
  local gone = {}
  for _, proposal in ipairs(proposals) do
    gone[#gone + 1] = not pcall(fetch, proposal.id) and proposal or nil
  end
  put_away(gone)
end

server.on('cascade/proposal/changed', function(params)
  if not set_aside[params.proposalId] then
    task.run(M.load, params.proposalId)
  end
end)

-- The server says nothing when hunks only move.
documents.on_sync = vim.schedule_wrap(function(buf)
  for _, proposal in ipairs(proposals) do
    local affected = vim.iter(proposal.hunks):any(function(hunk)
      return hunks.is_open(hunk) and (hunk.buf == buf or not vim.api.nvim_buf_is_valid(hunk.buf))
    end)
    if affected then
      task.run(refresh, proposal)
    end
  end
end)

return M
