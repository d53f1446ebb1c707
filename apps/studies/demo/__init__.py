"""The sample study. Its clauses were written by a model, and their labels are model-labelled."""
