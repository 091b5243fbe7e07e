"""How right the default forecast and detector are."""
