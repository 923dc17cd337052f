"""How complex should the model be?"""
