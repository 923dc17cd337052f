"""Model families and the estimator adapter."""
