--- Keeps the server's copy of each file buffer in the workspace equal to the buffer.
---
--- Buffers are not attached to the LSP client. That would run the user's LspAttach set-up in
--- every file, and Neovim's own sync misses changes of 'fileformat' and 'endofline'.
local task = require('cascade.task')
local text = require('cascade.text')
local workspace = require('cascade.workspace')
local api = vim.api

local M = {}

---@class cascade.Document
---@field uri string
---@field version integer
---@field format table As `text.format` gave it at the last sync.
---@field synced_rows integer The line count at the last sync.
---@field rows integer The line count that the edits since then add up to.
---@field unchanged? { head: integer, tail: integer } Rows that no edit has reached, if any was made.
---@field detached? boolean The buffer was unloaded or read again.
---@field stray_cr? boolean A carriage return inside a line ends the line for LSP, but not for Neovim.

---@type table<integer, cascade.Document>
local documents = {}
---@type vim.lsp.Client?
local client
-- One counter for all, so that a reopened document never repeats a version.
local last_version = 0

--- Called with each buffer whose text was just sent.
---@type fun(buf: integer)
M.on_sync = nil

local flush_soon = task.throttle(100, function()
  M.flush()
end)

---@param method string
---@param params table
local function notify(method, params)
  assert(client, 'no server is connected'):notify('textDocument/' .. method, params)
end

--- Records that the server is being sent the buffer's present state.
---@param buf integer
---@param document cascade.Document
---@param sent string
local function mark_synced(buf, document, sent)
  last_version = last_version + 1
  document.version = last_version
  document.format = text.format(buf)
  document.rows = api.nvim_buf_line_count(buf)
  document.synced_rows = document.rows
  document.unchanged = nil
  document.stray_cr = sent:find('\r[^\n]') ~= nil or vim.endswith(sent, '\r')
  M.on_sync(buf)
end

---@param buf integer
local function close(buf)
  notify('didClose', { textDocument = { uri = documents[buf].uri } })
  documents[buf] = nil
end

---@param buf integer
local function open(buf)
  local document, content = { uri = vim.uri_from_bufnr(buf) }, text.whole(buf)
  documents[buf] = document
  mark_synced(buf, document, content)
  notify('didOpen', {
    textDocument = {
      uri = document.uri,
      version = document.version,
      languageId = vim.bo[buf].filetype,
      text = content,
    },
  })
  api.nvim_buf_attach(buf, false, {
    on_lines = function(_, _, _, first, old_last, new_last)
      if documents[buf] ~= document then
        return true
      end
      local unchanged = document.unchanged or { head = first, tail = math.huge }
      document.unchanged = {
        head = math.min(unchanged.head, first),
        tail = math.min(unchanged.tail, document.rows - old_last),
      }
      document.rows = document.rows + new_last - old_last
      flush_soon()
    end,
    -- A reload detaches too. The next flush opens the document again.
    on_detach = function()
      if documents[buf] == document then
        document.detached = true
        flush_soon()
      end
    end,
  })
end

--- The edits since the last sync as one change: of whole lines where that is exact, else of all.
---@param buf integer
---@param document cascade.Document
---@return lsp.TextDocumentContentChangeEvent?
local function pending_change(buf, document)
  local unchanged, format = document.unchanged, text.format(buf)
  if not vim.deep_equal(format, document.format) then
    return { text = text.whole(buf) }
  elseif not unchanged then
    return nil
  end
  local countable = not document.stray_cr and document.rows == api.nvim_buf_line_count(buf)
  if not countable or unchanged.tail < (format.final_newline and 0 or 1) then
    return { text = text.whole(buf) }
  end
  return {
    range = text.range(unchanged.head, 0, document.synced_rows - unchanged.tail, 0),
    text = text.rows(buf, unchanged.head, document.rows - unchanged.tail),
  }
end

---@param buf integer
---@param document cascade.Document
local function send_change(buf, document)
  local change = pending_change(buf, document)
  if change then
    mark_synced(buf, document, change.text)
    notify('didChange', {
      textDocument = { uri = document.uri, version = document.version },
      contentChanges = { change },
    })
  end
end

--- Brings the server up to date with every buffer.
function M.flush()
  if not client then
    return
  end
  for buf, document in pairs(documents) do
    if document.detached or document.uri ~= vim.uri_from_bufnr(buf) then
      close(buf)
    else
      send_change(buf, document)
    end
  end
  for _, buf in ipairs(api.nvim_list_bufs()) do
    if not documents[buf] and workspace.holds(buf) then
      open(buf)
    end
  end
end

--- The buffer as the server was last told of it.
---@param buf integer
---@return cascade.Document?
function M.get(buf)
  return documents[buf]
end

--- Flushes, and returns a number that grows whenever any text is sent.
---@return integer
function M.version()
  M.flush()
  return last_version
end

--- Syncs with `new_client` from now on, or with nobody.
---@param new_client vim.lsp.Client?
function M.connect(new_client)
  client, documents = new_client, {}
end

api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'BufWritePost' }, {
  group = api.nvim_create_augroup('cascade.documents', {}),
  callback = flush_soon,
})

return M
