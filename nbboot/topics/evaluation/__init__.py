"""Did the final model keep its promise on rows from elsewhere? `nbboot.final` computes it."""
