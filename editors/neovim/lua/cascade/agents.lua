--- Stops or steers one agent, and leaves the others at work.
local panel = require('cascade.view.panel')
local server = require('cascade.server')
local session = require('cascade.session')
local task = require('cascade.task')
local text = require('cascade.text')

local M = {}

---@param agent cascade.AgentEvent
---@return boolean
local function is_live(agent)
  return agent.state == 'running' or agent.state == 'waiting'
end

---@param agent cascade.AgentEvent
---@return string
local function name(agent)
  return agent.tier:upper() .. ' ' .. text.one_line(agent.title)
end

--- The agent under the cursor in the panel's tree, or else one that the user picks.
---@async
---@param verb string
---@return cascade.AgentEvent?
local function choose(verb)
  local run = session.active() or error('Nothing is running.', 0)
  local live, pointed = vim.tbl_filter(is_live, run.agents), panel.agent_under_cursor()
  if pointed then
    return vim.iter(live):find(function(agent)
      return agent.agentId == pointed
    end) or error('That agent has ended.', 0)
  elseif #live == 0 then
    error('No agent is at work.', 0)
  end
  return task.await(function(resume)
    local opts = { prompt = verb .. ' which agent?', kind = 'cascade.agent', format_item = name }
    vim.ui.select(live, opts, resume)
  end)
end

---@async
function M.stop()
  local agent = choose('Stop')
  if agent then
    server.request('cancel', { runId = agent.runId, agentId = agent.agentId })
  end
end

---@async
---@param prompt? string Asked for when empty.
function M.steer(prompt)
  local agent = choose('Steer')
  if not agent then
    return
  end
  prompt = prompt ~= '' and prompt or task.input(('Tell %s: '):format(name(agent)))
  if prompt then
    server.request('steer', { runId = agent.runId, agentId = agent.agentId, prompt = prompt })
  end
end

return M
