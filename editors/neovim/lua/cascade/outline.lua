--- A plan's sections as text that the user can edit, and back.
---
--- Each value starts a line, and its further lines are indented. So nothing that a model wrote
--- needs escaping, and none of it can pass for another value.
local M = {}

local INDENT = '  '

--- In the order in which they are written. A list takes a line for each item.
local FIELDS = {
  { label = 'task', key = 'task' },
  { label = 'file', key = 'files', is_list = true },
  { label = 'after', key = 'after', is_list = true },
  { label = 'check', key = 'check' },
  { label = 'deny', key = 'deny', is_list = true },
}

local EXPECTED = 'Expected "# section", "## worker", task:, file:, after:, check: or deny:. '
  .. 'Indent a line to continue the one above.'

---@param sections cascade.Assignment[]
---@return string[]
function M.write(sections)
  local lines = {}
  local function add(head, value)
    vim.list_extend(lines, vim.split(head .. ' ' .. value:gsub('\n', '\n' .. INDENT), '\n'))
  end
  local function add_assignment(heading, assignment)
    lines[#lines + 1] = #lines > 0 and '' or nil
    add(heading, assignment.title)
    for _, field in ipairs(FIELDS) do
      for _, value in ipairs(field.is_list and assignment[field.key] or { assignment[field.key] }) do
        add(field.label .. ':', value)
      end
    end
  end
  for _, section in ipairs(sections) do
    add_assignment('#', section)
    for _, worker in ipairs(section.workers or {}) do
      add_assignment('##', worker)
    end
  end
  return lines
end

---@param row integer
---@param problem string
local function fail(row, problem)
  error(('Line %d of the plan: %s'):format(row, problem), 0)
end

--- Joins each value's lines.
---@param lines string[]
---@return { row: integer, head: string, value: string }[]
local function records(lines)
  local found = {}
  for row, line in ipairs(lines) do
    local head, value = line:match('^(%S+)(.*)')
    if head then
      table.insert(found, { row = row, head = head, value = value })
    elseif #found > 0 then
      found[#found].value = found[#found].value .. '\n' .. line:gsub('^' .. INDENT, '')
    elseif line:find('%S') then
      fail(row, EXPECTED)
    end
  end
  return found
end

--- Raises an error that names the line at fault.
---@param lines string[]
---@return cascade.Assignment[]
function M.read(lines)
  local sections, rows, current = {}, {}, nil
  local function append(owner, key, item)
    owner[key] = vim.list_extend(owner[key] or {}, { item })
  end
  for _, record in ipairs(records(lines)) do
    local value = vim.trim(record.value)
    local field = vim.iter(FIELDS):find(function(each)
      return each.label .. ':' == record.head
    end)
    if record.head == '#' then
      current = { title = value }
      rows[current] = record.row
      table.insert(sections, current)
    elseif not current then
      fail(record.row, 'A plan starts with "# section".')
    elseif record.head == '##' then
      current = { title = value }
      rows[current] = record.row
      append(sections[#sections], 'workers', current)
    elseif not field then
      fail(record.row, EXPECTED)
    elseif field.is_list then
      append(current, field.key, value)
    elseif current[field.key] then
      fail(record.row, ('"%s" already has a %s.'):format(current.title, field.label))
    else
      current[field.key] = value
    end
  end
  for assignment, row in pairs(rows) do
    if assignment.title == '' or (assignment.task or '') == '' then
      fail(row, 'A section or worker needs a title and a task.')
    end
  end
  return #sections > 0 and sections or error('The plan is empty. :q! goes back, to refuse it.', 0)
end

return M
