"""Learn when each patient should come back and which tests to do."""
