"""Bayesian knowledge tracing: a two-state hidden Markov model for each concept, fitted by Baum-Welch."""
