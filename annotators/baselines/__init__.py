"""The methods that ZSLA and `factored` are compared with."""
