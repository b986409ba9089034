"""The paper's whole analysis: does a person with a model beat two people and two models?"""
