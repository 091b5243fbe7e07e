"""Events, and where a day stands among them."""
