"""Where should the model not be trusted?"""
