"""What the golden pickles hold in place of objects of scikit-learn and SciPy, whose pickles change."""

import numpy as np


class Logistic:
    """A distribution."""

    def __init__(self, centre):
        self.centre = centre

    def cdf(self, x):
        return 1 / (1 + np.exp(self.centre - x))

    def pdf(self, x):
        return self.cdf(x) * (1 - self.cdf(x))

    def ppf(self, share):
        return self.centre + np.log(share / (1 - share))


class FirstColumn:
    """A classifier whose one feature is the second class's probability."""

    def get_params(self, deep=True):
        return {}

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        second = np.asarray(X)[:, 0]
        return np.stack([1 - second, second], axis=1)

    def __sklearn_tags__(self):
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type="classifier", target_tags=TargetTags(required=True))
