"""How a deployment is: status, checks and metrics."""
