"""The model of Steyvers et al. 2022 for two classifiers with correlated scores."""
