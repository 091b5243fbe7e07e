"""How right the default forecast and detector are, and what they cost."""
