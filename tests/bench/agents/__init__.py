"""How each agent is configured and started, and what its tools are called."""
