--- Answers `workspace/applyEdit`. Neovim's own handler checks only the first document's version,
--- and reports success for an edit that it dropped.
local documents = require('cascade.documents')
local files = require('cascade.files')
local text = require('cascade.text')
local workspace = require('cascade.workspace')

local M = {}

---@alias cascade.Change lsp.TextDocumentEdit|lsp.CreateFile|lsp.RenameFile|lsp.DeleteFile

-- A deletion carries no version, so it is checked against the one that the user agreed to.
local agreed_version = 0

--- Loads and syncs the files that the server is about to be asked to change.
---@param uris string[]
function M.prepare(uris)
  for _, uri in ipairs(uris) do
    if files.on_disk(uri) then
      files.load(uri)
    end
  end
  agreed_version = documents.version()
end

---@param uri string
---@return boolean
local function holds_text(uri)
  local buf = vim.uri_to_bufnr(uri)
  if vim.api.nvim_buf_is_loaded(buf) then
    return text.whole(buf) ~= ''
  end
  return vim.fn.getfsize(vim.uri_to_fname(uri)) > 0
end

local CHANGED = 'changed while the edit was on its way. Try again.'

--- Why a change to a file that exists cannot be made.
---@param change cascade.Change
---@param uri string
---@return string?
local function objection(change, uri)
  local buf = vim.uri_to_bufnr(uri)
  local document = documents.get(buf)
  if change.kind == 'delete' then
    return document and document.version > agreed_version and CHANGED or nil
  elseif change.textDocument.version ~= (document and document.version) then
    return CHANGED
  elseif not vim.bo[buf].modifiable then
    return "is not 'modifiable'."
  elseif vim.bo[buf].binary then
    return "is open as 'binary'."
  elseif document and document.stray_cr then
    return 'has a carriage return (^M) inside a line, where LSP starts a new one. Remove it first.'
  end
end

--- Raises an error unless every change can be made, so that none is made without the others.
---@param changes cascade.Change[]
local function check(changes)
  local made, freed = {}, {}
  for _, change in ipairs(changes) do
    local uri = change.newUri or change.uri or change.textDocument.uri
    local problem
    if change.kind == 'create' or change.kind == 'rename' then
      problem = not freed[uri] and holds_text(uri) and 'already exists.'
      made[uri] = true
    elseif not made[uri] then
      problem = objection(change, uri)
    end
    if problem then
      error(workspace.label(uri) .. ' ' .. problem, 0)
    end
    if change.kind == 'delete' or change.kind == 'rename' then
      freed[change.oldUri or uri] = true
    end
  end
end

--- Setting 'undolevels' ends the buffer's present undo step.
---@param buf integer
local function end_undo_step(buf)
  if vim.api.nvim_buf_is_loaded(buf) then
    vim.bo[buf].undolevels = vim.bo[buf].undolevels
  end
end

---@param changes cascade.Change[]
local function perform(changes)
  local edited = {}
  for _, change in ipairs(changes) do
    if change.kind == 'create' then
      files.create(change.uri)
    elseif change.kind == 'rename' then
      files.rename(change.oldUri, change.newUri)
    elseif change.kind == 'delete' then
      files.delete(change.uri)
    else
      local buf = files.load(change.textDocument.uri)
      if not edited[buf] then
        edited[buf] = true
        end_undo_step(buf)
      end
      text.apply(buf, change.edits)
    end
  end
  vim.iter(pairs(edited)):each(end_undo_step)
end

---@param params lsp.ApplyWorkspaceEditParams
---@return lsp.ApplyWorkspaceEditResult
function M.apply(params)
  local changes = params.edit.documentChanges or {}
  documents.flush()
  local applied, problem = pcall(function()
    check(changes)
    perform(changes)
  end)
  -- The server believes the text, so it gets that before the answer.
  documents.flush()
  return { applied = applied, failureReason = problem }
end

return M
