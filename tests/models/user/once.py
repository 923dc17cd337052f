import numpy as np

from nbboot.data.sample import Resamples


def fit_once(fitter, seed):
    """The predictor that a final model would keep of a user's estimator."""
    return fitter.keep(Resamples(np.array([seed]))).fits[0]
