"""What happens when a classifier's predictions are acted on?"""
