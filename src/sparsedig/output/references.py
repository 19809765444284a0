"""The works that a methods paragraph may cite, by the words that cite them."""

REFERENCES = {
    "Bandt and Pompe, 2002": "Bandt, C. and Pompe, B. (2002). Permutation entropy: a natural "
    "complexity measure for time series. Physical Review Letters 88, 174102.",
    "Benjamini and Hochberg, 2000": "Benjamini, Y. and Hochberg, Y. (2000). On the adaptive "
    "control of the false discovery rate in multiple testing with independent statistics. Journal "
    "of Educational and Behavioral Statistics 25, 60–83.",
    "Benjamini and Hochberg, 1995": "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57, 289–300.",
    "Box and Cox, 1964": "Box, G. E. P. and Cox, D. R. (1964). An analysis of transformations. "
    "Journal of the Royal Statistical Society B 26, 211–252.",
    "Granger, 1969": "Granger, C. W. J. (1969). Investigating causal relations by econometric "
    "models and cross-spectral methods. Econometrica 37, 424–438.",
    "Haufe et al., 2013": "Haufe, S., Nikulin, V. V., Müller, K.-R. and Nolte, G. (2013). A "
    "critical assessment of connectivity measures for EEG data: a simulation study. NeuroImage 64, "
    "120–133.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6, 65–70.",
    "Hyvärinen and Smith, 2013": "Hyvärinen, A. and Smith, S. M. (2013). Pairwise likelihood "
    "ratios for estimation of non-Gaussian structural equation models. Journal of Machine Learning "
    "Research 14, 111–152.",
    "Kraskov et al., 2004": "Kraskov, A., Stögbauer, H. and Grassberger, P. (2004). Estimating "
    "mutual information. Physical Review E 69, 066138.",
    "Künsch, 1989": "Künsch, H. R. (1989). The jackknife and the bootstrap for general stationary "
    "observations. Annals of Statistics 17, 1217–1241.",
    "Quinn et al.": "Quinn, C. J., Pinar, A., Gao, J. and Su, L. Sparse approximations of directed "
    "information graphs.",
}
