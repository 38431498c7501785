"""From the tables as read to the rows that are stored: fit the steps, and apply them."""
