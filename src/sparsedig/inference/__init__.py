"""What is chosen from the data, and how sure each edge is."""
