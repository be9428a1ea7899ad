--- Default colours, which a colour scheme or the user may override.
local LINKS = {
  CascadeAdd = 'DiffAdd',
  CascadeAddText = 'DiffText',
  CascadeDelete = 'DiffDelete',
  CascadeConflict = 'DiffChange',
  CascadePrompt = 'Title',
  CascadeMuted = 'Comment',
  CascadeActive = 'DiagnosticInfo',
  CascadeDone = 'DiagnosticOk',
  CascadeWarning = 'DiagnosticWarn',
  CascadeError = 'DiagnosticError',
}

for group, link in pairs(LINKS) do
  vim.api.nvim_set_hl(0, group, { link = link, default = true })
end
