import numpy as np

from nbboot.data.resamples import Resamples
from nbboot.final.fitting import keep


def fit_once(fitter, seed):
    """The predictor that a final model would keep of a user's estimator."""
    return keep(fitter, Resamples(np.array([seed]))).fits[0]
