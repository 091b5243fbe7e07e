"""One module for each page, with the template of the same name."""
