"""From a dataset folder to the arrays that evaluators take."""
