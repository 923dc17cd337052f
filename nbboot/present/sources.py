"""The works that a methods paragraph can cite."""

AALEN_1978 = (
    "Aalen, O. O. and Johansen, S. (1978). An empirical transition matrix for non-homogeneous "
    "Markov chains based on censored observations. Scandinavian Journal of Statistics 5, 141-150."
)
DOMINGOS_2000 = (
    "Domingos, P. (2000). A unified bias-variance decomposition and its applications. Proceedings "
    "of the 17th International Conference on Machine Learning, 231-238."
)
BOOTH_1994 = (
    "Booth, J. G., Butler, R. W. and Hall, P. (1994). Bootstrap methods for finite populations."
    " Journal of the American Statistical Association 89, 1282-1289."
)
EFRON_1993 = (
    "Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap. Chapman & Hall."
)
EFRON_1997 = (
    "Efron, B. and Tibshirani, R. (1997). Improvements on cross-validation: the .632+ bootstrap"
    " method. Journal of the American Statistical Association 92, 548-560."
)
GEMAN_1992 = (
    "Geman, S., Bienenstock, E. and Doursat, R. (1992). Neural networks and the bias/variance "
    "dilemma. Neural Computation 4, 1-58."
)
GRAF_1999 = (
    "Graf, E., Schmoor, C., Sauerbrei, W. and Schumacher, M. (1999). Assessment and comparison of "
    "prognostic classification schemes for survival data. Statistics in Medicine 18, 2529-2545."
)
MACKAY_1992 = (
    "MacKay, D. J. C. (1992). A practical Bayesian framework for backpropagation networks. Neural "
    "Computation 4, 448-472."
)
POLITIS_1994 = (
    "Politis, D. N. and Romano, J. P. (1994). The stationary bootstrap. Journal of the American"
    " Statistical Association 89, 1303-1313."
)
