"""Judges turn an attack's scores and the truth into figures.

Whatever learns from the truth, such as a threshold, lives here and is scored on people it did not
learn from. A judge is `judge(name, candidates, attack, bootstrap, progress, **options) -> Output`,
where `attack` is the attack's output, with a line for each of `candidates.rows`.
"""
