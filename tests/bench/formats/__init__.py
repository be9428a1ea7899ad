"""The providers' wire formats, as far as the agents need them."""

from formats.anthropic import Anthropic
from formats.chat import Chat
from formats.gemini import Gemini
from formats.ollama import Ollama
from formats.responses import Responses

CHAT = Chat()
FORMATS = (Anthropic(), Responses(), CHAT, Gemini(), Ollama())
