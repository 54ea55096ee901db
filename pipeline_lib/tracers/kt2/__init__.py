"""KT², a hidden Markov tree over the concepts: exact inference, fitting by EM, and the tracer that uses them."""
