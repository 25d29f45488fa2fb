"""Train on synthetic data instead of real data: what do you lose, and what stops leaking?"""
