"""Training the networks. Only `fit` and `module` import PyTorch."""
