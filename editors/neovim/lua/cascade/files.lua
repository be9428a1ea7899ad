--- Creates, renames and deletes files along with their buffers. Unlike the functions in
--- `vim.lsp.util`, these never save a buffer and never close a window.
local text = require('cascade.text')
local api = vim.api

local M = {}

--- Loads a file's buffer without showing it.
---@param uri string
---@return integer buf
function M.load(uri)
  local buf = vim.uri_to_bufnr(uri)
  vim.fn.bufload(buf)
  vim.bo[buf].buflisted = true
  return buf
end

---@param uri string
---@return boolean
function M.on_disk(uri)
  return vim.uv.fs_lstat(vim.uri_to_fname(uri)) ~= nil
end

---@param uri string
---@return string path
local function with_folder(uri)
  local path = vim.uri_to_fname(uri)
  vim.fn.mkdir(vim.fs.dirname(path), 'p')
  return path
end

--- Loads a file that has just appeared. A buffer that was there first must read it, or Neovim
--- would warn of the new file at the next write.
---@param uri string
---@return integer buf
local function load_new(uri)
  local buf = vim.uri_to_bufnr(uri)
  if api.nvim_buf_is_loaded(buf) then
    api.nvim_buf_call(buf, function()
      vim.cmd('silent edit!')
    end)
  end
  return M.load(uri)
end

--- Wipes `buf`, and shows `successor` in its windows.
---@param buf integer
---@param successor? integer An empty buffer by default.
local function retire(buf, successor)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    successor = successor or api.nvim_create_buf(true, false)
    api.nvim_win_call(win, function()
      local view = vim.fn.winsaveview()
      vim.wo.winfixbuf = false
      vim.cmd('keepalt hide buffer ' .. successor)
      vim.fn.winrestview(view)
    end)
  end
  if api.nvim_buf_is_valid(buf) then
    api.nvim_buf_delete(buf, { force = true })
  end
end

--- Makes an empty file. Its text arrives as an edit, and stays in the buffer until it is saved.
---@param uri string
function M.create(uri)
  if not M.on_disk(uri) then
    assert(io.open(with_folder(uri), 'a')):close()
  end
  load_new(uri)
end

--- Moves the file as it is on disk. Unsaved text moves too, and stays unsaved.
---@param old_uri string
---@param new_uri string
function M.rename(old_uri, new_uri)
  local old, path = M.load(old_uri), with_folder(new_uri)
  if M.on_disk(old_uri) then
    assert(vim.uv.fs_rename(vim.uri_to_fname(old_uri), path))
  end
  local content, fileformat, modified =
    text.whole(old), vim.bo[old].fileformat, vim.bo[old].modified
  local new = load_new(new_uri)
  if modified or content ~= text.whole(new) then
    local finish = text.finish(new)
    vim.bo[new].fileformat = fileformat
    text.apply(
      new,
      { { range = text.range(0, 0, finish.line, finish.character), newText = content } }
    )
  end
  retire(old, new)
end

---@param uri string
function M.delete(uri)
  local buf = vim.uri_to_bufnr(uri)
  if M.on_disk(uri) then
    assert(vim.uv.fs_unlink(vim.uri_to_fname(uri)))
  end
  retire(buf)
end

return M
