"""Adversarial release: PPAN, the wiretap channel, and defences against attribute inference."""
