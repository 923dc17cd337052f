"""How wrong will the model be?"""
