-- A scripted OpenAI-compatible server on a loopback port.
--
-- A reply has `text` and, in its list part, tool calls. It answers the first request that holds
-- `when` and asks for `model`, if it names those. With `hold`, it streams its text and then waits
-- for `release`. With `cut`, it streams its text and hangs up. With `status`, it is that HTTP error.
local expect = require('support.expect')

local Model = {}
Model.__index = Model

local function send_chunk(socket, delta, finish_reason, usage)
  local choice = { index = 0, delta = delta, finish_reason = finish_reason }
  socket:write('data: ' .. vim.json.encode({ choices = { choice }, usage = usage }) .. '\n\n')
end

local function hang_up(socket)
  socket:shutdown(function()
    socket:close()
  end)
end

local function respond(socket, status, body)
  socket:write(('HTTP/1.1 %s\r\nConnection: close\r\n\r\n'):format(status))
  socket:write(vim.json.encode(body))
  hang_up(socket)
end

function Model:complete(socket, reply)
  for index, call in ipairs(reply) do
    self.calls = self.calls + 1
    local invoked = { name = call[1], arguments = vim.json.encode(call[2]) }
    local entry = { index = index - 1, id = 'call' .. self.calls, ['function'] = invoked }
    send_chunk(socket, { tool_calls = { entry } })
  end
  local usage = { prompt_tokens = 1200, completion_tokens = 30 }
  send_chunk(socket, vim.empty_dict(), #reply > 0 and 'tool_calls' or 'stop', usage)
  socket:write('data: [DONE]\n\n')
  hang_up(socket)
end

function Model:answer(socket, body)
  local request = vim.json.decode(body)
  local said = vim.iter(request.messages):fold('', function(all, message)
    return all .. (type(message.content) == 'string' and message.content .. '\n' or '')
  end)
  table.insert(self.prompts, said)
  local index, reply = vim.iter(ipairs(self.replies)):find(function(_, each)
    return (each.model or request.model) == request.model and said:find(each.when or '', 1, true)
  end)
  if not reply then
    return respond(socket, '400 Bad Request', { error = { message = 'no reply is left' } })
  end
  table.remove(self.replies, index)
  if reply.status then
    return respond(socket, reply.status, { error = { message = reply.text } })
  end
  socket:write('HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n')
  for piece in (reply.text or ''):gmatch('%s*%S*') do
    send_chunk(socket, { content = piece })
  end
  if reply.hold then
    table.insert(self.held, { socket, reply })
  elseif reply.cut then
    hang_up(socket)
  else
    self:complete(socket, reply)
  end
end

function Model:accept()
  local socket, received = vim.uv.new_tcp(), ''
  self.listener:accept(socket)
  socket:read_start(function(_, data)
    received = received .. (data or '')
    local head, body = received:match('^(.-)\r\n\r\n(.*)$')
    if head and #body >= tonumber(head:lower():match('content%-length: (%d+)') or 0) then
      socket:read_stop()
      if head:find('^POST /v1/chat/completions ') then
        self:answer(socket, body)
      else
        -- It also stands in for an Ollama with no models, so that no real one is found.
        respond(socket, '200 OK', { models = {}, data = {} })
      end
    end
  end)
end

function Model.start()
  local self = setmetatable({ replies = {}, prompts = {}, held = {}, calls = 0 }, Model)
  self.listener = vim.uv.new_tcp()
  assert(self.listener:bind('127.0.0.1', 0))
  assert(self.listener:listen(16, function()
    self:accept()
  end))
  self.address = '127.0.0.1:' .. self.listener:getsockname().port
  return self
end

function Model:script(...)
  vim.list_extend(self.replies, { ... })
end

function Model:last_prompt()
  return self.prompts[#self.prompts]
end

function Model:await_held(count)
  expect.eventually(function()
    expect.equal(#self.held, count or 1)
  end)
end

function Model:release()
  self:complete(unpack(table.remove(self.held, 1)))
end

function Model:stop()
  for _, held in ipairs(self.held) do
    held[1]:close()
  end
  self.listener:close()
end

return Model
