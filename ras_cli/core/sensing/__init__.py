"""Follow-up over time (RAS): the neural CDE, the policy and their training."""
