"""Evaluators turn an attack's scores and the true membership into figures.

Whatever learns from the truth, such as a threshold, is scored on people it did not learn from. An
evaluator is `evaluate(name, candidates, attack, bootstrap, progress, **options) -> Output`, where
`attack` is the attack's output, with a row for each of `candidates.rows`.
"""
