"""How many real errors are found, beside other ways of finding them."""
