"""The checks that look at lines, batches and periods, where one day's net total is blind."""
