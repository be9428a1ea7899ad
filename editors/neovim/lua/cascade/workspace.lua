--- The folders that prompts have come from, and which buffers lie in them.
local api = vim.api

local M = {}

---@type string[]
M.roots = {}

---@param path string
---@return string
local function normalize(path)
  return vim.fs.normalize(path, { expand_env = false })
end

---@param root string
---@param path string
---@return boolean
local function is_under(root, path)
  return vim.startswith(path, vim.endswith(root, '/') and root or root .. '/')
end

--- The path of the text file that a loaded buffer edits. The file need not exist yet.
---@param buf integer
---@return string?
function M.path(buf)
  if not api.nvim_buf_is_loaded(buf) or vim.bo[buf].buftype ~= '' or vim.bo[buf].binary then
    return nil
  end
  local name = api.nvim_buf_get_name(buf)
  if name == '' or name:find('^%a[%w+.-]+://') or vim.fn.isdirectory(name) == 1 then
    return nil
  end
  return normalize(name)
end

--- The buffer's git repository, else the current directory if that holds it, else its own folder.
---@param buf integer
---@return string
function M.root_of(buf)
  local path, cwd = M.path(buf), normalize(vim.fn.getcwd())
  local repository = vim.fs.root(path or cwd, '.git')
  if repository then
    return normalize(repository)
  end
  return path and not is_under(cwd, path) and vim.fs.dirname(path) or cwd
end

--- The server names a session's folder with its links resolved.
---@param resolved string
---@return string
function M.root_named(resolved)
  return vim.iter(M.roots):find(function(root)
    return vim.uv.fs_realpath(root) == resolved
  end) or resolved
end

---@param buf integer
---@return boolean
function M.holds(buf)
  local path = M.path(buf)
  return path ~= nil and vim.iter(M.roots):any(function(root)
    return is_under(root, path)
  end)
end

--- A file's name as the user would type it.
---@param uri string
---@return string
function M.label(uri)
  return vim.fn.fnamemodify(vim.uri_to_fname(uri), ':~:.')
end

return M
