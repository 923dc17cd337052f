"""What drives the prediction?"""
