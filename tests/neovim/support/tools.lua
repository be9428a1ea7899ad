-- Tool calls for scripted replies.
local M = {}

function M.read(path)
  return { 'file_read', { path = path } }
end

function M.edit(path, old, new)
  return { 'file_edit', { path = path, old_string = old, new_string = new } }
end

function M.write(path, content, executable)
  return { 'file_write', { path = path, content = content, executable = executable } }
end

function M.delete(path)
  return { 'file_delete', { path = path } }
end

function M.move(path, to)
  return { 'file_move', { path = path, to = to } }
end

function M.shell(command, background)
  return { 'shell', { command = command, background = background } }
end

function M.finish(summary)
  return { 'finish', { summary = summary or 'Finished.' } }
end

return M
