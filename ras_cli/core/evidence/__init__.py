"""What a `Trace` shows: the figures, how sure they are, and the reasons for an order."""
